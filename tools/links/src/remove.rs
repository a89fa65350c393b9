use std::path::{Path, PathBuf};

use dot_tree::{Access, Change, Command, Record, Result};

use crate::layout::{Package, same_file};
use crate::ledger::Standing;
use crate::packages::Selection;
use crate::perform::{self, Progress, Step};
use crate::survey::Survey;
use crate::swap::{Entry, Links, Swap};
use crate::{Config, Cx, ID, Layout, ledger};

/// Take links away again; the files stay in the repo
#[derive(clap::Args)]
struct Remove {
    /// Only these packages
    #[arg(value_name = "PACKAGE")]
    packages: Vec<String>,
}

pub(crate) fn command() -> Command<Config> {
    Command::change::<Remove>("remove", Access::Ask)
        .suggest("packages", |cx| Ok(Layout::read(cx)?.names))
        .example("zsh")
}

impl Change<Config> for Remove {
    type Work = Swap;
    type Undo = Swap;

    fn plan(&self, cx: &Cx) -> Result<Vec<Step>> {
        let layout = Layout::read(cx)?;
        let packages = Selection::of(cx, &layout, &self.packages)?.packages;
        let Survey { work, linked, folders, .. } =
            Survey::of(cx, &layout, &packages, &self.packages)?;
        // Packages can share a file by a link in the repo.
        let belongs_to_another = |path: &Path, link: &Path| {
            let owner = layout.owner(path, link).filter(|owner| layout.find(owner).is_some());
            owner.is_some_and(|owner| packages.iter().all(|package| package.name != owner))
        };
        let links = linked
            .into_iter()
            .filter(|path| path.to_str().is_some())
            .filter_map(|path| Some((path.read_link().ok()?, path)))
            .filter(|(link, path)| !belongs_to_another(path, link))
            .map(|(link, path)| (Entry::Link(link), path));
        let empty = Entry::Folder(Links::new());
        let made = ledger::folders(cx)?
            .into_iter()
            .filter(|(folder, made)| *made && folders.contains(folder) && empty.is_at(folder));
        let removal =
            |(from, path): (Entry, PathBuf)| perform::removal(layout.name(&path), path, from);
        let live = links.chain(made.map(|(folder, _)| (empty.clone(), folder))).map(removal);
        let dead = work.into_iter().filter(|(_, swap)| swap.to == Entry::Absent);
        let mut step = Step {
            named: !self.packages.is_empty(),
            ..perform::step(ID, "links", dead.chain(live))
        };
        if step.named && step.tasks.is_empty() && !cx.call().check {
            // With no link left to take away, as after `stow -D`, they are still no longer wanted.
            let removed =
                packages.iter().map(|package| (package.name.clone(), Some(Standing::Removed)));
            ledger::set_packages(cx, removed.collect())?;
        }
        let listed =
            layout.packages(cx.config.packages.as_deref().unwrap_or_default()).unwrap_or_default();
        let is_listed = |package: &Package| listed.iter().any(|listed| listed.name == package.name);
        if step.tasks.iter().any(|task| {
            cx.dirs()
                .config_file
                .ancestors()
                .any(|own| own.is_symlink() && same_file(own, &task.work.path))
        }) {
            step.notes.push(format!(
                "this includes the config; `{} undo` brings it back",
                cx.tool().name
            ));
        } else if !step.tasks.is_empty() && (!step.named || packages.iter().any(is_listed)) {
            step.notes.push(
                "the next apply links them again, unless `links.packages` leaves them out"
                    .to_owned(),
            );
        }
        Ok(vec![step])
    }

    fn apply(cx: &Cx, step: &Step, progress: &Progress) -> Result<()> {
        perform::apply(cx, step, progress)
    }

    fn undo(cx: &Cx, id: &str, records: Vec<Record<Swap>>) -> Result<Step> {
        perform::undo(cx, id, records)
    }

    fn nothing_to_do(&self, _: &Cx, _: &[&Step]) -> String {
        "Nothing is linked".to_owned()
    }
}
