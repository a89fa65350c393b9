//! Go's module proxy.

use jiff::Timestamp;
use semver::Version;
use serde::Deserialize;

use super::Answer;
use crate::http::{Document, Server, Trouble};
use crate::pick::{AgeLimit, Choice, Obstacle, Published, Release, pick};
use crate::{Cx, version};

const TEXT: &str = "*/*";
/// Each release that is looked at costs a request or two.
const MOST_RELEASES: usize = 20;

/// One installed module, and what an update of it must meet.
pub(crate) struct Query<'a> {
    pub(crate) module: &'a str,
    pub(crate) installed: &'a Version,
    /// The installed Go's version, where it will not fetch a newer one for a module that needs it.
    pub(crate) fixed_go: Option<&'a str>,
}

/// What the proxy says of one release, and `go list -m -json` too.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Info {
    version: String,
    time: Option<Timestamp>,
}

/// What matters in a `go.mod`.
#[derive(Debug, Default, PartialEq)]
struct ModFile {
    module: String,
    go: Option<String>,
    /// It has `replace` or `exclude` lines.
    alters_dependencies: bool,
    /// Each range from its first version to its last.
    retracted: Vec<[Version; 2]>,
}

pub(crate) fn parse_version(text: &str) -> Option<Version> {
    Version::parse(text.strip_prefix('v')?).ok()
}

impl Query<'_> {
    pub(crate) fn ask(&self, cx: &Cx, server: &Server) -> Answer {
        let mut newer = self.versions(cx, server)?;
        newer.retain(|version| version.cmp_precedence(self.installed).is_gt());
        newer.sort_by(|a, b| b.cmp(a));
        let Some(newest) = newer.first() else { return Ok(Choice::default()) };

        // The newest release speaks for all of them.
        let retracted = self.mod_file(cx, server, newest)?.retracted;
        let age = AgeLimit::in_force(cx, None);
        let release = |version: &Version| {
            let is_retracted = retracted.iter().any(|[low, high]| (low..=high).contains(&version));
            let obstacle = if is_retracted {
                Some(Obstacle::Yanked)
            } else {
                self.obstacle(&self.mod_file(cx, server, version)?)
            };
            let date = if age.is_some() && obstacle.is_none() {
                self.info(cx, server, &format!("@v/{}.info", escaped(&format!("v{version}"))))?.time
            } else {
                None
            };
            Ok(Release {
                version: format!("v{version}"),
                published: Published::of(date, false),
                obstacle,
            })
        };
        pick(newer.iter().take(MOST_RELEASES).map(release), age)
    }

    /// Chooses from what `go list` says of the latest release, whose `go.mod` it has put on disk.
    pub(crate) fn choose_latest(&self, cx: &Cx, latest: Info, go_mod: Option<&str>) -> Answer {
        let is_newer = parse_version(&latest.version)
            .is_some_and(|version| version.cmp_precedence(self.installed).is_gt());
        let release = Release {
            version: latest.version,
            published: Published::of(latest.time, false),
            obstacle: go_mod.and_then(ModFile::parse).and_then(|file| self.obstacle(&file)),
        };
        pick(is_newer.then_some(Ok(release)), AgeLimit::in_force(cx, None))
    }

    /// The versions that `@latest` chooses among: releases, else prereleases, else the last commit.
    fn versions(&self, cx: &Cx, server: &Server) -> Result<Vec<Version>, Trouble> {
        let document = server.get_list(cx, &format!("{}/@v/list", escaped(self.module)))?;
        let text = String::from_utf8_lossy(&document);
        let listed = text.lines().filter_map(|line| line.split_whitespace().next());
        let versions: Option<Vec<Version>> = listed.map(parse_version).collect();
        let mut versions =
            versions.ok_or_else(|| server.malformed(&document, "a list of versions"))?;

        // `+incompatible` marks tags from before a project had modules, which Go then passes over.
        if self.installed.build.is_empty() {
            versions.retain(|version| version.build.is_empty());
        }
        if versions.iter().any(|version| version.pre.is_empty()) {
            versions.retain(|version| version.pre.is_empty());
        }
        if !versions.is_empty() {
            return Ok(versions);
        }
        let latest = self.info(cx, server, "@latest")?.version;
        Ok(vec![parse_version(&latest).ok_or_else(|| server.malformed(b"?", "a version"))?])
    }

    fn obstacle(&self, file: &ModFile) -> Option<Obstacle> {
        if file.module != self.module {
            return Some(Obstacle::Moved(file.module.clone()));
        }
        if let (Some(needed), Some(installed)) = (&file.go, self.fixed_go)
            && version::numbers(needed) > version::numbers(installed)
        {
            return Some(Obstacle::Needs(format!("Go {needed}")));
        }
        file.alters_dependencies.then_some(Obstacle::ReplacesModules)
    }

    fn mod_file(&self, cx: &Cx, server: &Server, version: &Version) -> Result<ModFile, Trouble> {
        let document =
            self.get(cx, server, &format!("@v/{}.mod", escaped(&format!("v{version}"))))?;
        ModFile::parse(&String::from_utf8_lossy(&document))
            .ok_or_else(|| server.malformed(&document, "a go.mod"))
    }

    fn info(&self, cx: &Cx, server: &Server, path: &str) -> Result<Info, Trouble> {
        let document = self.get(cx, server, path)?;
        serde_json::from_slice(&document).map_err(|_| server.malformed(&document, "a release"))
    }

    fn get(&self, cx: &Cx, server: &Server, path: &str) -> Result<Document, Trouble> {
        server.get(cx, &format!("{}/{path}", escaped(self.module)), TEXT)
    }
}

