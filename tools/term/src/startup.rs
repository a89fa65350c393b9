//! Waiting for a shell to start, and giving the hooks to one that has started without them.
//!
//! `exec bash`, or `exec fish` at the end of a `.bashrc`, starts a shell that has read only the
//! person's files. No variable makes every shell read one more, so it is told to at its prompt.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use dot_tree::{Code, Error, Result};

use crate::keyboard::{self, Manner};
use crate::shell::{self, GLANCE, HOOKED, State};
use crate::tab::Tab;
use crate::{Cx, line, screen};

const STARTING_TIME: Duration = Duration::from_secs(30);
const HOOKING_TIME: Duration = Duration::from_secs(3);

/// An interactive shell that has the tab's terminal, takes keys, and has no hooks.
pub(crate) struct BareShell {
    name: &'static str,
    /// It has taken the place of the shell that had them, which will report nothing more.
    pub(crate) is_replacement: bool,
}

impl BareShell {
    pub(crate) fn find(cx: &Cx, tab: &Tab) -> Option<Self> {
        let State::Running { token } = State::of(cx, tab) else { return None };
        let pid = foreground_pid(tab)?;
        let process = PathBuf::from(format!("/proc/{pid}"));
        let name = interactive_shell(&process)?;
        // This is the environment that it started with, so a shell's own token is never in it.
        let inherited = format!("DOT_TAB_SHELL={token}");
        let is_bare = nul_separated(&process.join("environ"))?.contains(&inherited);
        let reads_terminal = process.join("fd/0").read_link().ok()? == tab.pane.tty;
        if !is_bare || !reads_terminal || tab.reads_lines() {
            return None;
        }
        Some(BareShell { name, is_replacement: token.starts_with(&format!("{pid}.")) })
    }

    /// Has it read the hooks, unless something is typed at its prompt. Returns whether it has them now.
    pub(crate) fn add_hooks(&self, cx: &Cx, tab: &Tab) -> Result<bool> {
        let Some(tab) = tab.again(cx)? else { return Ok(false) };
        if line::is_half_typed(&tab, &line::before_cursor(cx, &tab)?) {
            return Ok(false);
        }
        // The spaces are for a start-up file that is asking for one key, and for HISTCONTROL.
        let command = format!("  source \"$DOT_TAB_HOOKS/{}\"\r", self.name);
        keyboard::type_text(cx, &tab, &command, Manner::Typed)?;
        let started = Instant::now();
        while started.elapsed() < HOOKING_TIME {
            if shell::at_prompt(cx, &tab)? {
                return Ok(true);
            }
            cx.cancel().sleep(GLANCE)?;
        }
        Ok(false)
    }
}

fn foreground_pid(tab: &Tab) -> Option<u32> {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", tab.pane.pid?)).ok()?;
    // `tpgid` is the sixth field after the program's name.
    stat.rsplit_once(')')?.1.split_whitespace().nth(5)?.parse().ok()
}

/// The shell that `process` is, unless it was given a script or a command.
fn interactive_shell(process: &Path) -> Option<&'static str> {
    let words = nul_separated(&process.join("cmdline"))?;
    let (program, arguments) = words.split_first()?;
    if !arguments.iter().all(|word| word.starts_with('-')) {
        return None;
    }
    // A login shell has a dash before its name.
    let name = Path::new(program.trim_start_matches('-')).file_name()?;
    HOOKED.into_iter().find(|known| name == *known)
}

fn nul_separated(file: &Path) -> Option<Vec<String>> {
    let bytes = std::fs::read(file).ok()?;
    Some(String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect())
}

/// Keys that are typed while a shell starts can be lost.
pub(crate) fn await_start(cx: &Cx, tab: &Tab) -> Result<Tab> {
    let started = Instant::now();
    let has_hooks = HOOKED.contains(&tab.shell.as_str());
    loop {
        if let Some(bare) = BareShell::find(cx, tab) {
            bare.add_hooks(cx, tab)?;
        }
        let ready = shell::at_prompt(cx, tab)?;
        let now = tab
            .again(cx)?
            .filter(|now| !now.dead)
            .ok_or_else(|| Error::failed(format!("{} ended as soon as it started", tab.shell)))?;
        // Of any other shell, a prompt on the screen is all that can be seen.
        if ready || (!has_hooks && !screen::text(cx, &now, 0..now.pane.height)?.is_empty()) {
            return Ok(now);
        }
        if started.elapsed() > STARTING_TIME {
            let slow = format!("{} has shown no prompt in 30 seconds", tab.shell);
            return Err(Error::new(Code::Timeout, slow).hint(format!(
                "the tab is there: `{} term read {}` shows what it is doing",
                cx.tool().name,
                tab.pty_id
            )));
        }
        cx.cancel().sleep((started.elapsed() / 8).max(GLANCE))?;
    }
}
