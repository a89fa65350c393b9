//! The long tail: topgrade, for whatever no source here covers.

use dot_tree::{Code, Error, Findings, Result};

use crate::Cx;
use crate::source::{About, Presence, Progress, Source, Stage, Step};

/// Each step of topgrade's that is covered here, and by which sources.
pub(crate) const STEPS: [(&str, &[&str]); 19] = [
    ("system", &["apt", "pacman", "aur", "dnf", "zypper", "apk"]),
    ("brew_cask", &["brew"]),
    ("brew_formula", &["brew"]),
    ("bun_packages", &["bun"]),
    ("cargo", &["cargo"]),
    ("chezmoi", &["chezmoi"]),
    ("firmware", &["fwupd"]),
    ("flatpak", &["flatpak"]),
    ("gem", &["gem"]),
    ("git_repos", &["repos"]),
    ("github_cli_extensions", &["gh"]),
    ("go", &["go"]),
    ("mise", &["mise"]),
    ("node", &["npm"]),
    ("pipx", &["pipx"]),
    ("pnpm", &["pnpm"]),
    ("rustup", &["rustup"]),
    ("snap", &["snap"]),
    ("uv", &["uv"]),
];

pub(super) struct Topgrade;

impl Source for Topgrade {
    fn about(&self) -> About {
        let about = About::new("topgrade", "the rest, with topgrade", Stage::Last)
            .unticked()
            .attended()
            .indivisible()
            .without_undo();
        About {
            in_status: false,
            volatile: false,
            ..about.without_installs().holds_itself("disable its step in topgrade's config instead")
        }
    }

    fn presence(&self, cx: &Cx) -> Presence {
        match Presence::of_programs(cx, &["topgrade"]) {
            Presence::Found => Presence::Uncheckable,
            absent => absent,
        }
    }

    fn check(&self, _: &Cx) -> Result<Findings> {
        Ok(Findings::default())
    }

    fn unchecked_work(&self) -> Option<String> {
        Some("runs topgrade's other steps, which cannot be undone".to_owned())
    }

    fn apply(&self, cx: &Cx, _: &Step, progress: &Progress) -> Result<()> {
        if !cx.attended() {
            return Err(Error::new(Code::NeedsYou, "needs a terminal"));
        }
        // Also those that the config skips or has holds in, which topgrade would not respect.
        let here: Vec<_> = super::all(cx.config)
            .filter(|source| !matches!(source.presence(cx), Presence::Absent(_)))
            .map(|source| source.about().id)
            .collect();
        let covered = STEPS
            .iter()
            .filter(|(_, ids)| here.iter().any(|id| ids.contains(&id.as_ref())))
            .map(|(step, _)| *step);
        let covered = covered.chain((!cx.config.custom.is_empty()).then_some("custom_commands"));
        let root = rustix::process::geteuid().is_root().then_some("--allow-root");
        cx.program("topgrade")
            .args(root)
            .args(covered.flat_map(|step| ["--disable", step]))
            .attended("")
            .stream(progress)
            .map(drop)
    }
}
