apiVersion: v1
kind: Service
metadata:
  name: mcp-gateway
spec:
  selector: { app.kubernetes.io/name: mcp-gateway }
  ports:
    - { name: http, port: 80, targetPort: http }
