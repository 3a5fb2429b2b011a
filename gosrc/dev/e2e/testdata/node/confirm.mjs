// Makes one call three times with the official TypeScript client, and answers its question in each of the three ways.
// Prints the question and the result, as JSON, a line for each call.
// Usage: confirm.mjs VERSION SQL URL, with TOKEN set; or confirm.mjs VERSION SQL PROGRAM ARG...
import { connect } from "./connect.mjs";

const [version, sql, ...target] = process.argv.slice(2);
let action, question;
const client = await connect(version, target, (request) => {
  question = request.params.message;
  return action === "accept" ? { action, content: { confirm: true } } : { action };
});
for (action of ["decline", "cancel", "accept"]) {
  question = null;
  const result = await client.callTool({ name: "execute_sql", arguments: { sql } });
  console.log(JSON.stringify([question, result.content[0].text]));
}
await client.close();
process.exit(0);
