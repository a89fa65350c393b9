use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use dot_status::text::{printable, shorten};

use crate::{Error, Result};

/// How a program ended.
#[derive(Debug)]
pub struct Exit {
    /// For a streamed program, the last lines of both its outputs.
    pub stdout: String,
    pub stderr: String,
    pub(super) status: ExitStatus,
    pub(super) label: String,
}

impl Exit {
    /// `None` if a signal ended it.
    pub fn code(&self) -> Option<i32> {
        self.status.code()
    }

    pub fn success(&self) -> Result<()> {
        if self.status.success() { Ok(()) } else { Err(self.error()) }
    }

    /// This exit as a failure, quoting the line that best says why.
    pub fn error(&self) -> Error {
        let lines = || {
            self.stderr
                .lines()
                .chain(self.stdout.lines())
                .map(str::trim)
                .filter(|line| !line.is_empty())
        };
        let complains = |line: &&str| {
            let mut words = line.split_whitespace().map(str::to_lowercase);
            let (first, second) =
                (words.next().unwrap_or_default(), words.next().unwrap_or_default());
            ["e:", "error:", "fatal:"].contains(&first.as_str())
                || second.trim_end_matches(':') == "error"
        };
        let said = if self.stderr.trim().is_empty() { &self.stdout } else { &self.stderr };
        let why = lines().find(complains).or_else(|| said.trim().lines().next_back());
        let how = match (self.code(), self.status.signal()) {
            (Some(code), _) => format!("exited with {code}"),
            (None, signal) => format!("was ended by signal {}", signal.unwrap_or_default()),
        };
        let mut error = Error::failed(match why {
            Some(why) => format!("{} {how}: {}", self.label, printable(why)),
            None => format!("{} {how}", self.label),
        });
        // Cut after credentials are hidden, or half of one could stay.
        error.message = shorten(&error.message, 300).into_owned();
        error
    }

    /// This exit as output that could not be understood, quoting `sample`.
    pub fn nonsense(&self, sample: &str) -> Error {
        let sample = dot_status::text::redact(sample.trim().lines().next().unwrap_or_default());
        Error::failed(format!(
            "cannot understand what {} printed: {:?}",
            self.label,
            shorten(&sample, 80)
        ))
    }

    /// Its standard output as JSON.
    pub fn json<T: serde::de::DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(&self.stdout).map_err(|_| match self.code() {
            Some(0) => self.nonsense(&self.stdout),
            _ => self.error(),
        })
    }
}
