//! Every command, found by typing, and run as on the command line.

use std::ffi::OsString;

use dot_tree::{Access, Call, Error, Leaf, Line, Page, Result, Tone, usage_error};
use ratatui::crossterm::event::KeyCode;

use super::state::State;
use super::view::{Intent, Node, Tab, View};
use crate::cli::{error_page, grammar};

pub(super) fn view(state: &State) -> View {
    let field = Node::new(
        "field",
        &Line::new(Tone::Faint, state.tool.name).then(Tone::Strong, &state.typed),
    );
    let words: Vec<String> =
        state.typed.to_lowercase().split_whitespace().map(str::to_owned).collect();
    let starts_with = |name: &str| {
        name.split('.').count() <= words.len()
            && name.split('.').zip(&words).all(|(part, word)| part == word)
    };
    let named = state.tool.commands().iter().filter(|leaf| {
        !leaf.hidden && (starts_with(&leaf.id) || leaf.alias.is_some_and(starts_with))
    });
    // While a word is being typed it may yet become another command's name.
    let named = named.max_by_key(|leaf| leaf.id.len()).filter(|leaf| {
        words.len() > leaf.path().count()
            || state.typed.ends_with(' ')
            || leaf.alias == words.first().map(String::as_str)
    });
    let mut view = named.map_or_else(|| matching(state, &words), |leaf| arguments(state, leaf));
    view.buttons.push(Node::button(KeyCode::Esc, "back", "", Intent::Go(Tab::Status)));
    View { field: Some(field), ..view }
}

/// The commands that mention `words`, those that are named so first.
fn matching(state: &State, words: &[String]) -> View {
    let has_all = |text: &str| words.iter().all(|word| text.contains(word));
    let leaves = state
        .tool
        .commands()
        .iter()
        .filter(|leaf| !leaf.hidden)
        .map(|leaf| (leaf, leaf.params().about()));
    let mut found: Vec<(&Leaf, String)> = leaves
        .filter(|(leaf, about)| has_all(&format!("{} {about}", leaf.id).to_lowercase()))
        .collect();
    found.sort_by_key(|(leaf, _)| (leaf.id != words.join("."), !has_all(&leaf.id)));
    let mut page = Page::default();
    page.table(found.iter().map(|(leaf, about)| {
        let class = Line::new(
            if leaf.access > Access::Write { Tone::Warn } else { Tone::Faint },
            leaf.access.name(),
        );
        vec![Line::new(Tone::Strong, leaf.id.replace('.', " ")), class, about.into()]
    }));
    let row = |(row, (leaf, _)): (Node, &(&Leaf, String))| {
        let name = leaf.id.replace('.', " ");
        // Only a read, or what was typed in full, runs at one stroke.
        let at_once = parse(state, &name)
            .ok()
            .filter(|_| leaf.access == Access::Read || name == words.join(" "));
        Node { key: format!("command:{}", leaf.id), ..row }
            .doing(at_once.map_or(Intent::Type(name + " "), |call| Intent::Run(vec![call])))
    };
    match found.is_empty() {
        true => super::screens::sentence("No command matches."),
        false => View {
            rows: Node::rows(&page, None).into_iter().zip(&found).map(row).collect(),
            ..View::default()
        },
    }
}

/// What `leaf` takes, and what is wrong with what has been typed so far.
fn arguments(state: &State, leaf: &Leaf) -> View {
    let (params, call, mut page) = (leaf.params(), parse(state, &state.typed), Page::default());
    page.line(Line::default().prose(Tone::Plain, &params.description()));
    page.gap();
    let help =
        |param: &dot_tree::Param| param.arg.get_help().map(ToString::to_string).unwrap_or_default();
    page.table(
        params
            .all
            .iter()
            .map(|param| vec![Line::new(Tone::Accent, param.arg.to_string()), help(param).into()]),
    );
    page.gap();
    page.blocks.extend(call.as_ref().err().into_iter().flat_map(|error| error_page(error).blocks));
    let run =
        call.ok().map(|call| Node::button(KeyCode::Enter, "run", "typed", Intent::Run(vec![call])));
    View {
        rows: Node::rows(&page, Some(state.width())),
        buttons: run.into_iter().collect(),
        ..View::default()
    }
}

fn parse(state: &State, line: &str) -> Result<Call> {
    let words = shlex::split(line).ok_or_else(|| Error::usage("a quote is not closed"))?;
    let words: Vec<OsString> =
        [state.tool.name.into()].into_iter().chain(words.into_iter().map(Into::into)).collect();
    let parsed = grammar::parse(state.tool, &[], &words).map_err(|cause| usage_error(&cause))?;
    match parsed.call(state.tool)? {
        _ if parsed.host.is_some() => {
            Err(Error::usage("the panel shows one machine").hint("start it with `--host NAME`"))
        }
        // Whoever presses Enter may not be who typed it.
        call if call.consent.yes => Err(Error::usage("the panel takes no `--yes`: it asks")),
        call => Ok(call),
    }
}
