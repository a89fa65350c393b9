use std::path::{Path, PathBuf};

use dot_tree::{Error, Findings, Item, OrFail, Program, Result};
use pep440_rs::{Version, VersionSpecifiers};

use super::receipt::{self, Receipt, Requirement};
use super::uv_settings::{UvSettings, ignores_config};
use super::venv::Venv;
use super::{Found, NEEDS_BUILD, check, download_wheels, registry_key, resolver};
use crate::http::Trouble;
use crate::manager::{Failure, Goal, Manager, Order, Versions, spec};
use crate::pick::{Choice, Obstacle};
use crate::registry::python::{Indexes, Interpreter, Query};
use crate::registry::{Answer, Package};
use crate::source::{About, Progress, Stage};
use crate::{Cx, disk};

const ID: &str = "uv";
const RECEIPT: &str = "uv-receipt.toml";

pub(in crate::sources) struct Uv;

struct Tool {
    name: String,
    version: String,
    venv: Venv,
    receipt: Receipt,
}

/// A tool that came from an index.
struct Published {
    tool: Tool,
    version: Version,
    /// What it was installed to accept.
    range: VersionSpecifiers,
    python: Interpreter,
    indexes: Result<Indexes, Trouble>,
}

impl Manager for Uv {
    const ABOUT: About = About::new(ID, "uv tools", Stage::Rest).fetches();
    const PROGRAMS: &[&str] = &["uv"];
    const IDENTITY: (&str, &str) = ("--version", r"^uv \d");

    fn outdated(&self, cx: &Cx) -> Result<Findings> {
        let settings = UvSettings::read(cx, cx.find("uv"))?;
        let folder = tools_folder(cx);
        let read = |name: &str| {
            Ok(match Tool::read(cx, name)? {
                None => Found::Nothing,
                Some(tool) if tool.requirement().is_direct => Found::Foreign(tool.version),
                Some(tool) => Found::Published(Published::new(cx, tool, &settings)),
            })
        };
        let items = check(cx, ID, &folder, read)?;
        let receipts =
            disk::names(&folder)?.into_iter().map(|name| folder.join(name).join(RECEIPT));
        Ok(Findings { items, watch: receipts.chain([folder.clone()]).collect() })
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        let names = disk::names(&tools_folder(cx))?;
        let tools = names.iter().filter_map(|name| Tool::read(cx, name).ok()?);
        Ok(tools.map(|tool| (tool.name, tool.version)).collect())
    }

    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
        let uv = cx.program("uv").arg("tool");
        let installed = self.installed(cx)?;
        let restores_plugins = order.plugins.values().any(|plugins| !plugins.is_empty());
        let installs =
            order.goal == Goal::Install || order.names().any(|name| !installed.contains_key(name));
        if installs || restores_plugins {
            return order.run_each(cx, progress, |item| {
                if !installed.contains_key(&item.name) {
                    return uv.clone().args(["install", &spec(item, "==")]);
                }
                let plugins = order.plugins.get(&item.name).into_iter().flatten();
                let pins = plugins.map(|(name, old)| format!("--upgrade-package={name}=={old}"));
                uv.clone().args(["upgrade", &spec(item, "==")]).args(pins)
            });
        }
        let before = companions(cx, order);
        // Unlike `install`, `upgrade` to an exact version leaves no pin behind.
        let result = order.together(self, cx, progress, order.items.iter().collect(), |batch| {
            Ok(uv.clone().arg("upgrade").args(batch.specs("==")))
        });
        for (name, now) in companions(cx, order) {
            if let Some(old) = before.get(&name).filter(|old| **old != now) {
                progress.note(&format!("uv also took {name} from {old} to {now}"));
            }
        }
        result
    }

    fn plugins(&self, cx: &Cx, name: &str) -> Versions {
        let mut versions = Versions::new();
        let Ok(Some(tool)) = Tool::read(cx, name) else { return versions };
        for plugin in tool.receipt.companions().filter(|plugin| !plugin.is_direct) {
            if let Ok(Some(found)) = tool.venv.distribution(&plugin.name) {
                versions.insert(plugin.name.clone(), found.version);
            }
        }
        versions
    }

    fn fetch(&self, cx: &Cx, items: &[Item], scratch: &Path) -> Result<(), Failure> {
        let settings = UvSettings::read(cx, None)?;
        download_wheels(items, |item| {
            let tool = Tool::read(cx, &item.name)?;
            let options =
                tool.as_ref().map(|tool| tool.receipt.options.clone()).unwrap_or_default();
            if settings.insists_on_source(&options) {
                return Err(Error::failed(NEEDS_BUILD));
            }
            let folder = scratch.join(&item.name);
            dot_tree::Dirs::create(&folder)?;
            let install = match (tool, &item.to) {
                (Some(tool), Some(to)) => {
                    let wanted = tool.requirement().and(&format!("=={to}"));
                    tool.pip(cx, &folder, &["install", "--requirements"], &wanted)?
                }
                _ => cx.program("uv").inside(&folder).args(["pip", "install", &item.name]),
            };
            Ok(install.args(["--no-build", "--refresh", "--target"]).arg(folder.join("packages")))
        })
    }

    fn runtime(&self, cx: &Cx, item: &Item) -> Result<String> {
        Venv { folder: tools_folder(cx).join(&item.name) }.python_version(cx)
    }
}

