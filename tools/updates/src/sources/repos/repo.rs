//! One repo: asking its remote without disturbing it, and moving it forward.

use std::path::{Path, PathBuf};

use dot_tree::text::counted;
use dot_tree::{Error, Exit, Item, Kind, Program, Result};

use super::changes::Changes;
use super::connections::Permit;
use super::submodules::Submodules;
use super::{ID, find};
use crate::Cx;
use crate::source::Before;

pub(super) const NEEDS_AUTHENTICATION: &str = "needs authentication";
const MOVED: &str = "it has moved since it was checked";
const SHORT: usize = 8;
/// A fetch that changes no ref but the one that it is given.
pub(super) const FETCH_QUIETLY: [&str; 8] = [
    "fetch",
    "--quiet",
    "--refmap=",
    "--no-tags",
    "--no-prune",
    "--no-write-fetch-head",
    "--no-auto-maintenance",
    "--no-recurse-submodules",
];

pub(super) struct Repo {
    /// What it is shown as: as short as the other repos allow.
    pub(super) name: String,
    pub(super) path: PathBuf,
    /// Its real path, as [`find::place`] writes it.
    pub(super) place: String,
    /// Other paths from the config that lead to it.
    pub(super) other_paths: Vec<PathBuf>,
}

/// The checked-out branch and what it follows.
pub(super) struct Branch {
    pub(super) name: String,
    pub(super) head: String,
    remote: String,
    remote_ref: String,
    pub(super) tracking_ref: String,
}

impl Branch {
    /// Where its upstream is fetched to. The remote-tracking branch would defeat
    /// `push --force-with-lease`, and one ref for all would be shared by every worktree.
    fn fetched_ref(&self) -> String {
        let escape = |byte: u8| {
            if byte.is_ascii_alphanumeric() {
                char::from(byte).to_string()
            } else {
                format!("%{byte:02x}")
            }
        };
        let branch = self.remote_ref.trim_start_matches("refs/heads/");
        format!(
            "refs/dot/{}",
            [self.remote.as_str(), branch]
                .map(|name| name.bytes().map(escape).collect::<String>())
                .join("/")
        )
    }
}

/// A fast-forward that is about to be made.
pub(super) struct Move {
    branch: Branch,
    pub(super) tip: String,
    pub(super) changes: Changes,
}

/// How a move went.
pub(super) struct Moved {
    /// `None` if the branch is where it was.
    pub(super) item: Option<Item>,
    pub(super) notes: Vec<String>,
    pub(super) result: Result<()>,
}

impl Repo {
    pub(super) fn at(cx: &Cx, name: String, path: PathBuf) -> Self {
        Repo { name, place: find::place(cx, &path), path, other_paths: Vec::new() }
    }

    /// `repos:src/app`, for `~/src/app`.
    pub(super) fn id(&self) -> String {
        Item::new(ID, self.place.strip_prefix("~/").unwrap_or(&self.place)).id
    }

    pub(super) fn item(&self) -> Item {
        Item { id: self.id(), ..Item::new(ID, &self.name) }
    }

    /// `None` if it is current.
    pub(super) fn check(&self, cx: &Cx) -> Result<Option<Item>> {
        let branch = match self.branch(cx)? {
            Ok(branch) => branch,
            Err(why) => return Ok(Some(self.item().hold(why))),
        };
        let _permit = Permit::wait(cx, self.path.clone(), &branch.remote)?;
        if !cx.asked() && !self.may_be_checked_unasked(cx, &branch)? {
            let known = self
                .resolve(cx, &branch.fetched_ref())?
                .map(|tip| self.compare(cx, &branch, &tip))
                .transpose()?
                .flatten();
            let unchecked = || Item {
                kind: Kind::Unchecked,
                reason: Some("checked only when you ask".to_owned()),
                ..self.item()
            };
            return Ok(Some(known.filter(Item::counts).unwrap_or_else(unchecked)));
        }
        let listing =
            remote(self.git(cx).args(["ls-remote", "--", &branch.remote, &branch.remote_ref]))?;
        let Some((tip, _)) = listing
            .stdout
            .lines()
            .filter_map(|line| line.split_once('\t'))
            .find(|(_, name)| *name == branch.remote_ref)
        else {
            return match listing.stdout.lines().find(|line| !line.contains("\trefs/")) {
                Some(line) => Err(listing.nonsense(line)),
                None => Ok(Some(self.item().hold("its upstream branch is gone"))),
            };
        };
        if tip == branch.head {
            return Ok(None);
        }
        if self.resolve(cx, &branch.fetched_ref())?.as_deref() != Some(tip) {
            remote(self.fetch(cx, &branch))?;
        }
        self.compare_with_fetched(cx, &branch)
    }

