// The official TypeScript SDK as a client of the server that its arguments start. It prints each answer as a line.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, ...args] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));

async function call(name, given) {
  const answer = await client.callTool({ name, arguments: given });
  console.log(JSON.stringify(answer));
  return answer;
}

const { tools } = await client.listTools(); // from now on it holds each result against its tool's schema
console.log(JSON.stringify(tools.map((tool) => tool.name)));
await call(tools.find((tool) => tool.name.includes("about")).name, {});
const pending = await call("credit", { cents: 5 });
await call("jalon_wait", { run: pending._meta.jalon.run });
await client.close();
