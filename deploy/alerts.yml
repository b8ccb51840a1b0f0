groups:
  - name: mcp-gateway
    rules:
      - alert: GatewayReplicaDown
        expr: up{job="mcp-gateway"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: GatewayRedisAway
        expr: gateway_store_up == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot use Redis, so it shares no quota, result or routing."

      - alert: GatewayAuditRecordsDropped
        expr: increase(gateway_store_audit_dropped_total[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "Some audit records of {{ $labels.instance }} are only in its own log."

      - alert: GatewayFileNotLoaded
        expr: gateway_config_behind == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The saved {{ $labels.file }} file does not load on {{ $labels.instance }}. An older one is in force."

      - alert: GatewayReplicasDiffer
        expr: count by (job) (count by (job, hash) (gateway_config_info)) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The replicas have different files in force.

      - alert: GatewayServerDown
        expr: min by (server) (gateway_server_up) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The server {{ $labels.server }} has failed."

      # An open breaker turns half-open and back while its tool keeps failing.
      - alert: GatewayBreakerOpen
        expr: max by (server, tool) (max_over_time(gateway_breaker_state[2m])) == 2
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.server }} {{ $labels.tool }} keeps failing, and its calls are refused."

      - alert: GatewayToolSaturated
        expr: max by (server, tool) (gateway_tool_in_flight / gateway_tool_slots) > 0.9
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.server }} {{ $labels.tool }} is near its max_concurrent."

      - alert: GatewayCallsFailing
        expr: >
          sum(rate(gateway_call_errors_total{code=~"SERVER_UNAVAILABLE|TIMEOUT|CIRCUIT_OPEN|BULKHEAD_FULL|STORE_UNAVAILABLE"}[5m]))
          / sum(rate(gateway_calls_total[5m])) > 0.05
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: More than 5% of calls get no answer from their tool.

      - alert: GatewayVersionFailing
        expr: >
          sum by (server, tool, version) (rate(tool_version_errors_total[5m]))
          / sum by (server, tool, version) (rate(tool_version_calls_total[5m])) > 0.2
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The version {{ $labels.version }} of {{ $labels.server }} {{ $labels.tool }} fails more than 20% of its calls."
