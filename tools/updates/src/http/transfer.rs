//! One request and its reply, with a second try where that may help.

use std::error::Error;
use std::sync::Once;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use jiff::fmt::rfc2822;
use reqwest::header::{ETAG, RETRY_AFTER};
use reqwest::{RequestBuilder, Response, StatusCode, Version};
use tokio::sync::Semaphore;
use url::Url;

use super::Trouble;

const LARGEST_DOCUMENT: usize = 128 << 20;
/// A registry that asks for a longer wait fails the check, which is then tried again later.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
const USUAL_WAIT: Duration = Duration::from_millis(100);

/// How many requests one host gets at once. Until it has shown that it speaks HTTP/2, each is a
/// connection of its own, and a small server drops those that overflow its queue.
pub(super) struct Lanes {
    free: Semaphore,
    widened: Once,
}

impl Lanes {
    const PLAIN: usize = 5;
    const ENCRYPTED: usize = 16;
    const ADDED_BY_HTTP_2: usize = 84;

    pub(super) fn to(base: &Url) -> Self {
        let count = if base.scheme() == "https" { Lanes::ENCRYPTED } else { Lanes::PLAIN };
        Lanes { free: Semaphore::new(count), widened: Once::new() }
    }
}

pub(super) enum Reply {
    Fresh { body: Vec<u8>, etag: Option<String> },
    NotModified,
}

/// A try that failed.
struct Setback {
    trouble: Trouble,
    /// How long to wait, if another try may succeed.
    retry_after: Option<Duration>,
}

pub(super) async fn exchange(
    host: &str,
    lanes: &Lanes,
    request: RequestBuilder,
    deadline: Instant,
) -> Result<Reply, Trouble> {
    let second_try = request.try_clone();
    let setback = match attempt(host, lanes, request).await {
        Ok(reply) => return Ok(reply),
        Err(setback) => setback,
    };
    let in_time = |wait: &Duration| *wait <= LONGEST_WAIT && Instant::now() + *wait < deadline;
    let Some(wait) = setback.retry_after.filter(in_time) else { return Err(setback.trouble) };
    let Some(request) = second_try else { return Err(setback.trouble) };
    tokio::time::sleep(wait).await;
    attempt(host, lanes, request).await.map_err(|setback| setback.trouble)
}

async fn attempt(host: &str, lanes: &Lanes, request: RequestBuilder) -> Result<Reply, Setback> {
    let _lane = lanes.free.acquire().await;
    let mut response = request.send().await.map_err(|cause| broken(host, &cause))?;
    if response.version() == Version::HTTP_2 {
        lanes.widened.call_once(|| lanes.free.add_permits(Lanes::ADDED_BY_HTTP_2));
    }
    if response.status() == StatusCode::NOT_MODIFIED {
        return Ok(Reply::NotModified);
    }
    if !response.status().is_success() {
        return Err(declined(host, &response));
    }
    let etag = response.headers().get(ETAG).and_then(|etag| etag.to_str().ok()).map(str::to_owned);
    let announced = response.content_length().and_then(|length| usize::try_from(length).ok());
    let too_large = || Setback {
        trouble: Trouble::Failed(format!("{host} sent more than the limit of 128 MiB")),
        retry_after: None,
    };
    if announced.is_some_and(|length| length > LARGEST_DOCUMENT) {
        return Err(too_large());
    }
    let mut body = Vec::with_capacity(announced.unwrap_or_default());
    while let Some(chunk) = response.chunk().await.map_err(|cause| broken(host, &cause))? {
        if body.len() + chunk.len() > LARGEST_DOCUMENT {
            return Err(too_large());
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Reply::Fresh { body, etag })
}

fn declined(host: &str, response: &Response) -> Setback {
    let status = response.status();
    let said = format!("{host} answered {status}");
    let (trouble, retry_after) = match status.as_u16() {
        404 | 410 => (Trouble::NotFound, None),
        429 => (Trouble::Failed(said), asked_wait(response)),
        code @ 400..500 => (Trouble::Refused { status: Some(code), why: said }, None),
        _ => (Trouble::Failed(said), asked_wait(response).or(Some(USUAL_WAIT))),
    };
    Setback { trouble, retry_after }
}

/// `Retry-After` is a number of seconds, or a date.
fn asked_wait(response: &Response) -> Option<Duration> {
    let value = response.headers().get(RETRY_AFTER)?.to_str().ok()?;
    if let Ok(seconds) = value.trim().parse() {
        return Some(Duration::from_secs(seconds));
    }
    let date = rfc2822::DateTimeParser::new().parse_timestamp(value).ok()?;
    Some(date.duration_since(Timestamp::now()).try_into().unwrap_or_default())
}

fn broken(host: &str, error: &reqwest::Error) -> Setback {
    // The outer errors repeat the URL, and only the innermost says what happened.
    let mut cause: &dyn Error = error;
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    let cause = cause.to_string();
    if cause.to_lowercase().contains("certificate") {
        let why = format!("cannot connect safely to {host}: {cause}");
        let trouble = Trouble::Refused { status: None, why };
        return Setback { trouble, retry_after: None };
    }
    if error.is_connect() {
        let trouble = Trouble::Failed(format!("cannot reach {host}: {cause}"));
        return Setback { trouble, retry_after: None };
    }
    let trouble = Trouble::Failed(format!("the answer of {host} broke off: {cause}"));
    Setback { trouble, retry_after: Some(USUAL_WAIT) }
}
