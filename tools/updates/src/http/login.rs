//! Credentials. They are read from the manager's files at each check, and never stored.

use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use percent_encoding::percent_decode_str;
use url::Url;

use crate::Cx;

/// The value of an `Authorization` header. It is neither `Debug` nor `Serialize`, on purpose.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Login(pub(super) String);

impl Login {
    pub(crate) fn basic(user: &str, password: &str) -> Self {
        Login(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))))
    }

    pub(crate) fn bearer(token: &str) -> Self {
        Login(format!("Bearer {token}"))
    }

    /// A header that is ready to send.
    pub(crate) fn verbatim(header: impl Into<String>) -> Self {
        Login(header.into())
    }

    /// Takes the user and password out of `url`.
    pub(crate) fn take_from(url: &mut Url) -> Option<Self> {
        if url.username().is_empty() && url.password().is_none() {
            return None;
        }
        let decode = |text| percent_decode_str(text).decode_utf8_lossy();
        let login = Login::basic(&decode(url.username()), &decode(url.password().unwrap_or("")));
        url.set_username("").ok()?;
        url.set_password(None).ok()?;
        Some(login)
    }

    /// `address` as it may be stored.
    pub(crate) fn strip(address: &str) -> String {
        let Ok(mut url) = Url::parse(address) else { return address.to_owned() };
        Login::take_from(&mut url);
        url.into()
    }

    /// The entry for the host of `url` in the person's `.netrc`. Its `default` entry names no host,
    /// so it is left to the manager.
    pub(crate) fn from_netrc(cx: &Cx, url: &Url) -> Option<Self> {
        let file =
            cx.variable("NETRC").map_or_else(|| cx.dirs().home.join(".netrc"), PathBuf::from);
        let netrc = netrc::Netrc::from_file(&file).ok()?;
        let entry = netrc.hosts.get(url.authority()).or(netrc.hosts.get(url.host_str()?))?;
        Some(Login::basic(&entry.login, &entry.password))
    }
}

/// The logins that are written into the addresses in a manager's settings.
#[derive(Default)]
pub(crate) struct Logins(Vec<(Url, Login)>);

impl Logins {
    pub(crate) fn in_addresses<'a>(addresses: impl IntoIterator<Item = &'a str>) -> Self {
        let entry = |address: &str| {
            let mut url = Url::parse(address).ok()?;
            let login = Login::take_from(&mut url)?;
            Some((url, login))
        };
        Logins(addresses.into_iter().filter_map(entry).collect())
    }

    /// The one for the same scheme, host and port as `url`; of several, the one for the same path.
    pub(crate) fn find(&self, url: &Url) -> Option<Login> {
        let same_path =
            |known: &Url| known.path().trim_end_matches('/') == url.path().trim_end_matches('/');
        let same_host = self.0.iter().filter(|(known, _)| known.origin() == url.origin());
        let (_, login) = same_host.min_by_key(|(known, _)| !same_path(known))?;
        Some(login.clone())
    }
}
