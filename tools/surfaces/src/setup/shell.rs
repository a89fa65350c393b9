use dot_tree::{Result, quote};

use super::whole;
use crate::Cx;
use crate::completions::{Shell, script};
use crate::install::agents::folder;
use crate::install::{Content, Piece, program};
use crate::reference::man;

pub(super) fn completions(cx: &Cx) -> Result<Vec<Piece>> {
    let (name, dirs, mut pieces) = (cx.tool().name, cx.dirs(), Vec::new());
    let script = |shell| script(cx.tool(), shell, program(cx)?);
    if cx.find("bash").is_some() {
        pieces.push(whole(
            dirs.data_home.join("bash-completion/completions").join(name),
            script(Shell::Bash)?,
        ));
    }
    if cx.find("fish").is_some() {
        pieces.push(whole(
            dirs.config_home.join(format!("fish/completions/{name}.fish")),
            script(Shell::Fish)?,
        ));
    }
    // zsh has no folder of the user's that it reads by itself.
    let zshrc = folder("ZDOTDIR", dirs.home.clone()).join(".zshrc");
    if zshrc.exists() {
        let file = dirs.data_home.join(name).join("completions.zsh");
        let lines = format!(
            "# {name} completions\n(( $+functions[compdef] )) || {{ autoload -U compinit && compinit }}\nsource {}\n",
            quote(&file.to_string_lossy())
        );
        pieces.extend([
            whole(file, script(Shell::Zsh)?),
            Piece { file: zshrc, content: Content::Block(lines) },
        ]);
    }
    Ok(pieces)
}

pub(super) fn man_pages(cx: &Cx) -> Result<Vec<Piece>> {
    Ok(man::pages(cx.tool())?
        .into_iter()
        .map(|(name, text)| whole(cx.dirs().data_home.join("man/man1").join(name), text))
        .collect())
}
