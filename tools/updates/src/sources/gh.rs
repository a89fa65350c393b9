use std::path::PathBuf;

use dot_tree::{Code, Error, Findings, Item, OrFail, Result, parallel};
use serde::Deserialize;

use super::checkout::Checkout;
use crate::manager::{Manager, Order, Versions};
use crate::source::{About, Progress, Stage};
use crate::{Cx, parse, version};

const ID: &str = "gh";
const LOOKUPS_AT_ONCE: usize = 4;
const LOGGED_OUT: i32 = 4;
/// How much of a commit gh shows as a version.
const SHORT: usize = 8;

/// GitHub CLI extensions.
pub(super) struct Gh;

/// One that was installed from a repository. A local one is a link, and has no updates.
struct Extension {
    name: String,
    folder: PathBuf,
}

#[derive(Deserialize)]
struct Release {
    tag_name: String,
}

impl Manager for Gh {
    // Going back would pin the extension.
    const ABOUT: About =
        About::new(ID, "gh extensions", Stage::Rest).steady().without_undo().without_installs();
    const PROGRAMS: &[&str] = &["gh"];
    const IDENTITY: (&str, &str) = ("--version", r"^gh version \d");

    fn is_in_use(&self, cx: &Cx) -> bool {
        folder(cx).read_dir().is_ok_and(|mut extensions| extensions.next().is_some())
    }

    /// gh's own dry run says "already up to date" whenever its lookup fails, so each one is looked up here.
    fn outdated(&self, cx: &Cx) -> Result<Findings> {
        let extensions: Vec<Extension> = self
            .installed(cx)?
            .into_keys()
            .map(|name| Extension { folder: folder(cx).join(format!("gh-{name}")), name })
            .filter(|extension| extension.folder.symlink_metadata().is_ok_and(|file| file.is_dir()))
            .collect();
        let answers = parallel(&extensions, LOOKUPS_AT_ONCE, |extension| extension.check(cx));
        if answers.iter().all(Result::is_err)
            && let Some(Err(error)) = answers.first()
        {
            return Err(error.clone());
        }

        let mut findings = Findings::default();
        for (extension, answer) in extensions.into_iter().zip(answers) {
            match answer {
                Ok(item) => findings.items.extend(item),
                Err(error) => {
                    findings.items.push(Item::new(ID, extension.name).fail(error.message))
                }
            }
            findings.watch.push(extension.folder);
        }
        Ok(findings)
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        let exit = self.program(cx).args(["extension", "list"]).accept(&[0, LOGGED_OUT]).read()?;
        if exit.code() == Some(LOGGED_OUT) {
            return Err(logged_out());
        }
        parse::versions(&exit, r"^gh (\S+)\t\S*\t?(\S*)", None)
    }

    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
        order.run_each(cx, progress, |item| {
            self.program(cx).args(["extension", "upgrade", &item.name])
        })
    }
}

impl Extension {
    /// `None` if it is current, or pinned.
    fn check(&self, cx: &Cx) -> Result<Option<Item>> {
        let manifest = self.folder.join("manifest.yml");
        if !manifest.exists() {
            return self.check_clone(cx);
        }
        let text = std::fs::read_to_string(&manifest);
        self.check_release(cx, &text.or_fail(format_args!("read {}", manifest.display()))?)
    }

    /// A compiled extension follows its repository's latest release.
    fn check_release(&self, cx: &Cx, manifest: &str) -> Result<Option<Item>> {
        let field = |key: &str| {
            let value =
                manifest.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(": "));
            let missing = || Error::failed(format!("the manifest of {} has no {key}", self.name));
            value.map(|value| value.trim().trim_matches(['"', '\''])).ok_or_else(missing)
        };
        if field("ispinned").is_ok_and(|pinned| pinned == "true") {
            return Ok(None);
        }
        let host = format!("--hostname={}", field("host")?);
        let endpoint = format!("repos/{}/{}/releases/latest", field("owner")?, field("name")?);
        let exit = cx.program("gh").args(["api", &host, &endpoint]).accept(&[]).read()?;
        if exit.code() == Some(LOGGED_OUT) {
            return Err(logged_out());
        }
        if exit.stderr.contains("HTTP 404") {
            let why = "its repository is gone, or has no release";
            return Ok(Some(version::unchecked(ID, &self.name, why)));
        }
        exit.success()?;
        let Release { tag_name: latest } = exit.json()?;
        let installed = field("tag")?;
        Ok((latest != installed).then(|| version::update(ID, &self.name, installed, &latest)))
    }

    /// A script follows its repository's main branch.
    fn check_clone(&self, cx: &Cx) -> Result<Option<Item>> {
        let checkout = Checkout::new(self.folder.clone());
        let head = checkout.head(cx)?;
        if self.folder.join(format!(".pin-{head}")).exists() {
            return Ok(None);
        }
        let git = match checkout.git_for_origin(cx) {
            Err(error) if error.code == Code::NeedsYou => {
                return Ok(Some(version::unchecked(ID, &self.name, &error.message)));
            }
            git => git?,
        };
        let tip = Checkout::tip_of_origin(git)?;
        Ok((tip != head).then(|| version::update(ID, &self.name, short(&head), short(&tip))))
    }
}

fn short(commit: &str) -> &str {
    commit.get(..SHORT).unwrap_or(commit)
}

fn logged_out() -> Error {
    Error::failed("gh is not logged in; run `gh auth login`")
}

fn folder(cx: &Cx) -> PathBuf {
    cx.dirs().data_home.join("gh/extensions")
}
