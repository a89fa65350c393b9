use std::path::PathBuf;

use dot_tree::{Findings, Item, Result, parallel};
use jiff::Timestamp;
use serde::Deserialize;

use crate::manager::{Manager, Order, Versions};
use crate::source::{About, Progress, Stage};
use crate::{Cx, version};

const ID: &str = "go";
const MODULES_AT_ONCE: usize = 8;

pub(super) struct Go;

/// A program that `go install` has built.
#[derive(Default)]
struct Binary {
    file: PathBuf,
    /// The path that it was installed by, which is its item's name.
    package: String,
    module: String,
    version: String,
    /// Its `-tags=…`, if it was built with any.
    tags: Option<String>,
}

impl Binary {
    /// False for a renamed copy, whose update would be written over some other file.
    fn has_its_own_name(&self) -> bool {
        let is_major = |part: &&str| {
            part.strip_prefix('v').is_some_and(|n| n.parse().is_ok_and(|n: u32| n >= 2))
        };
        let mut parts = self.package.rsplit('/').peekable();
        parts.next_if(is_major);
        parts.next().is_some_and(|name| self.file.ends_with(name))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Release {
    version: String,
    time: Option<Timestamp>,
}

impl Manager for Go {
    const ABOUT: About = About::new(ID, "Go programs", Stage::Rest);
    const PROGRAMS: &[&str] = &["go"];
    const IDENTITY: (&str, &str) = ("version", r"^go version go\d");

    fn outdated(&self, cx: &Cx) -> Result<Findings> {
        let mut binaries = self.binaries(cx)?;
        // One that was built from a checkout is the person's own work.
        binaries.retain(|binary| {
            binary.version.starts_with('v') && !binary.version.ends_with("+dirty")
        });
        let check = |binary: &Binary| {
            Ok(version::semantic_update(
                ID,
                &binary.package,
                &binary.version,
                &self.latest(cx, binary)?.version,
            ))
        };
        let answers: Vec<Result<Option<Item>>> = parallel(&binaries, MODULES_AT_ONCE, check);
        // Where other modules answer, the proxy is alive, and one that is gone must not stop them.
        let alive = answers.iter().any(Result::is_ok);
        let mut items = Vec::new();
        for (binary, answer) in binaries.iter().zip(answers) {
            items.extend(match answer {
                Err(error) if alive => {
                    Some(version::unchecked(ID, &binary.package, &error.message))
                }
                answer => answer?,
            });
        }
        Ok(Findings { items, watch: binaries.into_iter().map(|binary| binary.file).collect() })
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        Ok(self.binaries(cx)?.into_iter().map(|binary| (binary.package, binary.version)).collect())
    }

    fn newest_before(&self, cx: &Cx, item: &Item, cutoff: Timestamp) -> Result<Option<String>> {
        let Some(binary) =
            self.binaries(cx)?.into_iter().find(|binary| binary.package == item.name)
        else {
            return Ok(None);
        };
        Ok(Some(self.latest(cx, &binary)?)
            .filter(|latest| latest.time.is_none_or(|time| time <= cutoff))
            .map(|latest| latest.version))
    }

    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
        let binaries = self.binaries(cx)?;
        order.run_each(cx, progress, |item| {
            let old = binaries.iter().find(|binary| binary.package == item.name);
            self.program(cx)
                .arg("install")
                .args(old.and_then(|old| old.tags.as_ref()))
                .arg(format!("{}@{}", item.name, item.to.as_deref().unwrap_or("latest")))
        })
    }
}

impl Go {
    fn latest(&self, cx: &Cx, binary: &Binary) -> Result<Release> {
        self.program(cx)
            .args(["list", "-m", "-json", "--", &format!("{}@latest", binary.module)])
            .read()?
            .json()
    }

    fn binaries(&self, cx: &Cx) -> Result<Vec<Binary>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "UPPERCASE")]
        struct Places {
            gobin: PathBuf,
            gopath: String,
        }
        let Places { gobin, gopath } =
            self.program(cx).args(["env", "-json", "GOBIN", "GOPATH"]).read()?.json()?;
        let folder = if gobin.is_absolute() {
            gobin
        } else {
            std::env::split_paths(&gopath).next().unwrap_or_default().join("bin")
        };
        let mut binaries: Vec<Binary> = Vec::new();
        let listing = if folder.is_dir() {
            self.program(cx).args(["version", "-m"]).arg(folder).read()?.stdout
        } else {
            String::new()
        };
        for line in listing.lines() {
            match (line.split('\t').collect::<Vec<_>>().as_slice(), binaries.last_mut()) {
                ([heading], _) => binaries.push(Binary {
                    file: heading.rsplit_once(": ").unwrap_or_default().0.into(),
                    ..Binary::default()
                }),
                (["", "path", package], Some(binary)) => binary.package = (*package).to_owned(),
                (["", "mod", module, version, ..], Some(binary)) => {
                    (binary.module, binary.version) = ((*module).to_owned(), (*version).to_owned())
                }
                // Built from a checkout, whose version Go makes up.
                (["", "build", setting], Some(binary)) if setting.starts_with("vcs=") => {
                    "(devel)".clone_into(&mut binary.version)
                }
                (["", "build", setting], Some(binary)) if setting.starts_with("-tags=") => {
                    binary.tags = Some((*setting).to_owned())
                }
                _ => {}
            }
        }
        binaries.retain(|binary| !binary.module.is_empty() && binary.has_its_own_name());
        Ok(binaries)
    }
}
