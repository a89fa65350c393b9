//! Holds, which are kept in the config.

use dot_tree::toml_edit::{self, Array};
use dot_tree::{Access, Call, Code, Command, Context, Error, Kind, Message, Report, Result};

use crate::config::{check_hold, same};
use crate::identity::Names;
use crate::{Config, Cx, apply, sources};

/// Keep packages or repos as they are, even under --force
#[derive(clap::Args)]
struct Hold {
    /// What to hold, such as `npm:typescript`
    #[arg(required = true, value_name = "GROUP:NAME")]
    items: Vec<String>,
}

/// Let held packages or repos be updated again
#[derive(clap::Args)]
struct Unhold {
    /// What to let go of, such as `npm:typescript`
    #[arg(required = true, value_name = "GROUP:NAME")]
    items: Vec<String>,
}

pub(crate) fn hold_command() -> Command<Config> {
    let preview =
        |cx: &Cx, Hold { items }: &Hold| Ok(format!("Hold {}", resolve(cx, items)?.join(", ")));
    Command::action("hold", Access::Write, preview, hold)
        .online()
        .suggest("items", apply::targets)
        .example("npm:typescript")
}

pub(crate) fn unhold_command() -> Command<Config> {
    let preview = |cx: &Cx, Unhold { items }: &Unhold| {
        entries_for(cx, items)?;
        Ok(format!("Let {} be updated again", items.join(", ")))
    };
    Command::action("unhold", Access::Ask, preview, unhold)
        .online()
        .suggest("items", |cx| Ok(held(cx)))
        .example("npm:typescript")
}

fn held(cx: &Cx) -> Vec<String> {
    let of = |id: String| {
        cx.config.holds(&id).map(|name| format!("{id}:{}", name.trim())).collect::<Vec<_>>()
    };
    sources::all(cx.config).flat_map(|source| of(source.about().id.into())).collect()
}

/// What to write in the config for each item, if it is there and can be held.
fn resolve(cx: &Cx, items: &[String]) -> Result<Vec<String>> {
    let abouts: Vec<_> = sources::all(cx.config).map(|source| source.about()).collect();
    let resolve = |item: &String| {
        check_hold(&abouts, item)?;
        let (group, written) = item.split_once(':').unwrap_or_default();
        let source = apply::usable(cx, group)?;
        let id = |name: &String| format!("{}:{name}", source.about().id);
        if let Some(identity) = Names::of(source.as_ref(), cx)?.find(cx, written)? {
            return Ok(id(&identity.hold_as));
        }
        let ids: Vec<String> = source.names(cx)?.iter().map(id).collect();
        let absent = || {
            Error::new(Code::NotFound, format!("{item} is not installed"))
                .suggest(item, ids.iter().map(String::as_str))
        };
        ids.iter().find(|id| same(id, item)).cloned().ok_or_else(absent)
    };
    items.iter().map(resolve).collect()
}

/// The entries of the config that hold `items`, under whichever of their names.
fn entries_for(cx: &Cx, items: &[String]) -> Result<Vec<String>> {
    let held = held(cx);
    let mut entries = Vec::new();
    for item in items {
        let is_entry = held.iter().any(|entry| same(entry, item));
        let others = entries_under_other_names(cx, item);
        if is_entry {
            // It goes even if it has become ambiguous, or its source is broken.
            entries.push(item.clone());
            entries.extend(others.unwrap_or_default());
            continue;
        }
        let others = others?;
        if others.is_empty() {
            let free = Error::new(Code::NotFound, format!("{item} is not held"));
            return Err(free.suggest(item, held.iter().map(String::as_str)));
        }
        entries.extend(others);
    }
    Ok(entries)
}

fn entries_under_other_names(cx: &Cx, item: &str) -> Result<Vec<String>> {
    let (group, written) = item.split_once(':').unwrap_or_default();
    let Ok(source) = apply::usable(cx, group) else { return Ok(Vec::new()) };
    let names = Names::of(source.as_ref(), cx)?;
    let id = names.id(cx, written)?;
    let mut entries = Vec::new();
    for hold in cx.config.holds(group) {
        let entry = format!("{group}:{}", hold.trim());
        let held = names.held_by(cx, hold);
        if !held.contains(&id) {
            continue;
        }
        if held.len() > 1 {
            let shared = Error::failed(format!("{entry} holds {}", held.join(" and ")));
            return Err(shared.hint(format!("hold the others, and then unhold {entry}")));
        }
        entries.push(entry);
    }
    Ok(entries)
}

