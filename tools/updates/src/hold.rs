//! Holds, which are kept in the config.

use dot_tree::toml_edit::{self, Array};
use dot_tree::{Access, Call, Code, Command, Context, Error, Kind, Message, Report, Result};

use crate::config::{check_hold, same};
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
        let held = held(cx);
        match items.iter().find(|item| !held.iter().any(|held| same(held, item))) {
            Some(free) => Err(Error::new(Code::NotFound, format!("{free} is not held"))
                .suggest(free, held.iter().map(String::as_str))),
            None => Ok(format!("Let {} be updated again", items.join(", "))),
        }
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

/// Each item's id as its source spells it, if it is there and can be held.
fn resolve(cx: &Cx, items: &[String]) -> Result<Vec<String>> {
    let abouts: Vec<_> = sources::all(cx.config).map(|source| source.about()).collect();
    let resolve = |item: &String| {
        check_hold(&abouts, item)?;
        let source = apply::usable(cx, item.split(':').next().unwrap_or_default())?;
        let ids: Vec<String> =
            source.names(cx)?.iter().map(|name| format!("{}:{name}", source.about().id)).collect();
        let absent = || {
            Error::new(Code::NotFound, format!("{item} is not installed"))
                .suggest(item, ids.iter().map(String::as_str))
        };
        ids.iter().find(|id| same(id, item)).cloned().ok_or_else(absent)
    };
    items.iter().map(resolve).collect()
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
    edit(cx, &items, |holds| remove(holds, &items))?;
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
        holds.or_insert(toml_edit::value(Array::new())).as_array_mut().map(change);
    })?;
    // Only their groups are checked now. The hold stands even if that fails.
    let groups: Vec<&str> = items.iter().filter_map(|item| item.split(':').next()).collect();
    let _ = cx.forward(Call { check: true, ..Call::new("updates.apply").with("targets", groups) });
    Ok(())
}

/// What has just been put back would be updated again by the next run.
pub(crate) fn offer_after_undo(cx: &Context<'_>, report: &mut Report) -> Result<()> {
    let (mut ids, mut notes) = (Vec::new(), Vec::new());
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
    let (hold, them) = (
        Call {
            origin: cx.call().origin.clone(),
            ..Call::new("updates.hold").with("items", ids.clone())
        },
        ids.join(", "),
    );
    let note = match cx.offer(&format!("Hold {them}, so that the next update leaves it?"))
        && cx.forward(hold.clone()).is_ok()
    {
        true => format!("Holding {them}."),
        false => format!(
            "The next update would bring it back: `{}` prevents that.",
            cx.tool().command_line(&hold)
        ),
    };
    report.notes.push(note);
    Ok(())
}
