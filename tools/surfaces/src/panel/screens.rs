//! The status, the inbox, jobs and history, as views.

use dot_tree::text::counted;
use dot_tree::{
    Call, CommandKind, Error, Group, Item, Line, Origin, Page, Result, State as GroupState, Tone,
    plan_line, unchecked_line,
};
use jiff::Timestamp;
use ratatui::crossterm::event::KeyCode;

use super::feed::Entry;
use super::state::State;
use super::view::{Intent, Node, View};
use crate::cli::error_page;

/// Of a run's items, or a decision's plan.
const DETAILS_SHOWN: usize = 4;

pub(super) fn sentence(text: &str) -> View {
    View { rows: vec![Node::new("", &Line::new(Tone::Faint, text))], ..View::default() }
}

fn failure(state: &State, error: &Error) -> View {
    View { rows: Node::rows(&error_page(error), Some(state.width())), ..View::default() }
}

pub(super) fn status(state: &State) -> View {
    let document = match &state.status {
        None => return sentence("Checking…"),
        Some(Err(error)) => return failure(state, error),
        Some(Ok(document)) => document,
    };
    let (mut view, mut calls, mut ticked) = (View::default(), Vec::<Call>::new(), 0);
    let (clear, groups): (Vec<&Group>, Vec<&Group>) = document
        .groups
        .iter()
        .partition(|group| group.state == GroupState::Current && group.items.is_empty());
    for group in groups {
        let remedy = state.tool.commands().iter().find(|leaf| {
            leaf.remedy && Some(state.tool.system_of(leaf).name) == group.system.as_deref()
        });
        let change = remedy.filter(|leaf| leaf.kind == CommandKind::Change);
        let (mut rows, lines) = group_rows(state, group, change.is_some());
        if let Some(leaf) = change.filter(|_| !lines.is_empty()) {
            ticked += lines.len();
            let at = calls.iter().position(|call| call.command == leaf.id).unwrap_or(calls.len());
            calls.extend((at == calls.len()).then(|| Call::new(&leaf.id)));
            calls[at].approved.get_or_insert_default().extend(lines);
        }
        if let Some(leaf) = remedy.filter(|_| change.is_none()) {
            let look = Node::button(
                KeyCode::Enter,
                &leaf.short_name(state.tool),
                &leaf.id,
                Intent::Run(vec![Call::new(&leaf.id)]),
            );
            rows.iter_mut().for_each(|row| row.buttons.push(look.clone()));
        }
        view.rows.extend(rows);
    }
    view.rows.extend(clear.into_iter().map(|group| Node::new("", &Line::group(group))));
    let checked =
        document.checked_at.map(|then| format!("Checked {}.", Line::age(then, state.now())));
    view.rows.extend(
        ["".to_owned()]
            .into_iter()
            .chain(checked)
            .map(|text| Node::new("", &Line::new(Tone::Faint, text))),
    );
    if ticked > 0 {
        view.buttons.push(Node::button(
            KeyCode::Char('a'),
            &format!("apply {}", counted(ticked, "item", "items")),
            "status",
            Intent::Run(calls),
        ));
    }
    view.buttons.push(Node::button(
        KeyCode::Char('r'),
        "refresh",
        "",
        Intent::Run(vec![Call::new("refresh")]),
    ));
    view
}

/// A group's rows, and the lines of a plan for what is ticked in it.
fn group_rows(state: &State, group: &Group, tickable: bool) -> (Vec<Node>, Vec<String>) {
    let own_key = format!("group:{}:{}", group.system.as_deref().unwrap_or_default(), group.id);
    let key = |item: &Item| format!("{own_key}:{}", item.id);
    let mut ticks: Vec<(String, String)> = group
        .items
        .iter()
        .filter(|item| tickable && item.counts())
        .map(|item| (key(item), plan_line(item)))
        .collect();
    if tickable && group.state == GroupState::Unchecked && group.items.is_empty() {
        ticks.push((own_key.clone(), unchecked_line(&group.title)));
    }
    let is_ticked = |key: &str| state.is_ticked(key, true);
    let heading = Node::new(&own_key, &Line::group(group));
    let mut rows = vec![if ticks.is_empty() {
        heading
    } else {
        heading.ticking(ticks.iter().map(|(key, _)| key.clone()).collect(), is_ticked)
    }];

    let (mut why, mut table) = (Page::default(), Page::default());
    why.indented(|page| {
        group
            .error
            .iter()
            .for_each(|error| page.line(Line::default().prose(Line::group(group).0[0].0, error)))
    });
    table.indented(|page| page.table(group.items.iter().map(Line::item)));
    rows.extend(Node::rows(&why, Some(state.width())));
    rows.extend(Node::rows(&table, None).into_iter().zip(&group.items).map(|(row, item)| {
        let row = Node { key: key(item), ..row };
        if tickable && item.counts() { row.ticking(vec![key(item)], is_ticked) } else { row }
    }));
    (rows, ticks.into_iter().filter(|(key, _)| is_ticked(key)).map(|(_, line)| line).collect())
}

