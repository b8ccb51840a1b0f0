// The official client, with handlers for what server-everything asks. For each era it prints the
// results of an elicitation and of a sampling, on one line.
//
//     node input-driver.ts URL

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

for (const mode of ["legacy", "auto"] as const) {
  const client = new Client(
    { name: "input-driver", version: "1" },
    { capabilities: { elicitation: { form: {} }, sampling: {} }, versionNegotiation: { mode } },
  );
  client.setRequestHandler("elicitation/create", () => ({
    action: "accept",
    content: { name: "elicited" },
  }));
  client.setRequestHandler("sampling/createMessage", () => ({
    role: "assistant",
    model: "none",
    content: { type: "text", text: "sampled" },
  }));
  await client.connect(new StreamableHTTPClientTransport(new URL(process.argv[2])));
  const results = [
    await client.callTool({ name: "trigger-elicitation-request", arguments: {} }),
    await client.callTool({ name: "trigger-sampling-request", arguments: { prompt: "Say it." } }),
  ];
  console.log(client.getNegotiatedProtocolVersion(), JSON.stringify(results));
  await client.close();
}
