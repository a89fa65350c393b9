//! The limit on connections to one server.
//!
//! `parallel` starts more work while some is stalled, so that a dead server does not hold up the
//! others. This keeps that extra work away from the server that is already slow.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use dot_tree::{Code, Error, Period, Result, locked};

use super::repo::git_in;
use crate::Cx;

/// Few enough for a server's limit on connections that are starting up.
pub(super) const AT_ONCE: usize = 8;
const PAUSE: Duration = Duration::from_millis(25);

#[derive(Default)]
struct Open(Mutex<Vec<Arc<Target>>>);

struct Target {
    repo: PathBuf,
    remote: String,
    /// Finding it takes a process, so that waits until the limit is reached.
    server: OnceLock<String>,
}

/// Leave to talk to a remote, until it is dropped.
pub(super) struct Permit {
    open: Arc<Open>,
    target: Arc<Target>,
}

impl Permit {
    pub(super) fn wait(cx: &Cx, repo: PathBuf, remote: &str) -> Result<Self> {
        let deadline = cx.deadline();
        let open = cx.shared::<Open>();
        let target = Arc::new(Target { repo, remote: remote.to_owned(), server: OnceLock::new() });
        loop {
            let mut others = locked(&open.0);
            if others.iter().filter(|other| other.may_share_server(&target)).count() < AT_ONCE {
                others.push(Arc::clone(&target));
                drop(others);
                return Ok(Permit { open, target });
            }
            let rivals = others.clone();
            drop(others);
            for each in rivals.iter().chain([&target]) {
                each.find_server(cx);
            }
            if Instant::now() >= deadline.at {
                let message = format!("git timed out after {}", Period(deadline.limit));
                return Err(Error::new(Code::Timeout, message));
            }
            cx.cancel().sleep(PAUSE)?;
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        locked(&self.open.0).retain(|other| !Arc::ptr_eq(other, &self.target));
    }
}

impl Target {
    fn may_share_server(&self, other: &Target) -> bool {
        match (self.server.get(), other.server.get()) {
            (Some(ours), Some(theirs)) => ours == theirs,
            _ => true,
        }
    }

    fn find_server(&self, cx: &Cx) {
        self.server.get_or_init(|| {
            let git = git_in(cx, &self.repo).args(["ls-remote", "--get-url", "--", &self.remote]);
            git.read().map(|exit| server(exit.stdout.trim())).unwrap_or_default()
        });
    }
}

/// Empty for a path.
fn server(address: &str) -> String {
    if address.contains("://") {
        let url = url::Url::parse(address).ok();
        return url.as_ref().and_then(url::Url::host_str).unwrap_or_default().to_lowercase();
    }
    // git's short form for ssh: `user@host:path`.
    match address.split_once(':') {
        Some((login, _)) if !login.contains('/') => {
            login.rsplit('@').next().unwrap_or(login).to_lowercase()
        }
        _ => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::server;

    #[test]
    fn every_form_of_address_gives_its_host() {
        for address in ["git@example.org:a/b", "ssh://git@Example.org:22/a", "https://example.org"]
        {
            assert_eq!(server(address), "example.org");
        }
        for address in ["/srv/a:b", "../up", "file:///srv/a"] {
            assert_eq!(server(address), "");
        }
    }
}
