# Two replicas behind a round-robin balancer, with Redis, Prometheus and Grafana.
# docs/deployment.md says how to start it.
name: mcp-gateway

x-gateway: &gateway
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment:
    GATEWAY_PUBLIC_URL: ${GATEWAY_PUBLIC_URL:-http://localhost:8080}
    REDIS_URL: redis://redis:6379
    MRTR_SECRET: ${MRTR_SECRET:?set it to 32 or more random characters}
    AGENT_TOKEN: ${AGENT_TOKEN:?set it to a random token for agents}
    ADMIN_TOKEN: ${ADMIN_TOKEN:?set it to a random token for /admin}
  depends_on: [redis]
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  # Longer than http.drain_ms and the ending of servers together.
  stop_grace_period: 35s
  restart: unless-stopped

services:
  gateway-1:
    <<: *gateway
    volumes: [./config:/config:ro, gateway-1:/var/lib/gateway]

  gateway-2:
    <<: *gateway
    volumes: [./config:/config:ro, gateway-2:/var/lib/gateway]

  balancer:
    image: nginx:1.28-alpine
    ports: [127.0.0.1:8080:80]
    volumes: [./nginx.conf:/etc/nginx/conf.d/default.conf:ro]
    # nginx looks their addresses up when it starts.
    depends_on:
      gateway-1: { condition: service_healthy, restart: true }
      gateway-2: { condition: service_healthy, restart: true }
    restart: unless-stopped

  redis:
    image: redis:7.4-alpine
    command: redis-server --appendonly yes --maxmemory 512mb --maxmemory-policy volatile-lru
    volumes: [redis:/data]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: [127.0.0.1:9090:9090]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    ports: [127.0.0.1:3000:3000]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it to a password for Grafana's admin}
    volumes:
      - ./grafana/datasource.yml:/etc/grafana/provisioning/datasources/gateway.yml:ro
      - ./grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/gateway.yml:ro
      - ./grafana-dashboard.json:/etc/grafana/dashboards/gateway.json:ro
    restart: unless-stopped

volumes:
  gateway-1:
  gateway-2:
  redis:
  prometheus:
