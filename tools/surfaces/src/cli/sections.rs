//! Numbered sections that stream as steps run, with a live line for each running step.
//!
//! The earliest unfinished step prints as it goes. Later ones are held back until their turn, so
//! steps that run together never mix their lines.

use std::collections::{BTreeMap, HashMap};
use std::io::{Write, stdout};
use std::time::{Duration, Instant};

use console::Term;
use dot_tree::{Cancel, Event, Line, StepState, Tone};
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use super::forgiving::Forgiving;
use super::paint::{Painter, is_dumb};

const WAITING: &str = "Waiting";
const SPIN: Duration = Duration::from_millis(80);

pub(super) struct Sections {
    /// Made on first use: most calls never show one.
    live: Option<MultiProgress>,
    checks: HashMap<String, ProgressBar>,
    steps: BTreeMap<usize, Section>,
    cancel: Cancel,
    painter: Painter,
}

struct Section {
    unprinted: String,
    started: Instant,
    /// `None` once the step has ended.
    live_line: Option<ProgressBar>,
}

impl Sections {
    pub(super) fn new(cancel: Cancel) -> Self {
        Sections {
            live: None,
            checks: HashMap::new(),
            steps: BTreeMap::new(),
            cancel,
            painter: Painter::stdout(),
        }
    }

    pub(super) fn show(&mut self, event: Event<'_>) {
        match event {
            Event::Subject { line } => drop(writeln!(
                stdout(),
                "{}",
                self.painter.line(&Line::default().prose(Tone::Plain, line))
            )),
            Event::CheckStarted { title } => {
                let spinner =
                    self.spinner(&Line::new(Tone::Faint, "Checking").then(Tone::Plain, title));
                self.checks
                    .insert(title.to_owned(), spinner)
                    .inspect(ProgressBar::finish_and_clear);
            }
            Event::CheckEnded { title } => {
                drop(self.checks.remove(title).inspect(ProgressBar::finish_and_clear))
            }
            Event::Waiting { line } => {
                let spinner =
                    self.checks.remove(WAITING).unwrap_or_else(|| self.spinner(&WAITING.into()));
                self.checks.insert(WAITING.to_owned(), spinner.with_message(line.to_owned()));
            }
            Event::StepStarted { number, total, title } => {
                let heading = heading(number, total, title);
                let (unprinted, live_line) =
                    (self.painter.line(&heading) + "\n", Some(self.spinner(&title.into())));
                self.steps
                    .insert(number, Section { unprinted, started: Instant::now(), live_line });
            }
            Event::StepLine { number, line } => {
                let Some(section) = self.steps.get_mut(&number) else { return };
                section.unprinted +=
                    &format!("  {}\n", self.painter.line(&Line::new(Tone::Faint, line)));
                section.live_line.iter().for_each(|live| live.set_message(line.trim().to_owned()));
            }
            Event::StepEnded { number, report } => {
                let Some(section) = self.steps.get_mut(&number) else { return };
                section.unprinted +=
                    &format!("  {}\n\n", self.painter.line(&ending(report.state, section.started)));
                section.live_line.take().inspect(ProgressBar::finish_and_clear);
            }
        }
        self.print_what_is_due();
    }

    pub(super) fn has_running_step(&self) -> bool {
        !self.steps.is_empty()
    }

    pub(super) fn without_live_lines<T>(&self, work: impl FnOnce() -> T) -> T {
        match &self.live {
            Some(live) => live.suspend(work),
            None => work(),
        }
    }

    fn print_what_is_due(&mut self) {
        let mut text = String::new();
        while let Some(mut first) = self.steps.first_entry() {
            text += &std::mem::take(&mut first.get_mut().unprinted);
            if first.get().live_line.is_some() {
                break;
            }
            first.remove();
        }
        if !text.is_empty()
            && self.without_live_lines(|| stdout().write_all(text.as_bytes())).is_err()
        {
            // Whoever was watching has gone.
            self.cancel.stop();
        }
    }

    fn spinner(&mut self, label: &Line) -> ProgressBar {
        let painter = Painter::stderr();
        if painter.width.is_none() || is_dumb() {
            return ProgressBar::hidden();
        }
        let template = match painter.colour {
            true => "{spinner:.cyan} {prefix} {elapsed:.dim} {wide_msg:.dim}",
            false => "{spinner} {prefix} {elapsed} {wide_msg}",
        };
        console::set_colors_enabled_stderr(painter.colour);
        let style = ProgressStyle::with_template(template)
            .unwrap_or_else(|_| ProgressStyle::default_spinner());
        let spinner = ProgressBar::no_length()
            .with_style(style.tick_chars("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏ "))
            .with_prefix(painter.line(label))
            .with_finish(ProgressFinish::AndClear);
        let target = || {
            ProgressDrawTarget::term_like_with_hz(Box::new(Forgiving(Term::buffered_stderr())), 20)
        };
        let spinner =
            self.live.get_or_insert_with(|| MultiProgress::with_draw_target(target())).add(spinner);
        spinner.enable_steady_tick(SPIN);
        spinner
    }
}

pub(crate) fn heading(number: usize, total: usize, title: &str) -> Line {
    Line::new(Tone::Accent, format!("[{number}/{total}]")).then(Tone::Strong, title)
}

pub(crate) fn ending(state: StepState, started: Instant) -> Line {
    let words = match state {
        StepState::Planned | StepState::Done => {
            format!("done in {:.1}s", started.elapsed().as_secs_f32())
        }
        StepState::Failed => "failed".to_owned(),
        StepState::Skipped => "not done".to_owned(),
        StepState::NeedsYou => "needs you".to_owned(),
    };
    state.mark().then(Tone::Faint, words)
}
