mod binary;

use std::path::{Path, PathBuf};

use dot_tree::{Findings, Item, Program, Result};
use semver::Version;
use serde::Deserialize;

use crate::http::{Login, Route, Server, Trouble};
use crate::manager::{BUILDS_AT_ONCE, Failure, Manager, Order, Versions, download_each};
use crate::registry::go::{Info, Query, parse_version};
use crate::registry::{self, Answer, Package};
use crate::source::{About, Progress, Stage};
use crate::{Cx, disk};
use binary::Binary;

const ID: &str = "go";

pub(super) struct Go;

/// What `go env` says. It answers in milliseconds and may hold a login, so it is asked each time.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "UPPERCASE")]
struct Settings {
    gobin: PathBuf,
    gopath: String,
    goproxy: String,
    gonoproxy: String,
    goversion: String,
    gotoolchain: String,
}

/// A program that was built from a published module.
struct Published<'a> {
    binary: &'a Binary,
    version: Version,
    settings: &'a Settings,
}

impl Manager for Go {
    const ABOUT: About = About::new(ID, "Go programs", Stage::Rest).fetches();
    const PROGRAMS: &[&str] = &["go"];
    const IDENTITY: (&str, &str) = ("version", r"^go version go\d");

    fn outdated(&self, cx: &Cx) -> Result<Findings> {
        let settings = Settings::read(cx)?;
        let binaries = settings.binaries(cx)?;
        let mut items = Vec::new();
        let mut published = Vec::new();
        for binary in &binaries {
            match parse_version(&binary.version).filter(|_| !binary.is_from_checkout) {
                Some(version) => published.push(Published { binary, version, settings: &settings }),
                None => {
                    let why = "built from a checkout";
                    items.push(registry::left_alone(ID, &binary.package, &binary.version, why));
                }
            }
        }
        items.extend(registry::survey(cx, ID, &published)?);
        Ok(Findings { items, watch: binaries.iter().map(|binary| binary.file.clone()).collect() })
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        let binaries = Settings::read(cx)?.binaries(cx)?;
        Ok(binaries.into_iter().map(|binary| (binary.package, binary.version)).collect())
    }

    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
        let binaries = Settings::read(cx)?.binaries(cx)?;
        for old in binaries.iter().filter(|old| order.names().any(|name| name == old.package)) {
            if old.is_stamped() {
                progress.note(&format!(
                    "{} no longer has the `-X` flag that named its version",
                    old.package
                ));
            }
        }
        order.side_by_side(cx, progress, BUILDS_AT_ONCE, |item| {
            Ok(install(cx, &binaries, item, &[]))
        })
    }

    fn fetch(&self, cx: &Cx, items: &[Item], _: &Path) -> Result<(), Failure> {
        let binaries = Settings::read(cx)?.binaries(cx)?;
        // To print the commands of a build, Go downloads all that it would compile.
        download_each(items, |item| Ok(install(cx, &binaries, item, &["-n"])))
    }

    fn runtime(&self, cx: &Cx, _: &Item) -> Result<String> {
        Ok(Settings::read(cx)?.goversion)
    }
}

fn install<'a>(cx: &Cx<'a>, binaries: &[Binary], item: &Item, flags: &[&str]) -> Program<'a> {
    let mut go = cx.program("go").arg("install").args(flags);
    if let Some(old) = binaries.iter().find(|binary| binary.package == item.name) {
        go = go.args(old.flags());
        if old.is_without_cgo() {
            go = go.env("CGO_ENABLED", "0");
        }
    }
    go.arg(format!("{}@{}", item.name, item.to.as_deref().unwrap_or("latest")))
}

impl Settings {
    fn read(cx: &Cx) -> Result<Self> {
        let names = ["GOBIN", "GOPATH", "GOPROXY", "GONOPROXY", "GOVERSION", "GOTOOLCHAIN"];
        let exit = cx.program("go").args(["env", "-json"]).args(names).read()?;
        let settings: Settings = exit.json()?;
        if settings.goversion.is_empty() { Err(exit.nonsense("")) } else { Ok(settings) }
    }

    fn binaries(&self, cx: &Cx) -> Result<Vec<Binary>> {
        if self.gobin.is_absolute() {
            return binary::all_in(cx, &self.gobin);
        }
        let first = std::env::split_paths(&self.gopath).next().unwrap_or_default();
        binary::all_in(cx, &first.join("bin"))
    }

    /// Whether `GONOPROXY`, or `GOPRIVATE` behind it, keeps the module's name from every proxy.
    fn is_private(&self, module: &str) -> bool {
        self.gonoproxy.split(',').map(|it| it.trim().trim_end_matches('/')).any(|pattern| {
            let start: Vec<&str> = module.split('/').take(pattern.split('/').count()).collect();
            // A pattern that cannot be read here is left to Go.
            glob::Pattern::new(&pattern.replace("[^", "[!"))
                .map_or(true, |glob| glob.matches(&start.join("/")))
        })
    }

    /// From 1.21, Go fetches a newer toolchain for a module that needs one, unless told not to.
    fn fixed_go(&self) -> Option<&str> {
        let is_fixed = !self.gotoolchain.is_empty() && !self.gotoolchain.ends_with("auto");
        is_fixed.then_some(self.goversion.as_str())
    }
}

impl Published<'_> {
    fn query(&self) -> Query<'_> {
        Query {
            module: &self.binary.module,
            installed: &self.version,
            fixed_go: self.settings.fixed_go(),
        }
    }
}

impl Package for Published<'_> {
    fn name(&self) -> &str {
        &self.binary.package
    }

    fn version(&self) -> &str {
        &self.binary.version
    }

    fn registry(&self) -> String {
        let module = &self.binary.module;
        if self.settings.is_private(module) {
            module.clone()
        } else {
            self.settings.goproxy.clone()
        }
    }

    /// After a comma, the next proxy is asked only about a module that this one lacks; after a
    /// bar, whatever went wrong.
    fn ask_registry(&self, cx: &Cx) -> Answer {
        if self.settings.is_private(&self.binary.module) {
            return Err(Trouble::AskManager);
        }
        let mut answer = Err(Trouble::AskManager);
        for entry in self.settings.goproxy.split_inclusive([',', '|']) {
            let address = entry.trim_end_matches([',', '|']).trim();
            if address == "off" {
                break;
            }
            // `direct` is no address, so Go is asked.
            let server = Server::new(address, &Route::default())?;
            // Go sends a login from .netrc only over https.
            let server = server
                .or_login(|url| Login::from_netrc(cx, url).filter(|_| url.scheme() == "https"));
            answer = self.query().ask(cx, &server);
            match answer {
                Err(Trouble::NotFound) => {}
                Err(_) if entry.ends_with('|') => {}
                _ => break,
            }
        }
        answer
    }

    fn ask_manager(&self, cx: &Cx) -> Answer {
        #[derive(Deserialize)]
        struct Listed {
            #[serde(flatten)]
            info: Info,
            #[serde(rename = "GoMod")]
            go_mod: Option<PathBuf>,
        }
        let latest = format!("{}@latest", self.binary.module);
        let exit = cx.program("go").args(["list", "-m", "-json", "--", &latest]).read()?;
        let Listed { info, go_mod } = exit.json()?;
        let go_mod = go_mod.and_then(|file| disk::text(&file).ok()?);
        self.query().choose_latest(cx, info, go_mod.as_deref())
    }
}
