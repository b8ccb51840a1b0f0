apiVersion: 1
providers:
  - name: mcp-gateway
    options:
      path: /etc/grafana/dashboards
