//! npm's protocol, which pnpm and bun also speak.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use jiff::Timestamp;
use nodejs_semver::{Range, Version};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::Answer;
use crate::http::{Server, Trouble};
use crate::pick::{AgeLimit, Choice, Obstacle, Published, Release, pick};
use crate::{Cx, memory};

const WHOLE: &str = "application/json";
/// Has all that an install needs, but no dates.
const ABBREVIATED: &str = "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8";
const OWN_BUILD: &str = "not installed from this registry";

/// What packages run on.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Runtime {
    /// `None` where there is no Node, as bun allows.
    pub(crate) node: Option<String>,
    pub(crate) npm: Option<String>,
    /// As Node calls them: `linux`, `x64`, `glibc`.
    pub(crate) os: String,
    pub(crate) cpu: String,
    pub(crate) libc: Option<String>,
}

/// One installed package, and what an update of it must meet.
pub(crate) struct Query<'a> {
    pub(crate) name: &'a str,
    pub(crate) installed: &'a Version,
    /// The tag that marks the newest release to take, usually `latest`.
    pub(crate) tag: &'a str,
    pub(crate) runtime: &'a Runtime,
    pub(crate) age: Option<AgeLimit>,
}

/// One release. Old ones have all sorts of things in these fields.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    name: String,
    version: String,
    deprecated: Value,
    engines: Value,
    os: Value,
    cpu: Value,
    libc: Value,
}

/// All of a package's releases. Most are never looked at, so they stay unparsed.
#[derive(Deserialize)]
struct Record<'a> {
    #[serde(rename = "dist-tags")]
    tags: HashMap<String, Value>,
    #[serde(borrow)]
    versions: HashMap<Cow<'a, str>, &'a RawValue>,
    #[serde(borrow, default)]
    time: Option<HashMap<Cow<'a, str>, &'a RawValue>>,
}

/// What earlier checks found out about a package, which spares most checks its record.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Notes {
    /// Versions that the registry is known to have published, with their dates where known.
    published: BTreeMap<String, Option<Timestamp>>,
    /// The tagged release did not fit last time, so asking for it alone would only lose time.
    needs_record: bool,
}

