use dot_tree::Command;

/// Show what needs you, in every system
#[derive(clap::Args)]
struct Status;

pub(crate) fn command() -> Command<()> {
    Command::read("status", |cx, Status| cx.overview())
}
