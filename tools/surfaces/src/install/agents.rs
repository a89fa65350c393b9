//! Connecting the AI agents on this machine: an MCP entry, the skills and a short rule for each.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use dot_tree::{Access, Change, Command, Progress, Record, Result, Step};
use serde_json::{Value, json};

use super::{Before, Content, Edit, Launch, Piece};
use crate::Cx;

/// What a server needs to find the same files, buses and keys as a shell does.
const NEEDED: [&str; 10] = [
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "XDG_CACHE_HOME",
    "XDG_DATA_HOME",
    "XDG_RUNTIME_DIR",
    "DBUS_SESSION_BUS_ADDRESS",
    "DBUS_SYSTEM_BUS_ADDRESS",
    "SSH_AUTH_SOCK",
    "TMUX",
    "TMUX_TMPDIR",
];
/// Under the home folder. Several agents read it.
const SHARED_SKILLS: &str = ".agents/skills";
/// Unless it is blank, Codex reads this in place of `AGENTS.md`.
const CODEX_OVERRIDE: &str = "AGENTS.override.md";

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Agent {
    #[value(alias = "claude-code")]
    Claude,
    Codex,
    Opencode,
    #[value(alias = "gemini-cli")]
    Gemini,
    Cursor,
    #[value(alias = "code", alias = "vs-code")]
    Vscode,
}

/// Add the MCP server, the skills and a short rule to the agents on this machine
///
/// Their files keep their comments, order, mode and links. One that cannot be parsed is left alone.
#[derive(clap::Args)]
struct Install {
    /// Only these, whether or not they are found
    #[arg(value_name = "AGENT", ignore_case = true)]
    agents: Vec<Agent>,
}

/// Remove from agents exactly what `install` added
#[derive(clap::Args)]
struct Uninstall {
    /// Only these
    #[arg(value_name = "AGENT", ignore_case = true)]
    agents: Vec<Agent>,
}

pub(crate) fn install() -> Command<()> {
    Command::change::<Install>("install", Access::Write).people_only().example("claude codex")
}

pub(crate) fn uninstall() -> Command<()> {
    Command::change::<Uninstall>("uninstall", Access::Write).people_only().example("cursor")
}

impl Change<()> for Install {
    type Work = Edit;
    type Undo = Before;

    fn plan(&self, cx: &Cx) -> Result<Vec<Step<Edit>>> {
        let wanted = |agent: &&Agent| {
            if self.agents.is_empty() { agent.is_found(cx) } else { self.agents.contains(agent) }
        };
        let step = |agent: &Agent| {
            Ok(Step { named: !self.agents.is_empty(), ..agent.step(cx, agent.pieces(cx)?)? })
        };
        Agent::value_variants().iter().filter(wanted).map(step).collect()
    }

    fn apply(cx: &Cx, step: &Step<Edit>, progress: &Progress<Before>) -> Result<()> {
        super::apply(cx, step, progress)
    }

    fn undo(cx: &Cx, id: &str, records: Vec<Record<Before>>) -> Result<Step<Edit>> {
        super::undo(cx, id, records)
    }

    fn nothing_to_do(&self, _: &Cx, steps: &[&Step<Edit>]) -> String {
        let titles: Vec<&str> = steps.iter().map(|step| step.title.as_str()).collect();
        if titles.is_empty() {
            "No agent was found; name one to set it up anyway".to_owned()
        } else {
            format!("Already set up: {}", titles.join(", "))
        }
    }
}

impl Change<()> for Uninstall {
    type Work = Edit;
    type Undo = Before;

    fn plan(&self, cx: &Cx) -> Result<Vec<Step<Edit>>> {
        let wanted = Agent::value_variants()
            .iter()
            .filter(|agent| self.agents.is_empty() || self.agents.contains(agent));
        wanted
            .map(|agent| Ok(Step { named: !self.agents.is_empty(), ..agent.step(cx, Vec::new())? }))
            .collect()
    }

    fn apply(cx: &Cx, step: &Step<Edit>, progress: &Progress<Before>) -> Result<()> {
        super::apply(cx, step, progress)
    }

    fn undo(cx: &Cx, id: &str, records: Vec<Record<Before>>) -> Result<Step<Edit>> {
        super::undo(cx, id, records)
    }
}

/// The folder that `variable` names, or else `usual`.
pub(crate) fn folder(variable: &str, usual: PathBuf) -> PathBuf {
    std::env::var_os(variable)
        .map(PathBuf::from)
        .filter(|folder| folder.is_absolute())
        .unwrap_or(usual)
}

fn has_text_besides(file: &Path, block: &str) -> bool {
    let text = std::fs::read_to_string(file).unwrap_or_default().replace("\r\n", "\n");
    !text.replace(block.trim_end(), "").trim().is_empty()
}

