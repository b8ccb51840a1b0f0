// Drives @modelcontextprotocol/client 2.

import {
  Client,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Conversation } from "./conversation.ts";
import { main, type Plan } from "./driver.ts";

function transportTo(server: Plan["server"]): Transport {
  if ("command" in server) return new StdioClientTransport(server);
  const url = new URL(server.url);
  return server.type === "sse"
    ? new SSEClientTransport(url)
    : new StreamableHTTPClientTransport(url);
}

await main(async ({ server, era, calls }) => {
  const client = new Client(
    { name: "sdk2-driver", version: "1" },
    { versionNegotiation: { mode: era } },
  );
  const conversation = new Conversation();
  client.setNotificationHandler("notifications/progress", conversation.onProgress);
  await client.connect(transportTo(server));
  const protocol = client.getNegotiatedProtocolVersion();
  return { protocol, ...(await conversation.hold(client, calls)) };
});
