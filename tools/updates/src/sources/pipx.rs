use std::collections::BTreeMap;
use std::path::PathBuf;

use dot_tree::{Findings, Item, OrFail, Result, parallel, quote};
use serde::Deserialize;

use crate::manager::{Goal, Manager, Order, Versions, spec};
use crate::policy::same_package;
use crate::source::{About, Progress, Stage};
use crate::{Cx, parse, version};

const ID: &str = "pipx";
const VENVS_AT_ONCE: usize = 4;

pub(super) struct Pipx;

/// The package that a virtual environment was made for.
#[derive(Deserialize)]
struct Main {
    package: String,
    package_version: String,
    package_or_url: String,
    #[serde(default)]
    pinned: bool,
    #[serde(default)]
    suffix: String,
    #[serde(default)]
    pip_args: Vec<String>,
    app_paths: Vec<BTreeMap<String, PathBuf>>,
}

impl Main {
    /// Those of its `pip_args` that say where it comes from. `pip list` refuses most others.
    fn index_options(&self) -> Vec<&String> {
        const OPTIONS: [&str; 8] = [
            "--index-url",
            "-i",
            "--extra-index-url",
            "--no-index",
            "--find-links",
            "-f",
            "--trusted-host",
            "--pre",
        ];
        let mut wanted = false;
        let keep = |word: &&String| {
            if word.starts_with('-') {
                wanted = OPTIONS.iter().any(|option| word.split('=').next() == Some(option));
            }
            wanted
        };
        self.pip_args.iter().filter(keep).collect()
    }
}

#[derive(Deserialize)]
struct Outdated {
    name: String,
    latest_version: String,
}

impl Manager for Pipx {
    const ABOUT: About = About::new(ID, "pipx apps", Stage::Rest);
    const PROGRAMS: &[&str] = &["pipx"];
    const IDENTITY: (&str, &str) = ("--version", r"^\d+\.\d+\S*\s*$");

    /// Each environment is asked by itself: pipx's own check is recent, and crashes on several at once.
    fn outdated(&self, cx: &Cx) -> Result<Findings> {
        let mut venvs: Vec<(String, Main)> = venvs(cx)?.into_iter().collect();
        // One from a URL or a folder would be compared with its namesake.
        venvs.retain(|(_, main)| !main.package_or_url.contains(['/', '@']));
        let check = |(name, main): &(String, Main)| -> Result<Option<Item>> {
            let pip = self.program(cx).env("PIP_RETRIES", "1").env("UV_HTTP_RETRIES", "1");
            let exit = pip
                .args(["runpip", name, "list", "--outdated", "--format=json"])
                .args(main.index_options())
                .read()?;
            // pip takes a dead index for one with nothing new.
            parse::expect_no("Retrying", &exit)?;
            let newer = exit
                .json::<Vec<Outdated>>()?
                .into_iter()
                .find(|found| same_package(&found.name, &main.package));
            let item = newer.map(|newer| {
                version::update(ID, name, &main.package_version, &newer.latest_version)
            });
            Ok(item.map(|item| if main.pinned { item.hold("pinned in pipx") } else { item }))
        };
        let apps = venvs.iter().filter_map(|(_, main)| main.app_paths.first()?.get("__Path__"));
        Ok(Findings {
            items: parallel(&venvs, VENVS_AT_ONCE, check)
                .into_iter()
                .filter_map(Result::transpose)
                .collect::<Result<_>>()?,
            watch: apps.cloned().collect(),
        })
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        Ok(venvs(cx)?.into_iter().map(|(name, main)| (name, main.package_version)).collect())
    }

    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
        let venvs = venvs(cx)?;
        order.run_each(cx, progress, |item| match (order.goal, venvs.get(&item.name)) {
            (Goal::Restore, Some(main)) => {
                // With its extras, if it was installed with any.
                let name = main
                    .package_or_url
                    .split(['=', '<', '>', '~', '!'])
                    .next()
                    .unwrap_or(&main.package)
                    .to_owned();
                let pip_args: Vec<String> = main.pip_args.iter().map(|word| quote(word)).collect();
                self.program(cx).args([
                    "install",
                    "--force",
                    &format!("--pip-args={}", pip_args.join(" ")),
                    &format!("--suffix={}", main.suffix),
                    &spec(&Item { name, ..item.clone() }, "=="),
                ])
            }
            (_, Some(_)) => self.program(cx).args(["upgrade", &item.name]),
            (_, None) => self.program(cx).args(["install", &spec(item, "==")]),
        })
    }
}

/// Read from pipx's own records, since `pipx list` takes as long as the check itself.
fn venvs(cx: &Cx) -> Result<BTreeMap<String, Main>> {
    #[derive(Deserialize)]
    struct Metadata {
        main_package: Main,
    }
    let legacy = || Some(cx.dirs().home.join(".local/pipx")).filter(|home| home.exists());
    let home = cx.variable("PIPX_HOME").map(PathBuf::from).or_else(legacy);
    let folder = home.unwrap_or_else(|| cx.dirs().data_home.join("pipx")).join("venvs");
    let mut venvs = BTreeMap::new();
    for venv in folder.read_dir().into_iter().flatten().flatten() {
        let file = venv.path().join("pipx_metadata.json");
        // An install that broke off leaves none.
        let Ok(bytes) = std::fs::read(&file) else { continue };
        let metadata: Metadata =
            serde_json::from_slice(&bytes).or_fail(format_args!("read {}", file.display()))?;
        venvs.insert(venv.file_name().to_string_lossy().into_owned(), metadata.main_package);
    }
    Ok(venvs)
}
