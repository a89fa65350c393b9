//! The commands that come with a status.

use super::{Overview, Which};
use crate::{Access, CommandKind, Context, Leaf};

/// Show what needs attention, from the last check
///
/// Returns at once. If the last check is old, a new one starts in the background.
#[derive(clap::Args)]
struct ReadStatus;

/// Check now, and show what needs attention
///
/// Fails if a group could not be checked; that group keeps its last good items.
#[derive(clap::Args)]
struct Refresh {
    /// Check only what is due, and wake no key or keyring, as a timer should
    #[arg(long)]
    background: bool,
}

pub(crate) fn commands() -> [Leaf; 2] {
    [
        Leaf::new::<_, Overview>(
            "status",
            CommandKind::Read,
            Access::Read,
            |context, ReadStatus, _| Ok(Box::new(Overview::of(context, context.read_status()?)?)),
        ),
        Leaf::new::<_, Overview>(
            "refresh",
            CommandKind::Read,
            Access::Read,
            |context, Refresh { background }, _| {
                let which = if background { Which::Due } else { Which::All };
                let cache =
                    context.monitor()?.refresh(Context { asked: !background, ..context }, which)?;
                Ok(Box::new(
                    Overview::of(context, context.document(&cache)?)?.failing_with_its_groups(),
                ))
            },
        ),
    ]
}
