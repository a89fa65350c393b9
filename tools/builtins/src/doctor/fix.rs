use dot_tree::{
    Access, Change, Checkup, Code, Command, Error, Finding, Item, Progress, Result, Step, Task,
};

use super::{examine, item};
use crate::Cx;

/// Fix what doctor has found, where it can
#[derive(clap::Args)]
struct Fix {
    /// Only these checks, by the ids that `doctor --json` gives
    #[arg(value_name = "CHECK")]
    checks: Vec<String>,
}

pub(super) fn command() -> Command<()> {
    Command::change::<Fix>("fix", Access::Ask)
        .suggest("checks", |cx| Ok(ids(cx).into_iter().map(str::to_owned).collect()))
        .example("--check")
        .example("store")
}

fn ids(cx: &Cx) -> Vec<&'static str> {
    cx.checkups().iter().map(|(checkup, _)| checkup.id).collect()
}

impl Change<()> for Fix {
    type Work = Finding;
    type Undo = ();

    fn plan(&self, cx: &Cx) -> Result<Vec<Step<Finding>>> {
        let ids = ids(cx);
        if let Some(unknown) =
            self.checks.iter().find(|name| !ids.iter().any(|id| id.eq_ignore_ascii_case(name)))
        {
            return Err(
                Error::usage(format!("there is no check `{unknown}`")).suggest(unknown, ids)
            );
        }
        let step = |(checkup, findings): (&Checkup, Vec<Finding>)| {
            let (fixable, rest): (Vec<_>, Vec<_>) =
                findings.into_iter().partition(|finding| finding.fix.is_some());
            let ticked = fixable.iter().any(|finding| !finding.advice);
            let task =
                |finding| Task { item: item(checkup, &finding), undoable: false, work: finding };
            Step {
                ticked,
                attended: true,
                named: !self.checks.is_empty(),
                left_alone: rest.iter().filter(|finding| !finding.advice).count(),
                retry: Some(serde_json::json!({"checks": [checkup.id]})),
                ..Step::new(checkup.id, checkup.title, fixable.into_iter().map(task).collect())
            }
        };
        let wanted = |id: &str| {
            self.checks.is_empty() || self.checks.iter().any(|name| name.eq_ignore_ascii_case(id))
        };
        Ok(examine(cx, wanted).into_iter().map(step).collect())
    }

    fn apply(cx: &Cx, step: &Step<Finding>, progress: &Progress<()>) -> Result<()> {
        let results: Vec<Result<()>> = step
            .tasks
            .iter()
            .flat_map(|task| &task.work.fix)
            .map(|fix| fix(cx, progress))
            .collect();
        let left: Vec<Finding> = examine(&cx.despite_cancel(), |id| id == step.id)
            .into_iter()
            .flat_map(|(_, findings)| findings)
            .collect();
        let fixed = step
            .tasks
            .iter()
            .filter(|task| left.iter().all(|finding| finding.message != task.work.message));
        progress.changed(
            fixed.map(|task| Item {
                name: format!("fixed: {}", task.item.name),
                ..task.item.clone()
            }),
        );
        // A fix that is for people only waits for one.
        results.into_iter().collect::<Result<()>>().map_err(|error| match error.code {
            Code::Refused => Error { code: Code::NeedsYou, ..error },
            _ => error,
        })
    }

    fn nothing_to_do(&self, cx: &Cx, steps: &[&Step<Finding>]) -> String {
        let tool = cx.tool().name;
        match (
            steps.iter().map(|step| step.left_alone).sum(),
            steps.iter().find(|step| !step.tasks.is_empty()),
        ) {
            (1usize.., _) => {
                format!("Nothing can be fixed from here; `{tool} doctor` says what to do by hand")
            }
            (0, Some(advice)) => format!(
                "Nothing is broken. To follow advice, name it: `{tool} doctor fix {}`",
                advice.id
            ),
            (0, None) => "There is nothing to fix".to_owned(),
        }
    }
}
