//! Reading global packages from disk, and checking them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use dot_tree::{Findings, Item, Program, Result};
use nodejs_semver::Version;
use serde::Deserialize;

use super::settings::Registries;
use crate::http::Trouble;
use crate::manager::{Failure, Versions};
use crate::pick::AgeLimit;
use crate::registry::npm::{Query, Runtime};
use crate::registry::{self, Answer, Package};
use crate::{Cx, disk};

/// How npm, pnpm and bun say that the registry does not know a package.
const NOT_FOUND: [&str; 3] = ["E404", "FETCH_404", "404 Not Found"];

/// A package in a `node_modules` folder.
pub(super) struct Global {
    /// The name that it is installed under.
    pub(super) name: String,
    pub(super) folder: PathBuf,
    pub(super) manifest: Result<Manifest>,
    /// What it was asked for as, where the manager keeps that.
    pub(super) spec: Option<String>,
}

#[derive(Deserialize)]
pub(super) struct Manifest {
    #[serde(default)]
    pub(super) name: String,
    #[serde(default)]
    pub(super) version: String,
    #[serde(default)]
    private: serde_json::Value,
}

/// `name` and `@scope/name`, for each package in `modules`.
pub(super) fn package_names(modules: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for name in disk::names(modules)? {
        if name.starts_with('@') {
            let inner = disk::names(&modules.join(&name))?;
            names.extend(inner.iter().map(|inner| format!("{name}/{inner}")));
        } else {
            names.push(name);
        }
    }
    Ok(names)
}

impl Global {
    /// Every package in `modules`, as npm keeps them.
    pub(super) fn all_in(modules: &Path) -> Result<Vec<Self>> {
        let names = package_names(modules)?;
        Ok(names.into_iter().filter_map(|name| Global::read(modules, name, None)).collect())
    }

    /// The packages that the `package.json` of `project` asks for, as pnpm and bun keep them.
    pub(super) fn of_project(project: &Path) -> Result<Vec<Self>> {
        #[derive(Default, Deserialize)]
        struct Project {
            #[serde(default)]
            dependencies: BTreeMap<String, String>,
        }
        let Project { dependencies } =
            disk::json(&project.join("package.json"))?.unwrap_or_default();
        let modules = project.join("node_modules");
        let global = |(name, spec)| Global::read(&modules, name, Some(spec));
        Ok(dependencies.into_iter().filter_map(global).collect())
    }

    /// `None` for a folder that an install left behind with no package in it.
    fn read(modules: &Path, name: String, spec: Option<String>) -> Option<Self> {
        let folder = modules.join(&name);
        let manifest = disk::json(&folder.join("package.json")).transpose()?;
        Some(Global { name, folder, manifest, spec })
    }

    /// Why the registry's package of this name is not this one.
    fn why_foreign(&self, manifest: &Manifest) -> Option<&'static str> {
        let is_linked = match &self.spec {
            Some(spec) => spec.starts_with("link:"),
            None => self.folder.is_symlink(),
        };
        if is_linked {
            Some("linked from a local folder")
        } else if manifest.name != self.name {
            Some("installed under another name")
        } else if manifest.private == true
            || self.spec.as_ref().is_some_and(|it| it.contains([':', '/']))
        {
            Some("not installed from this registry")
        } else {
            None
        }
    }
}

pub(super) fn versions(globals: Vec<Global>) -> Versions {
    let entry = |global: Global| Some((global.name, global.manifest.ok()?.version));
    globals.into_iter().filter_map(entry).collect()
}

/// Gives the packages of `project` back the `^` or `~` that they had `before`. Asked for an exact
/// version, pnpm and bun save that, and their own updates would never move the package again.
pub(super) fn keep_ranges(project: &Path, before: &[Global]) -> Result<()> {
    let file = project.join("package.json");
    let Some(original) = disk::json::<serde_json::Value>(&file)? else { return Ok(()) };
    let mut manifest = original.clone();
    for global in before {
        let sign = global.spec.as_ref().and_then(|spec| spec.matches(['^', '~']).next());
        if let Some(sign) = sign
            && let Some(spec) =
                manifest.get_mut("dependencies").and_then(|all| all.get_mut(&global.name))
            && let Some(exact) = spec.as_str().filter(|spec| semver::Version::parse(spec).is_ok())
        {
            *spec = format!("{sign}{exact}").into();
        }
    }
    if manifest == original {
        return Ok(());
    }
    dot_tree::files::replace(&file, &format!("{manifest:#}\n"), false)
}

