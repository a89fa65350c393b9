//! Seeded damage to everything that dot parses. `FUZZ_ROUNDS=5000` makes a longer run of it.

use fastrand::Rng;

use crate::support::{Ran, World};

const SPLINTERS: [&str; 26] = [
    "",
    "\n",
    "\r\n",
    " ",
    "\t",
    "\0",
    "\u{feff}",
    "é",
    "漢",
    "\u{1b}[31m",
    "\"",
    "'",
    "\\",
    "#",
    ":",
    "/",
    "..",
    "-",
    "@",
    "(",
    "[",
    "{",
    "}",
    ",",
    "null",
    "99999999999999999999999",
];

fn damaged(random: &mut Rng, whole: &[u8]) -> Vec<u8> {
    let mut bytes = whole.to_vec();
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..=bytes.len());
        let end = (at + random.usize(..3) * random.usize(..12)).min(bytes.len());
        match random.u8(..12) {
            0 => bytes.truncate(at),
            1 => bytes.insert(at, random.u8(..)),
            2 => drop(bytes.splice(at..at, whole[random.usize(..=whole.len())..].iter().copied())),
            _ => drop(bytes.splice(at..end, SPLINTERS[random.usize(..SPLINTERS.len())].bytes())),
        }
    }
    bytes
}

/// Damages one of `files` in each round, and runs `commands`. Any answer will do, but a crash.
pub(crate) fn fuzz(
    world: &World,
    files: &[String],
    commands: &[&str],
    after: impl Fn(&str, &[u8]),
) {
    assert!(!files.is_empty());
    let rounds = std::env::var("FUZZ_ROUNDS").map_or(25, |rounds| rounds.parse().unwrap());
    for seed in 0..rounds {
        let mut random = Rng::with_seed(seed);
        let file = &files[random.usize(..files.len())];
        let whole = std::fs::read(world.path(file)).unwrap();
        let bytes = damaged(&mut random, &whole);
        world.write(file, &bytes);
        for command in commands {
            let Ran { code, stdout, stderr } = world.dot(command);
            let sound = matches!(code, Some(0..=2))
                && !stderr.contains("panicked")
                && !(stdout.clone() + &stderr).contains('\u{1b}');
            assert!(
                sound,
                "seed {seed}: `{command}` on {file}: {:?}\n{stdout}{stderr}",
                String::from_utf8_lossy(&bytes)
            );
        }
        after(file, &bytes);
        world.write(file, whole);
    }
}

/// Records what `programs` print during a check, and from then on has stand-ins print that. Returns the records.
pub(crate) fn record_answers(world: &World, programs: &[&str]) -> Vec<String> {
    let programs: Vec<&str> =
        programs.iter().copied().filter(|program| world.has(&format!("bin/{program}"))).collect();
    // A private index may have a name of its own each time.
    let record = r#"said=$WORLD/said/$(echo "${0##*/} $*" | sed "s|$WORLD/home/.cache[^ ]*||g" | cksum | cut -d' ' -f1)"#;
    let replay = "cat $said.err >&2; cat $said.out && exit $(cat $said)";
    world
        .allow("cksum")
        .sh(&format!("cd $WORLD; mkdir said real; cd bin; mv {} ../real", programs.join(" ")));
    for program in &programs {
        let real = format!(
            r#"PATH=$WORLD/real:$PATH; {program} "$@" >$said.out 2>$said.err; echo $? >$said"#
        );
        world.stub(program, &format!("{record}\n{real}\n{replay}"));
    }
    world.dot("updates refresh").exits(0);
    for program in &programs {
        world.stub(program, &format!("{record}\n{replay}"));
    }
    world.sh("cd $WORLD; ls said/*.out").lines().map(str::to_owned).collect()
}

fn names<const N: usize>(files: [(&str, &str); N], world: &World) -> Vec<String> {
    files
        .map(|(name, text)| (world.write(&format!("home/{name}"), text), format!("home/{name}")).1)
        .into()
}

#[test]
fn the_config_and_scripts() {
    let world = World::new();
    let config = "quiet_hours = \"22:00-07:00\"\n[updates]\nmax_age = \"30m\"\nmin_age = \"3d\"\nhold = [\"npm:a\"]\nrepos = [\"~/src/*\"]\n[updates.packages]\napt = [\"rg\"]\n\
        [links]\nsource = \"~/d\"\n[services]\nwatch = [\"a.timer\"]\n[term.presets]\nt = \"x\"\n[hosts.nas]\nssh = \"me@nas\"\nlinks.packages = [\"zsh\"]\n";
    let script = "{\"command\":\"history\",\"params\":{\"limit\":3,\"subject\":\"a\"}}\n{\"command\":\"docs\",\"params\":{\"query\":\"undo é\"}}\n";
    let topgrade = "[misc]\ndisable = [\"node\"]\n[git]\nrepos = [\"~/src/*\"]\n[commands]\n\"My tool\" = \"-i tool update\"\n";
    let files = names([(".config/dot/config.toml", config), ("script", script)], &world);
    fuzz(&world, &files, &["config show", "updates refresh", "run script --keep-going"], |_, _| {});
    world.sh("rm .config/dot/config.toml");
    fuzz(
        &world,
        &names([(".config/topgrade.toml", topgrade)], &world),
        &["setup config"],
        |_, _| {
            world.sh("dot config show; dot setup config --remove");
        },
    );
}

#[test]
fn stows_files_and_dots_own_cache() {
    let world = World::new();
    world
        .dotfiles(&["a/.rc", "a/docs/é.md"])
        .custom("tool", "a 1.0 -> 1.1\nb https://x:y@z/?token=1\n", ":")
        .dot("refresh")
        .exits(0);
    let stowrc = "--ignore='\\.bak' --dotfiles\n--override=rc --defer=\"a b\"\n";
    let mut files = names(
        [
            (".dotfiles/.stowrc", stowrc),
            (".dotfiles/a/.stow-local-ignore", "# é\n\\#.*  # x\n^/docs\n(?!a).*\\.md\n"),
        ],
        &world,
    );
    files.extend(["home/tool", "home/.cache/dot/status/updates.json"].map(str::to_owned));
    fuzz(
        &world,
        &files,
        &["status", "status --bar waybar", "links apply --check", "updates refresh"],
        |_, _| {},
    );
}

#[test]
fn other_programs_settings_come_back_byte_for_byte() {
    let world = World::new();
    let settings = [
        (
            ".gemini/settings.json",
            "{ // é\n  \"a\": [1, {\"b\": \"c\"},],\n  \"mcpServers\": {\"x\": {}} /* d */\n}\n",
        ),
        (".codex/config.toml", "model = \"é\" # a\n[mcp_servers.x]\ncommand = \"y\"\n"),
        (".codex/AGENTS.md", "# Mine\n\nBe brief.\n"),
        (".config/waybar/config", "{\"modules-right\": [\"clock\"], \"clock\": {}}"),
    ];
    fuzz(
        &world,
        &names(settings, &world),
        &["setup gemini codex waybar", "setup --remove"],
        |file, bytes| {
            assert_eq!(
                String::from_utf8_lossy(&std::fs::read(world.path(file)).unwrap()),
                String::from_utf8_lossy(bytes)
            );
        },
    );
}
