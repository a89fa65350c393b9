//! MCP and plain calls over HTTP on loopback, behind a token.

use std::convert::Infallible;
use std::sync::Arc;

use dot_tree::{Code, Error, OrFail, Result};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{
    ALLOW, AUTHORIZATION, CONTENT_TYPE, HOST, HeaderValue, ORIGIN, WWW_AUTHENTICATE,
};
use hyper::http::uri::Authority;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::json;
use tokio::sync::Semaphore;

use super::port::{FIRST_REQUEST, MOST_CONNECTIONS, bind};
use super::secret::{Notice, Secret};
use super::{Reply, Request, Service, lines};
use crate::mcp::{self, Server};

const MOST_SESSIONS: usize = 256;

type Response = hyper::Response<BoxBody<Bytes, Infallible>>;

/// A port that is being served. Dropping it takes its token away.
pub(super) struct Http {
    pub(super) base_url: String,
    pub(super) notice: Notice,
    pub(super) mcp: Server,
}

struct Routes {
    token: Secret,
    service: Arc<Service>,
    mcp: StreamableHttpService<Server, LocalSessionManager>,
    sessions: Arc<LocalSessionManager>,
}

impl Http {
    pub(super) fn open(service: Arc<Service>, port: u16) -> Result<Self> {
        let ((listener, port), token, runtime) = (bind(port)?, Secret::fresh()?, mcp::runtime()?);
        let base_url = format!("http://127.0.0.1:{port}");
        let facts = json!({"baseUrl": base_url, "authToken": token.0, "updatedAtMs": jiff::Timestamp::now().as_millisecond()});
        let notice =
            Notice::post(service.tool.dirs()?.state("control-api.json"), format!("{facts}\n"))?;
        let mcp = Server::with_every_tool(service.tool, service.consent);
        let (server, handle) = (mcp.clone(), runtime.handle().clone());
        let _entered = handle.enter();
        let listener = listener
            .set_nonblocking(true)
            .and_then(|()| tokio::net::TcpListener::from_std(listener))
            .or_fail("listen")?;
        let sessions = Arc::<LocalSessionManager>::default();
        // Host and Origin are checked for every route, before this one is reached.
        let endpoint = StreamableHttpService::new(
            move || Ok(server.for_another_client()),
            Arc::clone(&sessions),
            StreamableHttpServerConfig::default(),
        );
        let routes = Arc::new(Routes { token, service, mcp: endpoint, sessions });
        std::thread::spawn(move || runtime.block_on(accept(listener, routes)));
        Ok(Http { base_url, notice, mcp })
    }
}

async fn accept(listener: tokio::net::TcpListener, routes: Arc<Routes>) {
    let room = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    while let Ok(seat) = Arc::clone(&room).acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else { continue };
        let (routes, _) = (Arc::clone(&routes), stream.set_nodelay(true));
        tokio::spawn(async move {
            let answer =
                service_fn(|request| async { Ok::<_, Infallible>(routes.answer(request).await) });
            let mut http = http1::Builder::new();
            let _ = http
                .timer(TokioTimer::new())
                .header_read_timeout(FIRST_REQUEST)
                .serve_connection(TokioIo::new(stream), answer)
                .await;
            drop(seat);
        });
    }
}

