//! Every command on one page of the manual.

use dot_tree::Tool;

use super::{Topic, topics};

pub(crate) fn page(tool: &Tool) -> String {
    let head = format!(
        "# Commands\n\nGenerated from `{}`'s command tree. Every command also takes `--help` and `--host`, and `--json` if it returns data.\n",
        tool.name
    );
    topics(tool)
        .iter()
        .filter(|topic| topic.leaf.is_some() || !topic.command.has_subcommands())
        .fold(head, |page, topic| page + &section(topic))
}

fn section(topic: &Topic<'_>) -> String {
    let (command, name) = (&topic.command, topic.words.join(" "));
    if let Some(leaf) = topic.leaf.filter(|leaf| leaf.id != topic.words[1..].join(".")) {
        return format!(
            "\n## {name}\n\nShort for `{} {}`.\n",
            topic.words[0],
            leaf.id.replace('.', " ")
        );
    }
    let about = command
        .get_long_about()
        .or(command.get_about())
        .map(ToString::to_string)
        .unwrap_or_default();
    let mut text = format!("\n## {name}\n\n{about}\n");
    text.extend(topic.access().map(|access| format!("\nAccess is {access}\n")));

    let arguments = command.get_arguments().filter(|arg| {
        !arg.is_hide_set()
            && !["help", "json", crate::cli::grammar::HOST].contains(&arg.get_id().as_str())
    });
    let row = |arg: &clap::Arg| {
        let takes_values = arg.get_action().takes_values();
        let choices: Vec<String> = arg
            .get_possible_values()
            .iter()
            .filter(|_| takes_values)
            .map(|value| format!("`{}`", value.get_name()))
            .collect();
        let choices =
            if choices.is_empty() { String::new() } else { format!(": {}", choices.join(", ")) };
        let default = arg
            .get_default_values()
            .first()
            .filter(|_| takes_values)
            .map(|value| format!(" (default {})", value.to_string_lossy()));
        format!(
            "| `{arg}` | {}{choices}{} |\n",
            arg.get_help().map(ToString::to_string).unwrap_or_default(),
            default.unwrap_or_default()
        )
    };
    let rows: String = arguments.map(row).collect();
    if !rows.is_empty() {
        text += &format!("\n| Argument | Meaning |\n|---|---|\n{rows}");
    }
    if topic.leaf.is_some_and(|leaf| !leaf.examples.is_empty()) {
        text += &format!("\n```sh\n{}\n```\n", topic.examples().join("\n"));
    }
    text
}
