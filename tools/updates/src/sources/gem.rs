use std::collections::BTreeMap;
use std::env::consts::{ARCH, OS};
use std::path::PathBuf;

use dot_tree::{Code, Error, Findings, Kind, Program, Result, files};
use regex_lite::Regex;

use crate::manager::{Manager, Order, Versions};
use crate::source::{About, Progress, Stage};
use crate::{Cx, config, parse, version};

const ID: &str = "gem";

pub(super) struct Gem;

/// The version and the home of each gem, by name.
type Gems = BTreeMap<String, (String, PathBuf)>;

impl Manager for Gem {
    const ABOUT: About = About::new(ID, "Ruby gems", Stage::Rest);
    const PROGRAMS: &[&str] = &["gem"];
    const IDENTITY: (&str, &str) = ("--version", r"^\d+\.\d+\.\d+\S*\s*$");

    fn outdated(&self, cx: &Cx) -> Result<Findings> {
        let (gems, sources) = self.survey(cx)?;
        if gems.is_empty() {
            return Ok(Findings::default());
        }
        // `gem outdated` would take a dead source for one with nothing new, and hides older releases.
        let list = self.program(cx).args(["list", "--remote", "--all", "--exact"]);
        let exit = list.args(gems.keys()).read()?;
        let published = parse::versions(&exit, r"^(\S+) \((.+)\)$", Some(r"^\*\*\* "))?;
        // The list says nothing of a source that is dead.
        if published.len() < gems.len() || sources > 1 {
            parse::expect_no("ERROR", &self.program(cx).args(["sources", "--update"]).read()?)?;
        }
        let mut findings = Findings::default();
        for (name, (old, home)) in &gems {
            let releases = published.get(name).map(|list| releases(list)).unwrap_or_default();
            let Some(new) = releases.first() else {
                findings.items.push(version::unchecked(ID, name, "no source has it"));
                continue;
            };
            if rank(new) <= rank(old) {
                continue;
            }
            let item = version::update(ID, name, old, new);
            findings.items.push(if !files::is_writable(home) {
                item.hold("installed where only root can write")
            } else if !releases.contains(&old.as_str()) && !old.contains(char::is_alphabetic) {
                item.hold("no source has this release, so it may be your own build")
            } else {
                item
            });
            findings.watch.push(home.join("specifications"));
        }
        Ok(findings)
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        Ok(self.gems(cx)?.into_iter().map(|(name, (version, _))| (name, version)).collect())
    }

    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
        let (gems, usual) = (
            self.gems(cx)?,
            PathBuf::from(self.program(cx).args(["environment", "gemhome"]).read()?.stdout.trim()),
        );
        order.each(cx, |item| {
            let elsewhere = gems
                .get(&item.name)
                .map_or(!files::is_writable(&usual), |(_, home)| *home != usual);
            let gem = |command: &str| {
                self.program(cx)
                    .args([command, &item.name])
                    .args(elsewhere.then_some("--user-install"))
            };
            let install = gem("install")
                .args(["--no-document", "--conservative"])
                .args(item.to.iter().map(|to| format!("--version={to}")));
            spare_holds(cx, &gems, &item.name, &install)?;
            install.stream(progress)?;
            // Versions stay side by side, and the newest is the one that runs.
            if let Some(newer) = item.from.as_ref().filter(|_| item.kind == Kind::Downgrade) {
                gem("uninstall")
                    .args(["--executables", "--abort-on-dependent", &format!("--version={newer}")])
                    .stream(progress)?;
            }
            Ok(())
        })
    }
}

/// Orders versions as RubyGems does: `2.0.rc1` comes before `2.0`, which is `2.0.0`.
fn rank(version: &str) -> (Vec<u64>, bool, Vec<u64>) {
    let (release, pre) =
        version.split_at(version.find(char::is_alphabetic).unwrap_or(version.len()));
    let mut release = version::numbers(release);
    while release.pop_if(|last| *last == 0).is_some() {}
    (release, pre.is_empty(), version::numbers(pre))
}

/// Those of `1.2 java, 1.1 ruby java, 1.0` that can be installed here, newest first.
fn releases(list: &str) -> Vec<&str> {
    let is_ours =
        |platform: &str| platform == "ruby" || platform.starts_with(&format!("{ARCH}-{OS}"));
    list.split(", ")
        .map(|release| release.split_once(' ').unwrap_or((release, "ruby")))
        .filter(|(_, platforms)| platforms.split(' ').any(is_ours))
        .map(|(version, _)| version)
        .collect()
}

/// Fails if `install` would bring a newer release of a held gem with it.
fn spare_holds(cx: &Cx, gems: &Gems, name: &str, install: &Program) -> Result<()> {
    if cx.config.holds(ID).next().is_none() {
        return Ok(());
    }
    let plan = install.clone().arg("--explain").read()?.stdout;
    for (held, (installed, _)) in gems {
        let is_newer = |line: &str| {
            let release = line
                .trim()
                .strip_prefix(&format!("{held}-"))
                .and_then(|rest| rest.split('-').next());
            release.is_some_and(|release| {
                release.starts_with(char::is_numeric) && rank(release) > rank(installed)
            })
        };
        if cx.config.holds(ID).any(|hold| config::same(hold, held)) && plan.lines().any(is_newer) {
            return Err(Error::new(
                Code::NeedsYou,
                format!("{name} needs a newer {held}, which is held"),
            )
            .hint(format!("hold {ID}:{name} too, or unhold {ID}:{held}")));
        }
    }
    Ok(())
}

impl Gem {
    /// The newest version of each gem that came from `gem install`, and where it is. The gems of Ruby
    /// itself and of the distribution are not ours.
    fn gems(&self, cx: &Cx) -> Result<Gems> {
        self.survey(cx).map(|(gems, _)| gems)
    }

    /// As [`Gem::gems`], with the number of sources.
    fn survey(&self, cx: &Cx) -> Result<(Gems, usize)> {
        let exit = self.program(cx).arg("environment").read()?;
        let list = |heading: &'static str| {
            let below = exit
                .stdout
                .lines()
                .skip_while(move |line| !line.starts_with(&format!("  - {heading}:")))
                .skip(1);
            below.map_while(|line| line.strip_prefix("     - "))
        };
        list("GEM PATHS").next().ok_or_else(|| exit.nonsense(&exit.stdout))?;
        let spec = Regex::new(r"^(.+?)-(\d[^-]*)(?:-.+)?\.gemspec$").map_err(Error::failed)?;
        let mut found = Vec::new();
        for home in list("GEM PATHS").map(PathBuf::from).filter(|home| {
            !["/usr/lib", "/usr/lib64", "/usr/share"].iter().any(|system| home.starts_with(system))
        }) {
            for file in home.join("specifications").read_dir().into_iter().flatten().flatten() {
                found.extend(
                    spec.captures(&file.file_name().to_string_lossy())
                        .map(|spec| (spec[1].to_owned(), (spec[2].to_owned(), home.clone()))),
                );
            }
        }
        found.sort_by_cached_key(|(_, (version, _))| rank(version));
        Ok((found.into_iter().collect(), list("REMOTE SOURCES").count()))
    }
}