/// The versions of what was installed `--with` the tools of `order`, which uv moves along with them.
fn companions(cx: &Cx, order: &Order) -> Versions {
    let mut versions = Versions::new();
    for tool in order.names().filter_map(|name| Tool::read(cx, name).ok()?) {
        for Requirement { name, .. } in tool.receipt.companions() {
            if let Ok(Some(found)) = tool.venv.distribution(name) {
                versions.insert(format!("{}'s {name}", tool.name), found.version);
            }
        }
    }
    versions
}

fn tools_folder(cx: &Cx) -> PathBuf {
    let data =
        || disk::folder_from(cx, "XDG_DATA_HOME").unwrap_or_else(|| cx.dirs().data_home.clone());
    disk::folder_from(cx, "UV_TOOL_DIR").unwrap_or_else(|| data().join("uv/tools"))
}

impl Tool {
    /// `None` for what an install that broke off has left.
    fn read(cx: &Cx, name: &str) -> Result<Option<Self>> {
        let venv = Venv { folder: tools_folder(cx).join(name) };
        let Some(receipt::File { tool: receipt }) = disk::toml(&venv.folder.join(RECEIPT))? else {
            return Ok(None);
        };
        let damaged = || Error::failed(format!("its environment is damaged; reinstall {name}"));
        let version = venv.distribution(name)?.ok_or_else(damaged)?.version;
        Ok(Some(Tool { name: name.to_owned(), version, venv, receipt }))
    }

    fn requirement(&self) -> Requirement {
        self.receipt.requirements.first().cloned().unwrap_or_else(|| Requirement::named(&self.name))
    }

    /// A `uv pip` command that sees what `uv tool upgrade` would: the tool's Python, settings and
    /// companions, with `wanted` in the tool's place. `command` ends where a requirements file goes.
    fn pip<'a>(
        &self,
        cx: &Cx<'a>,
        scratch: &Path,
        command: &[&str],
        wanted: &Requirement,
    ) -> Result<Program<'a>> {
        let put = |name: &str, list: Vec<&Requirement>| {
            let lines = list.iter().filter(|it| !it.is_direct).map(|it| format!("{it}\n"));
            disk::put(scratch, name, &lines.collect::<String>())
        };
        let requirements = [wanted].into_iter().chain(self.receipt.companions()).collect();
        let mut pip = cx.program("uv").inside(scratch).arg("pip").args(command);
        pip =
            pip.arg(put("requirements.txt", requirements)?).arg("--python").arg(self.venv.python());
        for (name, list) in
            [("constraints", &self.receipt.constraints), ("overrides", &self.receipt.overrides)]
        {
            if !list.is_empty() {
                pip = pip.arg(format!("--{name}")).arg(put(name, list.iter().collect())?);
            }
        }

        // As a project's settings, these rank where a receipt's do: above the person's own.
        let options = UvSettings::read(cx, None)?.as_config(&self.receipt.options);
        let text = toml::to_string(&options).or_fail("write uv's settings")?;
        let settings = disk::put(scratch, "uv.toml", &text)?;
        if let Some(file) = disk::folder_from(cx, "UV_CONFIG_FILE") {
            // Named by the variable, it would be the only file that uv reads.
            let config_home = scratch.join("config");
            let link = config_home.join("uv/uv.toml");
            if !link.is_symlink() {
                disk::link(&file, &link)?;
            }
            pip = pip.without_env("UV_CONFIG_FILE").without_env("UV_NO_CONFIG");
            pip = pip.env("XDG_CONFIG_HOME", config_home);
        } else if ignores_config(cx) {
            pip = pip.arg("--config-file").arg(settings);
        }
        Ok(pip)
    }
}

