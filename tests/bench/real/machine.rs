//! A world that `tests/fixtures/machine` builds, and what is installed in it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;

use serde_json::Value;

use super::{SOURCES, dot_binary, read_list, setting};
use crate::support::World;

/// The version of each package, by `SOURCE:NAME`.
pub(super) type Versions = BTreeMap<String, String>;

/// A line of a list.
pub(super) struct Package {
    pub(super) source: String,
    pub(super) name: String,
    pub(super) version: String,
}

pub(super) struct Machine {
    pub(super) world: World,
    pub(super) name: String,
    /// The only sources that dot uses.
    sources: Vec<&'static str>,
    packages: Vec<Package>,
    /// Keeps other benchmarks and `tests/sandbox` out of the folder.
    _lock: File,
}

impl Package {
    pub(super) fn list(name: &str) -> Vec<Package> {
        let package = |words: Vec<String>| match <[String; 3]>::try_from(words) {
            Ok([source, name, version]) => Package { source, name, version },
            Err(words) => panic!("{words:?} is not a manager, a package and a version"),
        };
        read_list(name).into_iter().map(package).collect()
    }

    pub(super) fn id(&self) -> String {
        format!("{}:{}", self.source, self.name)
    }
}

impl Machine {
    /// The chosen machine, restored, with dot limited to `sources`.
    pub(super) fn open(sources: &[&'static str]) -> Self {
        let name = setting("DOT_MACHINE", "usual");
        let mut machine = Machine::lock(&name, sources);
        machine.packages = Package::list(&name);
        machine.restore();
        machine
    }

    /// A machine with the managers and no packages.
    pub(super) fn bare(name: &str) -> Self {
        let machine = Machine::lock(name, &SOURCES);
        machine.set_up("bare");
        machine
    }

    fn lock(name: &str, sources: &[&'static str]) -> Self {
        let machines = setting("DOT_MACHINES", concat!(env!("CARGO_TARGET_TMPDIR"), "/machines"));
        fs::create_dir_all(&machines).unwrap();
        let machines = fs::canonicalize(machines).unwrap();
        let lock = File::create(machines.join(format!("{name}.lock"))).unwrap();
        if lock.try_lock().is_err() {
            println!("Waiting for another user of the machine {name}");
            lock.lock().unwrap();
        }
        Machine {
            world: World::at(machines.join(name)),
            name: name.to_owned(),
            sources: sources.to_vec(),
            packages: Vec::new(),
            _lock: lock,
        }
    }

    /// Brings back the old versions, and empties every cache.
    pub(super) fn restore(&self) {
        // Restoring would wipe the evidence.
        assert_eq!(self.world.read("unfaked"), "", "a program that was not faked was run");
        self.set_up(&format!("restore {}", self.name));
        self.world.allow("mpm").allow("topgrade");
    }

    fn set_up(&self, action: &str) {
        let dot = dot_binary();
        let dot = shlex::try_quote(dot.to_str().unwrap()).unwrap();
        self.world.fixture(&format!("machine {action} {dot}"));
        self.world.config(&format!("[updates]\nonly = {:?}", self.sources));
    }

    pub(super) fn packages(&self, sources: &[&str]) -> impl Iterator<Item = &Package> {
        self.packages.iter().filter(|package| sources.contains(&package.source.as_str()))
    }

    pub(super) fn names(&self, sources: &[&str]) -> Vec<String> {
        self.packages(sources).map(|package| package.name.clone()).collect()
    }

    /// The versions that the snapshot has.
    pub(super) fn listed(&self, sources: &[&str]) -> Versions {
        self.packages(sources).map(|package| (package.id(), package.version.clone())).collect()
    }

    /// The versions on disk now, read without the help of any program that is being measured.
    pub(super) fn installed(&self, sources: &[&str]) -> Versions {
        self.packages(sources).map(|package| (package.id(), self.version(package))).collect()
    }

    fn version(&self, package: &Package) -> String {
        let name = &package.name;
        let found = match package.source.as_str() {
            "npm" => self.npm_version(name),
            "uv" => python_version(self.world.path(&format!("uv/tools/{name}")), name),
            "pipx" => python_version(self.world.path(&format!("pipx/venvs/{name}")), name),
            source => panic!("cannot read the versions of {source}"),
        };
        found.unwrap_or_else(|| panic!("{} is not installed", package.id()))
    }

    fn npm_version(&self, name: &str) -> Option<String> {
        let manifest = self.world.read(&format!("npm/prefix/lib/node_modules/{name}/package.json"));
        let manifest: Value = serde_json::from_str(&manifest).ok()?;
        Some(manifest["version"].as_str()?.to_owned())
    }
}

/// A Python package's name as a `.dist-info` folder spells it.
pub(super) fn folder_name(name: &str) -> String {
    name.to_lowercase().replace(['-', '.'], "_")
}

pub(super) fn site_packages(environment: PathBuf) -> Option<PathBuf> {
    let python = environment.join("lib").read_dir().ok()?.next()?.ok()?;
    Some(python.path().join("site-packages"))
}

fn python_version(environment: PathBuf, name: &str) -> Option<String> {
    site_packages(environment)?.read_dir().ok()?.find_map(|entry| {
        let file = entry.ok()?.file_name().into_string().ok()?;
        let (package, version) = file.strip_suffix(".dist-info")?.rsplit_once('-')?;
        (folder_name(package) == folder_name(name)).then(|| version.to_owned())
    })
}
