//! Tabs, which are tmux panes: listing, finding and making them.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use dot_tree::text::printable;
use dot_tree::{Code, Dirs, Error, Line, Lock, Output, Page, Result, Tone};
use jiff::Timestamp;
use rustix::termios::{LocalModes, tcgetattr};
use schemars::JsonSchema;
use serde::Serialize;

use crate::shell::Launch;
use crate::tmux::{self, SESSION, unformatted};
use crate::{Cx, shell};

const LONGEST_TITLE: usize = 200;
/// Making a tab needs no consent, and each holds a shell.
const MOST_TABS: usize = 128;
/// Printable, since tmux may escape control characters.
const BETWEEN_FIELDS: &str = "␟dot␟";
const BETWEEN_TABS: &str = "␞dot␞\n";
const FIELDS: [&str; 21] = [
    "pane_id",
    "@dot-id",
    "@dot-title",
    "window_name",
    "@dot-shell",
    "?#{&&:#{window_active},#{pane_active}},#{session_activity},",
    "pane_current_path",
    "pane_current_command",
    "window_activity",
    "pane_dead",
    "pane_dead_status",
    "session_id",
    "pane_tty",
    "history_size",
    "cursor_y",
    "pane_height",
    "alternate_on",
    "@dot-typed",
    "cursor_x",
    "pane_pid",
    "@dot-preset",
];

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Tab {
    pub(crate) pty_id: u32,
    pub(crate) id: String,
    pub(crate) title: String,
    /// Empty for a pane that was not made here.
    pub(crate) shell: String,
    /// It has the focus.
    pub(crate) active: bool,
    pub(crate) cwd: String,
    /// The program that is running in it.
    pub(crate) command: String,
    /// Its shell has ended. It can still be read.
    pub(crate) dead: bool,
    /// When its window last had output.
    #[schemars(with = "String")]
    pub(crate) updated_at: Timestamp,
    #[serde(skip)]
    pub(crate) pane: Pane,
}

/// Titles can be traded, so a question names the number too.
impl std::fmt::Display for Tab {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} (tab {})", self.title, self.pty_id)
    }
}

/// What only the code needs of a tab.
#[derive(Clone)]
pub(crate) struct Pane {
    /// `%3`
    pub(crate) id: String,
    pub(crate) session: String,
    pub(crate) exit_code: Option<i32>,
    /// How many lines have scrolled off, which is the number of the screen's first.
    pub(crate) history: usize,
    pub(crate) cursor_line: usize,
    pub(crate) height: usize,
    pub(crate) full_screen: bool,
    pub(crate) typed: String,
    pub(crate) cursor_column: usize,
    pub(crate) pid: Option<u32>,
    /// It was made for a preset, and has not been renamed or moved since.
    pub(crate) is_for_preset: bool,
    pub(crate) tty: PathBuf,
    focused_at: Option<u64>,
}

impl Tab {
    pub(crate) fn all(cx: &Cx) -> Result<Vec<Tab>> {
        let format = FIELDS.map(|field| format!("#{{{field}}}")).join(BETWEEN_FIELDS)
            + BETWEEN_TABS.trim_end();
        let listing = tmux::ask(cx, &[&["list-panes", "-a", "-F", &format]])?.unwrap_or_default();
        let mut tabs: Vec<Tab> = listing.split(BETWEEN_TABS).filter_map(Tab::parse).collect();
        // Each session has a pane in focus: the active tab is that of the one used last.
        if let Some(tab) = tabs
            .iter_mut()
            .filter(|tab| tab.pane.focused_at.is_some())
            .max_by_key(|tab| tab.pane.focused_at)
        {
            tab.active = true;
        }
        tabs.sort_by_key(|tab| (tab.pty_id, !tab.active));
        tabs.dedup_by_key(|tab| tab.pty_id);
        Ok(tabs)
    }