    /// Checks again on the terminal, where git and ssh can ask for a password.
    pub(super) fn check_with_person(&self, cx: &Cx) -> Result<Option<Item>> {
        let branch = self.branch(cx)?.map_err(Error::failed)?;
        self.fetch(cx, &branch).attended(format!("{} {NEEDS_AUTHENTICATION}.", self.name)).run()?;
        self.compare_with_fetched(cx, &branch)
    }

    /// A file that changes whenever the person moves the branch.
    pub(super) fn head_log(&self) -> PathBuf {
        self.path.join(".git/logs/HEAD")
    }

    /// The planned `item` as things stand in the repo now. The remote is not asked again.
    pub(super) fn recheck(&self, cx: &Cx, item: &Item) -> Result<Option<Item>> {
        let branch = match self.branch(cx)? {
            Ok(branch) => branch,
            Err(why) => return Ok(Some(self.item().hold(why))),
        };
        let tip = self.planned_tip(cx, &branch, item)?;
        self.compare(cx, &branch, &tip)
    }

    /// The move that `item` stands for, if the repo is still as it was checked.
    pub(super) fn prepare(&self, cx: &Cx, item: &Item) -> Result<Move> {
        let branch = self.branch(cx)?.map_err(Error::failed)?;
        if item.from.as_deref() != Some(short(&branch.head)) {
            return Err(Error::failed(MOVED));
        }
        let tip = self.planned_tip(cx, &branch, item)?;
        let changes = Changes::between(cx, &self.path, &branch.head, &tip)?;
        Ok(Move { branch, tip, changes })
    }

    /// The commit that `item` shows, in full. Another check may have fetched newer ones since.
    fn planned_tip(&self, cx: &Cx, branch: &Branch, item: &Item) -> Result<String> {
        let moved = || Error::failed(MOVED);
        let shown = item.to.as_deref().ok_or_else(moved)?;
        let fetched = self.resolve(cx, &branch.fetched_ref())?.ok_or_else(moved)?;
        if fetched.starts_with(shown) {
            return Ok(fetched);
        }
        let tip = self.resolve(cx, &format!("{shown}^{{commit}}"))?.ok_or_else(moved)?;
        if tip.starts_with(shown) && self.is_ancestor(cx, &tip, &fetched)? {
            Ok(tip)
        } else {
            Err(moved())
        }
    }

    pub(super) fn advance(&self, cx: &Cx, planned: &Move) -> Moved {
        let submodules = Submodules::plan(&cx.within(cx.config.timeout.0), &planned.changes);
        let merged = self.merge(cx, planned);

        let cx = &cx.despite_cancel();
        let old = &planned.branch.head;
        let head = self.resolve(cx, "HEAD").ok().flatten().filter(|head| head != old);
        let arrived = head.as_ref() == Some(&planned.tip);
        Moved {
            notes: if arrived { submodules.follow(cx) } else { Vec::new() },
            item: head.map(|head| self.item().versions(Some(short(old)), Some(short(&head)))),
            result: merged.and_then(|()| self.track(cx, planned)),
        }
    }

    fn merge(&self, cx: &Cx, planned: &Move) -> Result<()> {
        if let Some(why) = self.obstacle(cx, &planned.changes)? {
            return Err(Error::failed(why));
        }
        let merge = self.git(cx).args(["merge", "--quiet", "--ff-only", "--no-squash"]);
        // Without these git may leave conflict markers, or overwrite an ignored file, and succeed.
        let merge = merge.args(["--no-autostash", "--no-overwrite-ignore"]);
        merge.arg(&planned.tip).run().map(drop)
    }

    /// As after a pull: otherwise `git status` would call the new commits unpushed.
    fn track(&self, cx: &Cx, Move { branch, tip, .. }: &Move) -> Result<()> {
        let tracking = &branch.tracking_ref;
        if tracking.starts_with("refs/remotes/") && !self.is_ancestor(cx, tip, tracking)? {
            self.git(cx).args(["update-ref", "-m", "dot: fast-forward", tracking, tip]).run()?;
        }
        Ok(())
    }

