//! Talking to the tmux server, with every argument kept as text.

use dot_tree::{Program, Result};

use crate::Cx;

/// The session that new tabs go in.
pub(crate) const SESSION: &str = "dot";

pub(crate) fn program<'a>(cx: &Cx<'a>) -> Program<'a> {
    let tmux = cx.program("tmux").arg("-u").env("TMUX", "");
    match cx.config.server.as_deref().map(str::trim) {
        Some(path) if path.contains('/') => tmux.arg("-S").arg(shellexpand::tilde(path).as_ref()),
        Some(name) => tmux.args(["-L", name]),
        // The person's config could restore sessions, or change what the commands here mean.
        None => tmux.args(["-f", "/dev/null", "-S"]).arg(cx.dirs().state("term/socket")),
    }
}

/// tmux with `commands`, to be run in order.
pub(crate) fn script<'a>(cx: &Cx<'a>, commands: &[&[&str]]) -> Program<'a> {
    let words = commands.iter().flat_map(|command| {
        [";".to_owned()].into_iter().chain(command.iter().map(|word| literal(word)))
    });
    program(cx).args(words.skip(1))
}

pub(crate) fn run(cx: &Cx, commands: &[&[&str]]) -> Result<String> {
    Ok(script(cx, commands).read()?.stdout)
}

/// As [`run`], but `None` if no server is running.
pub(crate) fn ask(cx: &Cx, commands: &[&[&str]]) -> Result<Option<String>> {
    let exit = script(cx, commands).accept(&[]).read()?;
    let absent =
        ["no server running", "(No such file or directory)", "server exited", "no current target"];
    if absent.iter().any(|sign| exit.stderr.contains(sign)) {
        Ok(None)
    } else {
        exit.success().map(|()| Some(exit.stdout))
    }
}

/// A final semicolon would end the command, and vanish.
fn literal(word: &str) -> String {
    word.strip_suffix(';').map_or_else(|| word.to_owned(), |rest| format!("{rest}\\;"))
}

/// `text` for an argument that tmux expands, where `#(…)` would run a command.
pub(crate) fn unformatted(text: &str) -> String {
    text.replace('#', "##")
}
