//! The one door for the network: getting a document from a registry.

mod login;
mod network;
mod route;
mod transfer;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use url::Url;

use crate::{Cx, memory};
pub(crate) use login::{Login, Logins};
pub(crate) use network::ANSWER_LIFE;
use network::Network;
pub(crate) use route::Route;

/// A proxy that cannot exist, for a manager that is only asked where it would go.
pub(crate) const NO_NETWORK: &str = "http://127.0.0.1:0";

pub(crate) type Document = Arc<[u8]>;

/// A registry, and how to reach it.
#[derive(Clone)]
pub(crate) struct Server {
    /// It ends in a slash, and has no login in it.
    base: Url,
    login: Option<Login>,
    route: Route,
}

/// Why a registry gave no answer about a package.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Trouble {
    /// It does not have the package.
    NotFound,
    /// It turned dot away, or dot does not trust its certificate. The manager may know a way in.
    Refused {
        status: Option<u16>,
        why: String,
    },
    /// It answered with something other than the document.
    Malformed(String),
    Failed(String),
    /// Only the manager knows how to ask, because of a setting that dot does not follow.
    AskManager,
}

impl From<dot_tree::Error> for Trouble {
    fn from(error: dot_tree::Error) -> Self {
        Trouble::Failed(error.message)
    }
}

impl Server {
    /// A login that is written into `address` is taken out of it, and used.
    pub(crate) fn new(address: &str, route: &Route) -> Result<Self, Trouble> {
        let mut base = Url::parse(address.trim()).map_err(|_| Trouble::AskManager)?;
        if !["https", "http", "file"].contains(&base.scheme()) || base.query().is_some() {
            return Err(Trouble::AskManager);
        }
        let login = Login::take_from(&mut base);
        if !base.path().ends_with('/') {
            base.set_path(&format!("{}/", base.path()));
        }
        Ok(Server { base, login, route: route.clone() })
    }

    /// Uses the login that `find` gives for its address, unless it has one already.
    pub(crate) fn or_login(self, find: impl FnOnce(&Url) -> Option<Login>) -> Self {
        let login = self.login.or_else(|| find(&self.base));
        Server { login, ..self }
    }

    pub(crate) fn has_login(&self) -> bool {
        self.login.is_some()
    }

    pub(crate) fn address(&self) -> &str {
        self.base.as_str()
    }

    /// Gets the document at `path`, which is below the registry's address.
    pub(crate) fn get(&self, cx: &Cx, path: &str, accept: &str) -> Result<Document, Trouble> {
        let url = self.url(path)?;
        if url.scheme() == "file" {
            if !self.base.to_file_path().is_ok_and(|folder| folder.is_dir()) {
                return Err(Trouble::Failed(format!("there is no folder {}", self.host())));
            }
            return read_file(&url);
        }
        cx.shared::<Network>().get(cx, self, &url, accept)
    }

    /// Gets a list that has a line for each release, the newest last. Cut at the end of a line it is
    /// still well formed, so for a day dot does not believe one that is only the start of the last.
    pub(crate) fn get_list(&self, cx: &Cx, path: &str) -> Result<Document, Trouble> {
        let list = self.get(cx, path, "text/plain, */*")?;
        let file = cx.dirs().cache(format!("lists/{}", memory::digest((self.address(), path))));
        let last = std::fs::read(&file).unwrap_or_default();
        let age = file.metadata().ok().and_then(|file| file.modified().ok()?.elapsed().ok());
        let is_recent = age.is_some_and(|age| age < Duration::from_hours(24));
        if is_recent && list.len() < last.len() && last.starts_with(&list) {
            return Err(Trouble::Malformed(format!("{} sent only part of a list", self.host())));
        }
        if !list.trim_ascii_start().starts_with(b"<") && (!is_recent || *list != *last) {
            memory::write(&file, &list);
        }
        Ok(list)
    }

    /// Whether it has a document at `path`, which is not fetched.
    pub(crate) fn has(&self, cx: &Cx, path: &str) -> Result<bool, Trouble> {
        let url = self.url(path)?;
        if url.scheme() == "file" {
            return Ok(url.to_file_path().is_ok_and(|file| file.exists()));
        }
        cx.shared::<Network>().has(cx, self, &url)
    }

    /// The trouble with an answer that is not `expected`, such as a login page.
    pub(crate) fn malformed(&self, document: &[u8], expected: &str) -> Trouble {
        let got = match document.trim_ascii_start().first() {
            None => "nothing",
            Some(b'<') => "a web page",
            Some(_) => "something else",
        };
        Trouble::Malformed(format!("{} answered with {got} in place of {expected}", self.host()))
    }

    /// What messages call it. The path is left out, since some registries put a token there.
    fn host(&self) -> &str {
        match self.base.authority() {
            "" => self.base.path(),
            authority => authority,
        }
    }

    /// A package's name is outside text, and must not lead the login elsewhere.
    fn url(&self, path: &str) -> Result<Url, Trouble> {
        let url = Url::parse(&format!("{}{path}", self.base)).ok();
        let is_below = |url: &Url| {
            url.as_str().starts_with(self.address())
                && url.query().is_none()
                && url.fragment().is_none()
        };
        url.filter(is_below).ok_or(Trouble::NotFound)
    }
}

/// A registry can be a folder.
fn read_file(url: &Url) -> Result<Document, Trouble> {
    let mut file = url.to_file_path().map_err(|()| Trouble::AskManager)?;
    if url.path().ends_with('/') {
        if file.is_dir() && !file.join("index.html").exists() {
            return Err(Trouble::AskManager);
        }
        file.push("index.html");
    }
    match std::fs::read(&file) {
        Ok(bytes) => Ok(bytes.into()),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Err(Trouble::NotFound),
        Err(cause) => Err(Trouble::Failed(format!("cannot read {}: {cause}", file.display()))),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_name_leads_out_of_the_registry(name in r"(\.\./|%2e%2e/|[/\\@:?#.a]|//evil){0,8}") {
            let server = Server::new("https://me:secret@host/private", &Route::default()).unwrap();
            if let Ok(url) = server.url(&name) {
                prop_assert_eq!(url.authority(), "host");
                prop_assert!(url.path().starts_with("/private/"));
            }
        }
    }
}
