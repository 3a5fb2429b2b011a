// Lists, calls and cancels with the official TypeScript client, printing a line for each step.
// Usage: client.mjs VERSION URL, with TOKEN set; or client.mjs VERSION PROGRAM ARG...
// A line on standard input says that the statement runs, and a second one that it has stopped.
import { createInterface } from "node:readline";
import { connect } from "./connect.mjs";

const [version, ...target] = process.argv.slice(2);
const signals = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const client = await connect(version, target);
const run = (sql, options) => client.callTool({ name: "execute_sql", arguments: { sql } }, options);

console.log(client.getNegotiatedProtocolVersion());
console.log((await client.listTools()).tools[0].name);

const abort = new AbortController();
const sleeping = run("SELECT pg_sleep(60)", { signal: abort.signal }).then(() => "answered", () => "aborted");
await signals.next();
console.log((await run("SELECT 41 + 1 AS answer")).content[0].text);
abort.abort();
console.log(await sleeping);
await signals.next();
console.log((await run("SELECT 1/0")).isError);
await client.close();
process.exit(0);
