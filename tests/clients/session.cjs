// A session with the official TypeScript SDK, which checks every result against its tool's schema.
const assert = require("node:assert/strict");
const { writeFileSync } = require("node:fs");

const modern = process.argv[2] === "modern";
const { Client } = require(modern ? "@modelcontextprotocol/client" : "@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require(modern ? "@modelcontextprotocol/client/stdio" : "@modelcontextprotocol/sdk/client/stdio.js");

async function main() {
  const client = new Client({ name: "typescript", version: "1" }, modern ? { versionNegotiation: { mode: { pin: "2026-07-28" } } } : {});
  await client.connect(new StdioClientTransport({ command: "dot", args: ["mcp"], env: process.env }));
  const call = async (name, args = {}, ...more) => {
    const result = await client.callTool({ name, arguments: args }, ...more);
    assert.ok(!result.isError, `${name}: ${result.content[0].text}`);
    return result.structuredContent;
  };
  const { tools } = await client.listTools();
  assert.equal((await call("updates_apply", { check: true })).steps[0].state, "planned");

  if (modern) {
    const changed = new Promise((heard) => client.setNotificationHandler("notifications/resources/updated", heard));
    await client.listen({ resourceSubscriptions: ["dot://status/updates"] });
    writeFileSync("demo", "x\ny\n");
    await call("updates_refresh");
    assert.equal((await changed).params.uri, "dot://status/updates");
  }

  const { job } = await call("updates_apply");
  const onprogress = ({ message }) => message === "waiting" && writeFileSync("go", "");
  assert.equal((await call("jobs_wait", { id: job.id }, ...(modern ? [] : [undefined]), { onprogress })).job.result.changed, true);
  for (const tool of tools.filter((tool) => tool.annotations.readOnlyHint && !/^(term_|services_l)/.test(tool.name))) {
    const required = tool.inputSchema.required ?? [];
    await call(tool.name, required.includes("id") ? { id: job.id } : {});
  }
  assert.ok((await client.callTool({ name: "jobs_show", arguments: { id: 99 } })).isError);
  assert.equal(JSON.parse((await client.readResource({ uri: "dot://status" })).contents[0].text).count, 0);
  await client.close();
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
