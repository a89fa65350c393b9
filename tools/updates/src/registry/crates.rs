//! Cargo's sparse index.

use jiff::Timestamp;
use semver::Version;
use serde::Deserialize;

use super::Answer;
use crate::http::{Server, Trouble};
use crate::pick::{AgeLimit, Obstacle, Published, Release, pick};
use crate::{Cx, version};

/// One line of a crate's file.
#[derive(Deserialize)]
struct Entry {
    vers: Version,
    #[serde(default)]
    yanked: bool,
    rust_version: Option<String>,
    pubtime: Option<Timestamp>,
}

/// `rust` gives the version of the installed Rust, and is called only if that matters.
pub(crate) fn ask(
    cx: &Cx,
    server: &Server,
    name: &str,
    installed: &Version,
    rust: impl Fn() -> Result<String, Trouble>,
) -> Answer {
    let document = server.get_list(cx, &path(name).ok_or(Trouble::NotFound)?)?;
    let lines = serde_json::Deserializer::from_slice(&document).into_iter::<Entry>();
    let entries = lines.collect::<Result<Vec<_>, _>>().ok().filter(|entries| !entries.is_empty());
    let mut entries = entries.ok_or_else(|| server.malformed(&document, "a crate's releases"))?;
    if entries.iter().all(|entry| entry.yanked) {
        return Err(Trouble::NotFound);
    }

    let any_is_dated = entries.iter().any(|entry| entry.pubtime.is_some());
    entries
        .retain(|entry| entry.vers.pre.is_empty() && entry.vers.cmp_precedence(installed).is_gt());
    entries.sort_by(|a, b| b.vers.cmp(&a.vers));
    let release = |entry: Entry| {
        let obstacle = match &entry.rust_version {
            _ if entry.yanked => Some(Obstacle::Yanked),
            Some(needed) if version::numbers(needed) > version::numbers(&rust()?) => {
                Some(Obstacle::Needs(format!("Rust {needed}")))
            }
            _ => None,
        };
        let published = Published::of(entry.pubtime, any_is_dated);
        Ok(Release { version: entry.vers.to_string(), published, obstacle })
    };
    pick(entries.into_iter().map(release), AgeLimit::in_force(cx, None))
}

/// Where a crate's file is in the index.
fn path(name: &str) -> Option<String> {
    let name = name.to_lowercase();
    Some(match name.len() {
        length @ (1 | 2) => format!("{length}/{name}"),
        3 => format!("3/{}/{name}", name.get(..1)?),
        _ => format!("{}/{}/{name}", name.get(..2)?, name.get(2..4)?),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn short_names_have_folders_of_their_own() {
        let paths = ["a", "xh", "bat", "Ripgrep"].map(|name| super::path(name).unwrap());
        assert_eq!(paths, ["1/a", "2/xh", "3/b/bat", "ri/pg/ripgrep"]);
    }
}
