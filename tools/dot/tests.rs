use std::fs;
use std::path::Path;

use dot_tree::{Call, Tool};

const CONFIG: &str = "
links.source = '~/.dotfiles'
updates.custom.demo = { check = 'echo demo', apply = 'echo updated >updated' }
";

#[test]
fn conforms() {
    dot_surfaces::conformance::check(super::tool(), env!("CARGO_MANIFEST_DIR"), furnish);
}

/// Leaves an update, a link to make, one to remove, a file to replace and one to adopt.
fn furnish(tool: &Tool, home: &Path) {
    let write = |path: &str, text: &str| {
        let path = home.join(path);
        fs::create_dir_all(path.parent().expect("it is in home")).expect("home is writable");
        fs::write(path, text).expect("home is writable");
    };
    write(".config/dot/config.toml", CONFIG);
    write(".dotfiles/zsh/.zshenv", "linked");
    tool.call(&Call::new("links.apply"), &()).expect("it links");

    write(".dotfiles/zsh/.zprofile", "not linked");
    write(".dotfiles/zsh/.zshrc", "the repo's");
    write(".zshrc", "in the way");
    write(".gitconfig", "to adopt");
}