    fn parse(record: &str) -> Option<Tab> {
        let fields =
            <[&str; FIELDS.len()]>::try_from(record.split(BETWEEN_FIELDS).collect::<Vec<_>>())
                .ok()?;
        let [
            pane,
            id,
            title,
            window,
            shell,
            focused,
            cwd,
            command,
            activity,
            dead,
            code,
            session,
            tty,
            history,
            cursor,
            height,
            alternate,
            typed,
            column,
            pid,
            preset,
        ] = fields;
        let history: usize = history.parse().ok()?;
        Some(Tab {
            pty_id: pane.strip_prefix('%')?.parse().ok()?,
            id: if id.is_empty() { pane } else { id }.into(),
            title: if title.is_empty() { window } else { title }.into(),
            shell: shell.into(),
            active: false,
            cwd: cwd.into(),
            command: command.into(),
            dead: dead == "1",
            updated_at: Timestamp::from_second(activity.parse().ok()?).ok()?,
            pane: Pane {
                id: pane.into(),
                session: session.into(),
                exit_code: code.parse().ok(),
                history,
                cursor_line: history + cursor.parse::<usize>().ok()?,
                height: height.parse().ok()?,
                full_screen: alternate == "1",
                typed: typed.into(),
                cursor_column: column.parse().ok()?,
                pid: pid.parse().ok(),
                is_for_preset: !preset.is_empty(),
                tty: tty.into(),
                focused_at: focused.parse().ok(),
            },
        })
    }

    /// `active`, a PTY id, a tab id, or a title in any letter case. Never a prefix.
    pub(crate) fn find(cx: &Cx, selector: &str) -> Result<Tab> {
        let (tabs, title) = (Tab::all(cx)?, selector.to_lowercase());
        let rules: [&dyn Fn(&Tab) -> bool; 4] = [
            &|tab| selector == "active" && tab.active,
            &|tab| selector == tab.pty_id.to_string(),
            &|tab| selector == tab.id,
            &|tab| !title.is_empty() && title == tab.title.to_lowercase(),
        ];
        let found = rules
            .iter()
            .map(|rule| tabs.iter().filter(|tab| rule(tab)).collect::<Vec<_>>())
            .find(|found| !found.is_empty());
        match found.as_deref() {
            Some([only]) => Ok((*only).clone()),
            Some(several) => {
                let ids: Vec<String> =
                    several.iter().map(|tab| format!("{} (PTY {})", tab.id, tab.pty_id)).collect();
                Err(Error::failed(format!(
                    "several tabs are called `{selector}`: {}",
                    ids.join(", ")
                ))
                .hint("give one's id"))
            }
            None => {
                let unknown = Error::new(Code::NotFound, format!("there is no tab `{selector}`"))
                    .hint(format!("`{} term create-tab NAME` makes one", cx.tool().name));
                Err(unknown.suggest(selector, tabs.iter().map(|tab| tab.title.as_str())))
            }
        }
    }

    /// A tab that may be typed into, moved or closed: the person's own work is not, by default.
    pub(crate) fn find_ours(cx: &Cx, selector: &str) -> Result<Tab> {
        let tab = Tab::find(cx, selector)?;
        if tab.shell.is_empty() && !cx.config.write_anywhere {
            let refusal =
                Error::new(Code::Refused, format!("`{}` is the person's own pane", tab.title));
            return Err(refusal
                .hint("make a tab of your own; or they can set `write_anywhere` under [term]"));
        }
        Ok(tab)
    }

    /// A tab to type into.
    pub(crate) fn find_live(cx: &Cx, selector: &str) -> Result<Tab> {
        let tab = Tab::find_ours(cx, selector)?;
        if std::env::var(shell::TAB_VARIABLE).is_ok_and(|own| own == tab.id) {
            return Err(Error::new(
                Code::Refused,
                format!("`{}` is the tab that this call comes from", tab.title),
            )
            .hint("use another"));
        }
        tab.expect_alive()
    }

    fn expect_alive(self) -> Result<Tab> {
        if self.dead {
            return Err(Error::failed(format!("the shell of `{}` has ended", self.title))
                .hint("close the tab, and make a new one"));
        }
        Ok(self)
    }

    /// This very tab as it is now, whatever has got its title or the focus.
    pub(crate) fn still_open(&self, cx: &Cx) -> Result<Tab> {
        let closed = || Error::new(Code::NotFound, format!("`{}` has been closed", self.title));
        self.again(cx)?.ok_or_else(closed)
    }

    /// As [`Tab::still_open`], for typing into.
    pub(crate) fn still_live(&self, cx: &Cx) -> Result<Tab> {
        self.still_open(cx)?.expect_alive()
    }

    pub(crate) fn close(&self, cx: &Cx) -> Result<()> {
        tmux::run(cx, &[&["kill-pane", "-t", &self.pane.id]])?;
        let state = shell::state_file(cx, &self.id);
        for file in [shell::turn_file(cx, &self.id), state.with_extension("command"), state] {
            let _ = std::fs::remove_file(file);
        }
        Ok(())
    }

