// Drives the client of @modelcontextprotocol/sdk 1.

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { ProgressNotificationSchema } from "@modelcontextprotocol/sdk/types.js";
import { Conversation } from "./conversation.ts";
import { main, type Plan } from "./driver.ts";

function transportTo(server: Plan["server"]): Transport {
  if ("command" in server) return new StdioClientTransport(server);
  const url = new URL(server.url);
  return server.type === "sse"
    ? new SSEClientTransport(url)
    : new StreamableHTTPClientTransport(url);
}

await main(async ({ server, calls }) => {
  const client = new Client({ name: "sdk1-driver", version: "1" });
  const conversation = new Conversation();
  client.setNotificationHandler(ProgressNotificationSchema, conversation.onProgress);
  await client.connect(transportTo(server));
  return conversation.hold(client, calls);
});
