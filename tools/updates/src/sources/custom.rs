use std::collections::HashSet;

use dot_tree::text::{redact, shorten};
use dot_tree::{Code, Error, Findings, Item, MOST_ITEMS, Program, Result, Scope};

use crate::config::Custom;
use crate::source::{self, About, Presence, Progress, Source, Stage, Step};
use crate::{Cx, version};

struct Commands {
    id: String,
    commands: Custom,
}

pub(super) fn source(id: &str, commands: &Custom) -> Box<dyn Source> {
    Box::new(Commands { id: id.to_owned(), commands: commands.clone() })
}

impl Source for Commands {
    fn about(&self) -> About {
        About {
            id: self.id.clone().into(),
            title: self.commands.title.as_ref().unwrap_or(&self.id).clone().into(),
            attended: self.commands.attended,
            undoable: false,
            installs: false,
            ..About::new("", "", Stage::Rest)
                .indivisible()
                .holds_itself("leave NAME out of its commands instead")
        }
    }

    fn presence(&self, cx: &Cx) -> Presence {
        // A `when` that cannot be expanded fails the source, so that it is not silently off.
        let when = self.when(cx).unwrap_or_default();
        match Presence::of_programs(cx, when.as_deref().as_slice()) {
            Presence::Found if self.commands.check.is_none() => Presence::Uncheckable,
            presence => presence,
        }
    }

    fn check(&self, cx: &Cx) -> Result<Findings> {
        self.when(cx)?;
        let exit = shell(cx, self.commands.check.as_deref().unwrap_or_default())
            .called("its check")
            .read()?;
        let mut seen = HashSet::new();
        let lines = exit.stdout.lines().map(str::trim).filter(|line| !line.is_empty());
        Ok(Findings {
            items: lines
                .map(|line| self.item(&redact(line)))
                .filter(|item| seen.insert(item.label()))
                // One too many is enough to have the check refused.
                .take(MOST_ITEMS + 1)
                .collect(),
            watch: Vec::new(),
        })
    }

    fn unchecked_work(&self) -> Option<String> {
        let command = redact(self.commands.apply.trim());
        Some(format!("runs `{}`, which cannot be undone", shorten(&command, 120)))
    }

    fn apply(&self, cx: &Cx, step: &Step, progress: &Progress) -> Result<()> {
        self.when(cx)?;
        let mut apply = shell(cx, &self.commands.apply)
            .called("its command")
            .interruptible(self.commands.apply_timeout.0);
        if self.commands.attended {
            if !cx.attended() {
                return Err(Error::new(Code::NeedsYou, "needs a terminal"));
            }
            apply = apply.attended("");
        }
        let result = apply.stream(progress).map(drop);
        if step.scope == Scope::Unchecked {
            return result.and(cx.cancel().checkpoint());
        }
        // What has left the list has been updated.
        match source::check(self, &cx.despite_cancel()) {
            Ok(after) => {
                let still: HashSet<_> =
                    after.items.iter().map(|item| (&item.name, &item.from)).collect();
                progress.changed(
                    step.items().filter(|item| !still.contains(&(&item.name, &item.from))).cloned(),
                );
                result
            }
            Err(unread) => result.and(Err(unread)),
        }
    }
}

impl Commands {
    fn when(&self, cx: &Cx) -> Result<Option<String>> {
        self.commands.when.as_ref().map(|program| cx.expand(program)).transpose()
    }

    fn item(&self, line: &str) -> Item {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [name, from, "->" | "→", to] => version::update(&self.id, name, from, to),
            _ => Item::new(&self.id, line),
        }
    }
}

fn shell<'a>(cx: &Cx<'a>, command: &str) -> Program<'a> {
    cx.program("/bin/sh").args(["-c", command]).in_own_locale()
}
