use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use dot_tree::{Error, Exit, Findings, Item, Program, Result};
use jiff::Timestamp;
use rustix::fs::Access;
use semver::Version;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::index::with_empty_index;
use crate::manager::{Manager, Order, Versions, spec};
use crate::source::{About, Progress, Stage};
use crate::{Cx, version};

const ID: &str = "npm";

pub(super) struct Npm;

#[derive(Deserialize)]
struct Outdated {
    current: Option<Version>,
    latest: Version,
    location: PathBuf,
}

/// A registry's record of a package.
#[derive(Deserialize)]
struct Published {
    name: String,
    versions: HashMap<String, IgnoredAny>,
}

impl Manager for Npm {
    const ABOUT: About = About::new(ID, "npm globals", Stage::Rest);
    const PROGRAMS: &[&str] = &["npm"];
    const IDENTITY: (&str, &str) = ("--version", r"^\d+\.\d+\.\d+\S*\s*$");

    fn outdated(&self, cx: &Cx) -> Result<Findings> {
        follow_mise(cx)?;
        let (exit, published) = with_empty_index(cx, ID, |cache| {
            let flags = [
                "outdated",
                "--json",
                "--fetch-retries=0",
                "--offline=false",
                "--logs-max=0",
                "--loglevel=http",
                "--cache",
            ];
            let exit = npm(cx).args(flags).arg(cache).accept(&[]).read()?;
            let published = if exit.code() == Some(0) { Vec::new() } else { fetched(cache) };
            Ok((exit, published))
        })?;
        let found: BTreeMap<String, Outdated> = answer(&exit)?.unwrap_or_default();
        if exit.code() != Some(0) && found.is_empty() && !exit.stdout.contains("ENOENT") {
            return Err(exit.error());
        }

        let mut findings = Findings::default();
        for (name, package) in found {
            // npm also lists what is ahead of the registry, and would downgrade it.
            let Some(current) =
                package.current.as_ref().filter(|current| **current < package.latest)
            else {
                continue;
            };
            let item =
                version::update(ID, &name, &current.to_string(), &package.latest.to_string());
            findings.items.push(match not_ours(cx, &item, &package.location, &published)? {
                Some(why) => item.hold(why),
                None => item,
            });
            findings.watch.push(package.location);
        }
        findings.items.extend(unknown_to_registry(cx, &exit)?);
        Ok(findings)
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        #[derive(Default, Deserialize)]
        struct Tree {
            version: Option<String>,
            #[serde(default)]
            dependencies: BTreeMap<String, Tree>,
        }
        follow_mise(cx)?;
        // One broken package makes `ls` fail, but it still lists them all.
        let exit = npm(cx).args(["ls", "--json", "--depth=0"]).accept(&[]).read()?;
        let tree: Tree = exit.json()?;
        Ok(tree
            .dependencies
            .into_iter()
            .filter_map(|(name, package)| Some((name, package.version?)))
            .collect())
    }

    fn newest_before(&self, cx: &Cx, item: &Item, cutoff: Timestamp) -> Result<Option<String>> {
        newest_published_before(
            cx.program("npm").args(["view", "--json", "--prefer-online", "--no-update-notifier"]),
            item,
            cutoff,
        )
    }

    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
        order.run_each(cx, progress, |item| {
            npm(cx).args([
                "install",
                "--prefer-online",
                "--no-audit",
                "--no-fund",
                "--",
                &spec(item, "@"),
            ])
        })
    }
}

/// Asks an npm registry, through `view`, for the release dates of `item`.
pub(super) fn newest_published_before(
    view: Program<'_>,
    item: &Item,
    cutoff: Timestamp,
) -> Result<Option<String>> {
    let exit = view.args([&item.name, "time"]).read()?;
    let dates: HashMap<String, serde_json::Value> = if exit.stdout.trim().is_empty() {
        HashMap::new()
    } else {
        exit.json::<Option<_>>()?.unwrap_or_default()
    };
    // Among dated releases, one with no date is newer than the manager's cached answer.
    let has_dates = dates.keys().any(|key| Version::parse(key).is_ok());
    let is_old = |version: &str| {
        dates
            .get(version)
            .and_then(|date| date.as_str()?.parse::<Timestamp>().ok())
            .map_or(!has_dates, |date| date <= cutoff)
    };
    let [from, to] = [&item.from, &item.to]
        .map(|version| version.as_deref().and_then(|version| Version::parse(version).ok()));
    if item.to.as_deref().is_none_or(is_old) {
        return Ok(item.to.clone());
    }
    let between = dates
        .keys()
        .filter(|version| is_old(version))
        .filter_map(|version| Version::parse(version).ok());
    Ok(between
        .filter(|version| {
            version.pre.is_empty() && from.as_ref() < Some(version) && Some(version) < to.as_ref()
        })
        .max()
        .map(|version| version.to_string()))
}

