# Replicas load a change by themselves, once the kubelet has brought it.
apiVersion: v1
kind: ConfigMap
metadata:
  name: mcp-gateway
data:
  mcp.json: |
    {
      "mcpServers": {
        // A server that needs nothing. Put yours in its place.
        "manual": {
          "description": "The gateway's own manual",
          "builtin": "repo",
          "options": { "root": "${MANUAL_DIR:-/usr/local/share/gateway-manual}" }
        }
      }
    }
  mcp-gateway-rules.json: |
    {
      "agents": {
        "team": { "allow": { "servers": ["manual"] } },
        "operator": { "description": "Uses /admin, and no tool" }
      }
    }
  mcp-gateway.json: |
    {
      "auth": {
        "tokens": [
          { "token": "${AGENT_TOKEN}", "agent": "team" },
          { "token": "${ADMIN_TOKEN}", "agent": "operator", "scopes": ["admin"] }
        ]
      },
      "quotas": [{ "per": "agent", "limit": 600, "window_ms": 60000 }],
      "tools": { "manual": { "*": { "cache": { "ttl_ms": 60000 } } } }
    }
