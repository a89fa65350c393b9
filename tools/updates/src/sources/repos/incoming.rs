//! The commits that an update would bring, and their diff.

use dot_tree::text::redact;
use dot_tree::{Code, Error, Item, Kind, Result};
use schemars::JsonSchema;
use serde::Serialize;

use super::repo::Repo;
use super::{ID, Repos, find};
use crate::Cx;
use crate::identity::Names;

const MOST_COMMITS: usize = 500;
const LONGEST_DIFF: usize = 1 << 20;

#[derive(Serialize, JsonSchema)]
pub(crate) struct Incoming {
    /// As `up` takes it.
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) path: String,
    pub(crate) from: String,
    pub(crate) to: String,
    /// Why it will not be applied, if it will not.
    pub(crate) held: Option<String>,
    /// Newest first.
    pub(crate) commits: Vec<Commit>,
    pub(crate) diff: String,
    /// The commits or the diff were too long to give whole.
    pub(crate) truncated: bool,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Commit {
    pub(crate) id: String,
    pub(crate) author: String,
    pub(crate) date: String,
    pub(crate) subject: String,
}

/// What is coming to the repo `name`, or to every repo; and which repos could not be checked.
pub(crate) fn incoming(cx: &Cx, name: Option<&str>) -> Result<(Vec<Incoming>, Option<String>)> {
    let searching = &cx.within(cx.config.timeout.0);
    let mut repos = find::search(searching)?.repos;
    if let Some(name) = name.map(|name| name.trim_start_matches("repos:")) {
        let id = Names::of(&Repos, searching)?.id(cx, name)?;
        if repos.iter().all(|repo| repo.id() != id) {
            let unknown = Error::new(Code::NotFound, format!("there is no repo `{name}`"))
                .hint("list yours as `repos` in the config");
            return Err(unknown.suggest(name, repos.iter().map(|repo| repo.name.as_str())));
        }
        repos.retain(|repo| repo.id() == id);
    }
    let Some(mut group) = cx.check_now(&[ID])?.pop() else { return Ok((Vec::new(), None)) };
    if !group.fresh {
        return Err(Error::failed(group.error.unwrap_or_default()));
    }
    group.items.retain(|item| repos.iter().any(|repo| repo.id() == item.id));
    let read = |repo: &Repo| match group
        .items
        .iter()
        .find(|item| item.id == repo.id() && item.kind != Kind::Failed)?
    {
        item @ Item { from: Some(from), to: Some(to), .. } => {
            Some(repo.incoming(cx, item, from, to))
        }
        _ => None,
    };
    Ok((repos.iter().filter_map(read).collect::<Result<_>>()?, Item::failures(&group.items)))
}

impl Repo {
    fn incoming(&self, cx: &Cx, item: &Item, from: &str, to: &str) -> Result<Incoming> {
        let log = [
            "log",
            "--no-show-signature",
            "--format=%h%x00%an%x00%aI%x00%s",
            &format!("-{}", MOST_COMMITS + 1),
            &format!("{from}..{to}"),
            "--",
        ];
        let commit = |line: &str| {
            let [id, author, date, subject] =
                <[&str; 4]>::try_from(line.split('\0').collect::<Vec<_>>())
                    .ok()?
                    .map(|field| redact(field).into_owned());
            Some(Commit { id, author, date, subject })
        };
        let mut commits: Vec<Commit> =
            self.git(cx).args(log).read()?.stdout.lines().filter_map(commit).collect();

        // The repo's own diff programs are not run on commits that nobody has read yet.
        let diff = |form| {
            self.git(cx)
                .args([
                    "diff",
                    "--no-color",
                    "--no-ext-diff",
                    "--no-textconv",
                    "--src-prefix=a/",
                    "--dst-prefix=b/",
                    form,
                    &format!("{from}...{to}"),
                    "--",
                ])
                .read()
        };
        let whole = diff("--patch");
        let truncated = commits.len() > MOST_COMMITS
            || !whole.as_ref().is_ok_and(|diff| diff.stdout.len() <= LONGEST_DIFF);
        let diff = whole.or_else(|_| diff("--stat"))?.stdout;
        // Twice what is kept, so that a secret on the last line is whole.
        let mut diff = cx.conceal(&diff[..diff.floor_char_boundary(2 * LONGEST_DIFF)]).into_owned();
        diff.truncate(diff.floor_char_boundary(LONGEST_DIFF));
        commits.truncate(MOST_COMMITS);

        let (id, name, held) =
            (item.id.clone(), item.name.clone(), item.reason.clone().filter(|_| item.held));
        Ok(Incoming {
            id,
            name,
            path: self.path.display().to_string(),
            from: from.into(),
            to: to.into(),
            held,
            commits,
            diff,
            truncated,
        })
    }
}