/// A manager's own limit on the age of a release.
#[derive(Default)]
pub(super) struct OwnAge {
    pub(super) limit: Option<AgeLimit>,
    /// Names or patterns of the packages that it does not apply to.
    pub(super) exempt: Vec<String>,
}

impl OwnAge {
    /// The limit that `amount` of `unit` gives.
    pub(super) fn limit(amount: &str, unit: Duration, setting: &'static str) -> Option<AgeLimit> {
        let seconds = amount.parse::<f64>().ok()? * unit.as_secs_f64();
        AgeLimit::new(Duration::try_from_secs_f64(seconds).ok()?, setting)
    }

    fn for_package(&self, name: &str) -> Option<AgeLimit> {
        let mut patterns = self.exempt.iter().flat_map(|entry| entry.split(','));
        let matches = |pattern: &str| glob::Pattern::new(pattern).is_ok_and(|it| it.matches(name));
        self.limit.filter(|_| !patterns.any(matches))
    }
}

/// All that a check needs to know of one manager.
pub(super) struct Checker {
    pub(super) id: &'static str,
    pub(super) registries: Registries,
    pub(super) runtime: Runtime,
    pub(super) age: OwnAge,
    /// The manager's command that prints a package as JSON, given its name. It must use the empty
    /// folder as its cache, or it would answer from an old copy when the registry does not.
    pub(super) view: for<'a> fn(&Cx<'a>, &Path) -> Program<'a>,
}

impl Checker {
    pub(super) fn check(&self, cx: &Cx, globals: &[Global]) -> Result<Findings> {
        let mut items = Vec::new();
        let mut published = Vec::new();
        for global in globals {
            let manifest = match &global.manifest {
                Ok(manifest) => manifest,
                Err(unreadable) => {
                    items.push(Item::new(self.id, &global.name).fail(&unreadable.message));
                    continue;
                }
            };
            let left_alone =
                |why| registry::left_alone(self.id, &global.name, &manifest.version, why);
            match (global.why_foreign(manifest), Version::parse(&manifest.version)) {
                (Some(why), _) => items.push(left_alone(why)),
                (None, Err(_)) => items.push(left_alone("it has no version that can be compared")),
                (None, Ok(version)) => {
                    published.push(Published { checker: self, manifest, version })
                }
            }
        }
        items.extend(registry::survey(cx, self.id, &published)?);
        items.sort_by(|a, b| a.name.cmp(&b.name));

        // An install replaces a package's folder, which changes the folder above it.
        let folders: BTreeSet<&Path> = globals.iter().filter_map(|it| it.folder.parent()).collect();
        Ok(Findings { items, watch: folders.into_iter().map(Path::to_owned).collect() })
    }
}

/// A global that came from a registry.
struct Published<'a> {
    checker: &'a Checker,
    manifest: &'a Manifest,
    version: Version,
}

impl Published<'_> {
    fn query(&self, cx: &Cx) -> Query<'_> {
        Query {
            name: self.name(),
            installed: &self.version,
            tag: self.checker.registries.told.get("tag").unwrap_or("latest"),
            runtime: &self.checker.runtime,
            age: AgeLimit::in_force(cx, self.checker.age.for_package(self.name())),
        }
    }
}

impl Package for Published<'_> {
    fn name(&self) -> &str {
        &self.manifest.name
    }

    fn version(&self) -> &str {
        &self.manifest.version
    }

    fn registry(&self) -> String {
        self.checker.registries.address_for(self.name()).unwrap_or_default().to_owned()
    }

    fn ask_registry(&self, cx: &Cx) -> Answer {
        self.query(cx).ask(cx, &self.checker.registries.server(cx, self.name())?)
    }

    fn ask_manager(&self, cx: &Cx) -> Answer {
        if self.name().starts_with('-') {
            return Err(Trouble::NotFound);
        }
        let scratch = disk::scratch(cx)?;
        let exit = (self.checker.view)(cx, scratch.path()).arg(self.name()).accept(&[]).read()?;
        if exit.code() == Some(0) {
            let choice = self.query(cx).choose_from_view(&exit.stdout);
            return Ok(choice.ok_or_else(|| exit.nonsense(&exit.stdout))?);
        }
        let is_unknown = [&exit.stdout, &exit.stderr]
            .iter()
            .any(|said| NOT_FOUND.iter().any(|code| said.contains(code)));
        Err(if is_unknown {
            Trouble::NotFound
        } else {
            Failure::of_exit(&exit).into_error().into()
        })
    }
}
