//! What `doctor` checks here.

use dot_tree::{Call, Finding, Result, State};

use crate::source::Presence;
use crate::{Cx, sources};

/// Sources that have vanished, and those whose last check failed.
pub(crate) fn sources(cx: &Cx) -> Result<Vec<Finding>> {
    let (tool, groups, mut findings) = (cx.tool().name, cx.last_checked(), Vec::new());
    for source in sources::enabled(cx.config) {
        let id = source.about().id;
        let finding = match (groups.iter().find(|group| group.id == id), source.presence(cx)) {
            (Some(_), Presence::Absent(why)) => {
                let hint = format!(
                    "if it was removed, `{tool} refresh` on a terminal forgets it; if it has moved, `{tool} setup environment` records your PATH"
                );
                Finding::fault(format!("{id} was here, and now {why}"), hint)
                    .uncounted()
                    .fixed_by(Call::new("updates.refresh"))
            }
            (None, Presence::Absent(why)) if cx.config.wanted(&id).next().is_some() => {
                Finding::advice(
                    format!("the config wants {id} packages, but {why}"),
                    format!("install {id}, or move them under `[hosts.NAME]`"),
                )
            }
            (Some(group), _) if group.state == State::Failed => {
                let message = format!(
                    "the last check of {id} failed: {}",
                    group.error.as_deref().unwrap_or_default()
                );
                Finding::advice(
                    message,
                    format!(
                        "`{tool} updates refresh` tries again; `updates.skip` in the config leaves it out"
                    ),
                )
            }
            _ => continue,
        };
        findings.push(finding);
    }
    Ok(findings)
}

/// What an interrupted package manager has left half done.
pub(crate) fn packages(cx: &Cx) -> Result<Vec<Finding>> {
    let findings: Result<Vec<_>> =
        sources::enabled(cx.config).map(|source| source.damage(cx)).collect();
    Ok(findings?.into_iter().flatten().collect())
}
