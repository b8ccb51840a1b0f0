// What the TypeScript drivers share: plans in on stdin, transcripts out on stdout.

import { json } from "node:stream/consumers";

export interface Call {
  name: string;
  arguments: Record<string, unknown>;
  progress: boolean;
}

export interface Plan {
  server:
    | { command: string; args: string[]; env: Record<string, string> }
    | { url: string; type: "http" | "sse" };
  era: "legacy" | "auto";
  calls: Call[];
}

export type Answer = { result: unknown } | { error: unknown };

export interface Transcript {
  protocol?: string;
  tools: unknown[];
  answers: Answer[];
  progress: [number, number | undefined][];
}

export async function main(follow: (plan: Plan) => Promise<Transcript>): Promise<void> {
  const transcripts: Transcript[] = [];
  for (const plan of (await json(process.stdin)) as Plan[]) {
    transcripts.push(await follow(plan));
  }
  process.stdout.write(JSON.stringify(transcripts));
}
