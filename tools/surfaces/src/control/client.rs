//! The other end of the control port.

use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::sync::Mutex;

use dot_tree::{Call, Code, Error, OrFail, Origin, Result, Tool, locked};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Reply;
use super::port::key_file;

#[derive(clap::Args)]
pub(crate) struct Connect {
    /// Go through the server or the panel that has this control port
    #[arg(long, value_name = "PORT")]
    pub(crate) connect: Option<u16>,
}

pub(crate) struct Client {
    port: u16,
    key: String,
    /// A request takes one of these, or opens another, so that none waits behind a slow one.
    idle: Mutex<Vec<BufReader<TcpStream>>>,
}

#[derive(Deserialize)]
struct Answered<'a> {
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    error: Option<String>,
    code: Option<Code>,
    hint: Option<String>,
}

impl Connect {
    pub(crate) fn client(&self, tool: &Tool) -> Result<Option<Client>> {
        self.connect.map(|port| Client::to(tool, port)).transpose()
    }
}

impl Client {
    pub(crate) fn to(tool: &Tool, port: u16) -> Result<Self> {
        let absent = || {
            Error::new(Code::NotFound, format!("no {} of yours is on port {port}", tool.name)).hint(
                format!(
                    "start one with `{0} serve --control {port}` or `{0} panel --control {port}`",
                    tool.name
                ),
            )
        };
        let key = std::fs::read_to_string(key_file(&tool.dirs()?, port)).map_err(|_| absent())?;
        let client = Client { port, key, idle: Mutex::default() };
        // A server drops a connection that has said nothing for a while.
        client
            .ask::<Value>("app.ping", json!({}))
            .map_err(|error| if error.code == Code::Busy { error } else { absent() })?;
        Ok(client)
    }

    /// The server decides again; the call's own consent can only narrow that.
    pub(super) fn execute(&self, mut call: Call) -> Result<Reply> {
        call.params.extend(call.force.then(|| ("force".to_owned(), true.into())));
        let client = if let Origin::Mcp(name) = call.origin { Some(name) } else { None };
        let params = json!({"command": call.command, "params": call.params, "check": call.check});
        self.exchange(json!({"method": "engine.execute", "params": params, "consent": call.consent, "client": client}))
    }

    pub(crate) fn request(&self, method: &str, params: Value) -> Result<Reply> {
        self.exchange(json!({"method": method, "params": params}))
    }

    /// The result of a request that must succeed.
    pub(crate) fn ask<T: DeserializeOwned>(&self, method: &str, params: Value) -> Result<T> {
        let Reply { result, error } = self.request(method, params)?;
        error.map_or_else(
            || serde_json::from_str(&result.unwrap_or_default()).or_fail("understand the server"),
            Err,
        )
    }

    fn open(&self) -> std::io::Result<BufReader<TcpStream>> {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port))?;
        stream.set_nodelay(true).map(|()| BufReader::new(stream))
    }

    fn exchange(&self, mut message: Value) -> Result<Reply> {
        message["key"] = self.key.as_str().into();
        let (idle, mut line) = (locked(&self.idle).pop(), String::new());
        let talk = |mut link: BufReader<TcpStream>| {
            link.get_mut().write_all(format!("{message}\n").as_bytes())?;
            if link.read_line(&mut line)? == 0 {
                Err(std::io::Error::other("it has closed the connection"))
            } else {
                Ok(link)
            }
        };
        let link = idle
            .map_or_else(|| self.open(), Ok)
            .and_then(talk)
            .or_fail(format_args!("reach port {}", self.port))?;
        locked(&self.idle).push(link);
        let Answered { result, error, code, hint } =
            serde_json::from_str(&line).or_fail("understand the server")?;
        let error =
            error.map(|message| Error { message, code: code.unwrap_or(Code::Failed), hint });
        Ok(Reply { result: result.map(|result| result.get().to_owned()), error })
    }
}
