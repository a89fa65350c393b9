use std::collections::BTreeMap;
use std::path::PathBuf;

use dot_tree::{Error, Findings, Item, Kind, Program, Result, parallel};
use serde::Deserialize;

use super::node;
use crate::identity::Identity;
use crate::manager::{Manager, Order, Versions};
use crate::source::{About, Progress, Stage};
use crate::{Cx, version};

const ID: &str = "mise";
const LOOKUPS_AT_ONCE: usize = 4;

pub(super) struct Mise;

#[derive(Deserialize)]
struct Outdated {
    name: String,
    current: Option<String>,
    latest: String,
}

#[derive(Deserialize)]
struct Install {
    version: String,
    requested_version: Option<String>,
    install_path: PathBuf,
    installed: bool,
}

/// A version that the config asks for.
struct Tool {
    /// Its item's name: `node`, or `node@20` where the config asks for several.
    name: String,
    tool: String,
    install: Install,
}

impl Manager for Mise {
    const ABOUT: About = About::new(ID, "mise tools", Stage::Runtimes);
    const PROGRAMS: &[&str] = &["mise"];
    const IDENTITY: (&str, &str) = ("--version", r"(?m)^20\d\d\.\d+\.\d+");

    fn outdated(&self, cx: &Cx) -> Result<Findings> {
        let tools = active(cx)?;
        let mut items = Vec::new();
        // `outdated` has one entry for a tool, however many of its versions are in use.
        let (several, single): (Vec<&Tool>, Vec<&Tool>) =
            tools.iter().partition(|tool| tool.name != tool.tool);
        for found in outdated(cx, None)?
            .into_iter()
            .filter(|found| single.iter().any(|tool| tool.tool == found.name))
        {
            items.push(item(&found.name, &found));
        }
        for tool in several {
            items.extend(
                outdated(cx, Some(&tool.name))?.iter().map(|found| item(&tool.name, found)),
            );
        }
        let unlisted: Vec<&Tool> =
            tools.iter().filter(|tool| items.iter().all(|item| item.name != tool.name)).collect();
        for unchecked in parallel(&unlisted, LOOKUPS_AT_ONCE, |tool| unless_confirmed(cx, tool)) {
            items.extend(unchecked?);
        }
        Ok(Findings {
            items,
            watch: tools
                .iter()
                .filter_map(|tool| Some(tool.install.install_path.parent()?.to_owned()))
                .collect(),
        })
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        Ok(active(cx)?
            .into_iter()
            .filter(|tool| tool.install.installed)
            .map(|tool| (tool.name, tool.install.version))
            .collect())
    }

    /// `mise upgrade` deletes the old version, with all that was installed into it and from under
    /// every open shell and virtual environment. So the new one is installed beside it.
    fn identities(&self, cx: &Cx) -> Result<Vec<Identity>> {
        let identity = |tool: &Tool| {
            let full_name = match &tool.install.requested_version {
                Some(requested) => format!("{}@{requested}", tool.tool),
                None => tool.tool.clone(),
            };
            Identity::of_package(ID, &tool.name, &tool.tool, full_name)
        };
        let tools = active(cx)?;
        Ok(tools.iter().filter(|tool| tool.install.installed).map(identity).collect())
    }

    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
        let before = active(cx)?;
        order.each(cx, |item| {
            let Some(version) = &item.to else { return add(cx, &item.name, progress) };
            let gone = || Error::failed(format!("{} is no longer in mise's config", item.name));
            let old = before.iter().find(|tool| tool.name == item.name).ok_or_else(gone)?;
            let exact = format!("{}@{version}", old.tool);
            // Its closing advice is wrong here: the config's range does cover the new version.
            let mut advising = false;
            mise(cx).args(["install", "--yes", &exact]).follow(&mut |line| {
                advising |= line.contains("installed but not activated");
                if !advising {
                    progress.line(line);
                }
            })?;

            // The new version is in use from here on, so a cancel must not leave it bare.
            let cx = &cx.despite_cancel();
            let new = PathBuf::from(
                mise(cx).args(["where", &exact]).read()?.stdout.trim_end_matches('\n'),
            );
            if old.install.installed && old.install.install_path != new {
                if let Err(lost) =
                    node::carry_globals(cx, &old.install.install_path, &new, progress)
                {
                    if item.kind == Kind::Downgrade {
                        return Err(lost);
                    }
                    mise(cx).args(["uninstall", "--yes", &exact]).stream(progress)?;
                    return Err(Error::failed(format!(
                        "kept {} {}, since its npm globals could not be moved: {lost}",
                        old.tool, old.install.version
                    )));
                }
                cx.follow_move(&old.install.install_path, &new);
            }
            cx.extend_path(new.join("bin"));
            if item.kind == Kind::Downgrade {
                // mise uses the newest version that is installed.
                mise(cx)
                    .args(["uninstall", "--yes", &format!("{}@{}", old.tool, old.install.version)])
                    .stream(progress)?;
            } else if self.installed(cx)?.get(&item.name).is_none_or(|active| active != version) {
                // A lockfile still names the old version, and only `upgrade` rewrites that.
                mise(cx).args(["upgrade", "--yes", &item.name]).stream(progress)?;
            }
            Ok(())
        })
    }
}

