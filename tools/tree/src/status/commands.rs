//! The commands that come with a status.

use super::{Overview, Status};
use crate::{Access, CommandKind, Leaf};

#[derive(clap::Args)]
struct Read;

#[derive(clap::Args)]
struct Refresh {
    /// Check only what is due, and wake no key or keyring, as a timer should
    #[arg(long)]
    background: bool,
}

pub(crate) fn commands<C>(status: &Status<C>) -> Vec<Leaf> {
    let (kind, access, subject) = (CommandKind::Read, Access::Read, status.subject);
    let read = Leaf::new::<_, Overview>("status", kind, access, |context, Read, _| {
        Ok(Box::new(context.read_status()?))
    });
    if status.max_age.is_none() {
        return vec![Leaf { help: Some((format!("Show {subject}"), "")), ..read }];
    }
    let refresh =
        Leaf::new::<_, Overview>("refresh", kind, access, |context, Refresh { background }, _| {
            Ok(Box::new(context.refresh_status(background)?))
        });
    let from_cache = "Returns at once; if that check is old, a new one starts in the background.";
    let failing = "Fails if a group could not be checked, which then keeps its last good items.";
    vec![
        Leaf { help: Some((format!("Show {subject}, from the last check"), from_cache)), ..read },
        Leaf { help: Some((format!("Check now {subject}"), failing)), online: true, ..refresh },
    ]
}
