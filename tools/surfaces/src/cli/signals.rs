//! What signals do to a call.

use std::sync::Arc;

use dot_tree::{Cancel, OrFail, Result};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;

/// The first Ctrl-C winds the call down. A second one leaves at once, which a package
/// transaction survives.
pub(crate) fn cancel_on_signals(cancel: &Cancel, nohup: bool) -> Result<()> {
    let interrupted = Arc::default();
    let twice = flag::register_conditional_shutdown(SIGINT, 130, Arc::clone(&interrupted));
    twice.and_then(|_| flag::register(SIGINT, interrupted)).or_fail("listen for Ctrl-C")?;
    wind_down_on(cancel, nohup)
}

pub(super) fn wind_down_on(cancel: &Cancel, nohup: bool) -> Result<()> {
    // Unlike ignoring it, catching a hang-up to no effect is not passed on to children.
    let hung_up = if nohup { Arc::default() } else { cancel.flag() };
    let meanings = [
        (SIGINT, cancel.flag(), Cancel::INTERRUPT),
        (SIGTERM, cancel.flag(), Cancel::STOP),
        (SIGHUP, hung_up, Cancel::STOP),
    ];
    meanings
        .into_iter()
        .try_for_each(|(signal, flag, value)| flag::register_usize(signal, flag, value).map(drop))
        .or_fail("listen for signals")
}