impl Routes {
    async fn answer(&self, request: hyper::Request<Incoming>) -> Response {
        let header = |name| request.headers().get(name).map(HeaderValue::as_bytes);
        let host = header(HOST).and_then(|host| Authority::try_from(host).ok());
        let host = host.filter(|host| {
            ["127.0.0.1", "localhost", "[::1]"]
                .iter()
                .any(|name| host.host().eq_ignore_ascii_case(name))
        });
        let is_own = |origin: &[u8], host: &Authority| {
            origin.eq_ignore_ascii_case(format!("http://{host}").as_bytes())
        };
        if host.is_none_or(|host| header(ORIGIN).is_some_and(|origin| !is_own(origin, &host))) {
            return refusal(
                StatusCode::FORBIDDEN,
                Error::new(Code::Refused, "the Host or the Origin is not this server's"),
            );
        }
        let token = header(AUTHORIZATION).and_then(|value| value.split_at_checked("Bearer ".len()));
        if !token.is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case(b"Bearer ") && self.token.is(token)
        }) {
            let error = Error::new(Code::Refused, "the bearer token is missing or wrong")
                .hint("it is `authToken` in control-api.json");
            return with_header(
                refusal(StatusCode::UNAUTHORIZED, error),
                WWW_AUTHENTICATE,
                "Bearer",
            );
        }
        match (request.uri().path(), request.uri().path().strip_prefix("/v1/").map(str::to_owned)) {
            ("/mcp", _) => self.speak_mcp(request).await,
            (_, None) => refusal(
                StatusCode::NOT_FOUND,
                Error::new(Code::NotFound, "there is nothing here")
                    .hint("use /mcp, or POST /v1/COMMAND"),
            ),
            _ if request.method() != Method::POST => with_header(
                refusal(StatusCode::METHOD_NOT_ALLOWED, Error::usage("a call is a POST")),
                ALLOW,
                "POST",
            ),
            // A call that ignored `?check=true` would do what was only to be looked at.
            _ if request.uri().query().is_some() => refusal(
                StatusCode::BAD_REQUEST,
                Error::usage("parameters go in the body, as a JSON object"),
            ),
            (_, Some(command)) => self.call(command, request.into_body()).await,
        }
    }

    async fn speak_mcp(&self, request: hyper::Request<Incoming>) -> Response {
        // A request has one of these if it is in a session, or of a protocol that has none.
        let opens_session = ["mcp-session-id", "mcp-method"]
            .iter()
            .all(|name| !request.headers().contains_key(*name));
        if opens_session && self.sessions.sessions.read().await.len() >= MOST_SESSIONS {
            let error = Error::new(Code::Busy, "busy: the limit of 256 sessions is reached")
                .hint("end one with DELETE; an idle one ends after 5 minutes");
            return refusal(StatusCode::SERVICE_UNAVAILABLE, error);
        }
        self.mcp.handle(request).await
    }

    async fn call(&self, command: String, body: Incoming) -> Response {
        let Ok(body) = Limited::new(body, lines::LONGEST_LINE).collect().await else {
            return refusal(
                StatusCode::PAYLOAD_TOO_LARGE,
                Error::usage("the body is longer than the limit of 4 MiB"),
            );
        };
        let service = Arc::clone(&self.service);
        let work = move || {
            let params =
                lines::decode(&body.to_bytes(), 1).and_then(|text| lines::params(&text))?;
            Ok(service.execute(Request { command, params, check: false }))
        };
        let reply: Reply = tokio::task::spawn_blocking(work)
            .await
            .or_fail("finish the call")
            .flatten()
            .unwrap_or_else(Reply::from);
        let status = match reply.error.as_ref().map(|error| error.code) {
            None => StatusCode::OK,
            Some(Code::Usage) => StatusCode::BAD_REQUEST,
            Some(Code::NeedsConfirmation | Code::NeedsYou | Code::Refused) => StatusCode::FORBIDDEN,
            Some(Code::NotFound) => StatusCode::NOT_FOUND,
            Some(Code::Busy) => StatusCode::CONFLICT,
            Some(Code::Internal | Code::Store) => StatusCode::INTERNAL_SERVER_ERROR,
            Some(_) => StatusCode::UNPROCESSABLE_ENTITY,
        };
        respond(status, &reply)
    }
}

fn refusal(status: StatusCode, error: Error) -> Response {
    respond(status, &error.into())
}

fn respond(status: StatusCode, reply: &Reply) -> Response {
    let mut response = Response::new(Full::from(reply.line(None) + "\n").boxed());
    *response.status_mut() = status;
    with_header(response, CONTENT_TYPE, "application/json")
}

fn with_header(
    mut response: Response,
    name: hyper::header::HeaderName,
    value: &'static str,
) -> Response {
    response.headers_mut().insert(name, HeaderValue::from_static(value));
    response
}
