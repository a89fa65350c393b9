//! A real terminal: an interactive bash in a private tmux server.

use std::time::{Duration, Instant};

use super::{Ran, World};

pub(crate) struct Terminal<'a>(&'a World);

impl World {
    pub(crate) fn terminal(&self, columns: u16) -> Terminal<'_> {
        let terminal = Terminal(self);
        let shell = ["env", "PS1=$ ", "bash", "--norc", "--noprofile"];
        terminal.tmux(
            &[&["new-session", "-d", "-y", "60", "-x", &columns.to_string()], &shell[..]].concat(),
        );
        terminal.shows("$");
        terminal
    }
}

impl Terminal<'_> {
    pub(crate) fn tmux(&self, arguments: &[&str]) -> String {
        let mut tmux = self.0.host_command("tmux");
        tmux.args(["-u", "-f", "/dev/null", "-S"]).arg(self.0.path("tmux")).args(arguments);
        Ran::from(tmux.output().unwrap()).exits(0).stdout
    }

    /// Types a command, whose exit code [`Terminal::ends_with`] can wait for.
    pub(crate) fn run(&self, command: &str) -> &Self {
        self.enter(&format!("{command}; echo \"exit\"=$?."))
    }

    pub(crate) fn enter(&self, text: &str) -> &Self {
        self.tmux(&["send-keys", "-l", "--", text]);
        self.press("Enter")
    }

    /// Presses keys by their tmux names.
    pub(crate) fn press(&self, keys: &str) -> &Self {
        self.tmux(&["send-keys"].into_iter().chain(keys.split(' ')).collect::<Vec<_>>());
        self
    }

    /// Waits for `text`, and returns all that the terminal has shown.
    #[track_caller]
    pub(crate) fn shows(&self, text: &str) -> String {
        let give_up = Instant::now() + Duration::from_secs(30);
        loop {
            let screen = self.tmux(&["capture-pane", "-p", "-J", "-S", "-"]);
            if screen.contains(text) {
                return screen;
            }
            assert!(Instant::now() < give_up, "{text:?} never showed:\n{}", screen.trim_end());
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    #[track_caller]
    pub(crate) fn ends_with(&self, code: i32) -> String {
        let screen = self.shows("exit=");
        assert!(screen.contains(&format!("exit={code}.")), "{}", screen.trim_end());
        screen
    }

    /// From here on, copies every byte that reaches the terminal to `~/raw`.
    pub(crate) fn record(&self) -> &Self {
        self.tmux(&["pipe-pane", "cat >~/raw"]);
        self
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        let _ = self
            .0
            .host_command("tmux")
            .arg("-S")
            .arg(self.0.path("tmux"))
            .arg("kill-server")
            .output();
    }
}