fn hold(cx: &Cx, Hold { items }: Hold) -> Result<Message> {
    let ids = resolve(cx, &items)?;
    edit(cx, &ids, |holds| {
        for id in &ids {
            if !holds.iter().any(|held| held.as_str().is_some_and(|held| same(held, id))) {
                holds.push(id);
            }
        }
    })?;
    Ok(format!("Holding {}.", ids.join(", ")).into())
}

fn unhold(cx: &Cx, Unhold { items }: Unhold) -> Result<Message> {
    let entries = entries_for(cx, &items)?;
    edit(cx, &items, |holds| remove(holds, &entries))?;
    Ok(format!("No longer holding {}.", items.join(", ")).into())
}

/// A comment after one entry belongs, as TOML is parsed, to the next: it must not go with that.
fn remove(holds: &mut Array, items: &[String]) {
    let text = |part: Option<&toml_edit::RawString>| {
        part.and_then(toml_edit::RawString::as_str).unwrap_or_default().to_owned()
    };
    while let Some(at) = (0..holds.len()).find(|&at| {
        holds
            .get(at)
            .and_then(|held| held.as_str())
            .is_some_and(|held| items.iter().any(|item| same(item, held)))
    }) {
        let removed = holds.remove(at);
        let around = text(removed.decor().prefix()) + &text(removed.decor().suffix());
        let kept = if around.contains('#') { around.as_str() } else { "" };
        match holds.get_mut(at) {
            Some(next) => {
                let prefix = if at == 0 && !text(next.decor().prefix()).contains('\n') {
                    around.clone()
                } else {
                    format!("{kept}{}", text(next.decor().prefix()))
                };
                next.decor_mut().set_prefix(prefix);
            }
            None => holds.set_trailing(format!("{kept}{}", text(Some(holds.trailing())))),
        }
    }
}

fn edit(cx: &Cx, items: &[String], change: impl FnOnce(&mut Array)) -> Result<()> {
    cx.edit_setting("hold", |holds| {
        // One string may stand for a list.
        if let Some(only) = holds.as_str() {
            *holds = toml_edit::value(Array::from_iter([only]));
        }
        holds.or_insert(toml_edit::value(Array::new())).as_array_mut().map(change);
    })?;
    // Only their groups are checked now. The hold stands even if that fails.
    let groups: Vec<&str> = items.iter().filter_map(|item| item.split(':').next()).collect();
    let _ = cx.forward(Call { check: true, ..Call::new("updates.apply").with("targets", groups) });
    Ok(())
}

/// What has just been put back would be updated again by the next run.
pub(crate) fn offer_after_undo(cx: &Context<'_>, report: &mut Report) -> Result<()> {
    // A rolling release may downgrade a package in the course of an update.
    if cx.call().command == "updates.apply" {
        return Ok(());
    }
    let mut ids = Vec::new();
    let mut notes = Vec::new();
    for about in sources::all(&Config::default()).map(|source| source.about()) {
        let items =
            report.steps.iter().filter(|step| step.id == about.id).flat_map(|step| &step.items);
        let back: Vec<_> = items.filter(|item| item.kind == Some(Kind::Downgrade)).collect();
        match about.holds_itself {
            None => ids.extend(back.iter().map(|item| item.id.clone())),
            Some(how) if !back.is_empty() => {
                let names: Vec<&str> = back.iter().map(|item| item.name.as_str()).collect();
                notes.push(format!(
                    "The next update would bring it back. To hold it, {}.",
                    how.trim_end_matches(" instead").replace("NAME", &names.join(" "))
                ));
            }
            Some(_) => {}
        }
    }
    report.notes.extend(notes);
    if ids.is_empty() {
        return Ok(());
    }
    let them = ids.join(", ");
    let hold = Call::new("updates.hold").with("items", ids);
    let is_wanted = cx.offer(&format!("Hold {them}, so that the next update leaves it?"));
    let note = if is_wanted && cx.forward(hold.clone()).is_ok() {
        format!("Holding {them}.")
    } else {
        let command = cx.tool().command_line(&hold);
        format!("The next update would bring it back: `{command}` prevents that.")
    };
    report.notes.push(note);
    Ok(())
}
