//! Starting a shell with hooks that say, unseen, when it is at its prompt and how a command ended.
//!
//! They write marks to the terminal for [`Transcript`](crate::transcript::Transcript), and keep the
//! number of the current prompt in a file, which is empty while a command runs.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use dot_tree::{Code, Error, Result, files};

use crate::Cx;
use crate::tab::Tab;

pub(crate) const TAB_VARIABLE: &str = "DOT_TAB";
const STARTING_TIME: Duration = Duration::from_secs(30);
/// From a command's end to the moment that the line editor takes keys.
const PROMPT_TIME: Duration = Duration::from_secs(2);
const GLANCE: Duration = Duration::from_millis(2);

/// The shell's name, and the words that start it for the tab `id`.
pub(crate) fn launch(cx: &Cx, id: &str) -> Result<(String, Vec<String>)> {
    let chosen = cx
        .config
        .shell
        .clone()
        .or_else(|| std::env::var("SHELL").ok())
        .unwrap_or_else(|| "bash".to_owned());
    let missing = || {
        Error::new(Code::NotFound, format!("there is no shell `{chosen}`"))
            .hint("set `shell` under [term] in the config")
    };
    let program = cx.find(shellexpand::tilde(chosen.trim()).as_ref()).ok_or_else(missing)?;
    let (name, folder) = (
        program.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        cx.dirs().state("term/hooks"),
    );
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let place = |file: &str, hooks: &str| {
        files::replace(&folder.join(file), hooks, true).map(|()| text(&folder.join(file)))
    };

    let mut words = vec![
        "/usr/bin/env".to_owned(),
        format!("{TAB_VARIABLE}={id}"),
        format!("DOT_TAB_STATE={}", text(&state_file(cx, id))),
    ];
    match name.as_str() {
        "bash" => words.extend([
            text(&program),
            "--rcfile".to_owned(),
            place("bash", include_str!("../hooks/bash"))?,
        ]),
        "fish" => words.extend([
            text(&program),
            "--private".to_owned(),
            "--init-command".to_owned(),
            include_str!("../hooks/fish").to_owned(),
        ]),
        "zsh" => {
            place(".zshenv", include_str!("../hooks/zshenv"))?;
            words.extend([
                format!("DOT_ZDOTDIR={}", std::env::var("ZDOTDIR").unwrap_or_default()),
                format!("ZDOTDIR={}", text(&folder)),
                text(&program),
            ]);
        }
        _ => words.push(text(&program)),
    }
    Ok((name, words))
}

pub(crate) fn state_file(cx: &Cx, id: &str) -> PathBuf {
    cx.dirs().state("term").join(id)
}

fn prompt_number(cx: &Cx, tab: &Tab) -> Option<u64> {
    std::fs::read_to_string(state_file(cx, &tab.id)).ok()?.trim().parse().ok()
}

/// The number of the prompt that the tab's own shell is at, once it takes keys there.
pub(crate) fn at_prompt(cx: &Cx, tab: &Tab) -> Result<Option<u64>> {
    let started = Instant::now();
    while prompt_number(cx, tab).is_some() && tab.reads_lines() && started.elapsed() < PROMPT_TIME {
        cx.cancel().sleep(GLANCE)?;
    }
    Ok(prompt_number(cx, tab))
}

/// Waits for the prompt that follows a command's end, so that the next call finds it.
pub(crate) fn await_prompt(cx: &Cx, tab: &Tab, number: u64) -> Result<()> {
    let started = Instant::now();
    while prompt_number(cx, tab).is_none_or(|now| now < number) && started.elapsed() < PROMPT_TIME {
        cx.cancel().sleep(GLANCE)?;
    }
    Ok(())
}

/// Keys that are typed while a shell starts can be lost.
pub(crate) fn await_start(cx: &Cx, tab: &Tab) -> Result<Tab> {
    let (started, has_hooks) =
        (Instant::now(), ["bash", "zsh", "fish"].contains(&tab.shell.as_str()));
    loop {
        let ready = at_prompt(cx, tab)?.is_some();
        let now = tab
            .again(cx)?
            .filter(|now| !now.dead)
            .ok_or_else(|| Error::failed(format!("{} ended as soon as it started", tab.shell)))?;
        // Of any other shell, a prompt on the screen is all that can be seen.
        if ready || (!has_hooks && !crate::screen::text(cx, &now, 0..now.pane.height)?.is_empty()) {
            return Ok(now);
        }
        if started.elapsed() > STARTING_TIME {
            let slow = Error::new(
                Code::Timeout,
                format!("{} has shown no prompt in 30 seconds", tab.shell),
            );
            return Err(slow.hint(format!(
                "the tab is there: `{} term read {}` shows what it is doing",
                cx.tool().name,
                tab.pty_id
            )));
        }
        cx.cancel().sleep((started.elapsed() / 8).max(GLANCE))?;
    }
}
