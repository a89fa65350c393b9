//! The methods that only a panel has.

use std::collections::HashMap;
use std::sync::mpsc::{self, SyncSender};
use std::time::{Duration, Instant};

use dot_tree::{Answer, Code, Error, Origin, Period, Result, Tool, typed_args};
use jiff::Timestamp;
use ratatui::style::Stylize;
use serde::Deserialize;
use serde_json::{Value, json};

use super::input::key_named;
use super::mailbox::{Mailbox, Message};
use super::state::State;
use super::view::{Intent, Node};
use super::{svg, ui};
use crate::catalog::Object;
use crate::control::{Panel, read_params};

pub(crate) const METHODS: [&str; 10] = [
    "ui.snapshot",
    "ui.click",
    "ui.fill",
    "ui.press",
    "ui.wait",
    "ui.screenshot",
    "ui.close",
    "app.clock",
    "app.stats",
    "app.logs",
];
/// The panel's thread answers nothing while a program has its terminal.
const PATIENCE: Duration = Duration::from_secs(5);
const ROWS_OUTLINED: usize = 100;

pub(super) struct Request {
    method: String,
    params: Object,
    /// Once this has passed nobody waits for it, so it is not acted on.
    deadline: Instant,
    reply: SyncSender<Result<Value>>,
}

pub(super) struct Remote {
    /// The number in each control's ref, by its key.
    refs: HashMap<String, usize>,
    waiting: Vec<(ui::Wait, Request)>,
    started: Instant,
    pub(super) last_request: Instant,
    requests: u64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Clock {
    set: Option<Timestamp>,
    advance: Option<Period>,
    #[serde(default)]
    reset: bool,
}

pub(super) fn methods(tool: &'static Tool, mailbox: Mailbox) -> Panel {
    let ask = move |method: &str, params: Object| {
        let wait = (method == "ui.wait")
            .then(|| arguments::<ui::Wait>(tool, method, &params))
            .transpose()?;
        let patience = wait.as_ref().map_or(PATIENCE, |wait| {
            Duration::from_secs(wait.timeout).max(Duration::from_millis(200))
        });
        let (reply, replied) = mpsc::sync_channel(1);
        mailbox.send(Message::Request(Request {
            method: method.to_owned(),
            params,
            deadline: Instant::now() + patience,
            reply,
        }));
        replied.recv_timeout(patience).map_err(|_| match wait {
            Some(ui::Wait { text: Some(text), gone, .. }) => Error::new(
                Code::Timeout,
                format!("`{text}` did not {}", if gone { "go" } else { "show" }),
            ),
            Some(_) => Error::new(Code::Timeout, "a call is still running"),
            None => Error::new(
                Code::Busy,
                "busy: the panel has lent its terminal to a program, or is closing",
            ),
        })?
    };
    Box::new(move |method, params| METHODS.contains(&method).then(|| ask(method, params)))
}

/// A method's parameters, as the `ui` command of its name takes them.
fn arguments<A: clap::FromArgMatches>(tool: &Tool, method: &str, params: &Object) -> Result<A> {
    typed_args(&tool.command(method)?.params().parse(params)?)
}

impl Default for Remote {
    fn default() -> Self {
        Remote {
            refs: HashMap::new(),
            waiting: Vec::new(),
            started: Instant::now(),
            last_request: Instant::now(),
            requests: 0,
        }
    }
}

impl Remote {
    pub(super) fn answer(&mut self, state: &mut State, request: Request) {
        (self.last_request, self.requests) = (Instant::now(), self.requests + 1);
        match request.method.as_str() {
            _ if request.deadline < Instant::now() => {}
            "ui.wait" => self.waiting.extend(
                arguments(state.tool, &request.method, &request.params).map(|wait| (wait, request)),
            ),
            method => drop(request.reply.send(self.dispatch(state, method, request.params))),
        }
    }

    /// Answers the waits that the latest frame ends.
    pub(super) fn settle(&mut self, state: &State) {
        self.waiting.retain(|(_, request)| Instant::now() < request.deadline);
        let shows = |text: &String| {
            let view = &state.view;
            let mut nodes = view
                .tabs
                .iter()
                .chain(&view.field)
                .chain(&view.rows)
                .chain(view.buttons(state.selected));
            console::strip_ansi_codes(&view.note).contains(text)
                || nodes.any(|node| node.plain().contains(text))
        };
        let is_over = |(wait, _): &mut (ui::Wait, Request)| match &wait.text {
            Some(text) => shows(text) != wait.gone,
            None => state.status.is_some() && (!state.is_working() || state.is_asking()),
        };
        for (_, request) in self.waiting.extract_if(.., is_over).collect::<Vec<_>>() {
            let _ = request.reply.send(Ok(self.outline(state).json()));
        }
    }

