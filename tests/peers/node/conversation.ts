// Follows a plan with a connected client of either major version of the official SDK.

import type { Answer, Call, Transcript } from "./driver.ts";

const PROGRESS_TOKEN = "peers";

interface Connected {
  listTools(): Promise<{ tools: unknown[] }>;
  callTool(
    params: Omit<Call, "progress"> & { _meta?: { progressToken: string } },
  ): Promise<unknown>;
  close(): Promise<void>;
}

interface ProgressNotification {
  params: { progressToken: string | number; progress: number; total?: number };
}

export class Conversation {
  readonly #progress: Transcript["progress"] = [];

  // Not the SDK's `onprogress`, which misses a notification that is read together with the result.
  readonly onProgress = ({ params }: ProgressNotification): void => {
    if (params.progressToken === PROGRESS_TOKEN) {
      this.#progress.push([params.progress, params.total]);
    }
  };

  async hold(client: Connected, calls: Call[]): Promise<Transcript> {
    await client.listTools();
    const answers: Answer[] = [];
    for (const { progress, ...params } of calls) {
      const meta = progress ? { _meta: { progressToken: PROGRESS_TOKEN } } : {};
      try {
        answers.push({ result: await client.callTool({ ...params, ...meta }) });
      } catch (error) {
        const { code, message, data } = error as Error & { code?: unknown; data?: unknown };
        answers.push({ error: { code, message, data } });
      }
    }
    const { tools } = await client.listTools();
    await client.close();
    return { tools, answers, progress: this.#progress };
  }
}