impl Published {
    fn new(cx: &Cx, tool: Tool, settings: &UvSettings) -> Result<Self> {
        Ok(Published {
            version: tool.version.parse().or_fail("read its version")?,
            range: tool.requirement().specifier.parse().or_fail("read its requirement")?,
            python: tool.venv.interpreter(cx)?,
            indexes: settings.for_tool(cx, &tool.receipt.options),
            tool,
        })
    }

    fn outside_range(&self, version: &Version) -> Option<Obstacle> {
        (!self.range.contains(version)).then(|| Obstacle::OutsideRange {
            range: self.range.to_string(),
            lifted_by: self.tool.receipt.command_to_unpin(),
        })
    }

    /// What else was installed with it, which may allow only older releases.
    fn neighbours(&self) -> Vec<&str> {
        let receipt = &self.tool.receipt;
        let mut names: Vec<&str> = receipt.companions().map(|it| it.name.as_str()).collect();
        if !receipt.constraints.is_empty() || !receipt.overrides.is_empty() {
            names.push("its constraints");
        }
        names
    }

    fn compile<'a>(&self, cx: &Cx<'a>, scratch: &Path, range: &str) -> Result<Program<'a>> {
        let compile =
            self.tool.pip(cx, scratch, &["compile"], &self.tool.requirement().and(range))?;
        Ok(compile.args(resolver::FLAGS))
    }

    /// The newest release that fits what is installed with the tool, if `newest` does not. Only a
    /// resolver can tell. Where it would have to build something to do so, the update will.
    fn cap(&self, cx: &Cx, newest: &str) -> Option<Version> {
        let would_build = || {
            let options = &self.tool.receipt.options;
            UvSettings::read(cx, None).map_or(true, |settings| settings.insists_on_source(options))
        };
        if self.neighbours().is_empty() || would_build() {
            return None;
        }
        let scratch = disk::scratch(cx).ok()?;
        let compile =
            |range: String| Some(self.compile(cx, scratch.path(), &range).ok()?.arg("--no-build"));
        let refusal = compile(format!("=={newest}"))?.accept(&[1]).read().ok()?.stderr;
        if !refusal.contains("No solution found") || refusal.contains("no usable wheels") {
            return None;
        }
        resolver::resolve(compile(format!(">={},<{newest}", self.version))?, self.name()).ok()
    }

    fn capped(&self) -> Obstacle {
        Obstacle::CappedBy(self.neighbours().join(", "))
    }
}

impl Package for Published {
    fn name(&self) -> &str {
        &self.tool.name
    }

    fn version(&self) -> &str {
        &self.tool.version
    }

    fn registry(&self) -> String {
        registry_key(&self.indexes)
    }

    fn ask_registry(&self, cx: &Cx) -> Answer {
        let project = self.indexes.as_ref().map_err(Clone::clone)?.project(cx, self.name())?;
        let query = Query {
            installed: &self.version,
            python: &self.python,
            prereleases: self.range.iter().any(|specifier| specifier.any_prerelease()),
            objection: &|version| self.outside_range(version),
        };
        let choice = project.choose(cx, &query)?;
        let Some(newest) = &choice.take else { return Ok(choice) };
        let Some(fitting) = self.cap(cx, newest) else { return Ok(choice) };
        let objection = |version: &Version| {
            self.outside_range(version).or_else(|| (*version > fitting).then(|| self.capped()))
        };
        project.choose(cx, &Query { objection: &objection, ..query })
    }

    fn ask_manager(&self, cx: &Cx) -> Answer {
        let scratch = disk::scratch(cx)?;
        let compile = self.compile(cx, scratch.path(), "")?;
        let choice = resolver::choose(cx, compile, self.name(), &self.version)?;
        let Some(newest) = &choice.take else { return Ok(choice) };
        let Some(fitting) = self.cap(cx, newest) else { return Ok(choice) };
        Ok(Choice {
            take: (fitting > self.version).then(|| fitting.to_string()),
            passed_over: Some((newest.clone(), self.capped())),
            left_alone: None,
        })
    }
}