impl Query<'_> {
    /// Asks for the tagged release, which is a few kilobytes. The record can be a thousand times
    /// that, so it is fetched only if that release does not settle the matter.
    pub(crate) fn ask(&self, cx: &Cx, server: &Server) -> Answer {
        let file = self.notes_file(cx, server);
        let old_notes: Notes = memory::load(&file).unwrap_or_default();
        let mut notes = old_notes.clone();
        let choice = match self.ask_briefly(cx, server, &mut notes)? {
            Some(choice) => choice,
            None => self.ask_for_record(cx, server, &mut notes)?,
        };
        if notes != old_notes {
            memory::save(&file, &notes);
        }
        Ok(choice)
    }

    /// Chooses from what `view --json` printed: one release, with all versions and their dates.
    pub(crate) fn choose_from_view(&self, view: &str) -> Option<Choice> {
        let view = match serde_json::from_str(view).ok()? {
            // npm 12 prints a list.
            Value::Array(releases) => releases.into_iter().next_back()?,
            view => view,
        };
        let described = view["version"].as_str()?;
        let mut versions = serde_json::Map::new();
        for version in view["versions"].as_array()?.iter().filter_map(Value::as_str) {
            versions.insert(version.to_owned(), serde_json::json!({}));
        }
        versions.insert(described.to_owned(), view.clone());
        let tags = serde_json::json!({self.tag: described});
        let record =
            serde_json::json!({"dist-tags": tags, "versions": versions, "time": view["time"]});
        let record = record.to_string();
        let mut choice = self.choose(&serde_json::from_str(&record).ok()?)?;
        // Nothing is known of what the older releases need, and it may be the same.
        if matches!(choice.passed_over, Some((_, Obstacle::Needs(_) | Obstacle::OtherPlatform))) {
            choice.take = None;
        }
        Some(choice)
    }

    /// `None` if it takes the record to tell.
    fn ask_briefly(
        &self,
        cx: &Cx,
        server: &Server,
        notes: &mut Notes,
    ) -> Result<Option<Choice>, Trouble> {
        if notes.needs_record {
            return Ok(None);
        }
        let installed = self.installed.to_string();
        let mut wanted = vec![self.tag];
        if !notes.published.contains_key(&installed) {
            wanted.push(&installed);
        }
        let mut manifests = Vec::new();
        for manifest in dot_tree::parallel(&wanted, 2, |which| self.manifest(cx, server, which)) {
            manifests.push(manifest?);
        }
        for manifest in manifests.iter().flatten() {
            notes.published.entry(manifest.version.clone()).or_default();
        }
        let Some(Some(tagged)) = manifests.first() else { return Ok(None) };
        notes.published.retain(|version, _| [&installed, &tagged.version].contains(&version));

        let Ok(version) = Version::parse(&tagged.version) else { return Ok(None) };
        if version <= *self.installed {
            return Ok(Some(Choice::default()));
        }
        if !notes.published.contains_key(&installed) || tagged.is_deprecated() {
            return Ok(None);
        }
        let release = Release {
            version: tagged.version.clone(),
            published: Published::of(notes.published[&tagged.version], true),
            obstacle: tagged.obstacle(self.runtime),
        };
        let choice = pick([Ok::<_, Trouble>(release)], self.age)?;
        Ok(choice.take.is_some().then_some(choice))
    }

    /// `None` where the registry does not serve single releases, which it may show in any way.
    fn manifest(&self, cx: &Cx, server: &Server, which: &str) -> Result<Option<Manifest>, Trouble> {
        match server.get(cx, &format!("{}/{which}", self.path()), WHOLE) {
            Ok(document) => {
                let manifest = serde_json::from_slice::<Manifest>(&document).ok();
                Ok(manifest.filter(|manifest| manifest.name == self.name))
            }
            Err(Trouble::NotFound | Trouble::Refused { .. }) => Ok(None),
            Err(trouble) => Err(trouble),
        }
    }

    fn ask_for_record(&self, cx: &Cx, server: &Server, notes: &mut Notes) -> Answer {
        let form = if self.age.is_some() { WHOLE } else { ABBREVIATED };
        let document = server.get(cx, &self.path(), form)?;
        let malformed = || server.malformed(&document, "a package's record");
        let record: Record = serde_json::from_slice(&document).map_err(|_| malformed())?;
        let choice = self.choose(&record).ok_or_else(malformed)?;

        notes.needs_record = choice.passed_over.is_some() || choice.left_alone.is_some();
        notes.published.clear();
        let installed = self.installed.to_string();
        for version in [Some(&installed), choice.take.as_ref()].into_iter().flatten() {
            if record.versions.contains_key(version.as_str()) {
                notes.published.insert(version.clone(), record.date(version));
            }
        }
        Ok(choice)
    }

    /// `None` if the record does not have the tagged release.
    fn choose(&self, record: &Record) -> Option<Choice> {
        let tagged = record.tags.get(self.tag).or(record.tags.get("latest"))?.as_str()?;
        record.versions.get(tagged)?;
        let tagged = Version::parse(tagged).ok()?;

        let mut newer = Vec::new();
        for (text, manifest) in &record.versions {
            let Ok(version) = Version::parse(text) else { continue };
            let is_meant_for_all =
                version == tagged || (version < tagged && !version.is_prerelease());
            if is_meant_for_all && version > *self.installed {
                newer.push((version, text, manifest));
            }
        }
        newer.sort_by(|(a, ..), (b, ..)| b.cmp(a));

        // As npm does, take a deprecated release only if the package has no other kind.
        let has_good_release = std::cell::LazyCell::new(|| {
            let stable = record.versions.iter().filter(|(version, _)| !version.contains('-'));
            stable.map(|(_, manifest)| Manifest::parse(manifest)).any(|manifest| {
                !manifest.is_deprecated() && manifest.obstacle(self.runtime).is_none()
            })
        });
        let any_is_dated = record.versions.keys().any(|version| record.date(version).is_some());
        let releases = newer.into_iter().map(|(_, version, manifest)| {
            let manifest = Manifest::parse(manifest);
            let deprecated =
                (manifest.is_deprecated() && *has_good_release).then_some(Obstacle::Deprecated);
            Ok::<_, ()>(Release {
                version: version.to_string(),
                published: Published::of(record.date(version), any_is_dated),
                obstacle: manifest.obstacle(self.runtime).or(deprecated),
            })
        });
        let choice = pick(releases, self.age).ok()?;
        // A package from a tarball looks like any other, and its namesake is a stranger's.
        let is_published = record.versions.contains_key(self.installed.to_string().as_str());
        Some(Choice { left_alone: (!is_published).then_some(OWN_BUILD), ..choice })
    }

    fn path(&self) -> String {
        self.name.replace('/', "%2f")
    }

    fn notes_file(&self, cx: &Cx, server: &Server) -> PathBuf {
        let name = memory::digest((server.address(), self.name, self.tag));
        cx.dirs().cache(format!("learned/npm-packages/{name}.json"))
    }
}

