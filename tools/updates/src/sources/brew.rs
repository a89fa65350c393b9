use std::path::{Path, PathBuf};

use dot_tree::{Error, Findings, Item, Program, Result, parallel};
use serde::Deserialize;

use super::checkout::Checkout;
use crate::manager::{Goal, Manager, Order, Versions};
use crate::source::{About, Progress, Stage};
use crate::transaction::install_what_can_be;
use crate::{Cx, parse, version};

const ID: &str = "brew";
const TAPS_AT_ONCE: usize = 4;
/// The taps that Homebrew reads from its API, even where an old clone of them is left.
const API_TAPS: [&str; 2] = ["homebrew/core", "homebrew/cask"];
/// `brew update` moves installed packages when it sees these change, and would not see that after us.
const MIGRATIONS: [&str; 3] = ["formula_renames.json", "cask_renames.json", "tap_migrations.json"];

/// Not run for real: see the manual.
pub(super) struct Brew;

#[derive(Deserialize)]
struct Outdated {
    formulae: Vec<Package>,
    casks: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    installed_versions: Vec<String>,
    current_version: String,
    #[serde(default)]
    pinned: bool,
}

impl Manager for Brew {
    // It upgrades a package's dependents with it, so only its own pins hold.
    const ABOUT: About = About::new(ID, "Homebrew", Stage::Runtimes)
        .steady()
        .without_undo()
        .holds_itself("run `brew pin NAME` instead");
    const PROGRAMS: &[&str] = &["brew"];
    const IDENTITY: (&str, &str) = ("--version", r"^Homebrew ");

    fn outdated(&self, cx: &Cx) -> Result<Findings> {
        let unchecked = refresh_taps(cx)?;
        // This fetches the lists without updating Homebrew itself.
        let exit = brew(cx)
            .env("HOMEBREW_FORCE_API_AUTO_UPDATE", "1")
            .args(["outdated", "--json=v2"])
            .read()?;
        parse::expect_no("falling back to cached", &exit)?;
        let Outdated { formulae, casks } = exit.json()?;
        let item = |package: Package| {
            // A tap's formula is listed by its full name here, and by its last part everywhere else.
            let item = version::update(
                ID,
                package.name.rsplit('/').next()?,
                package.installed_versions.last()?,
                &package.current_version,
            );
            Some(if package.pinned { item.hold("pinned in Homebrew") } else { item })
        };
        Ok(formulae.into_iter().chain(casks).filter_map(item).chain(unchecked).collect())
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        let exit = brew(cx).args(["list", "--versions"]).read()?;
        let newest = |versions: &str| {
            versions
                .split(' ')
                .max_by_key(|version| version::numbers(version))
                .unwrap_or_default()
                .to_owned()
        };
        Ok(parse::rows(&exit, r"^(\S+) (.+)$", None)?
            .into_iter()
            .map(|[name, versions]| (name.to_owned(), newest(versions)))
            .collect())
    }

    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
        if order.goal == Goal::Install {
            return install_what_can_be(cx, order, |names| {
                brew(cx).arg("install").args(names).stream(progress).map(drop)
            });
        }
        brew(cx).arg("upgrade").args(order.names()).stream(progress).map(drop)
    }
}

fn brew<'a>(cx: &Cx<'a>) -> Program<'a> {
    let brew = cx.program("brew").env("HOMEBREW_NO_AUTO_UPDATE", "1").env("HOMEBREW_NO_ASK", "1");
    // The cleanup after an upgrade would uninstall formulae that no plan has shown.
    brew.env("HOMEBREW_NO_AUTOREMOVE", "1")
}

/// A git clone that holds the recipes which Homebrew's API does not have.
struct Tap {
    /// `USER/NAME`
    name: String,
    checkout: Checkout,
}

/// Brings the taps' lists up to date, and returns an unchecked item for each tap where that failed.
///
/// `brew update` would do it, but it also replaces Homebrew and may reinstall packages, which a check must not.
fn refresh_taps(cx: &Cx) -> Result<Vec<Item>> {
    let exit = brew(cx).arg("--repository").read()?;
    let repository = Path::new(exit.stdout.trim_end_matches('\n'));
    if !repository.is_absolute() || !repository.is_dir() {
        return Err(exit.nonsense(&exit.stdout));
    }
    let uses_api = cx.variable("HOMEBREW_NO_INSTALL_FROM_API").is_none_or(|value| value.is_empty());
    let taps: Vec<Tap> = folders_in(&repository.join("Library/Taps"))
        .iter()
        .flat_map(|user| folders_in(user))
        .filter_map(Tap::at)
        .filter(|tap| !(uses_api && API_TAPS.contains(&tap.name.as_str())))
        .collect();
    let unchecked = parallel(&taps, TAPS_AT_ONCE, |tap| {
        let error = tap.refresh(cx).err()?;
        Some(version::unchecked(ID, &tap.name, &error.message))
    });
    Ok(unchecked.into_iter().flatten().collect())
}

fn folders_in(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut folders: Vec<PathBuf> =
        entries.map(|entry| entry.path()).filter(|path| path.is_dir()).collect();
    folders.sort();
    folders
}

impl Tap {
    /// `None` for a tap that is only a folder, which has nowhere to be updated from.
    fn at(folder: PathBuf) -> Option<Tap> {
        if !folder.join(".git").exists() {
            return None;
        }
        let user = folder.parent()?.file_name()?.to_string_lossy();
        let repository = folder.file_name()?.to_string_lossy();
        let name = format!("{user}/{}", repository.trim_start_matches("homebrew-"));
        Some(Tap { name: name.replace(char::is_whitespace, "_"), checkout: Checkout::new(folder) })
    }

    /// Fast-forwards the tap, unless the person is working in it.
    fn refresh(&self, cx: &Cx) -> Result<()> {
        let checkout = &self.checkout;
        let git = checkout.git(cx);
        if checkout.origin(cx)?.is_none() {
            return Ok(());
        }
        // Homebrew decides for itself whether to trust a tap that has moved.
        let remote = checkout.git_for_origin(cx)?.args(["-c", "http.followRedirects=false"]);
        if Checkout::tip_of_origin(remote.clone())? == checkout.head(cx)? {
            return Ok(());
        }
        let fetch = ["fetch", "--quiet", "--no-tags", "--no-auto-maintenance", "origin"];
        remote.args(fetch).read()?;

        let left_to_brew = |why: &str| Err(Error::failed(format!("{why}; run `brew update`")));
        let ask = |question: &[&str]| git.clone().args(question).read().map(|exit| exit.stdout);
        let Ok(upstream) = ask(&["rev-parse", "--symbolic-full-name", "@{upstream}"]) else {
            return left_to_brew("the tap is not on its main branch");
        };
        if ask(&["rev-parse", "--symbolic-full-name", "origin/HEAD"]).ok() != Some(upstream) {
            return left_to_brew("the tap is not on its main branch");
        }
        let incoming = git.clone().args(["diff", "--name-only", "HEAD...@{upstream}", "--"]);
        if !incoming.args(MIGRATIONS).read()?.stdout.is_empty() {
            return left_to_brew("the tap has renamed or moved a package");
        }
        // Without the last two flags git may leave conflict markers, or overwrite an ignored file.
        let merge = ["merge", "--quiet", "--ff-only", "--no-autostash", "--no-overwrite-ignore"];
        if git.clone().args(merge).arg("@{upstream}").run().is_err() {
            return left_to_brew("the tap has changes of its own");
        }
        Ok(())
    }
}
