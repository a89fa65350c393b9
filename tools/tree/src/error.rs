use std::fmt::{self, Display};

use dot_status::text::redact;
use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, and what to do about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Error {
    #[serde(rename = "error")]
    pub message: String,
    pub code: Code,
    pub hint: Option<String>,
}

/// The kind of an [`Error`], for programs to act on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Code {
    Failed,
    /// The call itself is malformed.
    Usage,
    NotFound,
    /// The config cannot be read, so nothing changes.
    Config,
    /// The system cannot work on this machine.
    Disabled,
    Busy,
    NeedsConfirmation,
    /// Only the person can do it; the hint says how.
    NeedsYou,
    /// Not allowed from here, whatever the consent.
    Refused,
    Timeout,
    Interrupted,
    /// History cannot be read or written.
    Store,
    /// A fault in the tool itself.
    Internal,
}

impl Error {
    pub fn new(code: Code, message: impl Display) -> Self {
        Error { code, message: redact(&message.to_string()).into_owned(), hint: None }
    }

    pub fn failed(message: impl Display) -> Self {
        Error::new(Code::Failed, message)
    }

    pub fn usage(message: impl Display) -> Self {
        Error::new(Code::Usage, message)
    }

    pub fn interrupted() -> Self {
        Error::new(Code::Interrupted, "interrupted")
    }

    pub fn hint(self, hint: impl Display) -> Self {
        Error { hint: Some(redact(&hint.to_string()).into_owned()), ..self }
    }

    /// Hints at the cure for the commonest troubles with a disk.
    pub(crate) fn with_usual_hint(self) -> Self {
        let says = |signs: [&str; 3]| signs.iter().any(|sign| self.message.contains(sign));
        if says(["No space left", "disk is full", "quota exceeded"]) {
            self.hint("free some space, and run this again")
        } else if says(["Permission denied", "Read-only file system", "readonly database"]) {
            self.hint("check its owner and its mode, and that its disk is not mounted read-only")
        } else {
            self
        }
    }

    /// Hints at the one of `known` that `typed` was meant to be, or else lists a few.
    pub fn suggest<'a>(self, typed: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        const LISTED: usize = 24;
        let known: Vec<&str> = known.into_iter().collect();
        match nearest(typed, known.iter().copied()) {
            Some(near) => self.hint(format!("did you mean `{near}`?")),
            None if known.is_empty() => self,
            None if known.len() > LISTED => {
                self.hint(format!("some are: {}", known[..LISTED].join(", ")))
            }
            None => self.hint(format!("there are: {}", known.join(", "))),
        }
    }

    /// `{"ok":false,"error":…,"code":…,"hint":…}`
    pub fn json(&self) -> serde_json::Value {
        serde_json::json!({"ok": false, "error": self.message, "code": self.code, "hint": self.hint})
    }
}

impl Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// The one of `known` that is most like `typed`, if any is close.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed: String = typed.to_lowercase().chars().take(100).collect();
    let scored = known.into_iter().map(|candidate| {
        (strsim::normalized_damerau_levenshtein(&typed, &candidate.to_lowercase()), candidate)
    });
    scored
        .filter(|(score, _)| *score >= 0.55)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, near)| near)
}

/// Turns another library's error into one that says what was being done.
pub trait OrFail<T> {
    /// `what` completes "cannot …".
    fn or_fail(self, what: impl Display) -> Result<T>;
}

impl<T, E: std::error::Error> OrFail<T> for Result<T, E> {
    fn or_fail(self, what: impl Display) -> Result<T> {
        self.map_err(|cause| Error::failed(format!("cannot {what}: {cause}")).with_usual_hint())
    }
}

/// Runs `work` so that a panic in it fails that work alone.
pub(crate) fn contained<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let said =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
        Err(Error::new(Code::Internal, format!("internal error: {}", said.unwrap_or("a panic")))
            .hint("this is a bug; please report it"))
    })
}