impl Record<'_> {
    fn date(&self, version: &str) -> Option<Timestamp> {
        serde_json::from_str(self.time.as_ref()?.get(version)?.get()).ok()
    }
}

impl Manifest {
    fn parse(raw: &RawValue) -> Self {
        serde_json::from_str(raw.get()).unwrap_or_default()
    }

    fn is_deprecated(&self) -> bool {
        self.deprecated.as_str().is_some_and(|why| !why.is_empty()) || self.deprecated == true
    }

    fn obstacle(&self, runtime: &Runtime) -> Option<Obstacle> {
        let unmet = |key: &str, title: &str, version: &Option<String>| {
            let wanted = self.engines.get(key)?.as_str()?;
            let version = Version::parse(version.as_ref()?).ok()?;
            let fits = Range::parse(wanted).ok()?.satisfies_with_prerelease(&version, true);
            (!fits).then(|| Obstacle::Needs(format!("{title} {wanted}")))
        };
        let runs_here = allows(&self.os, &runtime.os)
            && allows(&self.cpu, &runtime.cpu)
            && runtime.libc.as_ref().is_none_or(|libc| allows(&self.libc, libc));
        if !runs_here {
            return Some(Obstacle::OtherPlatform);
        }
        unmet("node", "Node", &runtime.node).or_else(|| unmet("npm", "npm", &runtime.npm))
    }
}

/// Whether a list such as `["linux", "darwin"]` or `["!win32"]` allows `ours`.
fn allows(list: &Value, ours: &str) -> bool {
    let names: Vec<&str> = match list {
        Value::String(name) => vec![name],
        Value::Array(names) => names.iter().filter_map(Value::as_str).collect(),
        _ => Vec::new(),
    };
    let is_excluded = names.iter().any(|name| name.strip_prefix('!') == Some(ours));
    let only_excludes = names.iter().all(|name| name.starts_with('!'));
    !is_excluded && (only_excludes || names.contains(&ours) || names.contains(&"any"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn choose(installed: &str, latest: &str, versions: Value) -> Choice {
        let runtime = Runtime {
            node: Some("20.1.0".to_owned()),
            os: "linux".to_owned(),
            ..Runtime::default()
        };
        let installed = Version::parse(installed).unwrap();
        let query = Query {
            name: "demo",
            installed: &installed,
            tag: "latest",
            runtime: &runtime,
            age: None,
        };
        let record = json!({"dist-tags": {"latest": latest}, "versions": versions}).to_string();
        query.choose(&serde_json::from_str(&record).unwrap()).unwrap()
    }

    #[test]
    fn what_does_not_run_here_or_is_not_meant_for_all_is_passed_over() {
        let versions = json!({
            "1.0.0": {},
            "1.1.0": {"engines": ["node >= 0.4"]},
            "1.2.0": {"deprecated": "broken"},
            "1.3.0-rc.1": {},
            "1.3.0": {"os": ["!linux"]},
            "2.0.0": {"engines": {"node": "^18.20 || >=22"}},
            "3.0.0": {},
        });
        let choice = choose("1.0.0", "2.0.0", versions);
        let needs = Obstacle::Needs("Node ^18.20 || >=22".to_owned());
        assert_eq!(choice.take.as_deref(), Some("1.1.0"));
        assert_eq!(choice.passed_over, Some(("2.0.0".to_owned(), needs)));
    }

    #[test]
    fn a_package_that_is_deprecated_whole_still_gets_its_last_release() {
        let versions = json!({"1.0.0": {"deprecated": "gone"}, "1.1.0": {"deprecated": "gone"}});
        assert_eq!(choose("1.0.0", "1.1.0", versions).take.as_deref(), Some("1.1.0"));
    }
}
