//! A decision, and where it is kept.

use dot_tree::rusqlite::Row;
use dot_tree::text::redact;
use dot_tree::{
    Access, Call, Code, Context, Error, Filter, Json, Line, Page, Result, Tables, Tone,
};
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub(super) const TABLES: Tables = Tables {
    owner: "inbox",
    migrations: &[
        "
        CREATE TABLE decisions (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            state TEXT NOT NULL,
            command TEXT NOT NULL,
            params TEXT NOT NULL,
            line TEXT NOT NULL,
            reason TEXT NOT NULL,
            origin TEXT NOT NULL,
            plan TEXT NOT NULL,
            step TEXT,
            boot TEXT,
            created_at INTEGER NOT NULL,
            message TEXT
        );
        CREATE INDEX decisions_by_state ON decisions (state);
    ",
        "
        ALTER TABLE decisions ADD COLUMN tracked_by TEXT NOT NULL DEFAULT '[]';
        ALTER TABLE decisions ADD COLUMN last_run INTEGER;
    ",
    ],
};

const LIFETIME: SignedDuration = SignedDuration::from_hours(24);
const SETTLED_LISTED: u32 = 50;
const PLAN_LINES_SHOWN: usize = 12;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Decision {
    pub(super) id: i64,
    pub(super) state: State,
    pub(super) command: String,
    pub(super) params: Map<String, Value>,
    /// The call as a person would type it.
    pub(super) line: String,
    pub(super) reason: String,
    pub(super) origin: String,
    /// What it would do, a line for each thing.
    pub(super) plan: Vec<String>,
    /// Set if it is a step that an unattended run left, and not a proposal.
    pub(super) step: Option<String>,
    #[schemars(with = "String")]
    pub(super) created_at: Timestamp,
    #[schemars(with = "Option<String>")]
    pub(super) expires_at: Option<Timestamp>,
    /// The message that asks for it in Plannotator, until that is resolved.
    #[serde(skip)]
    pub(super) message: Option<String>,
    /// The groups of its system's status that counted its items when it was made.
    #[serde(skip)]
    pub(super) groups: Vec<String>,
    /// The latest run in history when it was made. An earlier release did not note that.
    #[serde(skip)]
    pub(super) last_run: Option<i64>,
    /// The status shows it to be cleared, though it is still stored as open.
    #[serde(skip)]
    pub(super) is_moot: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) enum State {
    Open,
    Approved,
    Rejected,
    Expired,
    Outdated,
    Cleared,
}

/// Every decision that is open, still has a message or is a rejected step, and the last few others, oldest first.
pub(super) fn recent(cx: &Context<'_>) -> Result<Vec<Decision>> {
    let query = "SELECT * FROM decisions WHERE state = ? OR (state = ? AND step NOT NULL) OR message NOT NULL OR id > (SELECT max(id) - ? FROM decisions) ORDER BY id";
    cx.store().read(&TABLES, |db| {
        db.prepare(query)?
            .query_map((Json(State::Open), Json(State::Rejected), SETTLED_LISTED), |row| {
                read(cx, row)
            })?
            .collect()
    })
}

/// The decision `id`, if it is still open.
pub(super) fn open(cx: &Context<'_>, id: i64) -> Result<Decision> {
    let hint = format!("`{} inbox list` has the open ones", cx.tool().name);
    match recent(cx)?.into_iter().find(|decision| decision.id == id) {
        Some(decision) if decision.state == State::Open => Ok(decision),
        Some(decision) => Err(Error::failed(format!(
            "decision {id} is no longer open: it is {}",
            decision.state.name()
        ))
        .hint(hint)),
        None => {
            Err(Error::new(Code::NotFound, format!("there is no open decision {id}")).hint(hint))
        }
    }
}

