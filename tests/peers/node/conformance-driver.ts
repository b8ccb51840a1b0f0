// The client that the conformance suite tests: the gateway, with the scenario's server behind it.
// The official client stands in front, only to make the calls.
//
//     GATEWAY=path BROWSER=path node conformance-driver.ts URL

import { mkdtempSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

interface Call {
  name: string;
  arguments: Record<string, unknown>;
}

interface Context {
  client_id?: string;
  client_secret?: string;
  toolCalls?: Call[];
}

const { GATEWAY = "", BROWSER = "", MCP_CONFORMANCE_SCENARIO: scenario = "" } = process.env;
const context: Context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const isModern = process.env.MCP_CONFORMANCE_PROTOCOL_VERSION === "2026-07-28";

const cwd = resolve(mkdtempSync("scenario-"));
const save = (name: string, content: unknown) =>
  writeFileSync(resolve(cwd, name), JSON.stringify(content));
const oauth = {
  clientId: context.client_id,
  clientSecret: context.client_secret,
  grantType: scenario.includes("client-credentials") ? "client_credentials" : undefined,
  // Only ever named: the mock does not fetch it.
  clientMetadataUrl: "https://conformance-test.local/client-metadata.json",
};
save(".mcp.json", { mcpServers: { s: { url: process.argv.at(-1), oauth } } });
save(".mcp-gateway-rules.json", { agents: { a: { allow: { servers: ["s"] } } } });

const client = new Client(
  { name: "conformance-driver", version: "1" },
  {
    capabilities: { elicitation: { form: { applyDefaults: true } }, sampling: {}, roots: {} },
    versionNegotiation: { mode: isModern ? "auto" : "legacy" },
  },
);
client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: {} }));
client.setRequestHandler("roots/list", () => ({ roots: [] }));
await client.connect(
  new StdioClientTransport({
    command: GATEWAY,
    args: ["--agent", "a", "--server", "s"],
    cwd,
    env: { HOME: cwd, BROWSER },
  }),
);

/** A refusal is what some scenarios are about. Their checks decide, not this driver. */
const attempt = <T>(step: Promise<T>) => step.catch((error) => console.error(String(error)));

// One request leads to one login at most, and a server that moves to another issuer needs two.
const list = () => attempt(client.listTools());
const tools = ((await list()) ?? (await list()))?.tools ?? [];
const callOf = ({ name, inputSchema }: (typeof tools)[number]): Call => {
  const samples: Record<string, unknown> = { number: 2, string: "x", object: tools[0].inputSchema };
  const properties = Object.entries(inputSchema.properties ?? {}) as [string, { type: string }][];
  const given = properties.map(([key, { type }]) => [key, samples[type]]);
  return { name, arguments: Object.fromEntries(given) };
};
for (const call of context.toolCalls ?? tools.map(callOf)) {
  console.error(JSON.stringify(await attempt(client.callTool(call))));
}
if (scenario === "http-standard-headers") {
  for (const { uri } of (await client.listResources()).resources)
    await client.readResource({ uri });
  for (const { name } of (await client.listPrompts()).prompts) await client.getPrompt({ name });
}
await client.close();
