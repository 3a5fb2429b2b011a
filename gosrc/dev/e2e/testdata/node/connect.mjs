import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

// Connects the official client to a URL, with TOKEN set, or to a program. With elicit, it can ask its user.
export async function connect(version, [target, ...args], elicit) {
  const transport = target.startsWith("http")
    ? new StreamableHTTPClientTransport(new URL(target), {
        requestInit: { headers: { Authorization: `Basic ${process.env.TOKEN}` } },
      })
    : new StdioClientTransport({ command: target, args, env: process.env });
  const mode = version === "2026-07-28" ? { pin: version } : "legacy";
  const capabilities = elicit ? { elicitation: { form: {} } } : {};
  const client = new Client({ name: "test", version: "1" }, { capabilities, versionNegotiation: { mode } });
  if (elicit) client.setRequestHandler("elicitation/create", elicit);
  await client.connect(transport);
  return client;
}