pub(super) fn add(
    cx: &Context<'_>,
    call: &Call,
    reason: &str,
    plan: Vec<String>,
    step: Option<&str>,
) -> Result<i64> {
    // Whatever a reboot was asked for, any reboot has settled it.
    let boot = (cx.tool().command(&call.command)?.access == Access::Power).then(boot_id).flatten();
    let line = cx.tool().command_line(call);
    let origin = cx.call().origin.to_string();
    let now = Timestamp::now().as_second();
    let groups = super::plan::tracking_groups(cx, call, &plan)?;
    let latest = cx.store().runs(&Filter { limit: 1, ..Filter::default() })?;
    let last_run = latest.first().map_or(0, |run| run.id);
    cx.store().write(&TABLES, |db| {
        let insert = "
            INSERT INTO decisions
                (state, command, params, line, reason, origin, plan, step, boot, created_at, tracked_by, last_run)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let values = (
            Json(State::Open),
            &call.command,
            Json(&call.params),
            line,
            redact(reason),
            origin,
            Json(plan),
            step,
            boot,
            now,
            Json(groups),
            last_run,
        );
        db.execute(insert, values)?;
        Ok(db.last_insert_rowid())
    })
}

fn boot_id() -> Option<String> {
    std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()
}

/// An open decision lapses by itself, so its state is worked out on each read.
fn read(cx: &Context<'_>, row: &Row<'_>) -> dot_tree::rusqlite::Result<Decision> {
    let (step, created_at): (Option<String>, _) =
        (row.get("step")?, Timestamp::from_second(row.get("created_at")?).unwrap_or_default());
    let mut decision = Decision {
        id: row.get("id")?,
        state: row.get::<_, Json<_>>("state")?.0,
        command: row.get("command")?,
        params: row.get::<_, Json<_>>("params")?.0,
        line: row.get("line")?,
        reason: row.get("reason")?,
        origin: row.get("origin")?,
        plan: row.get::<_, Json<_>>("plan")?.0,
        expires_at: created_at.checked_add(LIFETIME).ok().filter(|_| step.is_none()),
        message: row.get("message")?,
        groups: row.get::<_, Json<_>>("tracked_by")?.0,
        last_run: row.get("last_run")?,
        is_moot: false,
        step,
        created_at,
    };
    if decision.state == State::Open {
        let rebooted =
            row.get::<_, Option<String>>("boot")?.is_some_and(|boot| Some(boot) != boot_id());
        // One from the future is of unknown age: the clock has been set back.
        let lapsed = |end: Timestamp| {
            end <= Timestamp::now() || created_at.duration_since(Timestamp::now()).as_mins() > 5
        };
        if rebooted || decision.expires_at.is_some_and(lapsed) {
            decision.state = State::Expired;
        } else if super::plan::is_moot(cx, &decision) {
            decision.state = State::Cleared;
            decision.is_moot = true;
        }
    }
    Ok(decision)
}

impl State {
    pub(super) fn name(self) -> &'static str {
        match self {
            State::Open => "open",
            State::Approved => "approved",
            State::Rejected => "rejected",
            State::Expired => "expired",
            State::Outdated => "outdated",
            State::Cleared => "cleared",
        }
    }
}

impl Decision {
    pub(super) fn call(&self) -> Call {
        Call { params: self.params.clone(), ..Call::new(&self.command) }
    }

    /// Closes it. False if someone else did so first.
    pub(super) fn settle(&self, cx: &Context<'_>, state: State) -> Result<bool> {
        self.shift(cx, State::Open, state)
    }

    pub(super) fn shift(&self, cx: &Context<'_>, from: State, to: State) -> Result<bool> {
        let update = "UPDATE decisions SET state = ? WHERE id = ? AND state = ?";
        cx.store()
            .write(&TABLES, |db| Ok(db.execute(update, (Json(to), self.id, Json(from)))? == 1))
    }

    pub(super) fn show(&self, page: &mut Page) {
        let (state, when) = (self.state.name(), Line::ago(self.created_at));
        page.line(Line::heading(format!("#{}", self.id), &self.line, state, when, &self.origin));
        page.indented(|page| {
            page.line(&self.reason);
            self.plan_in_brief()
                .for_each(|line| page.line(Line::new(Tone::Faint, format!("· {line}"))));
        });
    }

    pub(super) fn plan_in_brief(&self) -> impl Iterator<Item = String> {
        let more = (self.plan.len() > PLAN_LINES_SHOWN).then(|| {
            format!(
                "and {} more; `{} --check` lists them all",
                self.plan.len() - PLAN_LINES_SHOWN,
                self.line
            )
        });
        self.plan.iter().take(PLAN_LINES_SHOWN).cloned().chain(more)
    }
}
