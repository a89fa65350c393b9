//! A change's closing summary: what changed, what failed, and what needs the person.

use dot_status::text::counted;

use super::{Report, StepReport, StepState};
use crate::{Code, Error, Line, Output, Page, Tone};

/// How many of the items that a step left undone are named.
const LEFT_NAMED: usize = 8;

impl Output for Report {
    fn show(&self, page: &mut Page) {
        if self.steps.is_empty() {
            let state = if self.unproven { StepState::Skipped } else { StepState::Done };
            return page.line(state.mark().prose(Tone::Plain, &format!("{}.", self.idle)));
        }
        let mut steps: Vec<&StepReport> = self.steps.iter().collect();
        // What needs attention goes last, where it stays on the screen.
        steps.sort_by_key(|step| {
            [StepState::Skipped, StepState::Failed, StepState::NeedsYou]
                .iter()
                .position(|state| *state == step.state)
        });
        for step in steps {
            step.show(page);
        }
        page.gap();
        page.line(self.verdict());
        self.notes
            .iter()
            .for_each(|note| page.line(Line::new(Tone::Warn, "!").prose(Tone::Plain, note)));
    }

    fn failure(&self) -> Option<Error> {
        self.error.clone()
    }
}

impl Report {
    fn verdict(&self) -> Line {
        let items: usize = self.steps.iter().map(|step| step.items.len()).sum();
        let unchecked = self.steps.iter().filter(|step| {
            step.unchecked && matches!(step.state, StepState::Done | StepState::Planned)
        });
        let mut done = Vec::new();
        done.extend((items > 0).then(|| {
            format!(
                "{} {}",
                if self.check { "would change" } else { "changed" },
                counted(items, "item", "items")
            )
        }));
        done.extend(match unchecked.count() {
            0 => None,
            count => Some(format!(
                "{} {} unchecked",
                if self.check { "would run" } else { "ran" },
                counted(count, "step", "steps")
            )),
        });
        let mut sentence =
            if done.is_empty() { "nothing changed".to_owned() } else { done.join(" and ") };
        sentence[..1].make_ascii_uppercase();

        let mut line = Line::default();
        if self.error.as_ref().is_some_and(|error| error.code == Code::Interrupted) {
            line = line.then(Tone::Warn, "Interrupted.");
        }
        line = line.then(Tone::Strong, format!("{sentence}."));
        for (state, tone, one, many) in [
            (StepState::Failed, Tone::Bad, "step failed.", "steps failed."),
            (StepState::NeedsYou, Tone::Warn, "step needs you.", "steps need you."),
        ] {
            let count = self.steps.iter().filter(|step| step.state == state).count();
            if count > 0 {
                line = line.then(tone, counted(count, one, many));
            }
        }
        match self.run {
            Some(run) => line.then(Tone::Faint, format!("Run {run} in history.")),
            None => line,
        }
    }
}

impl StepState {
    pub fn mark(self) -> Line {
        match self {
            StepState::Planned => Line::new(Tone::Warn, "●"),
            StepState::Done => Line::new(Tone::Good, "✓"),
            StepState::Failed => Line::new(Tone::Bad, "✗"),
            StepState::Skipped => Line::new(Tone::Faint, "–"),
            StepState::NeedsYou => Line::new(Tone::Warn, "!"),
        }
    }
}

impl StepReport {
    pub fn show(&self, page: &mut Page) {
        let colon = if self.message.is_some() { ":" } else { "" };
        let heading = self.state.mark().then(Tone::Strong, format!("{}{colon}", self.title));
        let message = self.message.as_deref().unwrap_or_default();
        page.line(match self.state {
            StepState::Planned if self.unchecked => {
                heading.then(Tone::Faint, "would run without a check")
            }
            StepState::Done if self.items.is_empty() && !self.unchecked => {
                heading.then(Tone::Faint, "nothing changed")
            }
            StepState::Planned | StepState::Done => heading,
            StepState::Failed => heading.prose(Tone::Bad, message),
            StepState::Skipped => heading.prose(Tone::Faint, message),
            StepState::NeedsYou => heading.prose(Tone::Warn, message),
        });
        page.indented(|page| {
            page.items(self.items.iter().map(|item| item.item()), self.brief);
            page.diff(self.diff.as_deref().unwrap_or_default());
            for line in &self.last_lines {
                page.line(Line::new(Tone::Faint, format!("│ {line}")));
            }
            let fact = |label: &str, value: Line| vec![Line::new(Tone::Faint, label), value];
            let notes = self
                .notes
                .iter()
                .map(|note| fact("note", Line::default().prose(Tone::Plain, note)));
            let names: Vec<&str> =
                self.left.iter().take(LEFT_NAMED).map(|item| item.name.as_str()).collect();
            let more = if self.left.len() > LEFT_NAMED {
                format!(" and {} more", self.left.len() - LEFT_NAMED)
            } else {
                String::new()
            };
            let left = (!names.is_empty()).then(|| fact("left", (names.join(", ") + &more).into()));
            // A lone failure is the step's message already.
            let failures = self.left.iter().take(LEFT_NAMED).filter_map(|item| {
                let why = item.error.as_ref().filter(|why| !message.contains(*why))?;
                Some(fact(&item.name, Line::default().prose(Tone::Bad, why)))
            });
            let log = self.log.iter().map(|log| fact("log", log.into()));
            let hint =
                self.hint.iter().map(|hint| fact("hint", Line::default().prose(Tone::Plain, hint)));
            let retry = self.retry.iter().filter(|_| self.state != StepState::Skipped);
            let retry = retry.map(|retry| {
                fact(
                    if self.state == StepState::NeedsYou { "run" } else { "retry" },
                    Line::new(Tone::Accent, retry),
                )
            });
            page.table(notes.chain(left).chain(failures).chain(log).chain(hint).chain(retry));
        });
    }
}
