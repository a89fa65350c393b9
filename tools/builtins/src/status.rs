use dot_tree::{ANNOUNCE_COMMAND, Command, System};

/// Show what needs you, in every system
#[derive(clap::Args)]
struct Status;

/// Check every system now
#[derive(clap::Args)]
struct Refresh {
    /// Check only what is due, and wake no key or keyring, as a timer should
    #[arg(long)]
    background: bool,
}

/// Show a toast for whatever is new
#[derive(clap::Args)]
struct Announce;

pub(crate) fn system() -> System<()> {
    System::root()
        .command(Command::read("status", |cx, Status| cx.overview()))
        .command(
            Command::read("refresh", |cx, Refresh { background }| cx.refresh_all(background))
                .online(),
        )
        .command(
            Command::read(ANNOUNCE_COMMAND, |cx, Announce| {
                cx.announce().and_then(|()| cx.overview())
            })
            .hidden(),
        )
}
