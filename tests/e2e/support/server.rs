//! A running `dot serve` on loopback, and the least of its clients.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::World;

pub(crate) struct Server {
    process: Child,
    /// The line that it printed.
    pub(crate) ready: Value,
    pub(crate) port: u64,
    pub(crate) key: String,
    pub(crate) token: String,
}

pub(crate) struct Connection {
    pub(crate) stream: BufReader<TcpStream>,
    key: String,
}

impl World {
    /// On both a control port and an HTTP one.
    pub(crate) fn serve(&self, flags: &str) -> Server {
        let (mut process, mut line) =
            (self.start(&format!("serve --control 0 --http 0 {flags}")), String::new());
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let ready: Value = serde_json::from_str(&line).unwrap();
        let read = |key: &str| std::fs::read_to_string(ready[key].as_str().unwrap()).unwrap();
        let token = serde_json::from_str::<Value>(&read("tokenFile")).unwrap()["authToken"]
            .as_str()
            .unwrap()
            .to_owned();
        Server {
            process,
            port: ready["port"].as_u64().unwrap(),
            key: read("keyFile"),
            token,
            ready,
        }
    }

    pub(crate) fn connect(&self, port: u64) -> Connection {
        let stream = TcpStream::connect(format!("127.0.0.1:{port}")).unwrap();
        stream.set_nodelay(true).unwrap();
        Connection {
            stream: BufReader::new(stream),
            key: self.read(&format!("home/.local/state/dot/control/{port}.key")),
        }
    }
}

impl Connection {
    /// Sends `text` as it is, and returns the line that comes back.
    pub(crate) fn exchange(&mut self, text: &str) -> String {
        let mut line = String::new();
        self.stream.get_mut().write_all(text.as_bytes()).unwrap();
        self.stream.read_line(&mut line).unwrap();
        line
    }

    pub(crate) fn message(&self, method: &str, params: Value) -> String {
        format!("{}\n", json!({"id": 7, "key": self.key, "method": method, "params": params}))
    }

    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        serde_json::from_str(&self.exchange(&self.message(method, params))).unwrap()
    }
}

impl Server {
    pub(crate) fn address(&self) -> &str {
        self.ready["baseUrl"].as_str().unwrap().trim_start_matches("http://")
    }

    /// The status and the body that answer a request with just these headers.
    pub(crate) fn http(&self, start: &str, headers: &[&str], body: &str) -> (u16, String) {
        let (mut stream, mut answer) = (TcpStream::connect(self.address()).unwrap(), String::new());
        let request = format!(
            "{start} HTTP/1.1\r\n{}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
            headers.join("\r\n"),
            body.len()
        );
        // It may answer before it has read all of a body that it refuses.
        let _ = (stream.write_all(request.as_bytes()), stream.read_to_string(&mut answer));
        (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.to_owned())
    }

    pub(crate) fn post(&self, path: &str, more: &[&str], body: &Value) -> (u16, String) {
        let own =
            [format!("Host: {}", self.address()), format!("Authorization: Bearer {}", self.token)];
        self.http(
            &format!("POST {path}"),
            &[&[own[0].as_str(), &own[1]], more].concat(),
            &body.to_string(),
        )
    }

    pub(crate) fn call(&self, command: &str, params: &Value) -> Value {
        serde_json::from_str(&self.post(&format!("/v1/{command}"), &[], params).1).unwrap()
    }

    /// An MCP tool's answer or error, by a request of the 2026-07-28 protocol, which needs no session.
    pub(crate) fn tool(&self, name: &str, arguments: &Value) -> Value {
        let meta = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments, "_meta": meta}});
        let headers = [
            "Content-Type: application/json",
            "Accept: application/json, text/event-stream",
            "MCP-Protocol-Version: 2026-07-28",
            "Mcp-Method: tools/call",
            &format!("Mcp-Name: {name}"),
        ];
        let body = self.post("/mcp", &headers, &request).1;
        let reply: Value =
            serde_json::from_str(&body[body.find('{').unwrap()..=body.rfind('}').unwrap()])
                .unwrap();
        reply["result"]["content"][0]["text"]
            .as_str()
            .map_or_else(|| reply["error"].clone(), |text| serde_json::from_str(text).unwrap())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.process), Signal::TERM);
        let _ = self.process.wait();
    }
}
