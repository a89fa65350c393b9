use std::path::PathBuf;

use dot_tree::{Result, quote};

use super::whole;
use crate::Cx;
use crate::completions::{Shell, script};
use crate::install::agents::folder;
use crate::install::{Content, Piece, is_shared, program};
use crate::reference::man;

pub(super) fn completions(cx: &Cx) -> Result<Vec<Piece>> {
    let name = cx.tool().name;
    let dirs = cx.dirs();
    let mut pieces = Vec::new();
    if cx.find("bash").is_some() {
        let file = dirs.data_home.join("bash-completion/completions").join(name);
        pieces.push(completer(cx, Shell::Bash, file)?);
    }
    if cx.find("fish").is_some() {
        let file = dirs.config_home.join(format!("fish/completions/{name}.fish"));
        pieces.push(completer(cx, Shell::Fish, file)?);
    }
    // zsh has no folder of the user's that it reads by itself.
    let zshrc = folder("ZDOTDIR", dirs.home.clone()).join(".zshrc");
    if zshrc.exists() {
        let file = dirs.data_home.join(name).join("completions.zsh");
        let source = if is_shared(cx, &zshrc) {
            let file =
                format!(r#""${{XDG_DATA_HOME:-$HOME/.local/share}}/{name}/completions.zsh""#);
            format!("[[ ! -r {file} ]] || source {file}")
        } else {
            format!("source {}", quote(&file.to_string_lossy()))
        };
        let start = "(( $+functions[compdef] )) || { autoload -U compinit && compinit }";
        let lines = format!("# {name} completions\n{start}\n{source}\n");
        pieces.push(completer(cx, Shell::Zsh, file)?);
        pieces.push(Piece { file: zshrc, content: Content::Block(lines) });
    }
    Ok(pieces)
}

fn completer(cx: &Cx, shell: Shell, file: PathBuf) -> Result<Piece> {
    // A shell that completes the name has it on its `PATH`, on any machine.
    let program = if is_shared(cx, &file) { cx.tool().name } else { program(cx)? };
    Ok(whole(file, script(cx.tool(), shell, program)?))
}

pub(super) fn man_pages(cx: &Cx) -> Result<Vec<Piece>> {
    Ok(man::pages(cx.tool())?
        .into_iter()
        .map(|(name, text)| whole(cx.dirs().data_home.join("man/man1").join(name), text))
        .collect())
}
