//! What the requests of one call share: connections, and the answers that have come.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use dot_tree::{OrFail, Period, locked};
use reqwest::header::{ACCEPT, AUTHORIZATION, HeaderValue, IF_NONE_MATCH};
use reqwest::{Client, Method, RequestBuilder};
use tokio::runtime::Runtime;
use url::Url;

use super::transfer::{self, Lanes, Reply};
use super::{Document, Login, Route, Server, Trouble};
use crate::{Cx, memory};

/// How long an answer serves the later checks of the same call, such as the one after a run.
pub(crate) const ANSWER_LIFE: Duration = Duration::from_secs(5 * 60);
/// How often a wait looks at the cancel token and the clock.
const TICK: Duration = Duration::from_millis(25);

type Lazy<T> = OnceLock<Result<T, Trouble>>;

#[derive(Default)]
pub(super) struct Network {
    answers: Mutex<HashMap<Question, Answer>>,
    clients: Mutex<HashMap<Route, Arc<Lazy<Client>>>>,
    /// By origin.
    lanes: Mutex<HashMap<String, Arc<Lanes>>>,
    runtime: Lazy<Runtime>,
}

#[derive(PartialEq, Eq, Hash)]
struct Question {
    url: Url,
    accept: String,
    login: Option<Login>,
}

struct Answer {
    at: Instant,
    /// `None` if there is no such document.
    document: Option<Document>,
}

impl Network {
    pub(super) fn get(
        &self,
        cx: &Cx,
        server: &Server,
        url: &Url,
        accept: &str,
    ) -> Result<Document, Trouble> {
        let question =
            Question { url: url.clone(), accept: accept.to_owned(), login: server.login.clone() };
        if let Some(answer) = locked(&self.answers).get(&question)
            && answer.at.elapsed() < ANSWER_LIFE
        {
            return answer.document.clone().ok_or(Trouble::NotFound);
        }
        let document = match self.revalidate(cx, server, url, accept) {
            Ok(document) => Some(document),
            Err(Trouble::NotFound) => None,
            Err(trouble) => return Err(trouble),
        };
        let answer = Answer { at: Instant::now(), document: document.clone() };
        locked(&self.answers).insert(question, answer);
        document.ok_or(Trouble::NotFound)
    }

    pub(super) fn has(&self, cx: &Cx, server: &Server, url: &Url) -> Result<bool, Trouble> {
        match self.send(cx, server, self.request(Method::HEAD, server, url)?) {
            Ok(_) => Ok(true),
            Err(Trouble::NotFound) => Ok(false),
            Err(trouble) => Err(trouble),
        }
    }

    /// Asks for the document, unless the registry says that the stored copy is still good.
    fn revalidate(
        &self,
        cx: &Cx,
        server: &Server,
        url: &Url,
        accept: &str,
    ) -> Result<Document, Trouble> {
        let file = cx.dirs().cache(format!("documents/{}", memory::digest((url, accept))));
        let bytes = std::fs::read(&file).unwrap_or_default();
        let stored = Stored::parse(&bytes);
        let mut request = self.request(Method::GET, server, url)?.header(ACCEPT, accept);
        if let Some(stored) = &stored {
            request = request.header(IF_NONE_MATCH, stored.etag);
        }
        match self.send(cx, server, request)? {
            Reply::NotModified => match stored {
                Some(stored) => Ok(stored.body.into()),
                None => Err(server.malformed(&[], "a document")),
            },
            Reply::Fresh { body, etag } => {
                if let Some(etag) = &etag {
                    memory::write(&file, &Stored { etag, body: &body }.to_bytes());
                }
                Ok(body.into())
            }
        }
    }

    fn request(
        &self,
        method: Method,
        server: &Server,
        url: &Url,
    ) -> Result<RequestBuilder, Trouble> {
        // Making one reads the system's certificates, which other routes need not wait for.
        let slot = Arc::clone(locked(&self.clients).entry(server.route.clone()).or_default());
        let client = slot.get_or_init(|| server.route.client()).clone()?;
        let request = client.request(method, url.clone());
        let Some(Login(login)) = &server.login else { return Ok(request) };
        let mut header = HeaderValue::from_str(login).map_err(|_| Trouble::AskManager)?;
        header.set_sensitive(true);
        // reqwest drops it if a redirect leads to another host.
        Ok(request.header(AUTHORIZATION, header))
    }

    /// Waits for the reply. The threads that wait take turns to drive all connections.
    fn send(&self, cx: &Cx, server: &Server, request: RequestBuilder) -> Result<Reply, Trouble> {
        let deadline = cx.deadline();
        let lanes = self.lanes(&server.base);
        let stopped = async {
            while !cx.cancel().is_set() && Instant::now() < deadline.at {
                tokio::time::sleep(TICK).await;
            }
            Trouble::Failed(format!("{} timed out after {}", server.host(), Period(deadline.limit)))
        };
        self.runtime()?.block_on(async {
            tokio::select! {
                biased;
                trouble = stopped => Err(trouble),
                reply = transfer::exchange(server.host(), &lanes, request, deadline.at) => reply,
            }
        })
    }

    fn lanes(&self, base: &Url) -> Arc<Lanes> {
        let mut lanes = locked(&self.lanes);
        let origin = base.origin().ascii_serialization();
        Arc::clone(lanes.entry(origin).or_insert_with(|| Arc::new(Lanes::to(base))))
    }

    fn runtime(&self) -> Result<&Runtime, Trouble> {
        let start = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            Ok(runtime.or_fail("start the network client")?)
        };
        self.runtime.get_or_init(start).as_ref().map_err(Clone::clone)
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        // A name lookup that hangs cannot be stopped, and must not keep the call from ending.
        if let Some(Ok(runtime)) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

/// A document on disk: a line with a digest of the rest, a line with the validator, then the body.
struct Stored<'a> {
    etag: &'a str,
    body: &'a [u8],
}

impl<'a> Stored<'a> {
    /// `None` for a damaged copy, which the registry would otherwise vouch for.
    fn parse(bytes: &'a [u8]) -> Option<Self> {
        let mut parts = bytes.splitn(3, |&byte| byte == b'\n');
        let digest = parts.next()?;
        let stored = Stored { etag: str::from_utf8(parts.next()?).ok()?, body: parts.next()? };
        (stored.digest().as_bytes() == digest).then_some(stored)
    }

    fn to_bytes(&self) -> Vec<u8> {
        [format!("{}\n{}\n", self.digest(), self.etag).as_bytes(), self.body].concat()
    }

    fn digest(&self) -> String {
        memory::digest((self.etag, self.body))
    }
}
