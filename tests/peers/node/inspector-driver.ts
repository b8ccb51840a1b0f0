// Drives the MCP Inspector's command line, which makes one request in each run.

import { spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { main } from "./driver.ts";

const INSPECTOR = join(import.meta.dirname, "node_modules/.bin/mcp-inspector");
const CONFIG = "inspector.json";
// Otherwise it opens the user's keychain.
const env = { ...process.env, MCP_INSPECTOR_SECRET_STORE: "memory" };

function request(method: string, ...options: string[]): unknown {
  const target = ["--config", CONFIG, "--server", "peer"];
  const { stdout, status } = spawnSync(
    process.execPath,
    [INSPECTOR, "--cli", ...target, "--method", method, ...options],
    { encoding: "utf8", env, stdio: ["ignore", "pipe", "inherit"] },
  );
  // A tool error has a failing status too, but its result is printed.
  if (!stdout) throw new Error(`${method} ${options.join(" ")} ended with status ${status}`);
  return JSON.parse(stdout);
}

await main(async ({ server, calls }) => {
  writeFileSync(CONFIG, JSON.stringify({ mcpServers: { peer: server } }));
  const answers = calls.map((call) => {
    const json = JSON.stringify(call.arguments);
    return { result: request("tools/call", "--tool-name", call.name, "--tool-args-json", json) };
  });
  const { tools } = request("tools/list") as { tools: unknown[] };
  return { tools, answers, progress: [] };
});