    fn is_ancestor(&self, cx: &Cx, older: &str, newer: &str) -> Result<bool> {
        let git = self.git(cx).args(["merge-base", "--is-ancestor", older, newer]);
        Ok(git.accept(&[]).read()?.code() == Some(0))
    }

    pub(super) fn git<'a>(&self, cx: &Cx<'a>) -> Program<'a> {
        git_in(cx, &self.path)
    }

    fn fetch<'a>(&self, cx: &Cx<'a>, branch: &Branch) -> Program<'a> {
        let refspec = format!("+{}:{}", branch.remote_ref, branch.fetched_ref());
        self.git(cx).args(FETCH_QUIETLY).args(["--", &branch.remote, &refspec])
    }

    pub(super) fn resolve(&self, cx: &Cx, name: &str) -> Result<Option<String>> {
        let exit =
            self.git(cx).args(["rev-parse", "--quiet", "--verify", name]).accept(&[0, 1]).read()?;
        Ok(exit.stdout.lines().next().map(str::to_owned))
    }

    /// The branch to update, or why there is none.
    pub(super) fn branch(&self, cx: &Cx) -> Result<Result<Branch, &'static str>> {
        if !self.path.join(".git").exists() {
            return Ok(Err(if self.path.exists() {
                "not a git repo"
            } else {
                "there is no such folder"
            }));
        }
        let format = "--format=%(if)%(HEAD)%(then)%(refname:lstrip=2)%00%(objectname)%00%(upstream:remotename)%00%(upstream:remoteref)%00%(upstream)%(end)";
        let exit = self.git(cx).args(["for-each-ref", format, "refs/heads"]).read()?;
        let fields: Option<Vec<String>> = exit
            .stdout
            .lines()
            .find(|line| !line.is_empty())
            .map(|line| line.split('\0').map(str::to_owned).collect());
        Ok(match fields.map(<[String; 5]>::try_from) {
            Some(Ok([_, _, remote, remote_ref, _]))
                if remote.is_empty() || remote_ref.is_empty() =>
            {
                Err("its branch has no upstream")
            }
            Some(Ok([name, head, remote, remote_ref, tracking_ref])) => {
                Ok(Branch { name, head, remote, remote_ref, tracking_ref })
            }
            Some(Err(_)) => return Err(exit.nonsense(&exit.stdout)),
            None if self.resolve(cx, "HEAD")?.is_none() => Err("it has no commits yet"),
            None => Err(self.unfinished(cx)?.unwrap_or("detached: no branch is checked out")),
        })
    }

    /// What the person is in the middle of.
    fn unfinished(&self, cx: &Cx) -> Result<Option<&'static str>> {
        let folder = PathBuf::from(
            self.git(cx)
                .args(["rev-parse", "--absolute-git-dir"])
                .read()?
                .stdout
                .trim_end_matches('\n'),
        );
        let signs = [
            ("rebase-merge", "a rebase is in progress"),
            ("rebase-apply", "a rebase is in progress"),
            ("MERGE_HEAD", "a merge is in progress"),
            ("CHERRY_PICK_HEAD", "a cherry-pick is in progress"),
            ("REVERT_HEAD", "a revert is in progress"),
            ("BISECT_LOG", "a bisect is in progress"),
        ];
        Ok(signs.into_iter().find(|(file, _)| folder.join(file).exists()).map(|(_, what)| what))
    }

    /// Whether the remote can be asked without waking a key. `git config dot.background` overrides.
    fn may_be_checked_unasked(&self, cx: &Cx, branch: &Branch) -> Result<bool> {
        let setting = self
            .git(cx)
            .args(["config", "--type=bool", "dot.background"])
            .accept(&[0, 1])
            .read()?;
        if let Ok(choice) = setting.stdout.trim().parse() {
            return Ok(choice);
        }
        let url =
            self.git(cx).args(["ls-remote", "--get-url", "--", &branch.remote]).read()?.stdout;
        if ["http://", "https://"].iter().any(|scheme| url.starts_with(scheme)) {
            // A public repo answers without the credential helper, which may open a keyring's dialog.
            let probe = self.git(cx).args([
                "-c",
                "credential.helper=",
                "ls-remote",
                "--",
                &branch.remote,
                &branch.remote_ref,
            ]);
            return match remote(probe) {
                Err(error) if error.message == NEEDS_AUTHENTICATION => Ok(false),
                other => other.map(|_| true),
            };
        }
        let is_path = url.split('/').next().is_some_and(|start| !start.contains(':'));
        Ok(is_path || url.starts_with("file://") || url.starts_with("git://"))
    }

    fn compare_with_fetched(&self, cx: &Cx, branch: &Branch) -> Result<Option<Item>> {
        let tip = self
            .resolve(cx, &branch.fetched_ref())?
            .ok_or_else(|| Error::failed("the fetch brought nothing"))?;
        self.compare(cx, branch, &tip)
    }

    fn compare(&self, cx: &Cx, branch: &Branch, tip: &str) -> Result<Option<Item>> {
        let exit = self
            .git(cx)
            .args([
                "rev-list",
                "--left-right",
                "--count",
                &format!("{}...{tip}", branch.head),
                "--",
            ])
            .read()?;
        let counts: Vec<usize> =
            exit.stdout.split_whitespace().map_while(|count| count.parse().ok()).collect();
        let item = self.item().versions(Some(short(&branch.head)), Some(short(tip)));
        Ok(match counts[..] {
            [_, 0] => None,
            [0, behind] => {
                let changes = Changes::between(cx, &self.path, &branch.head, tip)?;
                Some(match self.obstacle(cx, &changes)? {
                    Some(why) => item.hold(why),
                    None => Item { reason: Some(describe(behind, &changes)), ..item },
                })
            }
            [ahead, behind] => Some(item.hold(format!("diverged: {ahead} ahead, {behind} behind"))),
            _ => return Err(exit.nonsense(&exit.stdout)),
        })
    }

    /// Why the branch cannot move, in either direction, without harm to the person's work.
    pub(super) fn obstacle(&self, cx: &Cx, changes: &Changes) -> Result<Option<String>> {
        match self.unfinished(cx)? {
            Some(why) => Ok(Some(why.to_owned())),
            None => changes.obstacle(cx),
        }
    }
}

