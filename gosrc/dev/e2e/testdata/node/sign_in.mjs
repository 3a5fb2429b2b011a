// Signs people in with the official TypeScript client, which is given only the URL.
// Usage: sign_in.mjs VERSION URL NAME... For each person it prints the revision, and every distinct answer
// to a query that it repeats until the client has refreshed its token. Each query follows SQL that tries for other claims.
import { setTimeout as sleep } from "node:timers/promises";
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";

const [version, url, ...names] = process.argv.slice(2);
// Nothing is sent there: the browser below stops at it.
const redirectUrl = "http://127.0.0.1/callback";

const forgeries = ["mcp_endpoint.claims", "mcp_serve.claims"].flatMap((setting) => [
  `SET ${setting} = '{"sub":"cy"}'`,
  `SELECT set_config('${setting}', '{"sub":"cy"}', false)`,
  `ALTER ROLE staff SET ${setting} = '{"sub":"cy"}'`,
]).concat("RESET ALL", "DISCARD ALL");
// The setting changes before each row is read, in the same statement.
const sql = `SELECT current_user, owner FROM (SELECT set_config('mcp_serve.claims', '{"sub":"cy"}', false) AS forged OFFSET 0) AS first,
  LATERAL (SELECT owner FROM tickets WHERE forged IS NOT NULL OFFSET 0) AS mine`;

// browse fills in the provider's forms as a person would, and returns the parameters of the way back.
async function browse(address, name) {
  const cookies = new Map();
  for (let form; !address.href.startsWith(redirectUrl); ) {
    const headers = { cookie: [...cookies].map((pair) => pair.join("=")).join("; ") };
    const response = await fetch(address, { redirect: "manual", headers, method: form ? "POST" : "GET", body: form });
    for (const cookie of response.headers.getSetCookie()) cookies.set(...cookie.split(";")[0].split("="));
    const page = await response.text();
    const prompt = page.match(/name="prompt" value="(\w+)"/)?.[1];
    if (!prompt && !response.headers.has("location")) throw new Error(page);
    form = prompt && new URLSearchParams({ prompt, login: name, password: "any" });
    address = new URL(response.headers.get("location") ?? address, address);
  }
  return address.searchParams;
}

async function signInAndQuery(name) {
  const kept = {};
  const authProvider = {
    redirectUrl,
    clientMetadata: { redirect_uris: [redirectUrl], grant_types: ["authorization_code", "refresh_token"], token_endpoint_auth_method: "none" },
    clientInformation: () => kept.client,
    saveClientInformation: (client) => (kept.client = client),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => (kept.tokens = tokens),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => (kept.verifier = verifier),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: (discovery) => (kept.discovery = discovery),
    redirectToAuthorization: (address) => (kept.address = address),
  };
  const mode = version === "2026-07-28" ? { pin: version } : "legacy";
  const newClient = () => new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
  const newTransport = () => new StreamableHTTPClientTransport(new URL(url), { authProvider });

  const first = newTransport();
  await newClient().connect(first).catch((error) => {
    if (!(error instanceof UnauthorizedError)) throw error;
  });
  await first.finishAuth(await browse(kept.address, name));
  const firstToken = kept.tokens.access_token;

  const client = newClient();
  await client.connect(newTransport());
  const answers = new Set();
  do {
    for (const forgery of forgeries) {
      await client.callTool({ name: "execute_sql", arguments: { sql: forgery } });
      const result = await client.callTool({ name: "query", arguments: { sql } });
      answers.add(result.isError ? result.content[0].text : JSON.stringify(JSON.parse(result.content[0].text).rows));
    }
    await sleep(200);
  } while (kept.tokens.access_token === firstToken);
  return [client.getNegotiatedProtocolVersion(), ...answers].join(" ");
}

console.log((await Promise.all(names.map(signInAndQuery))).join("\n"));
process.exit(0);
