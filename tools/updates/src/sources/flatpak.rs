use std::collections::BTreeSet;

use dot_tree::{Error, Findings, Item, Program, Result};

use crate::identity::Identity;
use crate::manager::{Goal, Manager, Order, Versions};
use crate::source::{About, Progress, Stage};
use crate::{Cx, parse, version};

const ID: &str = "flatpak";
const INSTALLATIONS: [&str; 2] = ["--user", "--system"];

pub(super) struct Flatpak;

/// Something that is installed.
struct Ref {
    /// Its id, or where that is not enough, its installation and its whole ref.
    name: String,
    installation: &'static str,
    /// `ID/ARCHITECTURE/BRANCH`
    path: String,
    /// Versions may be empty or stale, so this ends in the commit.
    version: String,
    origin: String,
}

impl Ref {
    fn full_name(&self) -> String {
        format!("{}/{}", self.installation.trim_start_matches('-'), self.path)
    }
}

impl Manager for Flatpak {
    const ABOUT: About = About::new(ID, "flatpaks", Stage::Rest).steady();
    const PROGRAMS: &[&str] = &["flatpak"];
    const IDENTITY: (&str, &str) = ("--version", r"^Flatpak \d");

    fn outdated(&self, cx: &Cx) -> Result<Findings> {
        let (refs, mut findings) = (refs(cx)?, Findings::default());
        for installation in INSTALLATIONS
            .into_iter()
            .filter(|installation| refs.iter().any(|known| known.installation == *installation))
        {
            let flatpak = cx.program("flatpak").arg(installation);
            let exit = flatpak
                .clone()
                .args(["remote-ls", "--updates", "--all", "--columns=ref,commit,version"])
                .read()?;
            let rows =
                parse::rows::<3>(&exit, r"^(?:app|runtime)/(\S+)\t([0-9a-f]{12})\t?(.*)$", None)?;
            let is_answered = |known: &Ref| rows.iter().any(|[path, ..]| *path == known.path);
            let here = refs.iter().filter(|known| known.installation == installation);
            let unanswered: Vec<&Ref> = here.filter(|known| !is_answered(known)).collect();
            findings.items.extend(unlisted(&flatpak, &unanswered)?);
            // What is masked is still listed.
            let masks =
                if rows.is_empty() { String::new() } else { flatpak.arg("mask").read()?.stdout };
            for [path, commit, new] in rows {
                let Some(old) = refs
                    .iter()
                    .find(|known| known.installation == installation && known.path == path)
                else {
                    continue;
                };
                let item = version::update(ID, &old.name, &old.version, &label(new, commit));
                let masked = masks.lines().any(|mask| is_masked(path, mask));
                findings.items.push(if masked { item.hold("masked in flatpak") } else { item });
            }
        }
        let user = cx
            .variable("FLATPAK_USER_DIR")
            .map_or_else(|| cx.dirs().data_home.join("flatpak"), Into::into);
        findings.watch =
            [user, "/var/lib/flatpak".into()].map(|folder| folder.join(".changed")).into();
        Ok(findings)
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        Ok(refs(cx)?.into_iter().map(|known| (known.name, known.version)).collect())
    }

    fn identities(&self, cx: &Cx) -> Result<Vec<Identity>> {
        let identity = |known: &Ref| {
            let application = known.path.split('/').next().unwrap_or_default();
            Identity::of_package(ID, &known.name, application, known.full_name())
        };
        Ok(refs(cx)?.iter().map(identity).collect())
    }

    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
        let refs = refs(cx)?;
        order.each(cx, |item| {
            let flatpak = match refs.iter().find(|known| known.name == item.name) {
                Some(known) => {
                    let commit = (order.goal == Goal::Restore)
                        .then(|| whole_commit(cx, known, item))
                        .transpose()?;
                    unattended(cx, "update")
                        .arg(known.installation)
                        .args(commit.map(|commit| format!("--commit={commit}")))
                        .arg(&known.path)
                }
                None => unattended(cx, "install").arg(&item.name),
            };
            flatpak.stream(progress).map(drop)
        })
    }
}