/// The proxy writes a capital as `!` and its small letter.
fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for letter in text.chars() {
        if letter.is_ascii_uppercase() {
            escaped.push('!');
        }
        escaped.push(letter.to_ascii_lowercase());
    }
    escaped
}

impl ModFile {
    /// `None` if it names no module.
    fn parse(text: &str) -> Option<Self> {
        let mut file = ModFile::default();
        let mut open_block: Option<&str> = None;
        for line in text.lines() {
            let line = line.split("//").next().unwrap_or_default();
            let separators = |c: char| c.is_whitespace() || "\"[],".contains(c);
            let mut words = line.split(separators).filter(|word| !word.is_empty());
            let Some(directive) = open_block.or_else(|| words.next()) else { continue };
            let arguments: Vec<&str> = words.collect();
            match (directive, &arguments[..]) {
                (_, [] | ["()"]) => {}
                (_, ["("]) => open_block = Some(directive),
                (_, [")"]) => open_block = None,
                ("module", [path]) => file.module = (*path).to_owned(),
                ("go", [version]) => file.go = Some((*version).to_owned()),
                ("replace" | "exclude", _) => file.alters_dependencies = true,
                ("retract", [low, rest @ ..]) => {
                    let high = rest.first().unwrap_or(low);
                    file.retracted.extend(
                        parse_version(low).zip(parse_version(high)).map(<[Version; 2]>::from),
                    );
                }
                _ => {}
            }
        }
        (!file.module.is_empty()).then_some(file)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_go_mod_gives_its_path_its_go_and_its_retractions() {
        let text = "// module wrong\r\nmodule \"example.org/Demo\" // why\r\n\r\ngo 1.22.1\r\n\
            require (\n\tgo v1.0.0\n)\nreplace (\n\t// none left\n)\n\
            retract v1.0.1\nretract (\n\t[v1.1.0, v1.2.0] // broken\n)\n";
        let range = |low, high| [low, high].map(|text| Version::parse(text).unwrap());
        let expected = ModFile {
            module: "example.org/Demo".to_owned(),
            go: Some("1.22.1".to_owned()),
            alters_dependencies: false,
            retracted: vec![range("1.0.1", "1.0.1"), range("1.1.0", "1.2.0")],
        };
        assert_eq!(ModFile::parse(text), Some(expected));
        assert!(ModFile::parse("module a\nreplace b => ../b").unwrap().alters_dependencies);
        assert_eq!(ModFile::parse("<html>Sign in to this module</html>"), None);
        assert_eq!(escaped("example.org/Demo"), "example.org/!demo");
    }
}
