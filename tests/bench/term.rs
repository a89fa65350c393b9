use crate::race::{peak_memory, race};
use crate::support::World;

pub(crate) fn run() {
    let world = World::new();
    world
        .allow("tmux")
        .set("SHELL", which::which("bash").unwrap())
        .sh("dot term create-tab work; dot term run work 'seq 40' --yes");
    let tmux = "tmux -S .local/state/dot/term/socket";
    let runners = [
        ("tmux capture-pane", &*format!("{tmux} capture-pane -p -J"), "40"),
        ("dot term read", "dot term read work --json", "40"),
        ("dot term run true", "dot term run work true --yes --json", "\"exitCode\":0"),
    ];
    race(&world, "A terminal", 100, &runners);
    let flood = "dot term run work 'seq 100000' --yes --json";
    race(&world, "100,000 lines of output", 3, &[("dot term run", flood, "100000")]);
    peak_memory(&world, "dot term run", flood);
    world.sh(&format!("{tmux} kill-server"));
}
