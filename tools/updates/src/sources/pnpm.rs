use std::collections::BTreeMap;
use std::path::PathBuf;

use dot_tree::{Error, Findings, Item, Result};
use jiff::Timestamp;
use serde::Deserialize;

use super::npm::newest_published_before;
use crate::index::with_empty_index;
use crate::manager::{Manager, Order, Versions, spec};
use crate::source::{About, Progress, Stage};
use crate::{Cx, version};

const ID: &str = "pnpm";

pub(super) struct Pnpm;

#[derive(Deserialize)]
struct Outdated {
    current: String,
    latest: String,
}

#[derive(Deserialize)]
struct Project {
    path: PathBuf,
    #[serde(default)]
    dependencies: BTreeMap<String, Package>,
}

#[derive(Deserialize)]
struct Package {
    /// Its name in the registry.
    from: Option<String>,
    version: String,
}

impl Manager for Pnpm {
    const ABOUT: About = About::new(ID, "pnpm globals", Stage::Rest);
    const PROGRAMS: &[&str] = &["pnpm"];
    const IDENTITY: (&str, &str) = ("--version", r"^\d+\.\d+\.\d+\S*\s*$");

    fn is_in_use(&self, cx: &Cx) -> bool {
        cx.variable("PNPM_HOME").is_some() || cx.dirs().data_home.join("pnpm/global").exists()
    }

    fn outdated(&self, cx: &Cx) -> Result<Findings> {
        let exit = with_empty_index(cx, ID, |cache| {
            let flags = ["outdated", "--global", "--format=json", "--config.fetch-retries=0"];
            self.program(cx)
                .args(flags)
                .arg(format!("--config.cache-dir={}", cache.display()))
                .accept(&[0, 1])
                .read()
        })?;
        if let Some(why) = exit.json::<serde_json::Value>()?["error"]["message"].as_str() {
            return Err(Error::failed(why));
        }
        let found: BTreeMap<String, Outdated> = exit.json()?;
        let mut items: Vec<Item> = found
            .iter()
            .filter_map(|(name, package)| {
                version::semantic_update(ID, name, &package.current, &package.latest)
            })
            .collect();
        let projects = if items.is_empty() { Vec::new() } else { self.projects(cx)? };
        // An alias is listed under its target's name, which would be installed beside it.
        items.retain(|item| {
            let mut packages =
                projects.iter().filter_map(|project| project.dependencies.get(&item.name));
            packages.any(|package| {
                Some(&package.version) == item.from.as_ref()
                    && package.from.as_ref().is_none_or(|from| *from == item.name)
            })
        });
        let watch = projects.into_iter().map(|project| project.path).collect();
        Ok(Findings { items, watch })
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        Ok(self
            .projects(cx)?
            .into_iter()
            .flat_map(|project| project.dependencies)
            .map(|(name, package)| (name, package.version))
            .collect())
    }

    fn newest_before(&self, cx: &Cx, item: &Item, cutoff: Timestamp) -> Result<Option<String>> {
        newest_published_before(self.program(cx).args(["view", "--json"]), item, cutoff)
    }

    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
        order.run_each(cx, progress, |item| {
            self.program(cx).args(["add", "--global", &spec(item, "@")])
        })
    }
}

impl Pnpm {
    fn projects(&self, cx: &Cx) -> Result<Vec<Project>> {
        self.program(cx).args(["list", "--global", "--json"]).read()?.json()
    }
}
