//! Reading `apt-get update`: which repositories answered, and which did not.

use std::fmt;

use dot_tree::{Error, Exit, Result};

use crate::Cx;

/// apt waits for a silent mirror several times over, and all of that has to fit in the check's deadline.
const WAITS_IN_A_DEADLINE: u64 = 6;
/// Errors that only repeat what an `Err:` line has said.
const REPEATS: [&str; 2] = ["Failed to fetch ", "Some index files failed to download"];

/// The arguments of an update whose output [`Refresh::parse`] can read.
pub(super) fn arguments(cx: &Cx) -> Vec<String> {
    let wait = (cx.config.timeout.0.as_secs() / WAITS_IN_A_DEADLINE).max(1);
    vec![
        "update".to_owned(),
        // By default apt takes a dead mirror for a success.
        "--error-on=any".to_owned(),
        "--quiet=1".to_owned(),
        "--option=Acquire::Retries=1".to_owned(),
        format!("--option=Acquire::http::Timeout={wait}"),
        format!("--option=Acquire::https::Timeout={wait}"),
    ]
}

/// One suite at one address.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Repository {
    /// apt prints it without its credentials.
    pub(super) site: String,
    pub(super) suite: String,
}

#[derive(Debug)]
pub(super) struct Failure {
    pub(super) repository: Repository,
    pub(super) cause: String,
}

#[derive(Debug, Default)]
pub(super) struct Refresh {
    /// Every repository that apt tried.
    tried: Vec<Repository>,
    failures: Vec<Failure>,
    /// An error that belongs to no one repository, and so to all of them.
    general_error: bool,
}

impl Refresh {
    /// `text` has both of apt's outputs.
    pub(super) fn parse(text: &str) -> Self {
        let mut refresh = Refresh::default();
        let mut lines = text.lines().peekable();
        while let Some(line) = lines.next() {
            if let Some(error) = line.strip_prefix("E: ") {
                refresh.add_error(error);
            } else if let Some(repository) = refresh.add_download(line)
                && line.starts_with("Err:")
            {
                let cause = lines.next_if(|next| next.starts_with(' ')).unwrap_or("no answer");
                refresh.add_failure(repository, cause);
            }
        }
        refresh
    }

    /// The repositories that failed. It is an error if none answered, or if `exit` failed for another reason.
    pub(super) fn failures(&self, exit: &Exit) -> Result<&[Failure]> {
        match self.failures.first() {
            Some(_) if self.general_error => Err(exit.error()),
            Some(Failure { repository, cause }) if self.failures.len() == self.tried.len() => {
                Err(Error::failed(format!("no repository answered; {repository}: {cause}")))
            }
            Some(_) => Ok(&self.failures),
            None if exit.code() == Some(0) => Ok(&[]),
            None => Err(exit.error()),
        }
    }

    /// Fails the repository that the file `list` came from. False if that is none of those that were tried.
    pub(super) fn reject(&mut self, list: &str, cause: &str) -> bool {
        let owner = self.tried.iter().find(|repository| repository.is_named_in(list)).cloned();
        owner.map(|repository| self.add_failure(repository, cause)).is_some()
    }

    pub(super) fn tried_any(&self) -> bool {
        !self.tried.is_empty()
    }

    /// Reads a line such as `Get:4 SITE SUITE InRelease [9 kB]` or `Err:5 SITE SUITE/main amd64 Packages`.
    fn add_download(&mut self, line: &str) -> Option<Repository> {
        let words: Vec<&str> = line.split(' ').collect();
        let [verb, site, place, file, ..] = words[..] else { return None };
        if !["Hit:", "Get:", "Ign:", "Err:"].iter().any(|known| verb.starts_with(known)) {
            return None;
        }
        let is_release = ["InRelease", "Release", "Release.gpg"].contains(&file);
        let owns = |known: &&Repository| {
            let is_inside = !is_release && place.starts_with(&format!("{}/", known.suite));
            known.site == site && (known.suite == place || is_inside)
        };
        if let Some(known) = self.tried.iter().filter(owns).max_by_key(|known| known.suite.len()) {
            return Some(known.clone());
        }
        // Other files may come from where a mirror redirects to, which is no repository of its own.
        if !is_release && !verb.starts_with("Err:") {
            return None;
        }
        let repository = Repository { site: site.to_owned(), suite: place.to_owned() };
        self.tried.push(repository.clone());
        Some(repository)
    }

