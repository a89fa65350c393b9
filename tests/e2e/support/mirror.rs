//! A registry on loopback that can be told to misbehave.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Answer {
    Files,
    Status(u16),
    /// 429 with `Retry-After` for the next request, and then files.
    BusyOnce,
    /// A redirect to the same path at this address.
    MovedTo(SocketAddr),
    LoginPage,
    /// The first half of each file, as if that were all of it.
    HalfDocument,
    /// The first half of each file, and then the connection ends.
    CutShort,
    EmptyDocument,
    HangUp,
    Silence,
}

pub(crate) const BAD_ANSWERS: [Answer; 11] = [
    Answer::Status(401),
    Answer::Status(403),
    Answer::Status(404),
    Answer::Status(429),
    Answer::Status(500),
    Answer::LoginPage,
    Answer::HalfDocument,
    Answer::CutShort,
    Answer::EmptyDocument,
    Answer::HangUp,
    Answer::Silence,
];

/// Serves a folder on loopback, also to a client that takes it for a proxy.
pub(crate) struct Mirror {
    pub(crate) address: SocketAddr,
    state: Arc<Mutex<State>>,
}

struct State {
    answer: Answer,
    /// Only paths with this text get `answer`.
    subject: &'static str,
    /// Each request's lines, then the status of its reply.
    log: Vec<String>,
}

impl Mirror {
    pub(crate) fn of(folder: PathBuf) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let state = State { answer: Answer::Files, subject: "", log: Vec::new() };
        let state = Arc::new(Mutex::new(state));
        let shared = state.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = shared.clone();
                let folder = folder.clone();
                std::thread::spawn(move || serve(stream, &folder, &state));
            }
        });
        Mirror { address, state }
    }

    pub(crate) fn answer(&self, answer: Answer) {
        self.answer_about("", answer);
    }

    /// Misbehaves only for the paths that have `subject` in them.
    pub(crate) fn answer_about(&self, subject: &'static str, answer: Answer) {
        let mut state = self.state.lock().unwrap();
        state.answer = answer;
        state.subject = subject;
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The requests since the last call, in lower case, each ending in `=> STATUS`.
    pub(crate) fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().log)
    }
}

/// A file's bytes, or a page that lists a folder.
fn document(path: &Path) -> Option<Vec<u8>> {
    let Ok(entries) = path.read_dir() else { return std::fs::read(path).ok() };
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    let links: String = names.iter().map(|name| format!("<a href={name:?}>file</a>\n")).collect();
    let listing = format!("<html><body>\n{links}</body></html>\n").into_bytes();
    Some(std::fs::read(path.join("index.html")).unwrap_or(listing))
}

fn serve(mut stream: TcpStream, folder: &Path, state: &Mutex<State>) -> Option<()> {
    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
    let request: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let target = request.first()?.split(' ').nth(1)?;
    let path = target.trim_start_matches("http://").split_once('/')?.1;
    let file = document(&folder.join(path.split('?').next()?));
    let request = request.join("\n").to_lowercase();

    let mut state = state.lock().unwrap();
    let answer = if path.contains(state.subject) { state.answer } else { Answer::Files };
    let mut status = if file.is_some() { 200 } else { 404 };
    let mut body = file.unwrap_or_default();
    let mut headers = String::new();
    let whole = body.len();
    match answer {
        Answer::Files => {
            let mut hasher = DefaultHasher::new();
            body.hash(&mut hasher);
            let etag = format!("\"{:x}\"", hasher.finish());
            if request.contains(&format!("if-none-match: {etag}")) {
                status = 304;
                body.clear();
            }
            headers = format!("ETag: {etag}\r\n");
        }
        Answer::Status(code) => {
            status = code;
            body = b"No.".into();
        }
        Answer::BusyOnce => {
            status = 429;
            headers = "Retry-After: 1\r\n".to_owned();
            state.answer = Answer::Files;
        }
        Answer::MovedTo(address) => {
            status = 307;
            headers = format!("Location: http://{address}/{path}\r\n");
        }
        Answer::LoginPage => {
            status = 200;
            body = b"<!DOCTYPE html>\n<html><body><p>Please log in</p></body></html>\n".into();
        }
        Answer::HalfDocument | Answer::CutShort => body.truncate(whole / 2),
        Answer::EmptyDocument => body.clear(),
        Answer::HangUp => return None,
        Answer::Silence => {
            drop(state);
            return stream.read_to_end(&mut Vec::new()).ok().map(drop);
        }
    }
    state.log.push(format!("{request}\n=> {status}"));
    drop(state);

    if body.starts_with(b"<") {
        headers += "Content-Type: text/html\r\n";
    }
    let length = if matches!(answer, Answer::CutShort) { whole } else { body.len() };
    let head = format!(
        "HTTP/1.1 {status} Answer\r\n{headers}Content-Length: {length}\r\nConnection: close\r\n\r\n"
    );
    stream.write_all(&[head.as_bytes(), &body].concat()).ok()
}
