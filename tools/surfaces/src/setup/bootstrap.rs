//! `setup --from URL`: the steps that systems bring for a new machine, one after the other.

use dot_tree::{Bootstrap, Error, Progress, Result, Scope, Step};

use crate::Cx;

fn all<'a>(cx: &Cx<'a>) -> impl Iterator<Item = &'a Bootstrap> {
    cx.tool().systems().iter().flat_map(|system| &system.bootstraps)
}

pub(super) fn plan<W>(cx: &Cx, url: &str) -> Result<Vec<Step<W>>> {
    let step = |bootstrap: &Bootstrap| Step {
        stage: bootstrap.stage,
        scope: Scope::Unchecked,
        attended: true,
        // There is nothing to pick, and only without the repo has the run failed.
        named: bootstrap.stage == 0,
        vital: bootstrap.stage == 0,
        ..Step::new((bootstrap.call)(url).command, bootstrap.title, Vec::new())
    };
    let mut steps: Vec<Step<W>> = all(cx).map(step).collect();
    steps.sort_by_key(|step| step.stage);
    if steps.is_empty() {
        Err(Error::usage(format!("{} takes nothing from a repo", cx.tool().name))
            .hint("leave `--from` out"))
    } else {
        Ok(steps)
    }
}

pub(super) fn apply<U>(cx: &Cx, url: &str, id: &str, progress: &Progress<U>) -> Result<()> {
    let Some(bootstrap) = all(cx).find(|bootstrap| (bootstrap.call)(url).command == id) else {
        return Ok(());
    };
    let (changed, ending) = progress.forward((bootstrap.call)(url));
    progress.changed(changed);
    if all(cx).all(|other| other.stage <= bootstrap.stage) {
        progress.note(&format!(
            "next, `{} setup` adds completions, a timer, your bar and your agents",
            cx.tool().name
        ));
    }
    ending
}
