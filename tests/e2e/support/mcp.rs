//! The least of an MCP client. Clients that others wrote are in `clients.rs`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout};

use serde_json::{Value, json};

use super::World;

pub(crate) struct Client {
    pub(crate) server: Child,
    output: BufReader<ChildStdout>,
    last_id: u64,
    pub(crate) hello: Value,
    /// What arrived while something else was being waited for.
    pub(crate) others: Vec<Value>,
}

impl World {
    pub(crate) fn mcp(&self, flags: &str) -> Client {
        Client::of(self.start(&format!("mcp {flags}")))
    }
}

impl Client {
    pub(crate) fn of(mut server: Child) -> Self {
        let output = BufReader::new(server.stdout.take().unwrap());
        let mut client =
            Client { server, output, last_id: 0, hello: Value::Null, others: Vec::new() };
        let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "tester", "version": "1"}});
        client.hello = client.request("initialize", hello)["result"].take();
        client.notify("notifications/initialized", json!({}));
        client
    }

    pub(crate) fn notify(&mut self, method: &str, params: Value) {
        self.write(json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    /// Sends a request and returns its id, without waiting.
    pub(crate) fn send(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.write(
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}),
        );
        self.last_id
    }

    fn write(&mut self, message: Value) {
        self.server.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }

    pub(crate) fn read_line(&mut self) -> String {
        let mut line = String::new();
        assert!(self.output.read_line(&mut line).unwrap() > 0, "the server has gone");
        line
    }

    pub(crate) fn receive(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(at) = self.others.iter().position(&wanted) {
                return self.others.remove(at);
            }
            let message = serde_json::from_str(&self.read_line()).unwrap();
            self.others.push(message);
        }
    }

    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.receive(|message| message["id"] == id)
    }

    pub(crate) fn tools(&mut self) -> Vec<Value> {
        self.request("tools/list", json!({}))["result"]["tools"].as_array().unwrap().clone()
    }

    /// A tool's structured answer; or its error, from its text or from the protocol.
    pub(crate) fn call(&mut self, name: &str, arguments: Value) -> Value {
        let mut reply = self.request("tools/call", json!({"name": name, "arguments": arguments}));
        let Some(text) = reply["result"]["content"][0]["text"].as_str() else {
            return reply["error"].take();
        };
        let text: Value = serde_json::from_str(text).unwrap();
        let expected = if reply["result"]["isError"] == true { &Value::Null } else { &text };
        assert_eq!(&reply["result"]["structuredContent"], expected);
        text
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        let _ = self.server.wait();
    }
}
