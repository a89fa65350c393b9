mod setup;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::OnceLock;

use dot_tree::{Code, Dirs, Error, Findings, Item, Kind, Program, Result, files};

use crate::http::{Server, Trouble};
use crate::manager::{Failure, Manager, Order, Versions, download, spec};
use crate::pick::Choice;
use crate::registry::gems::{self, Entry};
use crate::registry::{self, Answer, Package};
use crate::source::{About, Progress, Stage};
use crate::{Cx, config, parse};
use setup::{Installed, Setup};

const ID: &str = "gem";

pub(super) struct Gem;

/// What the checks of all gems share.
struct Checker {
    setup: Setup,
    gems: BTreeMap<String, Installed>,
    sources: Result<Vec<Source>, Trouble>,
    /// gem's own lists of releases, by name. One run gets them all.
    listed: OnceLock<Result<Versions>>,
}

struct Source {
    server: Server,
    is_compact: OnceLock<Result<bool, Trouble>>,
}

struct Published<'a> {
    checker: &'a Checker,
    name: &'a str,
    gem: &'a Installed,
}

impl Manager for Gem {
    const ABOUT: About = About::new(ID, "Ruby gems", Stage::Rest).fetches();
    const PROGRAMS: &[&str] = &["gem"];
    const IDENTITY: (&str, &str) = ("--version", r"^\d+\.\d+\.\d+\S*\s*$");

    fn outdated(&self, cx: &Cx) -> Result<Findings> {
        let setup = Setup::find(cx)?;
        let source = |server| Source { server, is_compact: OnceLock::new() };
        let checker = Checker {
            gems: setup.gems()?,
            sources: setup.servers().map(|servers| servers.into_iter().map(source).collect()),
            listed: OnceLock::new(),
            setup,
        };
        let published: Vec<Published> = checker
            .gems
            .iter()
            .map(|(name, gem)| Published { checker: &checker, name, gem })
            .collect();
        Ok(Findings {
            items: registry::survey(cx, ID, &published)?,
            watch: checker.setup.specification_folders().collect(),
        })
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        Ok(Setup::find(cx)?.gems()?.into_iter().map(|(name, gem)| (name, gem.version)).collect())
    }

    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
        let setup = Setup::find(cx)?;
        let gems = setup.gems()?;
        let mut by_place: BTreeMap<bool, Vec<&Item>> = BTreeMap::new();
        for item in &order.items {
            let is_users = is_users(&setup, &gems, item);
            if let Err(error) = spare_holds(cx, &gems, is_users, item) {
                order.fail(item, error);
            } else if item.kind != Kind::Downgrade {
                by_place.entry(is_users).or_default().push(item);
            } else if let Err(error) = go_back(cx, is_users, item, progress) {
                order.fail(item, error);
            }
        }
        for (is_users, items) in by_place {
            order.together(self, cx, progress, items, |batch| {
                Ok(install(cx, is_users).args(batch.specs(":")))
            })?;
        }
        Ok(())
    }

    /// An install takes a gem from its home's `cache` folder, if it is there.
    fn fetch(&self, cx: &Cx, items: &[Item], _: &Path) -> Result<(), Failure> {
        let setup = Setup::find(cx)?;
        let gems = setup.gems()?;
        for item in items {
            let is_users = is_users(&setup, &gems, item);
            let cache = if is_users { &setup.user_home } else { &setup.home }.join("cache");
            Dirs::create(&cache)?;
            let needed = would_install(cx, is_users, item)?;
            let specs = needed.iter().map(|(name, version)| format!("{name}:{version}"));
            if !needed.is_empty() {
                download(self.program(cx).inside(cache).arg("fetch").args(specs))?;
            }
        }
        Ok(())
    }

    fn runtime(&self, cx: &Cx, _: &Item) -> Result<String> {
        Ok(Setup::find(cx)?.runtime.ruby)
    }
}

/// Whether `item` belongs in the person's own folder of gems, and not in the usual one.
fn is_users(setup: &Setup, gems: &BTreeMap<String, Installed>, item: &Item) -> bool {
    match gems.get(&item.name) {
        Some(gem) => gem.home != setup.home,
        None => !files::is_writable(&setup.home),
    }
}

fn install<'a>(cx: &Cx<'a>, is_users: bool) -> Program<'a> {
    let install = cx.program("gem").args(["install", "--no-document", "--conservative"]);
    install.args(is_users.then_some("--user-install"))
}

