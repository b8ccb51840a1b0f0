// A real authorization server, oidc-provider, on a free loopback port. On stderr it prints
// `loopback port N.`, its issuer is `http://127.0.0.1:N`, and it ends when stdin does.
//
//     node provider.ts ['{"accessTokenTtl": 2}']
//
// Every login is approved at once, for a client that keeps cookies, such as `browser.ts`. Access
// tokens are JWTs whose audience is the `resource` asked for. Refresh tokens are single-use, and
// using one twice revokes the whole grant. A login that asks for none of `scopes` is denied.
//
// | Client    | Secret           | Grants                                                      |
// |-----------|------------------|-------------------------------------------------------------|
// | `desktop` |                  | code, refresh, device; redirects to loopback, on any port   |
// | `web`     | `web-secret`     | the same                                                    |
// | `machine` | `machine-secret` | client credentials                                          |
//
// Tests steer it by posting JSON:
//
// | Path              | Does                                                                   |
// |-------------------|------------------------------------------------------------------------|
// | `/test/configure` | Changes the `Options` given                                            |
// | `/test/counts`    | Answers how often each thing happened, such as `refresh_token`         |
// | `/test/rotate`    | Signs with a new key, and withdraws the others unless `{"keep": true}` |
// | `/test/sign`      | Answers `{"token"}`: the claims given, under the current key           |
// | `/test/verify`    | Answers `{"claims"}` for a good `{"token"}`, and else `{"error"}`      |

import { generateKeyPairSync, type KeyObject, randomUUID, sign, verify } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import Provider, { type ClientMetadata, type Configuration } from "oidc-provider";

type Json = Record<string, unknown>;

interface Options {
  /** In seconds. */
  accessTokenTtl: number;
  /** Who logs in next: the `sub` of their tokens. */
  account: string;
  /** Added to every access token. */
  claims: Json;
  /** Whether the person approves a login. */
  consent: boolean;
  /** Whether a refresh leaves the refresh token in force, and out of its answer. */
  keepRefreshToken: boolean;
  /** Whether clients may register themselves. Read at start. */
  registration: boolean;
  /** The scopes of every resource. Read at start. */
  scopes: string[];
  /** Where the pre-registered clients may be sent, on any port. Read at start. */
  redirectUris: string[];
}

const options: Options = {
  accessTokenTtl: 3600,
  account: "ann",
  claims: {},
  consent: true,
  keepRefreshToken: false,
  registration: true,
  scopes: ["mcp", "read", "write", "shell", "admin"],
  redirectUris: ["http://127.0.0.1/callback", "http://localhost/callback"],
  ...JSON.parse(process.argv[2] ?? "{}"),
};

const DAY = 86_400;
const counts: Record<string, number> = {};
const count = (what: string) => {
  counts[what] = (counts[what] ?? 0) + 1;
};

interface Key {
  kid: string;
  privateKey: KeyObject;
}

function newKey(): Key {
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  return { kid: randomUUID(), privateKey };
}

function clients(): ClientMetadata[] {
  const interactive: Omit<ClientMetadata, "client_id"> = {
    application_type: "native",
    redirect_uris: options.redirectUris,
    grant_types: [
      "authorization_code",
      "refresh_token",
      "urn:ietf:params:oauth:grant-type:device_code",
    ],
  };
  const machine = { grant_types: ["client_credentials"], response_types: [], redirect_uris: [] };
  return [
    { ...interactive, client_id: "desktop", token_endpoint_auth_method: "none" },
    { ...interactive, client_id: "web", client_secret: "web-secret" },
    { ...machine, client_id: "machine", client_secret: "machine-secret" },
  ];
}