/// `3 commits, 1 submodule`
pub(super) fn describe(commits: usize, changes: &Changes) -> String {
    let commits = counted(commits, "commit", "commits");
    match changes.list.iter().filter(|change| change.new.is_submodule()).count() {
        0 => commits,
        count => format!("{commits}, {}", counted(count, "submodule", "submodules")),
    }
}

pub(super) fn git_in<'a>(cx: &Cx<'a>, folder: &Path) -> Program<'a> {
    // The ceiling keeps a damaged repo from being taken for part of the one around it.
    let git = cx.program("git").inside(folder).env("GIT_OPTIONAL_LOCKS", "0");
    git.env("GIT_CEILING_DIRECTORIES", folder.parent().unwrap_or(folder))
}

impl Move {
    pub(super) fn before(&self, repo: &Repo) -> Before {
        Before {
            name: repo.name.clone(),
            version: self.branch.head.clone(),
            planned: Some(self.tip.clone()),
            place: Some((repo.path.clone(), self.branch.tracking_ref.clone())),
            ..Before::default()
        }
    }
}

/// Reads a git command that talks to the remote.
pub(super) fn remote(git: Program<'_>) -> Result<Exit> {
    const REFUSALS: [&str; 9] = [
        "permission denied",
        "authentication failed",
        "could not read username",
        "could not read password",
        "terminal prompts disabled",
        "unable to get password",
        "host key verification failed",
        "passphrase",
        "/dev/tty",
    ];
    let exit = git.accept(&[]).read()?;
    let said = exit.stderr.to_lowercase();
    if exit.code() == Some(0) {
        Ok(exit)
    } else if REFUSALS.iter().any(|refusal| said.contains(refusal)) {
        Err(Error::failed(NEEDS_AUTHENTICATION))
    } else {
        // The first line has the cause; the rest is git's general advice.
        Err(exit.stderr.lines().next().map_or_else(
            || exit.error(),
            |cause| Error::failed(cause.trim().trim_start_matches("fatal: ")),
        ))
    }
}

pub(super) fn short(commit: &str) -> &str {
    commit.get(..SHORT).unwrap_or(commit)
}