    fn dispatch(&mut self, state: &mut State, method: &str, params: Object) -> Result<Value> {
        let (tool, origin) = (state.tool, &Origin::Ui);
        state.review();
        if ["ui.click", "ui.fill", "ui.press", "ui.close"].contains(&method) {
            // Not even the ticks may move while the person is deciding.
            if state.is_asking() {
                return Err(Error::new(
                    Code::Refused,
                    "the panel is asking the person, and only they can answer",
                )
                .hint("wait for the question to go"));
            }
            state.touched(origin);
            state.note(method.to_owned());
        }
        match method {
            "ui.click" => state.click(
                &self.find(state, &arguments::<ui::Click>(tool, method, &params)?.target)?,
                origin,
            ),
            "ui.press" => state
                .input(&key_named(&arguments::<ui::Press>(tool, method, &params)?.key)?, origin),
            "ui.fill" => {
                let ui::Fill { target, text, .. } = arguments(tool, method, &params)?;
                if Some(&self.find(state, &target)?)
                    != state.view.field.as_ref().map(|field| &field.key)
                {
                    return Err(Error::usage(format!("{target} is not a field"))
                        .hint("the tab Commands has one"));
                }
                state.fill(text, origin)?;
            }
            "ui.close" => state.act(Intent::Quit, origin),
            "ui.screenshot" => {
                return Ok(self
                    .picture(state, arguments::<ui::Screenshot>(tool, method, &params)?.annotate)
                    .json());
            }
            "app.clock" => return clock(state, read_params(Some(params))?),
            "app.logs" => return Ok(json!({"lines": state.log})),
            "app.stats" => {
                let (uptime, size) = (self.started.elapsed().as_millis(), state.size);
                return Ok(
                    json!({"frames": state.frame.count, "requests": self.requests, "uptimeMs": uptime, "columns": size.width, "rows": size.height}),
                );
            }
            _ => arguments::<ui::Snapshot>(tool, method, &params).map(drop)?,
        }
        state.review();
        state
            .complaint
            .clone()
            .filter(|_| method != "ui.snapshot")
            .map_or_else(|| Ok(self.outline(state).json()), Err)
    }

    fn reference(&mut self, key: &str) -> String {
        let next = self.refs.len() + 1;
        format!("e{}", self.refs.entry(key.to_owned()).or_insert(next))
    }

    /// The key of the control that `target` names.
    fn find(&self, state: &State, target: &str) -> Result<String> {
        let number: Option<usize> =
            target.trim_start_matches('@').strip_prefix('e').and_then(|number| number.parse().ok());
        let is_meant = |node: &&Node| {
            number.map_or_else(
                || node.plain().contains(target),
                |number| self.refs.get(&node.key) == Some(&number),
            )
        };
        let found: Vec<&Node> = state.view.controls(state.selected).filter(is_meant).collect();
        let hint = "a snapshot has the refs of what is there now";
        match found[..] {
            [only] => Ok(only.key.clone()),
            [] => {
                Err(Error::new(Code::NotFound, format!("the panel has no control `{target}` now"))
                    .hint(hint))
            }
            _ => Err(Error::usage(format!("{} controls have `{target}`", found.len())).hint(hint)),
        }
    }

    fn outline(&mut self, state: &State) -> ui::Outline {
        let (view, first) = (
            &state.view,
            state
                .selected
                .saturating_sub(ROWS_OUTLINED / 2)
                .min(state.view.rows.len().saturating_sub(ROWS_OUTLINED)),
        );
        let mut describe = |role: &str, node: &Node, selected: bool| {
            let text = Value::from(node.plain().split_whitespace().collect::<Vec<_>>().join(" "));
            let marks = [(node.ticked == Some(true), " [checked]"), (selected, " [selected]")];
            let marks: String = marks.iter().filter(|(is, _)| *is).map(|(_, mark)| *mark).collect();
            match (node.key.as_str(), node.ticked) {
                ("", _) if text == "" => String::new(),
                ("", _) => format!("- text {text}\n"),
                (key, ticked) => format!(
                    "- {} {text} [ref={}]{marks}\n",
                    ticked.map_or(role, |_| "checkbox"),
                    self.reference(key)
                ),
            }
        };
        let more =
            |count: usize| if count > 0 { format!("- {count} more rows\n") } else { String::new() };
        let mut outline: String =
            view.tabs.iter().map(|tab| describe("tab", tab, tab.key == state.tab.key())).collect();
        outline.extend(view.field.iter().map(|field| describe("textbox", field, false)));
        outline += &more(first);
        outline.extend(
            view.rows
                .iter()
                .enumerate()
                .skip(first)
                .take(ROWS_OUTLINED)
                .map(|(at, row)| describe("row", row, at == state.selected)),
        );
        outline += &more(view.rows.len().saturating_sub(first + ROWS_OUTLINED));
        outline += &describe("", &Node::painted("", view.note.clone()), false);
        outline
            .extend(view.buttons(state.selected).map(|button| describe("button", button, false)));
        ui::Outline {
            tab: format!("{:?}", state.tab).to_lowercase(),
            running: state.is_working(),
            outline,
        }
    }

    fn picture(&mut self, state: &mut State, annotate: bool) -> ui::Picture {
        state.update();
        let mut buffer = state.frame.buffer.clone();
        for (area, key) in state.frame.areas.iter().filter(|_| annotate) {
            let label = self.reference(key).yellow().reversed();
            // A row's goes at its end, a tab's under it and a button's over it, so that none hides its own text.
            let (x, y) = match area.y {
                0 => (area.x + 1, 1),
                y if y + 1 == state.size.height => (area.x + 1, y.saturating_sub(2)),
                y => (area.right().saturating_sub(label.width() as u16 + 1), y),
            };
            buffer.set_span(x, y, &label, state.size.width);
        }
        ui::Picture { text: svg::text(&buffer), svg: svg::svg(&buffer), as_svg: false }
    }
}

/// Reads the time that the panel works its ages out from, or pins it, so that pictures can be compared.
fn clock(state: &mut State, Clock { set, advance, reset }: Clock) -> Result<Value> {
    let pinned = set.or(state.clock.filter(|_| !reset));
    let advanced =
        advance.map(|by| pinned.unwrap_or_else(Timestamp::now).checked_add(by.0)).transpose();
    state.clock = advanced.map_err(Error::usage)?.or(pinned);
    Ok(json!({"now": state.now(), "pinned": state.clock.is_some()}))
}