pub(super) fn inbox(state: &State) -> View {
    list(state, "decision", &state.decisions, "No decision is waiting.", |decision| {
        let button = |key, label: &str| {
            Node::button(
                KeyCode::Char(key),
                label,
                &format!("decision {}", decision.id),
                run(&format!("inbox.{label}"), "id", decision),
            )
        };
        let plan = decision.plan.iter().map(|line| Line::new(Tone::Faint, format!("· {line}")));
        (
            decision.reason.iter().map(Line::from).chain(plan).collect(),
            vec![button('a', "approve"), button('x', "reject")],
        )
    })
}

pub(super) fn jobs(state: &State) -> View {
    list(state, "job", &state.jobs, "No jobs.", |job| {
        let subject = format!("job {}", job.id);
        let cancel = (job.state == "running").then(|| {
            Node::button(KeyCode::Char('x'), "cancel", &subject, run("jobs.cancel", "id", job))
        });
        (
            Vec::new(),
            [Node::button(KeyCode::Enter, "output", &subject, run("jobs.logs", "id", job))]
                .into_iter()
                .chain(cancel)
                .collect(),
        )
    })
}

pub(super) fn history(state: &State) -> View {
    list(state, "run", &state.runs, "No runs.", |entry| {
        let (subject, items) =
            (format!("run {}", entry.id), entry.steps.iter().flat_map(|step| &step.items));
        let undo = entry
            .undoable
            .then(|| Node::button(KeyCode::Char('u'), "undo", &subject, run("undo", "run", entry)));
        let details = items
            .take(DETAILS_SHOWN + 1)
            .map(|item| Line::new(Tone::Faint, plan_line(&item.item())));
        (
            details.collect(),
            [Node::button(KeyCode::Enter, "details", &subject, run("history", "run", entry))]
                .into_iter()
                .chain(undo)
                .collect(),
        )
    })
}

fn run(command: &str, key: &str, entry: &Entry) -> Intent {
    Intent::Run(vec![Call::new(command).with(key, entry.id)])
}

/// `parts` gives an entry's details and its buttons.
fn list(
    state: &State,
    kind: &str,
    entries: &Result<Vec<Entry>>,
    empty: &str,
    parts: impl Fn(&Entry) -> (Vec<Line>, Vec<Node>),
) -> View {
    let rows_of = |entry: &Entry| {
        let ((mut details, buttons), mut page) = (parts(entry), Page::default());
        if details.len() > DETAILS_SHOWN {
            details.splice(DETAILS_SHOWN.., [Line::new(Tone::Faint, "and more")]);
        }
        page.indented(|page| details.into_iter().for_each(|line| page.line(line)));
        let heading = Node {
            buttons,
            ..Node::new(format!("{kind}:{}", entry.id), &heading(entry, state.now()))
        };
        [heading].into_iter().chain(Node::rows(&page, Some(state.width())))
    };
    match entries {
        Ok(entries) if entries.is_empty() => sentence(empty),
        Ok(entries) => View { rows: entries.iter().flat_map(rows_of).collect(), ..View::default() },
        Err(error) => failure(state, error),
    }
}

pub(super) fn heading(entry: &Entry, now: Timestamp) -> Line {
    let line = Line::heading(
        format!("#{}", entry.id),
        &entry.line,
        &entry.state,
        Line::age(entry.started_at, now),
        &entry.origin,
    );
    if Origin::names_agent(&entry.origin) { agent_mark().and(line) } else { line }
}

pub(super) fn agent_mark() -> Line {
    Line::new(Tone::Accent, "[agent]")
}