/// flatpak takes a login page for a remote with nothing in it, and so with no updates. Fails for such a
/// remote, and returns an unchecked item for each of `refs` that its remote does not list.
fn unlisted(flatpak: &Program<'_>, refs: &[&Ref]) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    if refs.is_empty() {
        return Ok(items);
    }
    // This leaves out the remotes that are disabled, as a bundle's is.
    let remotes = flatpak.clone().args(["remotes", "--columns=name"]).read()?.stdout;
    let origins: BTreeSet<&str> = refs.iter().map(|known| known.origin.as_str()).collect();
    for origin in origins.into_iter().filter(|origin| remotes.lines().any(|name| name == *origin)) {
        let list = flatpak.clone().args(["remote-ls", "--all", "--arch=*", "--columns=ref"]);
        // Listing the updates has just downloaded it, unless the remote is a folder.
        let cached = list.clone().args(["--cached", "--", origin]).read();
        let listing = cached.or_else(|_| list.args(["--", origin]).read())?.stdout;
        let paths: BTreeSet<&str> =
            listing.lines().filter_map(|line| Some(line.split_once('/')?.1)).collect();
        if paths.is_empty() {
            return Err(Error::failed(format!("the remote {origin} answered with an empty list")));
        }
        for known in refs.iter().filter(|known| known.origin == origin) {
            if !paths.contains(known.path.as_str()) {
                items.push(version::unchecked(
                    ID,
                    &known.name,
                    &format!("{origin} no longer has it"),
                ));
            }
        }
    }
    Ok(items)
}

/// A mask is `ID[/ARCHITECTURE[/BRANCH]]`, where a part that is left out or empty matches any.
fn is_masked(path: &str, mask: &str) -> bool {
    let mask = mask.trim().trim_start_matches("app/").trim_start_matches("runtime/");
    let matches = |(pattern, part): (&str, &str)| {
        pattern.is_empty() || glob::Pattern::new(pattern).is_ok_and(|glob| glob.matches(part))
    };
    !mask.is_empty() && mask.split('/').zip(path.split('/')).all(matches)
}

fn unattended<'a>(cx: &Cx<'a>, command: &str) -> Program<'a> {
    cx.program("flatpak").args([command, "--assumeyes", "--noninteractive"])
}

fn label(version: &str, commit: &str) -> String {
    version
        .split_whitespace()
        .next()
        .map_or_else(|| commit.to_owned(), |version| format!("{version}+{commit}"))
}

fn refs(cx: &Cx) -> Result<Vec<Ref>> {
    let mut refs = Vec::new();
    for installation in INSTALLATIONS {
        let exit = cx
            .program("flatpak")
            .args([installation, "list", "--all", "--columns=ref,active,origin,version"])
            .read()?;
        for [path, name, commit, origin, version] in
            parse::rows(&exit, r"^(([^/\s]+)/\S+)\t([0-9a-f]{12})\t(\S+)\t?(.*)$", None)?
        {
            refs.push(Ref {
                name: name.into(),
                installation,
                path: path.into(),
                version: label(version, commit),
                origin: origin.into(),
            });
        }
    }
    let ids: Vec<String> = refs.iter().map(|known| known.name.clone()).collect();
    for known in
        refs.iter_mut().filter(|known| ids.iter().filter(|id| **id == known.name).count() > 1)
    {
        known.name = known.full_name();
    }
    Ok(refs)
}

/// Lists cut commits short, and going back needs one whole.
fn whole_commit(cx: &Cx, known: &Ref, item: &Item) -> Result<String> {
    let short = item.to.as_deref().and_then(|to| to.rsplit('+').next()).unwrap_or_default();
    let log = cx
        .program("flatpak")
        .args([known.installation, "remote-info", "--log", &known.origin, &known.path])
        .read()?
        .stdout;
    let found = log
        .lines()
        .filter_map(|line| line.trim().strip_prefix("Commit: "))
        .find(|commit| commit.starts_with(short));
    found
        .map(str::to_owned)
        .ok_or_else(|| Error::failed(format!("{} no longer has commit {short}", known.origin)))
}
