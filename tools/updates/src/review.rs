use std::time::Duration;

use dot_tree::text::counted;
use dot_tree::{Command, Error, Line, OrFail, Output, Page, Result, Tone, quote};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::sources::{Incoming, incoming};
use crate::{Config, Cx};

/// A review waits on a browser.
const READING_TIME: Duration = Duration::from_secs(12 * 3600);

/// Read the commits that an update would bring to your git repos, and their diff
///
/// On a terminal it opens Plannotator if that is installed, or else the pager. Nothing is applied.
#[derive(clap::Args)]
struct Review {
    /// Only this repo
    repo: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Reviewed {
    repos: Vec<Incoming>,
    /// Why some repos are not here.
    error: Option<String>,
    /// Set once the diffs have been shown elsewhere: what the person made of each.
    #[serde(skip)]
    verdicts: Option<Vec<Verdict>>,
    #[serde(skip)]
    tool: &'static str,
}

#[derive(Deserialize)]
struct Verdict {
    decision: String,
    message: Option<String>,
}

pub(crate) fn command() -> Command<Config> {
    let repos = |cx: &Cx| {
        Ok(cx
            .last_checked()
            .into_iter()
            .filter(|group| group.id == "repos")
            .flat_map(|group| group.items)
            .map(|item| item.name)
            .collect())
    };
    Command::read("review", review).online().suggest("repo", repos).example("dotfiles")
}

fn review(cx: &Cx, Review { repo }: Review) -> Result<Reviewed> {
    let (repos, error) = incoming(cx, repo.as_deref())?;
    let mut reviewed = Reviewed { repos, error, verdicts: None, tool: cx.tool().name };
    if cx.interactive() && cx.find("plannotator").is_some() {
        reviewed.verdicts = Some(
            reviewed.repos.iter().map(|repo| in_plannotator(cx, repo)).collect::<Result<_>>()?,
        );
    } else if !reviewed.repos.is_empty() {
        let mut page = Page::default();
        reviewed.show(&mut page);
        reviewed.verdicts = cx.page(&page)?.then(Vec::new);
    }
    Ok(reviewed)
}

fn in_plannotator(cx: &Cx, repo: &Incoming) -> Result<Verdict> {
    let patch = tempfile::NamedTempFile::with_suffix(".patch")
        .and_then(|file| std::fs::write(&file, &repo.diff).map(|()| file))
        .or_fail("write the patch")?;
    cx.waiting(&format!("for your review of {} in Plannotator", repo.name));
    let plannotator =
        cx.within(READING_TIME).program("plannotator").inside(&repo.path).in_own_locale();
    plannotator.args(["review", "--json", "--patch-file"]).arg(patch.path()).read()?.json()
}

impl Output for Reviewed {
    fn show(&self, page: &mut Page) {
        for (index, repo) in self.repos.iter().enumerate() {
            page.gap();
            let commits = counted(repo.commits.len(), "commit", "commits");
            page.line(
                Line::new(Tone::Strong, &repo.name)
                    .then(Tone::Faint, format!("{} → {}, {commits}", repo.from, repo.to)),
            );
            let row = |commit: &crate::sources::Commit| {
                vec![
                    Line::new(Tone::Warn, &commit.id),
                    Line::from(&commit.subject).then(Tone::Faint, &commit.author),
                ]
            };
            page.indented(|page| page.table(repo.commits.iter().map(row)));
            match self.verdicts.as_ref().map(|verdicts| verdicts.get(index)) {
                None => show_diff(page, repo),
                Some(Some(Verdict { decision, message })) => page.line(
                    Line::new(Tone::Strong, format!("Review {decision}."))
                        .then(Tone::Plain, message.clone().unwrap_or_default()),
                ),
                Some(None) => {}
            }
            page.line(Line::default().prose(
                Tone::Plain,
                &match &repo.held {
                    Some(why) => format!("Left alone: {why}."),
                    None => format!("`{} up {}` applies it.", self.tool, quote(&repo.id)),
                },
            ));
        }
        match &self.error {
            Some(error) => page.line(Line::new(Tone::Bad, "✗").prose(Tone::Plain, error)),
            None if self.repos.is_empty() => page.line("No commits are coming in."),
            None => {}
        }
    }

    fn failure(&self) -> Option<Error> {
        self.error.as_ref().map(Error::failed)
    }
}

fn show_diff(page: &mut Page, repo: &Incoming) {
    page.gap();
    page.diff(&repo.diff);
    if repo.truncated {
        page.line(Line::default().prose(
            Tone::Warn,
            &format!(
                "There is more: `git -C {} diff {}...{}`",
                quote(&repo.path),
                repo.from,
                repo.to
            ),
        ));
    }
    page.gap();
}