impl Agent {
    /// Its id, its title, and its program.
    pub(crate) fn names(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Agent::Claude => ("claude", "Claude Code", "claude"),
            Agent::Codex => ("codex", "Codex", "codex"),
            Agent::Opencode => ("opencode", "OpenCode", "opencode"),
            Agent::Gemini => ("gemini", "Gemini CLI", "gemini"),
            Agent::Cursor => ("cursor", "Cursor", "cursor"),
            Agent::Vscode => ("vscode", "VS Code", "code"),
        }
    }

    pub(crate) fn folder(self, cx: &Cx) -> PathBuf {
        let (home, config) = (&cx.dirs().home, &cx.dirs().config_home);
        match self {
            Agent::Claude => folder("CLAUDE_CONFIG_DIR", home.join(".claude")),
            Agent::Codex => folder("CODEX_HOME", home.join(".codex")),
            Agent::Opencode => folder("OPENCODE_CONFIG_DIR", config.join("opencode")),
            Agent::Gemini => folder("GEMINI_CLI_HOME", home.clone()).join(".gemini"),
            Agent::Cursor => home.join(".cursor"),
            Agent::Vscode => config.join("Code/User"),
        }
    }

    fn settings(self, cx: &Cx) -> PathBuf {
        let own = self.folder(cx);
        match self {
            Agent::Claude => {
                folder("CLAUDE_CONFIG_DIR", cx.dirs().home.clone()).join(".claude.json")
            }
            Agent::Codex => own.join("config.toml"),
            Agent::Opencode => Some(own.join("opencode.jsonc"))
                .filter(|file| file.exists())
                .unwrap_or(own.join("opencode.json")),
            Agent::Gemini => own.join("settings.json"),
            Agent::Cursor | Agent::Vscode => own.join("mcp.json"),
        }
    }

    pub(crate) fn is_found(self, cx: &Cx) -> bool {
        self.folder(cx).exists() || self.settings(cx).exists() || cx.find(self.names().2).is_some()
    }

    pub(crate) fn step(self, cx: &Cx, pieces: Vec<Piece>) -> Result<Step<Edit>> {
        let (id, title, _) = self.names();
        super::step(cx, id, title, pieces)
    }

    pub(crate) fn pieces(self, cx: &Cx) -> Result<Vec<Piece>> {
        let home = if self == Agent::Vscode {
            folder("COPILOT_HOME", cx.dirs().home.join(".copilot"))
        } else {
            self.folder(cx)
        };
        let skills = match self {
            Agent::Codex => cx.dirs().home.join(SHARED_SKILLS),
            // It also reads Codex's, and warns at each start of a skill that it finds twice.
            Agent::Gemini => folder("GEMINI_CLI_HOME", cx.dirs().home.clone()).join(SHARED_SKILLS),
            _ => home.join("skills"),
        };
        let skill = |(path, text): (&Path, &str)| Piece {
            file: skills.join(path),
            content: Content::Whole(text.to_owned()),
        };
        let launch = Launch::for_file(cx, &self.settings(cx))?;
        let mut pieces = vec![Piece { file: self.settings(cx), content: self.entry(cx, &launch) }];
        pieces.extend(cx.tool().skills().map(skill));
        pieces.extend(self.rule(cx, &home));
        launch.with_launcher(cx, pieces)
    }

    /// The program that its entry for our server starts, whoever wrote the entry.
    pub(crate) fn server(self, cx: &Cx) -> Option<String> {
        let text = std::fs::read_to_string(self.settings(cx)).ok()?;
        let root: Value = if self == Agent::Codex {
            toml::from_str(&text).ok()?
        } else {
            super::json::parse(&text).ok()?
        };
        let (Content::JsonKey { path, .. } | Content::TomlTable { path, .. }) =
            self.entry(cx, &Launch::for_file(cx, &self.settings(cx)).ok()?)
        else {
            return None;
        };
        let command = &path.iter().fold(&root, |inner, key| &inner[key])["command"];
        command.as_str().or(command[0].as_str()).map(str::to_owned)
    }

    fn entry(self, cx: &Cx, launch: &Launch<'_>) -> Content {
        let command = launch.command("mcp");
        let program = &command[0];
        let args = &command[1..];
        // Clients start a server with little of their own environment.
        let mut env: Value = launch.variables().into_iter().collect();
        if self == Agent::Gemini {
            // It withholds each variable whose name looks like a secret's, unless the entry names it.
            env["SSH_AUTH_SOCK"] = json!("$SSH_AUTH_SOCK");
        }
        let path = |section: &str| vec![section.to_owned(), cx.tool().name.to_owned()];
        let under = |section, value| Content::JsonKey { path: path(section), value };
        let stdio = json!({"type": "stdio", "command": program, "args": args, "env": env});
        match self {
            Agent::Codex => Content::TomlTable {
                path: path("mcp_servers"),
                value: json!({"command": program, "args": args, "env_vars": NEEDED}),
            },
            Agent::Claude => under("mcpServers", stdio),
            Agent::Vscode => under("servers", stdio),
            Agent::Opencode => {
                under("mcp", json!({"type": "local", "command": command, "environment": env}))
            }
            Agent::Gemini | Agent::Cursor => {
                under("mcpServers", json!({"command": program, "args": args, "env": env}))
            }
        }
    }

    fn rule(self, cx: &Cx, home: &Path) -> Option<Piece> {
        let (name, about) = (cx.tool().name, cx.tool().about);
        let rule = format!(
            "`{name}` is installed: {about}. Use its MCP tools, or `{name} … --json`, for what it covers, in place of\n\
             doing the same by hand. Preview a change with `check`. If it refuses something, ask me; do not work around it.\n"
        );
        let block = format!("<!-- {name} -->\n{rule}<!-- /{name} -->\n");
        let is_overridden =
            self == Agent::Codex && has_text_besides(&home.join(CODEX_OVERRIDE), &block);
        let block = Content::Block(block);
        let (file, content) = match self {
            Agent::Claude => (format!("rules/{name}.md"), Content::Whole(rule)),
            Agent::Vscode => (
                format!("instructions/{name}.instructions.md"),
                Content::Whole(format!("---\napplyTo: \"**\"\n---\n{rule}")),
            ),
            Agent::Gemini => ("GEMINI.md".to_owned(), block),
            Agent::Codex if is_overridden => (CODEX_OVERRIDE.to_owned(), block),
            Agent::Codex => ("AGENTS.md".to_owned(), block),
            // Making this file would stop OpenCode from reading the person's CLAUDE.md.
            Agent::Opencode if home.join("AGENTS.md").exists() => ("AGENTS.md".to_owned(), block),
            Agent::Opencode | Agent::Cursor => return None,
        };
        Some(Piece { file: home.join(file), content })
    }
}
