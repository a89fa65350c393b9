// Runs scenarios of the official MCP conformance suite, which cannot send a token, through a proxy that adds it.
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const http = require("node:http");

const [address, token, ...scenarios] = process.argv.slice(2);
const proxy = http.createServer((request, response) => {
  const headers = { ...request.headers, authorization: `Bearer ${token}` };
  const onward = http.request(`http://${address}${request.url}`, { method: request.method, headers }, (answer) => {
    response.writeHead(answer.statusCode, answer.headers).flushHeaders();
    answer.pipe(response);
  });
  request.pipe(onward.on("error", () => response.destroy()));
});

proxy.listen(0, "127.0.0.1", async () => {
  const url = `http://127.0.0.1:${proxy.address().port}/mcp`;
  for (const scenario of scenarios) {
    const [code] = await once(spawn("mcp-conformance", ["server", "--url", url, "--scenario", scenario], { stdio: "inherit" }), "exit");
    if (code !== 0) process.exit(1);
  }
  process.exit(0);
});
