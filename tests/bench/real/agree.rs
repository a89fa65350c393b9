//! A differential check: dot's answer for each package, against its manager's own.
//!
//! Nothing is really installed. Each package is only the files by which its manager knows it.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use super::check::items;
use super::machine::{Machine, Package, Versions, folder_name, site_packages};
use super::read_list;
use crate::support::{World, assert_has};

/// An environment with every Python package, so that uv and pip each answer in one run.
const REFERENCE: &str = "home/reference";

/// What a manager would do.
struct Expected<'a> {
    source: &'a str,
    resolver: &'a str,
    packages: &'a [&'a Package],
    /// The version that it would install, by folder name. It leaves the others as they are.
    targets: Versions,
}

pub(super) fn run() {
    let machine = Machine::bare("agree");
    let world = &machine.world;
    let packages = Package::list("agree/packages");
    let from = |registry: &str| -> Vec<&Package> {
        packages.iter().filter(|package| package.source == registry).collect()
    };
    let npm = from("npm");
    let python = from("pypi");
    assert_eq!(npm.len() + python.len(), packages.len(), "a registry is npm or pypi");

    pretend_npm(world, &npm);
    pretend_python(world, &python);
    let expectations = [
        Expected { source: "npm", resolver: "npm", packages: &npm, targets: ask_npm(world) },
        Expected {
            source: "uv",
            resolver: "uv",
            packages: &python,
            targets: ask_uv(world, &python),
        },
        Expected {
            source: "pipx",
            resolver: "pip",
            packages: &python,
            targets: ask_pip(world, &python),
        },
    ];

    let status = world.dot("updates refresh --json").json();
    for group in status["groups"].as_array().unwrap() {
        assert!(
            group["error"].is_null(),
            "dot could not check {}: {}",
            group["id"],
            group["error"]
        );
    }
    println!("\nComparing answers on {} npm and {} PyPI packages", npm.len(), python.len());
    let differences = expectations.iter().flat_map(|expected| expected.differences(&status));
    judge(differences.collect());
}

/// Prints each difference, and fails on those that have no explanation.
fn judge(differences: BTreeMap<String, String>) {
    let mut explanations = BTreeMap::new();
    for words in read_list("agree/explained") {
        assert!(words.len() > 1, "{} is listed with no explanation", words[0]);
        explanations.insert(words[0].clone(), words[1..].join(" "));
    }

    let mut unexplained = 0;
    for (id, difference) in &differences {
        println!("  {id} {difference}");
        match explanations.remove(id) {
            Some(explanation) => println!("    explained: {explanation}"),
            None => unexplained += 1,
        }
    }
    for id in explanations.keys() {
        println!("  note: {id} is explained, and no longer differs");
    }
    println!("  {} differences, {unexplained} unexplained", differences.len());
    assert_eq!(unexplained, 0, "fix each, or explain it in tests/machines/agree/explained");
}

impl Expected<'_> {
    /// How dot differs, by `SOURCE:NAME`.
    fn differences(&self, status: &Value) -> BTreeMap<String, String> {
        let mut differences = BTreeMap::new();
        for Package { name, version, .. } in self.packages {
            let id = format!("{}:{name}", self.source);
            let item = items(status).find(|item| item["id"] == id);
            let target = self.targets.get(&folder_name(name)).filter(|target| *target != version);
            if !agrees(item, target) {
                let theirs = target.map_or("keeps it".into(), |to| format!("goes to {to}"));
                let ours = describe(item);
                differences.insert(id, format!("{version}: {} {theirs}; {ours}", self.resolver));
            }
        }
        differences
    }
}

fn agrees(item: Option<&Value>, target: Option<&String>) -> bool {
    let Some(item) = item else { return target.is_none() };
    // No answer is not the same as the answer that there is no update.
    if item["kind"] == "failed" || item["kind"] == "unchecked" {
        return false;
    }
    if item["held"] == true {
        return target.is_none();
    }
    item["to"].as_str() == target.map(String::as_str)
}

fn describe(item: Option<&Value>) -> String {
    match item {
        None => "dot keeps it".into(),
        Some(item) => {
            format!("dot has to {}, held {}, reason {}", item["to"], item["held"], item["reason"])
        }
    }
}

fn pretend_npm(world: &World, packages: &[&Package]) {
    for Package { name, version, .. } in packages {
        let manifest = json!({ "name": name, "version": version });
        let path = format!("npm/prefix/lib/node_modules/{name}/package.json");
        world.write(&path, manifest.to_string());
    }

    let listing: Value = serde_json::from_str(&world.sh("npm ls --global --json")).unwrap();
    for Package { name, version, .. } in packages {
        assert_eq!(listing["dependencies"][name]["version"], *version, "npm's view of {name}");
    }
}

