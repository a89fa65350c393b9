use std::collections::BTreeMap;
use std::path::PathBuf;

use dot_tree::{Findings, Kind, Result, files};
use regex_lite::Regex;

use crate::manager::{Manager, Order, Versions};
use crate::source::{About, Progress, Stage};
use crate::{Cx, parse, version};

const ID: &str = "gem";

pub(super) struct Gem;

impl Manager for Gem {
    const ABOUT: About = About::new(ID, "Ruby gems", Stage::Rest);
    const PROGRAMS: &[&str] = &["gem"];
    const IDENTITY: (&str, &str) = ("--version", r"^\d+\.\d+\.\d+\S*\s*$");

    fn outdated(&self, cx: &Cx) -> Result<Findings> {
        let gems = self.gems(cx)?;
        if gems.is_empty() {
            return Ok(Findings::default());
        }
        // `outdated` takes a dead source for one with nothing new.
        let sources = self.program(cx).args(["sources", "--update"]).read()?;
        parse::expect_no("ERROR", &sources)?;
        let (exit, mut findings) = (self.program(cx).arg("outdated").read()?, Findings::default());
        for [name, old, new] in parse::rows(&exit, r"^(\S+) \((\S+) < (\S+)\)$", None)? {
            let Some((_, home)) = gems.get(name) else { continue };
            let item = version::update(ID, name, old, new);
            findings.items.push(if files::is_writable(home) {
                item
            } else {
                item.hold("installed where only root can write")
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
            gem("install")
                .args(["--no-document", "--conservative"])
                .args(item.to.iter().map(|to| format!("--version={to}")))
                .stream(progress)?;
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

impl Gem {
    /// The newest version of each gem that came from `gem install`, and where it is. The gems of Ruby
    /// itself and of the distribution are not ours.
    fn gems(&self, cx: &Cx) -> Result<BTreeMap<String, (String, PathBuf)>> {
        let exit = self.program(cx).args(["environment", "gempath"]).read()?;
        let [path] = parse::rows(&exit, "^(/.*)$", None)?.pop().ok_or_else(|| exit.nonsense(""))?;
        let spec =
            Regex::new(r"^(.+?)-(\d[^-]*)(?:-.+)?\.gemspec$").map_err(dot_tree::Error::failed)?;
        let mut found = Vec::new();
        for home in std::env::split_paths(path).filter(|home| {
            !["/usr/lib", "/usr/lib64", "/usr/share"].iter().any(|system| home.starts_with(system))
        }) {
            for file in home.join("specifications").read_dir().into_iter().flatten().flatten() {
                found.extend(
                    spec.captures(&file.file_name().to_string_lossy())
                        .map(|spec| (spec[1].to_owned(), (spec[2].to_owned(), home.clone()))),
                );
            }
        }
        found.sort_by_cached_key(|(_, (version, _))| version::numbers(version));
        Ok(found.into_iter().collect())
    }
}