/// Versions stay side by side and the newest is the one that runs, so that one has to go.
fn go_back(cx: &Cx, is_users: bool, item: &Item, progress: &Progress) -> Result<()> {
    install(cx, is_users).arg(spec(item, ":")).stream(progress)?;
    let uninstall = cx
        .program("gem")
        .args(["uninstall", "--executables", "--abort-on-dependent", &item.name])
        .args(item.from.iter().map(|newer| format!("--version={newer}")))
        .args(is_users.then_some("--user-install"));
    uninstall.stream(progress).map(drop)
}

/// The gems that an install of `item` would bring, itself included.
fn would_install(cx: &Cx, is_users: bool, item: &Item) -> Result<Versions> {
    let exit = install(cx, is_users).args(["--explain", &spec(item, ":")]).read()?;
    parse::versions(&exit, r"^\s+(\S+?)-(\d[^-\s]*)(?:-\S+)?$", Some(r"^\S"))
}

/// Fails if an install of `item` would bring a newer release of a held gem with it.
fn spare_holds(
    cx: &Cx,
    gems: &BTreeMap<String, Installed>,
    is_users: bool,
    item: &Item,
) -> Result<()> {
    let is_held = |name: &str| cx.config.holds(ID).any(|hold| config::same(hold, name));
    if !gems.keys().any(|name| is_held(name)) {
        return Ok(());
    }
    for (name, version) in would_install(cx, is_users, item)? {
        let is_newer =
            gems.get(&name).is_some_and(|old| gems::compare(&version, &old.version).is_gt());
        if is_newer && is_held(&name) {
            let why = format!("{} needs a newer {name}, which is held", item.name);
            let way_out = format!("hold {} too, or unhold {ID}:{name}", item.id);
            return Err(Error::new(Code::NeedsYou, why).hint(way_out));
        }
    }
    Ok(())
}

impl Checker {
    fn list(&self, cx: &Cx) -> Result<Versions> {
        // `gem outdated` hides older releases, and both take a dead source for an empty one.
        let list = cx.program("gem").args(["list", "--remote", "--all", "--exact"]);
        let exit = list.args(self.gems.keys()).read()?;
        let listed = parse::versions(&exit, r"^(\S+) \((.+)\)$", Some(r"^\*\*\* "))?;
        let is_only_source = self.sources.as_ref().is_ok_and(|sources| sources.len() == 1);
        if listed.len() < self.gems.len() || !is_only_source {
            parse::expect_no("ERROR", &cx.program("gem").args(["sources", "--update"]).read()?)?;
        }
        Ok(listed)
    }
}

impl Published<'_> {
    fn choose(&self, cx: &Cx, entries: &[Entry]) -> Answer {
        let choice = gems::choose(cx, entries, &self.gem.version, &self.checker.setup.runtime)?;
        if files::is_writable(&self.gem.home) {
            return Ok(choice);
        }
        Ok(Choice { left_alone: Some("installed where only root can write"), ..choice })
    }
}

impl Package for Published<'_> {
    fn name(&self) -> &str {
        self.name
    }

    fn version(&self) -> &str {
        &self.gem.version
    }

    /// Every gem is looked for in every source.
    fn registry(&self) -> String {
        String::new()
    }

    fn ask_registry(&self, cx: &Cx) -> Answer {
        let mut entries = Vec::new();
        for Source { server, is_compact } in self.checker.sources.as_ref().map_err(Clone::clone)? {
            match gems::entries(cx, server, self.name) {
                Ok(found) => entries.extend(found),
                Err(Trouble::NotFound) => {
                    if !is_compact.get_or_init(|| gems::is_compact(cx, server)).clone()? {
                        return Err(Trouble::AskManager);
                    }
                }
                Err(trouble) => return Err(trouble),
            }
        }
        self.choose(cx, &entries)
    }

    /// gem lists releases as `1.2 java, 1.1 ruby java, 1.0`.
    fn ask_manager(&self, cx: &Cx) -> Answer {
        let listed = self.checker.listed.get_or_init(|| self.checker.list(cx));
        let releases =
            listed.as_ref().map_err(Clone::clone)?.get(self.name).ok_or(Trouble::NotFound)?;
        let mut entries = Vec::new();
        for release in releases.split(", ") {
            let (version, platforms) = release.split_once(' ').unwrap_or((release, "ruby"));
            entries.extend(platforms.split(' ').map(|platform| Entry {
                version: version.to_owned(),
                platform: (platform != "ruby").then(|| platform.to_owned()),
                ..Entry::default()
            }));
        }
        self.choose(cx, &entries)
    }
}
