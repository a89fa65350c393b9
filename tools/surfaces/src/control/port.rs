//! The protocol on a loopback port, behind a key.

use std::io::{self, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use dot_tree::{Code, Dirs, Error, OrFail, Result};
use serde_json::Value;

use super::protocol::next_message;
use super::secret::{Notice, Secret};
use super::{Reply, Service};

pub(super) const MOST_CONNECTIONS: usize = 64;
pub(super) const FIRST_REQUEST: Duration = Duration::from_secs(5);
const VARIABLE: &str = "DOT_CONTROL_PORT";

#[derive(clap::Args)]
pub(crate) struct Control {
    /// Answer on this port of 127.0.0.1; 0 picks one. DOT_CONTROL_PORT does the same
    #[arg(long, value_name = "PORT")]
    control: Option<u16>,
}

/// A port that is being served. Dropping it takes its key away.
pub(crate) struct Port {
    pub(crate) number: u16,
    pub(crate) key: Notice,
}

impl Control {
    pub(crate) fn port(&self) -> Result<Option<u16>> {
        let variable = std::env::var(VARIABLE)
            .ok()
            .filter(|text| self.control.is_none() && !text.trim().is_empty());
        let parse = |text: String| {
            text.trim()
                .parse()
                .map_err(|_| Error::usage(format!("{VARIABLE} is `{text}`, which is not a port")))
        };
        Ok(self.control.or(variable.map(parse).transpose()?))
    }
}

pub(super) fn key_file(dirs: &Dirs, port: u16) -> PathBuf {
    dirs.state(format!("control/{port}.key"))
}

pub(super) fn bind(port: u16) -> Result<(TcpListener, u16)> {
    let bound = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
        .and_then(|listener| listener.local_addr().map(|address| (listener, address.port())));
    bound
        .or_fail(format_args!("listen on 127.0.0.1:{port}"))
        .map_err(|error| error.hint("port 0 picks a free one"))
}

impl Port {
    pub(crate) fn open(service: Arc<Service>, port: u16) -> Result<Self> {
        let ((listener, number), secret) = (bind(port)?, Secret::fresh()?);
        let key = Notice::post(key_file(&service.tool.dirs()?, number), secret.0.clone())?;
        // Each connection holds one count of it.
        let secret = Arc::new(secret);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                if Arc::strong_count(&secret) > MOST_CONNECTIONS {
                    refuse(
                        &stream,
                        &Value::Null,
                        Error::new(Code::Busy, "busy: the limit of 64 connections is reached"),
                    );
                    continue;
                }
                let (service, secret) = (Arc::clone(&service), Arc::clone(&secret));
                let _ =
                    std::thread::Builder::new().spawn(move || converse(&service, &secret, &stream));
            }
        });
        Ok(Port { number, key })
    }
}

fn converse(service: &Service, secret: &Secret, mut stream: &TcpStream) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let (mut input, mut count) =
        (BufReader::new(Hurried { stream, until: Some(Instant::now() + FIRST_REQUEST) }), 0);
    while let Some(message) = next_message(&mut input, &mut count, false) {
        let (id, error) = match message {
            Ok(mut message) => match message.shift_remove("key") {
                Some(Value::String(key)) if secret.is(key.as_bytes()) => {
                    if input.get_mut().until.take().is_some() {
                        stream.set_read_timeout(None)?;
                    }
                    stream.write_all((service.answer(message) + "\n").as_bytes())?;
                    continue;
                }
                _ => (
                    message.shift_remove("id").unwrap_or_default(),
                    Error::new(Code::Refused, "the `key` is missing or wrong"),
                ),
            },
            Err(error) => (Value::Null, error),
        };
        refuse(stream, &id, error);
        // Closing with input unread would reset the connection, and could lose the error on its way.
        input.get_mut().until = Some(Instant::now() + Duration::from_millis(250));
        return io::copy(&mut input, &mut io::sink()).map(drop);
    }
    Ok(())
}

fn refuse(mut stream: &TcpStream, id: &Value, error: Error) {
    let _ = stream
        .write_all((Reply::from(error).line(Some(id)) + "\n").as_bytes())
        .and_then(|()| stream.shutdown(Shutdown::Write));
}

/// Reads that end at a deadline, however slowly the bytes come.
struct Hurried<'a> {
    stream: &'a TcpStream,
    until: Option<Instant>,
}

impl Read for Hurried<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(until) = self.until {
            // A timeout of zero is an error, which is just what is due.
            self.stream.set_read_timeout(Some(until.saturating_duration_since(Instant::now())))?;
        }
        self.stream.read(buffer)
    }
}
