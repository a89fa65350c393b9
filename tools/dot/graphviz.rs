//! Graphviz also installs a `dot`. Calls that are plainly meant for it go on to it.

use std::env;
use std::ffi::OsString;
use std::io::{Write, stderr};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use dot_tree::{Cx, Finding, Result};

/// The `dot`s that a call has been through, so that copies of ours pass it on and never back.
const TRIED: &str = "DOT_HANDED_OVER";
/// The letters of Graphviz's options.
const OPTIONS: &str = "?ACEGKLNOPTVclmnoqsvx";

/// Becomes Graphviz if the call is for it. Returns only to go on as ourselves, or to fail.
#[expect(clippy::disallowed_methods, reason = "this replaces the process; it starts no child")]
pub(crate) fn hand_over() -> Option<ExitCode> {
    let words: Vec<OsString> = env::args_os().skip(1).collect();
    if !is_for_graphviz(&words) {
        return None;
    }
    let mut tried: Vec<PathBuf> =
        env::split_paths(&env::var_os(TRIED).unwrap_or_default()).collect();
    tried.extend(env::current_exe().and_then(|this| this.canonicalize()));
    let mut others = which::which_all("dot").into_iter().flatten();
    let problem = match others.find_map(|path| Some((path.canonicalize().ok().filter(|real| !tried.contains(real))?, path))) {
        Some((real, path)) => {
            tried.push(real);
            let cause = Command::new(&path).args(&words).env(TRIED, env::join_paths(tried).ok()?).exec();
            format!("cannot start {}: {cause}", path.display())
        }
        None if words == ["-V"] => return None,
        None => "this call is for Graphviz, which is not on PATH\nhint: this `dot` looks after your machine; see `dot --help`".to_owned(),
    };
    let _ = writeln!(stderr(), "error: {problem}");
    Some(ExitCode::from(2))
}

/// Whether typing `dot` reaches us.
pub(crate) fn checkup(cx: &Cx<()>) -> Result<Vec<Finding>> {
    let ours = cx.tool().executable()?;
    let hint = format!(
        "put {} first on PATH; calls for Graphviz are passed on",
        ours.parent().unwrap_or(ours).display()
    );
    let Some(first) = cx.find("dot") else {
        return Ok(vec![Finding::advice("no `dot` is on PATH", hint)]);
    };
    if first.canonicalize().ok() == ours.canonicalize().ok()
        || !cx.program(&first).arg("-V").accept(&[]).read()?.stderr.contains("graphviz")
    {
        return Ok(Vec::new());
    }
    // A copy of ours passes `-V` on too, but answers to its own commands.
    if cx
        .program(&first)
        .args(["version", "--json"])
        .read()
        .is_ok_and(|exit| exit.stdout.contains("version"))
    {
        return Ok(Vec::new());
    }
    let message = format!("Graphviz's {} comes first on PATH", first.display());
    // A bar or a timer has a PATH of its own, so its status cannot judge this.
    Ok(vec![Finding::fault(message, hint).uncounted()])
}

/// None of our commands starts with such an option, or has a dot or a slash in its name.
fn is_for_graphviz(words: &[OsString]) -> bool {
    let is_option = |word: &OsString| matches!(word.as_encoded_bytes(), [b'-', letter, ..] if OPTIONS.as_bytes().contains(letter));
    let is_graph = |word: &OsString| {
        Path::new(word)
            .extension()
            .is_some_and(|end| end.eq_ignore_ascii_case("gv") || end.eq_ignore_ascii_case("dot"))
    };
    let names_format = |word: &OsString| word.as_encoded_bytes().starts_with(b"-T");
    words.first().is_some_and(|first| is_option(first) || is_graph(first))
        || (words.iter().take_while(|word| *word != "--").any(names_format)
            && words.first().is_some_and(|first| Path::new(first).is_file()))
}
