//! Talking to the tmux server, with every argument kept as text.

use dot_tree::{Dirs, Program, Result};

use crate::Cx;

/// The session that new tabs go in.
pub(crate) const SESSION: &str = "dot";
/// What a socket's address holds on every system.
const LONGEST_SOCKET_PATH: usize = 103;

pub(crate) fn program<'a>(cx: &Cx<'a>) -> Result<Program<'a>> {
    let tmux = cx.program("tmux").arg("-u").env("TMUX", "");
    Ok(match cx.config.server.as_ref().map(|server| cx.expand(server)).transpose()? {
        Some(path) if path.contains('/') => tmux.arg("-S").arg(path),
        Some(name) => tmux.args(["-L", &name]),
        // The person's config could restore sessions, or change what the commands here mean.
        None => with_private_socket(cx, tmux.args(["-f", "/dev/null"])),
    })
}

fn with_private_socket<'a>(cx: &Cx<'a>, tmux: Program<'a>) -> Program<'a> {
    let folder = cx.dirs().state("term");
    let socket = folder.join("socket");
    if socket.as_os_str().len() <= LONGEST_SOCKET_PATH {
        return tmux.arg("-S").arg(socket);
    }
    // Only the path as it is given has to fit. If the folder cannot be made, starting tmux says so.
    let _ = Dirs::create(&folder);
    tmux.args(["-S", "socket"]).inside(folder)
}

/// tmux with `commands`, to be run in order.
pub(crate) fn script<'a>(cx: &Cx<'a>, commands: &[&[&str]]) -> Result<Program<'a>> {
    let words = commands.iter().flat_map(|command| {
        [";".to_owned()].into_iter().chain(command.iter().map(|word| literal(word)))
    });
    Ok(program(cx)?.args(words.skip(1)))
}

pub(crate) fn run(cx: &Cx, commands: &[&[&str]]) -> Result<String> {
    Ok(script(cx, commands)?.read()?.stdout)
}

/// As [`run`], but no word is on a command line, where other users could read it.
pub(crate) fn run_privately(cx: &Cx, commands: &[&[&str]]) -> Result<()> {
    let commands: Vec<String> = commands
        .iter()
        .map(|words| words.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" "))
        .collect();
    let script = commands.join(" ; ") + "\n";
    program(cx)?.args(["source-file", "-"]).input(script).read().map(drop)
}

/// `word` for a file of tmux commands, where `$`, `~` and `#` have meanings.
fn quoted(word: &str) -> String {
    let mut text = String::from('"');
    for byte in word.bytes() {
        if byte.is_ascii_alphanumeric() || byte == b'-' {
            text.push(byte.into());
        } else {
            text += &format!("\\{byte:03o}");
        }
    }
    text + "\""
}

/// As [`run`], but `None` if no server is running.
pub(crate) fn ask(cx: &Cx, commands: &[&[&str]]) -> Result<Option<String>> {
    let exit = script(cx, commands)?.accept(&[]).read()?;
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
