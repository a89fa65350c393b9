use dot_tree::{
    Code, Command, Error, Filter, Line, Output, Page, Result, RunRecord, StepState, Tone,
};
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Serialize;

use crate::Cx;

/// A list shows this many of a run's items.
const ITEMS_LISTED: usize = 6;

/// Show what was changed, when, and by whom
#[derive(clap::Args)]
struct History {
    /// A run's number; or only runs that touched this item (`npm:typescript`), group, system or command
    subject: Option<String>,
    /// Show this one run, in full
    #[arg(long, value_name = "NUMBER", conflicts_with_all = ["subject", "before"])]
    run: Option<u32>,
    /// Only runs older than this one
    #[arg(long, value_name = "NUMBER")]
    before: Option<u32>,
    /// How many runs to show
    #[arg(long, value_name = "COUNT", default_value_t = 10)]
    limit: u32,
}

#[derive(Serialize, JsonSchema)]
struct Runs {
    /// Newest first.
    runs: Vec<RunRecord>,
    #[serde(skip)]
    in_full: bool,
}

pub(crate) fn command() -> Command<()> {
    Command::read("history", history).example("npm:typescript").example("17")
}

impl History {
    /// A list shows a number as `#17`, so that is taken too.
    fn run_number(&self) -> Option<u32> {
        self.run.or_else(|| self.subject.as_ref()?.trim().trim_start_matches('#').parse().ok())
    }
}

fn history(cx: &Cx, args: History) -> Result<Runs> {
    if let Some(number) = args.run_number().map(i64::from) {
        let unknown = || {
            Error::new(Code::NotFound, format!("there is no run {number}"))
                .hint(format!("`{} history` lists them", cx.tool().name))
        };
        return Ok(Runs {
            runs: vec![cx.store().run(number)?.ok_or_else(unknown)?],
            in_full: true,
        });
    }

    let subject = args.subject.as_deref();
    let mut runs = cx.store().runs(&Filter {
        subject,
        before: args.before.map(i64::from),
        limit: args.limit,
    })?;
    if let Some(subject) = subject {
        runs.iter_mut().for_each(|run| keep_only(run, subject));
    }
    Ok(Runs { runs, in_full: false })
}

/// Cuts a run down to the step or the items that `subject` names, if it names any.
fn keep_only(run: &mut RunRecord, subject: &str) {
    let is = |text: &str| text.eq_ignore_ascii_case(subject);
    let mut steps = run.steps.clone();
    for step in steps.iter_mut().filter(|step| !is(&step.id)) {
        step.items.retain(|item| is(&item.id) || is(&item.name));
        step.left.retain(|item| is(&item.id) || is(&item.name));
    }
    steps.retain(|step| is(&step.id) || !step.items.is_empty() || !step.left.is_empty());
    if !steps.is_empty() {
        run.steps = steps;
    }
}

impl Output for Runs {
    fn show(&self, page: &mut Page) {
        if self.runs.is_empty() {
            return page.line("No runs.");
        }
        let zone = TimeZone::system();
        // The newest goes last, next to the prompt.
        for run in self.runs.iter().rev() {
            page.gap();
            page.line(heading(run, &zone));
            page.indented(|page| {
                if let Some(error) = run.error.as_ref().filter(|_| run.steps.is_empty()) {
                    page.line(Line::default().prose(Tone::Faint, error));
                }
                if self.in_full {
                    run.steps.iter().for_each(|step| step.show(page));
                } else {
                    digest(page, run);
                }
            });
        }
    }
}

fn heading(run: &RunRecord, zone: &TimeZone) -> Line {
    let when = zone.to_datetime(run.started_at).strftime("%Y-%m-%d %H:%M");
    Line::heading(
        format!("#{}", run.id),
        &run.line,
        &format!("{:?}", run.state).to_lowercase(),
        when,
        &run.origin,
    )
}

fn digest(page: &mut Page, run: &RunRecord) {
    let items = || run.steps.iter().flat_map(|step| &step.items);
    let row = |item: &dot_tree::ReportItem| {
        Line::item(&dot_tree::Item { name: item.id.clone(), ..item.item() })
    };
    page.table(items().take(ITEMS_LISTED).map(row));
    if let Some(more @ 1..) = items().count().checked_sub(ITEMS_LISTED) {
        page.line(
            Line::default().prose(Tone::Faint, &format!("and {more} more: add `--run {}`", run.id)),
        );
    }
    for step in
        run.steps.iter().filter(|step| step.state != StepState::Done || step.items.is_empty())
    {
        page.line(
            step.state
                .mark()
                .then(Tone::Plain, &step.title)
                .prose(Tone::Faint, step.message.as_deref().unwrap_or("")),
        );
    }
}
