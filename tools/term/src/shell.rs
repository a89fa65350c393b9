//! Starting a shell with hooks that say, unseen, when it is at its prompt and how a command ended.
//!
//! They write marks to the terminal for [`Transcript`](crate::transcript::Transcript), and keep the
//! shell's [`State`] in a file.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use dot_tree::{Code, Error, Result, files};

use crate::Cx;
use crate::tab::Tab;

/// Keeps the usual REPLs from saving what is typed into them.
const NO_HISTORY: [&str; 6] = [
    "PYTHON_HISTORY=/dev/null",
    "NODE_REPL_HISTORY=",
    "PSQL_HISTORY=/dev/null",
    "MYSQL_HISTFILE=/dev/null",
    "SQLITE_HISTORY=/dev/null",
    "REDISCLI_HISTFILE=/dev/null",
];

pub(crate) const TAB_VARIABLE: &str = "DOT_TAB";
/// The shells that there are hooks for, each in a file of its name.
pub(crate) const HOOKED: [&str; 3] = ["bash", "zsh", "fish"];
/// From a command's end to the moment that the line editor takes keys.
const PROMPT_TIME: Duration = Duration::from_secs(2);
pub(crate) const GLANCE: Duration = Duration::from_millis(2);

const HOOK_FILES: [(&str, &str); 5] = [
    ("bashrc", include_str!("../hooks/bashrc")),
    ("bash", include_str!("../hooks/bash")),
    (".zshenv", include_str!("../hooks/zshenv")),
    ("zsh", include_str!("../hooks/zsh")),
    ("fish", include_str!("../hooks/fish")),
];

/// How to start a tab's shell.
pub(crate) struct Launch {
    pub(crate) shell: String,
    pub(crate) words: Vec<String>,
}

/// What the hooks last said.
pub(crate) enum State {
    AtPrompt {
        /// How many prompts the shell has shown.
        prompts: u64,
        jobs: u64,
    },
    Running {
        /// `PID.RANDOM`, which the shell exports as `DOT_TAB_SHELL`.
        token: String,
    },
    Unknown,
}

pub(crate) fn launch(cx: &Cx, id: &str) -> Result<Launch> {
    let program = find_shell(cx)?;
    let shell = program.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let hooks = place_hooks(cx)?;
    let text = |path: &Path| path.to_string_lossy().into_owned();

    let mut words = vec![
        "/usr/bin/env".to_owned(),
        format!("{TAB_VARIABLE}={id}"),
        format!("DOT_TAB_STATE={}", text(&state_file(cx, id))),
        format!("DOT_TAB_HOOKS={}", text(&hooks)),
    ];
    words.extend(NO_HISTORY.map(str::to_owned));
    match shell.as_str() {
        "bash" => {
            words.extend([text(&program), "--rcfile".to_owned(), text(&hooks.join("bashrc"))]);
        }
        "fish" => words.extend([
            text(&program),
            "--private".to_owned(),
            "--init-command".to_owned(),
            "source $DOT_TAB_HOOKS/fish".to_owned(),
        ]),
        "zsh" => words.extend([
            format!("DOT_ZDOTDIR={}", std::env::var("ZDOTDIR").unwrap_or_default()),
            format!("ZDOTDIR={}", text(&hooks)),
            text(&program),
        ]),
        _ => words.push(text(&program)),
    }
    Ok(Launch { shell, words })
}

fn find_shell(cx: &Cx) -> Result<PathBuf> {
    let chosen = cx
        .config
        .shell
        .clone()
        .or_else(|| std::env::var("SHELL").ok())
        .unwrap_or_else(|| "bash".to_owned());
    cx.find(cx.expand(&chosen)?).ok_or_else(|| {
        Error::new(Code::NotFound, format!("there is no shell `{chosen}`"))
            .hint("set `shell` under [term] in the config")
    })
}

fn place_hooks(cx: &Cx) -> Result<PathBuf> {
    let folder = cx.dirs().state("term/hooks");
    for (name, text) in HOOK_FILES {
        let file = folder.join(name);
        if !std::fs::read_to_string(&file).is_ok_and(|found| found == text) {
            files::replace(&file, text, true)?;
        }
    }
    Ok(folder)
}

pub(crate) fn state_file(cx: &Cx, id: &str) -> PathBuf {
    cx.dirs().state("term").join(id)
}

/// Calls on one tab take turns on this lock, so that each gets its own output.
pub(crate) fn turn_file(cx: &Cx, id: &str) -> PathBuf {
    state_file(cx, id).with_extension("lock")
}

impl State {
    pub(crate) fn of(cx: &Cx, tab: &Tab) -> Self {
        let read = || std::fs::read_to_string(state_file(cx, &tab.id));
        let mut text = read();
        // A hook empties the file just before it writes.
        if text.as_ref().is_ok_and(String::is_empty) {
            std::thread::sleep(GLANCE);
            text = read();
        }
        text.ok().and_then(|text| State::parse(&text)).unwrap_or(State::Unknown)
    }

    fn parse(text: &str) -> Option<Self> {
        match text.split_whitespace().collect::<Vec<_>>()[..] {
            ["prompt", _, prompts, jobs] => {
                Some(State::AtPrompt { prompts: prompts.parse().ok()?, jobs: jobs.parse().ok()? })
            }
            ["running", token] => Some(State::Running { token: token.to_owned() }),
            _ => None,
        }
    }
}

/// Whether a shell with hooks is at its prompt. If so, this returns once it takes keys there.
pub(crate) fn at_prompt(cx: &Cx, tab: &Tab) -> Result<bool> {
    let started = Instant::now();
    while matches!(State::of(cx, tab), State::AtPrompt { .. }) {
        if !tab.reads_lines() || started.elapsed() > PROMPT_TIME {
            return Ok(true);
        }
        cx.cancel().sleep(GLANCE)?;
    }
    Ok(false)
}
