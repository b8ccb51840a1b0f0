// The official client, given only a URL that needs OAuth. It logs in and prints the tools' names.
//
//     node login-driver.ts URL

import { execFileSync } from "node:child_process";
import {
  Client,
  type OAuthClientProvider,
  StreamableHTTPClientTransport,
  UnauthorizedError,
} from "@modelcontextprotocol/client";

const REDIRECT = "http://127.0.0.1/callback";

type Stored<Method extends "tokens" | "clientInformation"> = Awaited<
  ReturnType<OAuthClientProvider[Method]>
>;

let information: Stored<"clientInformation">;
let tokens: Stored<"tokens">;
let verifier = "";
let landing = "";

const authProvider: OAuthClientProvider = {
  redirectUrl: REDIRECT,
  clientMetadata: { redirect_uris: [REDIRECT], token_endpoint_auth_method: "none" },
  clientInformation: () => information,
  saveClientInformation: (given) => {
    information = given;
  },
  tokens: () => tokens,
  saveTokens: (given) => {
    tokens = given;
  },
  codeVerifier: () => verifier,
  saveCodeVerifier: (given) => {
    verifier = given;
  },
  redirectToAuthorization: (url) => {
    const browser = `${import.meta.dirname}/browser.ts`;
    landing = execFileSync(process.execPath, [browser, url.href, REDIRECT], { encoding: "utf8" });
  },
};

const newTransport = () =>
  new StreamableHTTPClientTransport(new URL(process.argv[2]), { authProvider });
const client = new Client({ name: "login-driver", version: "1" });

const refused = newTransport();
await client.connect(refused).catch((error) => {
  if (!(error instanceof UnauthorizedError)) throw error;
});
await refused.finishAuth(new URL(landing).searchParams);
await client.connect(newTransport());
console.log((await client.listTools()).tools.map(({ name }) => name).join("\n"));
await client.close();