/// Makes each package both a uv tool and a pipx app.
fn pretend_python(world: &World, packages: &[&Package]) {
    // Where pipx keeps the pip that its apps share.
    world.sh("uv venv --quiet --no-project --seed \"$PIPX_HOME/shared\"");
    create_environment(world, REFERENCE);
    for package in packages {
        write_dist_info(world, REFERENCE, package);
        pretend_uv_tool(world, package);
        pretend_pipx_app(world, package);
    }

    let tools = world.sh("uv tool list");
    let apps = world.host("env", &["pipx", "list", "--json"]).exits(0).json();
    for Package { name, version, .. } in packages {
        assert_has(&tools, &[&format!("{name} v{version}\n")]);
        let app = &apps["venvs"][name]["metadata"]["main_package"];
        assert_eq!(app["package_version"], *version, "pipx's view of {name}");
    }
}

fn pretend_uv_tool(world: &World, package: &Package) {
    let name = &package.name;
    let environment = format!("uv/tools/{name}");
    create_environment(world, &environment);
    write_dist_info(world, &environment, package);

    let command = world.path(&format!("uv/bin/{name}"));
    let receipt = format!(
        "[tool]\nrequirements = [{{ name = {name:?} }}]\n\
         entrypoints = [{{ name = {name:?}, install-path = {command:?}, from = {name:?} }}]\n"
    );
    world.write(&format!("{environment}/uv-receipt.toml"), receipt);
}

fn pretend_pipx_app(world: &World, package: &Package) {
    let environment = format!("pipx/venvs/{}", package.name);
    create_environment(world, &environment);
    write_dist_info(world, &environment, package);

    let shared = site_packages(world.path("pipx/shared")).unwrap();
    let own = site_packages(world.path(&environment)).unwrap();
    fs::write(own.join("pipx_shared.pth"), format!("{}\n", shared.display())).unwrap();

    let mut metadata: Value =
        serde_json::from_str(include_str!("../../machines/agree/pipx_metadata.json")).unwrap();
    let python = fs::canonicalize(world.path("bin/python3")).unwrap();
    metadata["source_interpreter"]["__Path__"] = json!(python);
    metadata["python_version"] = json!(world.sh("python3 --version"));
    metadata["environment"] = json!(package.name);
    metadata["main_package"]["package"] = json!(package.name);
    metadata["main_package"]["package_or_url"] = json!(package.name);
    metadata["main_package"]["package_version"] = json!(package.version);
    world.write(&format!("{environment}/pipx_metadata.json"), metadata.to_string());
}

fn create_environment(world: &World, environment: &str) {
    world.sh(&format!("uv venv --quiet --no-project \"$WORLD/{environment}\""));
}

fn write_dist_info(world: &World, environment: &str, package: &Package) {
    let Package { name, version, .. } = package;
    let folder = site_packages(world.path(environment)).unwrap();
    let folder = folder.join(format!("{}-{version}.dist-info", folder_name(name)));
    fs::create_dir(&folder).unwrap();

    let metadata = format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n");
    let wheel = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n";
    fs::write(folder.join("METADATA"), metadata).unwrap();
    fs::write(folder.join("WHEEL"), wheel).unwrap();
    fs::write(folder.join("RECORD"), "").unwrap();
}

fn ask_npm(world: &World) -> Versions {
    let outdated = world.host("env", &["npm", "outdated", "--global", "--json"]).json();
    assert!(outdated["error"].is_null(), "{outdated}");
    let mut targets = Versions::new();
    for (name, row) in outdated.as_object().unwrap() {
        targets.insert(folder_name(name), row["wanted"].as_str().unwrap().to_owned());
    }
    targets
}

/// Both resolvers get wheels only, since reading a source package's metadata runs its code.
fn ask_uv(world: &World, packages: &[&Package]) -> Versions {
    let plan = world.sh(&format!(
        "uv pip install --python \"$WORLD/{REFERENCE}\" --dry-run --upgrade --no-deps --no-build {} 2>&1",
        names(packages)
    ));
    plan.lines()
        .filter_map(|line| line.strip_prefix(" + ")?.split_once("=="))
        .map(|(name, version)| (folder_name(name), version.to_owned()))
        .collect()
}

fn ask_pip(world: &World, packages: &[&Package]) -> Versions {
    let report = world.sh(&format!(
        "\"$PIPX_HOME/shared/bin/pip\" --python \"$WORLD/{REFERENCE}\" install --quiet --report - \
         --dry-run --upgrade --no-deps --only-binary :all: {}",
        names(packages)
    ));
    let report: Value = serde_json::from_str(&report).unwrap();
    let mut targets = Versions::new();
    for install in report["install"].as_array().unwrap() {
        let name = install["metadata"]["name"].as_str().unwrap();
        let version = install["metadata"]["version"].as_str().unwrap();
        targets.insert(folder_name(name), version.to_owned());
    }
    targets
}

fn names(packages: &[&Package]) -> String {
    let names: Vec<&str> = packages.iter().map(|package| package.name.as_str()).collect();
    names.join(" ")
}
