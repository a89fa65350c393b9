//! What a survey means to the status, and to doctor.

use dot_tree::text::counted;
use dot_tree::{Call, Finding, Findings, Item, Kind, Result, quote};

use crate::conflict::Conflict;
use crate::packages::Selection;
use crate::survey::Survey;
use crate::{Cx, Layout};

pub(crate) fn status(cx: &Cx) -> Result<Findings> {
    let layout = Layout::read(cx)?;
    let selection = Selection::of(cx, &layout, &[])?;
    let Survey { work, conflicts, .. } = Survey::of(cx, &layout, &selection.packages, &[])?;
    let items = conflicts
        .iter()
        .map(Conflict::explained)
        .chain(work.into_iter().map(|(item, _)| item))
        .chain(selection.left_out_items(cx, &layout));
    // Deeper changes are seen within the minute. A pull, the usual one, is seen at once.
    let watch = selection
        .packages
        .iter()
        .map(|package| package.root.clone())
        .chain([layout.dir.clone(), layout.dir.join(".git/index")]);
    Ok(Findings { items: items.collect(), watch: watch.collect() })
}

pub(crate) fn checkup(cx: &Cx) -> Result<Vec<Finding>> {
    let apply = format!("`{} links apply`", cx.tool().name);
    let (layout, packages) = match Layout::read(cx).and_then(|layout| {
        Selection::of(cx, &layout, &[]).map(|selection| (layout, selection.packages))
    }) {
        Ok(read) => read,
        Err(error) => {
            return Ok(vec![
                Finding::fault(
                    error.message,
                    error.hint.unwrap_or("check `[links]` in the config".to_owned()),
                )
                .uncounted(),
            ]);
        }
    };
    let Survey { work, conflicts, strays, .. } = Survey::of(cx, &layout, &packages, &[])?;
    let (dead, unlinked): (Vec<Item>, Vec<Item>) =
        work.into_iter().map(|(item, _)| item).partition(|item| item.kind == Kind::Removal);
    let some = |items: &[Item], one, many| {
        items
            .first()
            .map(|first| format!("{}, such as {}", counted(items.len(), one, many), first.name))
    };
    let fixable = [
        some(&dead, "broken link", "broken links"),
        some(&unlinked, "file is not linked", "files are not linked"),
    ];
    let fixable = fixable.into_iter().flatten().map(|message| {
        Finding::fault(
            message,
            format!("run {apply}; `links.packages` in the config leaves a folder out"),
        )
        .fixed_by(Call::new(crate::apply::COMMAND))
    });
    let blocked = some(
        &conflicts.iter().map(Conflict::explained).collect::<Vec<_>>(),
        "link is blocked",
        "links are blocked",
    );
    let blocked =
        blocked.map(|message| Finding::fault(message, format!("{apply} shows what is in the way")));
    let stray = |path: &std::path::PathBuf| {
        let hint = format!("point it somewhere, or run `rm {}`", quote(&path.to_string_lossy()));
        Finding::advice(
            format!("{} is a broken link into the repo, made by hand", layout.name(path)),
            hint,
        )
    };
    Ok(fixable.chain(blocked).map(Finding::uncounted).chain(strays.iter().map(stray)).collect())
}
