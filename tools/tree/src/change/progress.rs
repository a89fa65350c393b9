use std::collections::{HashMap, HashSet, VecDeque};
use std::fs::File;
use std::io::Write;
use std::marker::PhantomData;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use dot_status::Item;
use dot_status::secrets::{LineRedactor, redact};
use dot_status::text::{printable, shorten};
use serde::Serialize;

use super::execute::Slot;
use crate::context::Parent;
use crate::store::Run;
use crate::{Context, Dirs, Event, Result, Scope, Step, StepReport, locked};

const LAST_LINES: usize = 8;
const LONGEST_LINE: usize = 1000;
/// Past this many bytes, a step's lines are neither logged nor shown, except its last few.
const MOST_OUTPUT: usize = 8 << 20;

/// A running step's line to the person and to history. `U` is its undo record.
pub struct Progress<'a, U> {
    pub(super) context: Context<'a>,
    run: &'a Run<'a>,
    command: &'a str,
    number: usize,
    step: &'a str,
    scope: Scope,
    account: Mutex<Account>,
    undo: PhantomData<fn(U)>,
}

/// What a step has said of itself.
#[derive(Default)]
pub(super) struct Account {
    pub(super) changed: Vec<Item>,
    /// `changed` is known to be complete.
    pub(super) read_back: bool,
    pub(super) undoable: HashSet<String>,
    pub(super) needless: HashSet<String>,
    /// Why an item failed, by id.
    pub(super) failures: HashMap<String, String>,
    pub(super) notes: Vec<String>,
    /// An inner call has recorded how to take back what this step changed.
    pub(super) forwarded_undoable: bool,
    /// The step of an inner call that needs the person.
    pub(super) waiting: Option<StepReport>,
    pub(super) last_lines: VecDeque<String>,
    pub(super) log: Option<(PathBuf, File)>,
    written: usize,
    redactor: LineRedactor,
}

impl<'a, U> Progress<'a, U> {
    pub(super) fn new<W>(slot: Slot<'a>, step: &'a Step<W>) -> Self {
        Progress {
            context: slot.context,
            run: slot.run,
            command: &slot.command.id,
            number: slot.number,
            step: &step.id,
            scope: step.scope,
            account: Mutex::default(),
            undo: PhantomData,
        }
    }

    /// Shows a line in the step's section, and logs it.
    pub fn line(&self, text: &str) {
        let mut account = self.account();
        let line = printable(text);
        let line = shorten(&account.redactor.line(&line), LONGEST_LINE).into_owned();
        if account.written < MOST_OUTPUT {
            account.written += line.len() + 1;
            let shown = if account.written < MOST_OUTPUT {
                &line
            } else {
                "(the rest of the output is left out)"
            };
            if account.log.is_none() {
                account.log = self.open_log();
            }
            // A log that cannot be written is no reason to abandon a change half-way.
            let _ =
                account.log.as_mut().map(|(_, log)| log.write_all(format!("{shown}\n").as_bytes()));
            self.context
                .session
                .frontend
                .event(Event::StepLine { number: self.number, line: shown });
        }
        if account.last_lines.len() == LAST_LINES {
            account.last_lines.pop_front();
        }
        account.last_lines.push_back(line);
    }

    /// Stores durably, by item id, what would take back changes that are about to be made.
    pub fn record(&self, records: impl IntoIterator<Item = (String, U)>) -> Result<()>
    where
        U: Serialize,
    {
        let records: Vec<(String, U)> = records.into_iter().collect();
        self.run.record_undo(self.command, self.step, &records)?;
        self.account().undoable.extend(records.into_iter().map(|(id, _)| id));
        Ok(())
    }

    /// Reports all that was found to have changed. A planned item that is not among it fails the step.
    pub fn changed(&self, items: impl IntoIterator<Item = Item>) {
        let mut account = self.account();
        account.changed.extend(items);
        account.read_back = true;
    }

    /// Reports, by id, planned items that turned out to need nothing.
    pub fn needless(&self, ids: impl IntoIterator<Item = String>) {
        self.account().needless.extend(ids);
    }

    /// Reports why the item with this id failed, in a step where each has a result of its own.
    pub fn failed(&self, id: &str, why: &str) {
        self.account().failures.insert(id.to_owned(), redact(why).into_owned());
    }

    /// Leaves the person something to know, in the summary.
    pub fn note(&self, text: &str) {
        self.account().notes.push(redact(text).into_owned());
    }

    pub(super) fn as_parent(&self) -> Parent {
        Parent { run: self.run.id, has_shown_it: self.scope != Scope::Unchecked }
    }

    pub(super) fn close(self) -> Account {
        self.account.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn account(&self) -> MutexGuard<'_, Account> {
        locked(&self.account)
    }

    fn open_log(&self) -> Option<(PathBuf, File)> {
        let path = self.run.log_path(self.step);
        Dirs::create_parent(&path).ok()?;
        File::create(&path).ok().map(|file| (path, file))
    }
}