/// Puts a wanted tool into mise's global config, and within reach of the later stages.
fn add(cx: &Cx, tool: &str, progress: &Progress) -> Result<()> {
    mise(cx).args(["use", "--global", "--yes", tool]).stream(progress)?;
    mise(cx)
        .args(["bin-paths", tool])
        .read()?
        .stdout
        .lines()
        .for_each(|folder| cx.extend_path(folder.into()));
    Ok(())
}

fn mise<'a>(cx: &Cx<'a>) -> Program<'a> {
    // mise would answer from an hour-old list, and a quiet mise would hide that it failed.
    cx.program("mise")
        .env("MISE_FETCH_REMOTE_VERSIONS_CACHE", "0s")
        .env("MISE_LOG_LEVEL", "info")
        .env("MISE_QUIET", "0")
}

fn active(cx: &Cx) -> Result<Vec<Tool>> {
    let tools: BTreeMap<String, Vec<Install>> =
        mise(cx).args(["ls", "--current", "--json"]).read()?.json()?;
    let named = tools.into_iter().flat_map(|(tool, installs)| {
        let several = installs.len() > 1;
        installs.into_iter().map(move |install| {
            let requested = install.requested_version.as_ref().filter(|_| several);
            Tool {
                name: requested
                    .map_or_else(|| tool.clone(), |requested| format!("{tool}@{requested}")),
                tool: tool.clone(),
                install,
            }
        })
    });
    Ok(named.collect())
}

fn outdated(cx: &Cx, request: Option<&str>) -> Result<Vec<Outdated>> {
    let exit = mise(cx).args(["outdated", "--json"]).args(request).read()?;
    // A tool that could not be looked up is only warned about, and left out of the answer.
    let trouble = |line: &&str| {
        line.contains("WARN")
            && ["error", "fail", "unable", "timed out", "no versions", "no latest"]
                .iter()
                .any(|word| line.to_lowercase().contains(word))
    };
    if let Some(warning) = exit.stderr.lines().find(trouble) {
        return Err(Error::failed(
            warning.split_once("WARN").map_or(warning, |(_, why)| why.trim()),
        ));
    }
    Ok(exit.json::<BTreeMap<String, Outdated>>()?.into_values().collect())
}

/// An unchecked item, unless the tool's list of versions has one that fits. `outdated` is silent
/// about a list that came back empty or garbled.
fn unless_confirmed(cx: &Cx, tool: &Tool) -> Result<Option<Item>> {
    let Some(request) = &tool.install.requested_version else { return Ok(None) };
    // One exact version, the system's own, or a `path:` or a `ref:`, has no list to follow.
    if *request == tool.install.version || request == "system" || request.contains(':') {
        return Ok(None);
    }
    // This reads the list that `outdated` has just stored.
    let latest = mise(cx).env("MISE_FETCH_REMOTE_VERSIONS_CACHE", "1m").arg("latest");
    let exit = latest.arg(format!("{}@{request}", tool.tool)).accept(&[0, 1]).read()?;
    let why = format!("its list of versions has none that fits {request}");
    Ok(exit.stdout.trim().is_empty().then(|| version::unchecked(ID, &tool.name, &why)))
}

fn item(name: &str, found: &Outdated) -> Item {
    match &found.current {
        Some(current) => version::update(ID, name, current, &found.latest),
        None => {
            Item { kind: Kind::Missing, ..Item::new(ID, name).versions(None, Some(&found.latest)) }
        }
    }
}
