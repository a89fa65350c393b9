//! Keeping secrets out of the outside text that an agent is given.

use std::borrow::Cow;

use dot_status::secrets::redact;

use crate::Context;

/// What Claude Code, Codex, Gemini CLI, OpenCode and Cursor set for the commands that they run.
const AGENT_VARIABLES: [&str; 5] =
    ["CLAUDECODE", "CODEX_THREAD_ID", "GEMINI_CLI", "OPENCODE", "CURSOR_AGENT"];

impl Context<'_> {
    /// Text from a log or a screen, as the caller may see it: an agent gets no secrets. It keeps its lines.
    pub fn conceal<'t>(&self, text: &'t str) -> Cow<'t, str> {
        // An agent with a shell follows a skill, and calls the command line as a script would.
        let is_agents_shell =
            || AGENT_VARIABLES.iter().any(|name| std::env::var_os(name).is_some());
        if self.call().origin.is_agent() || (!self.attended() && is_agents_shell()) {
            redact(text)
        } else {
            Cow::Borrowed(text)
        }
    }
}