fn npm<'a>(cx: &Cx<'a>) -> Program<'a> {
    cx.program("npm").args(["--global", "--no-update-notifier"])
}

/// `PATH` may name a Node that mise has since replaced, or one project's. The globals are those of
/// the Node that mise uses at home.
fn follow_mise(cx: &Cx) -> Result<()> {
    let npm = cx.find("npm").unwrap_or_default();
    let node = npm
        .ancestors()
        .find(|folder| folder.parent().is_some_and(|parent| parent.ends_with("installs/node")));
    if let Some(node) = node.filter(|_| cx.find("mise").is_some()) {
        let active = cx.program("mise").args(["where", "node"]).accept(&[]).read()?;
        if active.code() == Some(0) {
            cx.follow_move(node, Path::new(active.stdout.trim_end_matches('\n')));
        }
    }
    Ok(())
}

/// The packages that the registry has no record of. npm lists them no differently from current ones.
fn unknown_to_registry(cx: &Cx, exit: &Exit) -> Result<Vec<Item>> {
    let urls =
        exit.stderr.lines().filter_map(|line| line.split_once("GET 404 ")?.1.split(' ').next());
    let names: BTreeSet<String> =
        urls.filter_map(|url| Some(url.rsplit('/').next()?.replace("%2f", "/"))).collect();
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let modules = PathBuf::from(npm(cx).arg("root").read()?.stdout.trim_end_matches('\n'));
    let unchecked = |name: String| version::unchecked(ID, &name, "not in the registry");
    Ok(names.into_iter().filter(|name| !modules.join(name).is_symlink()).map(unchecked).collect())
}

/// What npm answered, or `None` if there is no folder of globals yet. Its exit code cannot tell
/// updates from failure.
fn answer<T: DeserializeOwned>(exit: &Exit) -> Result<Option<T>> {
    #[derive(Deserialize)]
    struct Failed {
        error: Failure,
    }
    #[derive(Deserialize)]
    struct Failure {
        code: Option<String>,
        summary: String,
    }
    match exit.json() {
        Ok(Failed { error })
            if error.code.as_deref() == Some("ENOENT") && error.summary.contains("lstat") =>
        {
            Ok(None)
        }
        Ok(Failed { error }) => Err(Error::failed(error.summary)),
        Err(_) => exit.json().map(Some),
    }
}

/// The registry's answers, which npm has just left in `cache`.
fn fetched(cache: &Path) -> Vec<Published> {
    let files = walkdir::WalkDir::new(cache.join("_cacache/content-v2")).into_iter().flatten();
    files.filter_map(|file| read_json(file.path())).collect()
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&std::fs::read(path).ok()?).ok()
}

/// Why the registry's package is not ours to put in this one's place. npm matches by name alone.
fn not_ours(
    cx: &Cx,
    item: &Item,
    folder: &Path,
    published: &[Published],
) -> Result<Option<&'static str>> {
    #[derive(Deserialize)]
    struct Manifest {
        name: String,
        #[serde(default)]
        private: bool,
    }
    let manifest = folder.join("package.json");
    let unpublished = |package: &Published| {
        package.name == item.name
            && item.from.as_ref().is_some_and(|from| !package.versions.contains_key(from))
    };
    Ok(if folder.is_symlink() {
        Some("linked from a local folder")
    } else if read_json(&manifest).is_some_and(|own: Manifest| own.private || own.name != item.name)
        || published.iter().any(unpublished)
    {
        Some("not installed from this registry")
    } else if folder
        .parent()
        .is_some_and(|parent| rustix::fs::access(parent, Access::WRITE_OK).is_err())
    {
        Some("installed where only root can write")
    } else if system_owns(cx, &manifest)? {
        Some("belongs to the system's package manager")
    } else {
        None
    })
}

fn system_owns(cx: &Cx, file: &Path) -> Result<bool> {
    if !file.starts_with("/usr") || file.starts_with("/usr/local") {
        return Ok(false);
    }
    for (program, query) in [("dpkg-query", "--search"), ("pacman", "-Qo"), ("rpm", "-qf")] {
        if cx.find(program).is_some()
            && cx.program(program).arg(query).arg(file).accept(&[]).read()?.code() == Some(0)
        {
            return Ok(true);
        }
    }
    Ok(false)
}