    /// Some failures, such as a release that has expired, come with no `Err:` line.
    fn add_error(&mut self, error: &str) {
        match self.tried.iter().find(|repository| repository.is_named_in(error)) {
            Some(repository) => self.add_failure(repository.clone(), error),
            None if REPEATS.iter().any(|start| error.starts_with(start)) => {}
            None => self.general_error = true,
        }
    }

    fn add_failure(&mut self, repository: Repository, cause: &str) {
        if self.failures.iter().any(|known| known.repository == repository) {
            return;
        }
        let words: Vec<&str> =
            cause.split(" [IP: ").take(1).flat_map(str::split_whitespace).collect();
        self.failures.push(Failure { repository, cause: words.join(" ") });
    }
}

impl Repository {
    /// apt names it as in its sources, by an address, or by the file that its release is kept in.
    fn is_named_in(&self, text: &str) -> bool {
        let Repository { site, suite } = self;
        let folder = match suite.as_str() {
            "/" => format!("{site}/"),
            flat if flat.ends_with('/') => format!("{site}/{flat}"),
            _ => format!("{site}/dists/{suite}/"),
        };
        let stem =
            without_scheme(&folder).replace('_', "%5f").replace('~', "%7e").replace('/', "_");
        let names = [
            format!("{site} {suite} "),
            format!("{folder}InRelease"),
            format!("{folder}Release"),
            format!("/{stem}InRelease"),
            format!("/{stem}Release"),
        ];
        names.iter().any(|name| text.contains(name))
    }
}

fn without_scheme(address: &str) -> &str {
    let rest = address.split_once(':').map_or(address, |(_, rest)| rest);
    rest.strip_prefix("//").unwrap_or(rest)
}

/// One word, with no scheme and no credentials: `deb.example.org/debian/stable`.
impl fmt::Display for Repository {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let address = without_scheme(&self.site);
        let address = address.rsplit('@').next().unwrap_or(address);
        let address = address.split(['?', '#']).next().unwrap_or(address);
        match self.suite.trim_start_matches("./").trim_matches('/') {
            "" => write!(formatter, "{address}"),
            suite => write!(formatter, "{address}/{suite}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Refresh;

    #[test]
    fn each_failure_goes_to_its_own_suite() {
        let refresh = Refresh::parse(
            "\
Get:1 file:/etc/apt/mirrors.list Mirrorlist [30 B]
Hit:2 http://a.example/debian stable InRelease
Hit:3 http://a.example/debian stable/updates InRelease
Get:4 https://me:secret@b.example/apt old InRelease [9 kB]
Get:5 http://cdn.example/debian stable/main amd64 Packages [9 kB]
Err:6 http://a.example/debian stable/updates/main amd64 Packages
  404  Not Found [IP: 192.0.2.1 80]
E: Failed to fetch http://a.example/debian/dists/stable/updates/main/binary-amd64/Packages
E: Release file for https://me:secret@b.example/apt/dists/old/InRelease is expired
E: Some index files failed to download. They have been ignored, or old ones used instead.
",
        );
        let names: Vec<String> =
            refresh.failures.iter().map(|failure| failure.repository.to_string()).collect();
        assert_eq!(names, ["a.example/debian/stable/updates", "b.example/apt/old"]);
        assert_eq!(refresh.failures[0].cause, "404 Not Found");
        assert_eq!(refresh.tried.len(), 3);
        assert!(!refresh.general_error);
    }
}
