//! Reference material generated from the tree.

pub(crate) mod man;
pub(crate) mod markdown;

use dot_tree::{Access, Leaf, Tool};

use crate::cli::grammar;

const EXIT_CODES: [(u8, &str); 4] = [
    (0, "Done, or nothing to do."),
    (1, "It failed, or one of its steps did."),
    (2, "The command line is wrong."),
    (130, "Interrupted."),
];

/// A command as the command line has it.
struct Topic<'a> {
    /// Its path, starting with the tool's name.
    words: Vec<String>,
    command: clap::Command,
    /// `None` for the tool, a system or a server.
    leaf: Option<&'a Leaf>,
}

/// The tool, then every system and command that its help lists.
fn topics(tool: &Tool) -> Vec<Topic<'_>> {
    fn walk<'a>(
        tool: &'a Tool,
        words: Vec<String>,
        command: &clap::Command,
        topics: &mut Vec<Topic<'a>>,
    ) {
        let id = words[1..].join(".");
        let leaf = tool.commands().iter().find(|leaf| leaf.id == id || leaf.alias == Some(&id));
        topics.push(Topic { words: words.clone(), command: command.clone(), leaf });
        for inner in command.get_subcommands().filter(|inner| !inner.is_hide_set()) {
            walk(tool, [&words[..], &[inner.get_name().to_owned()]].concat(), inner, topics);
        }
    }
    let (mut tree, mut topics) =
        (grammar::tree(tool, &crate::entrances(tool)).disable_help_subcommand(true), Vec::new());
    tree.build();
    walk(tool, vec![tool.name.to_owned()], &tree, &mut topics);
    topics
}

impl Topic<'_> {
    fn access(&self) -> Option<String> {
        let leaf = self.leaf?;
        let meaning = match leaf.access {
            Access::Read => "changes nothing",
            Access::Write => "runs without confirmation",
            Access::Ask => "needs confirmation, or --yes",
            Access::Power => "needs confirmation, and from a server or a script --allow-power",
        };
        Some(format!(
            "{}: {meaning}.{}",
            leaf.access.name(),
            if leaf.people_only { " Not offered to agents." } else { "" }
        ))
    }

    fn examples(&self) -> Vec<String> {
        let (name, examples) =
            (self.words.join(" "), self.leaf.map(|leaf| leaf.examples.as_slice()));
        match examples {
            Some([]) => vec![name],
            examples => examples
                .unwrap_or_default()
                .iter()
                .map(|arguments| format!("{name} {arguments}"))
                .collect(),
        }
    }
}