function configuration(): Configuration {
  const lifetime = () => options.accessTokenTtl;
  return {
    clients: clients(),
    cookies: { keys: ["only-for-tests"] },
    jwks: {
      keys: keys.map(({ kid, privateKey }) => ({ ...privateKey.export({ format: "jwk" }), kid })),
    },
    scopes: ["openid", "offline_access", ...options.scopes],
    features: {
      clientCredentials: { enabled: true },
      devInteractions: { enabled: false },
      deviceFlow: { enabled: true },
      registration: { enabled: options.registration },
      revocation: { enabled: true },
      resourceIndicators: {
        enabled: true,
        useGrantedResource: () => true,
        getResourceServerInfo: (_context, audience) => ({
          audience,
          scope: options.scopes.join(" "),
          accessTokenFormat: "jwt",
        }),
      },
    },
    findAccount: (_context, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    extraTokenClaims: () => options.claims,
    expiresWithSession: () => false,
    issueRefreshToken: (_context, client) => client.grantTypeAllowed("refresh_token"),
    rotateRefreshToken: () => !options.keepRefreshToken,
    ttl: {
      AccessToken: lifetime,
      ClientCredentials: lifetime,
      DeviceCode: 600,
      Grant: DAY,
      IdToken: DAY,
      Interaction: DAY,
      RefreshToken: DAY,
      Session: DAY,
    },
  };
}

function newProvider(): Provider {
  const provider = new Provider(issuer, configuration());
  provider.use(async (context, next) => {
    await next();
    if (context.oidc?.params?.grant_type === "refresh_token" && options.keepRefreshToken) {
      delete (context.body as Json).refresh_token;
    }
  });
  provider.on("grant.success", (context) => count(String(context.oidc.params?.grant_type)));
  provider.on("grant.error", () => count("refused_grant"));
  provider.on("grant.revoked", () => count("revoked_grant"));
  provider.on("registration_create.success", () => count("registration"));
  provider.on("server_error", (_context, error) => console.error(error));
  return provider;
}

/** Does what a person would on the login and consent pages. */
async function approve(request: IncomingMessage, response: ServerResponse): Promise<void> {
  count("login");
  if (!options.consent) {
    return provider.interactionFinished(request, response, { error: "access_denied" });
  }
  const { params } = await provider.interactionDetails(request, response);
  const accountId = options.account;
  const grant = new provider.Grant({ accountId, clientId: String(params.client_id) });
  const scope = String(params.scope ?? "");
  if (scope) {
    grant.addOIDCScope(scope);
    for (const resource of [params.resource ?? []].flat()) {
      grant.addResourceScope(String(resource), scope);
    }
  }
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  return provider.interactionFinished(request, response, result);
}

const encode = (value: Json) => Buffer.from(JSON.stringify(value)).toString("base64url");

const controls: Record<string, (input: Json) => Json> = {
  "/test/configure": (input) => ({ ...Object.assign(options, input) }),
  "/test/counts": () => counts,
  "/test/rotate": ({ keep }) => {
    keys = [newKey(), ...(keep ? keys : [])];
    provider = newProvider();
    return {};
  },
  "/test/sign": (claims) => {
    const [{ kid, privateKey }] = keys;
    const signed = `${encode({ alg: "RS256", typ: "at+jwt", kid })}.${encode(claims)}`;
    const signature = sign("sha256", Buffer.from(signed), privateKey).toString("base64url");
    return { token: `${signed}.${signature}` };
  },
  "/test/verify": ({ token }) => {
    const [header, payload, signature = ""] = String(token).split(".");
    const signed = Buffer.from(`${header}.${payload}`);
    const proof = Buffer.from(signature, "base64url");
    if (!keys.some(({ privateKey }) => verify("sha256", signed, privateKey, proof))) {
      return { error: "not signed by this issuer" };
    }
    const claims = JSON.parse(Buffer.from(payload, "base64url").toString());
    return claims.exp * 1000 > Date.now() ? { claims } : { error: "expired" };
  },
};

async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
  const path = request.url ?? "";
  if (Object.hasOwn(controls, path)) {
    const output = controls[path](JSON.parse((await text(request)) || "{}"));
    response.setHeader("content-type", "application/json").end(JSON.stringify(output));
  } else if (path.startsWith("/interaction/")) {
    await approve(request, response);
  } else {
    if (path === "/jwks") count("jwks");
    await provider.callback()(request, response);
  }
}

const server = createServer((request, response) => {
  answer(request, response).catch((error) => response.writeHead(500).end(String(error)));
});
await once(server.listen(0, "127.0.0.1"), "listening");
const { port } = server.address() as AddressInfo;
const issuer = `http://127.0.0.1:${port}`;
let keys = [newKey()];
let provider = newProvider();

console.error(`loopback port ${port}.`);
process.stdin.on("end", () => process.exit()).resume();
