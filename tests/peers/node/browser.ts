// Stands in for a browser: follows a URL's redirects, with cookies, and never leaves loopback.
// Prints the last page's URL and status, then its text.
//
//     node browser.ts URL [STOP]
//
// With STOP, it prints the first URL that begins so, and does not visit it.

const MAX_REDIRECTS = 20;

const [start, stop] = process.argv.slice(2);
const cookies = new Map<string, string>();

async function visit(url: URL, redirects: number): Promise<string> {
  if (stop && url.href.startsWith(stop)) return url.href;
  if (!["127.0.0.1", "localhost", "[::1]"].includes(url.hostname)) {
    throw new Error(`${url.origin} is not on loopback`);
  }
  if (redirects > MAX_REDIRECTS) throw new Error("too many redirects");
  const cookie = [...cookies.values()].join("; ");
  const response = await fetch(url, { redirect: "manual", headers: { cookie } });
  for (const header of response.headers.getSetCookie()) {
    const [pair] = header.split(";");
    cookies.set(pair.split("=")[0], pair);
  }
  const page = await response.text();
  const location = response.headers.get("location");
  if (location) return visit(new URL(location, url), redirects + 1);
  return `${url.href} ${response.status}\n${page}`;
}

console.log(await visit(new URL(start), 0));

export {};