    /// Fails unless `count` more tabs can be made.
    pub(crate) fn expect_room(cx: &Cx, count: usize) -> Result<()> {
        let ours = Tab::all(cx)?.iter().filter(|tab| !tab.shell.is_empty()).count();
        if ours + count > MOST_TABS {
            let why = format!("there are {ours} tabs, and the limit is {MOST_TABS}");
            return Err(Error::new(Code::Busy, why).hint("use one of them, or close some"));
        }
        Ok(())
    }

    /// The tab as it is now, or `None` if it has been closed.
    pub(crate) fn again(&self, cx: &Cx) -> Result<Option<Tab>> {
        Ok(Tab::all(cx)?.into_iter().find(|tab| tab.id == self.id))
    }

    /// Makes a tab, without taking the focus. Its shell is still starting.
    pub(crate) fn open(cx: &Cx, title: &str, folder: &Path) -> Result<Tab> {
        Dirs::create(&cx.dirs().state("term"))?;
        // Two callers must not both find the session missing, or take the same moment for an id.
        let _alone = Lock::wait_for(&cx.dirs().state("locks/term"), cx.cancel())?;
        Tab::expect_room(cx, 1)?;
        let id = format!("tab-{:x}", Timestamp::now().as_millisecond());
        let Launch { shell, words: launch } = shell::launch(cx, &id)?;
        let sessions =
            tmux::ask(cx, &[&["list-sessions", "-F", "#{session_name}"]])?.unwrap_or_default();
        let target = format!("={SESSION}:");
        let place: &[&str] = match sessions.lines().any(|name| name == SESSION) {
            true => &["new-window", "-t", &target],
            false => &["new-session", "-s", SESSION, "-x", "160", "-y", "50"],
        };
        let (name, folder) = (unformatted(title), unformatted(&folder.to_string_lossy()));
        let create: Vec<&str> =
            [place, &["-d", "-P", "-F", "#{pane_id}", "-n", &name, "-c", &folder, "--"]]
                .concat()
                .into_iter()
                .chain(launch.iter().map(String::as_str))
                .collect();
        let private: [&[&str]; 3] = [
            &["start-server"],
            &["set-option", "-g", "history-limit", "200000"],
            &["set-option", "-g", "mouse", "on"],
        ];
        let commands =
            [if cx.config.server.is_none() { &private[..] } else { &[] }, &[&create]].concat();
        let pane = tmux::script(cx, &commands)?.hosting().read()?.stdout.trim().to_owned();

        let options = [
            ("remain-on-exit", "on"),
            ("@dot-id", &id),
            ("@dot-title", title),
            ("@dot-shell", &shell),
        ];
        let options =
            options.map(|(name, value)| ["set-option", "-p", "-t", &pane, "--", name, value]);
        tmux::run(cx, &options.each_ref().map(|option| &option[..]))
            .map_err(|_| Error::failed(format!("{shell} ended as soon as it started")))?;
        Tab::find(cx, &id)
    }

    /// Whether its terminal hands over whole lines, of limited length, rather than single keys.
    pub(crate) fn reads_lines(&self) -> bool {
        let tty = File::options()
            .read(true)
            .custom_flags(rustix::fs::OFlags::NOCTTY.bits().cast_signed())
            .open(&self.pane.tty);
        tty.is_ok_and(|tty| {
            tcgetattr(tty).is_ok_and(|modes| modes.local_modes.contains(LocalModes::ICANON))
        })
    }

    pub(crate) fn row(&self) -> Vec<Line> {
        let state =
            if self.dead { Line::new(Tone::Bad, "ended") } else { Line::from(&self.command) };
        let title = Line::new(Tone::Strong, &self.title)
            .then(Tone::Accent, if self.active { "*" } else { "" });
        vec![
            Line::new(Tone::Faint, self.pty_id.to_string()),
            title,
            state,
            Line::new(Tone::Faint, &self.cwd),
        ]
    }
}

/// A title must be able to select its tab.
pub(crate) fn check_title(title: &str) -> Result<()> {
    let fits = !title.trim().is_empty()
        && title.chars().count() <= LONGEST_TITLE
        && printable(title) == title
        && !title.contains(['␟', '␞']);
    if !fits {
        return Err(Error::usage("a tab's name must be 1 to 200 printable characters"));
    }
    if title == "active" || title.chars().all(|c| c.is_ascii_digit()) {
        return Err(Error::usage(format!("`{title}` would select another tab"))
            .hint("choose a name that is neither a number nor `active`"));
    }
    Ok(())
}

impl Output for Tab {
    fn show(&self, page: &mut Page) {
        page.table([self.row()]);
    }
}
