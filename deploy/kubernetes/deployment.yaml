apiVersion: apps/v1
kind: Deployment
metadata:
  name: mcp-gateway
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app.kubernetes.io/name: mcp-gateway }
  template:
    metadata:
      labels: { app.kubernetes.io/name: mcp-gateway }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "8080" }
    spec:
      automountServiceAccountToken: false
      # Or a Service named `gateway` would set GATEWAY_PORT.
      enableServiceLinks: false
      # The pause below, http.drain_ms, and the ending of servers.
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: mcp-gateway }
      containers:
        - name: gateway
          # Build deploy/Dockerfile, push it, and name it here.
          image: registry.example.com/agent-mcp-gateway:0.1.0
          ports:
            - { name: http, containerPort: 8080 }
          env:
            - { name: GATEWAY_PUBLIC_URL, value: "https://mcp.example.com" }
            - { name: GATEWAY_AUDIT_LOG, value: /dev/stdout }
          # MRTR_SECRET, REDIS_URL, and the variables that the files name.
          envFrom:
            - secretRef: { name: mcp-gateway }
          volumeMounts:
            # Not by subPath, which gets no updates.
            - { name: config, mountPath: /config, readOnly: true }
            - { name: state, mountPath: /var/lib/gateway }
            - { name: tmp, mountPath: /tmp }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 1
            failureThreshold: 30
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 10
            timeoutSeconds: 3
          lifecycle:
            # Requests keep coming until every proxy has heard that the pod is going.
            preStop:
              exec: { command: [sleep, "5"] }
          # Stdio servers run in this container too: add what they need.
          resources:
            requests: { cpu: 250m, memory: 128Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
      volumes:
        - { name: config, configMap: { name: mcp-gateway } }
        - { name: state, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: mcp-gateway
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: mcp-gateway }
