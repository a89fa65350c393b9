use std::io::{BufRead, BufReader};
use std::time::{Duration, Instant, SystemTime};

use crate::race::{peak_memory, race, report, resident_memory};
use crate::support::World;

pub(crate) fn cached_status() {
    for items in [60, 5000] {
        let world = World::new();
        let list: String =
            (0..items).map(|n| format!("package-{n} 1.{n}.0-1 -> 1.{n}.1-1\n")).collect();
        world.custom("demo", &list, "").check("demo");
        let count = format!("\"count\":{items}");
        let runners = [
            ("cat of the cache", "cat .cache/dot/status/updates.json", "package-59"),
            ("dot updates status --json", "dot updates status --json", &count),
            ("dot updates status --bar waybar", "dot updates status --bar waybar", "package-0"),
            ("dot status --json", "dot status --json", &count),
            ("dot updates status", "dot updates status", "package-59"),
        ];
        race(&world, &format!("Cached status, {items} items"), 300, &runners);
        peak_memory(&world, "dot updates status --json", "dot updates status --json");
    }
}

pub(crate) fn check() {
    let world = World::new();
    world.fixture("apt").fixture("npm").fixture("uv").fixture("mise");
    world.allow("mpm");
    let mpm = "mpm --apt --npm --uvx --mise outdated";
    // mpm reads the lists that a root `apt-get update` has left; dot also downloads its own.
    world.set("MISE_FETCH_REMOTE_VERSIONS_CACHE", "0s").sh("apt-get update");
    assert_eq!(world.sh(mpm).matches("demo").count(), 4, "mpm must find all four");
    let runners = [
        ("dot updates refresh", "dot updates refresh --json", "\"count\":4"),
        ("mpm outdated", mpm, "demo"),
        ("npm outdated, the slowest manager", "npm outdated --global --json", "1.1.0"),
    ];
    race(&world, "Checking apt, npm, uv and mise", 15, &runners);
}

pub(crate) fn repos() {
    for count in [10, 100, 500] {
        let world = World::new();
        world.fixture("git current r0").config("[updates]\nrepos = ['~/src/*']");
        world.sh(&format!(
            "for n in $(seq {}); do git clone -q $WORLD/git/r0 src/r$n; done",
            count - 1
        ));
        world.write(
            "home/.config/topgrade.toml",
            "[git]\nrepos = ['~/src/*']\npull_predefined = false",
        );
        world.allow("topgrade").allow("xargs");
        let topgrade = "topgrade --only git_repos --allow-root --no-self-update --no-ask-retry --notify-end never";
        let runners = [
            ("dot up", "dot up", "Everything is up to date"),
            ("topgrade", topgrade, "Git Repositories: OK"),
            (
                "git ls-remote on each, 8 at a time",
                "sh -c 'ls -d src/* | xargs -P8 -I{} git -C {} ls-remote origin main'",
                "refs/heads/main",
            ),
        ];
        race(
            &world,
            &format!("Updating {count} repos that are current"),
            if count > 100 { 3 } else { 9 },
            &runners,
        );

        // Both must really pull.
        for (updater, version) in [("dot up", "2"), (topgrade, "3")] {
            world.fixture(&format!("git publish r0 version {version}")).sh(updater);
            assert_eq!(world.sh("cat src/*/version | sort -u"), version);
        }
    }
}

const FIXTURES: [&str; 13] = [
    "apt", "pacman", "dnf", "mise", "rustup", "flatpak", "uv", "cargo", "go", "gem", "git", "pnpm",
    "bun",
];

pub(crate) fn every_source() {
    let world = World::new();
    for fixture in FIXTURES {
        world.fixture(fixture);
    }
    world
        .allow("npm")
        .fixture("pipx sealed pipx install demo==1.0")
        .sh("npm install --global demo@1.0.0; apt-get update");
    world.set("MISE_FETCH_REMOTE_VERSIONS_CACHE", "0s").config("[updates]\nrepos = ['~/src/*']");
    assert_eq!(world.dot("updates refresh --json").exits(0).json()["count"], 15);

    let own_checks = [
        "apt-get update && apt-get -s upgrade",
        "fakeroot pacman -Sy && pacman -Qu",
        "dnf -q --refresh check-update",
        "mise outdated",
        "rustup check",
        "flatpak --user remote-ls --updates",
        "npm outdated -g",
        "pnpm outdated -g",
        "bun outdated -g --no-cache",
        "uv tool list --outdated",
        "pipx list --outdated",
        "cargo info --registry scratch demo",
        "go list -m example.invalid/demo@latest",
        "gem outdated",
        "git -C src/demo ls-remote",
    ];
    // What dot has to ask besides: which are security fixes, what is installed, and where.
    let more = [
        "dnf -q --refresh check-update; dnf -q check-update --security; rpm -qa",
        "pnpm outdated -g; pnpm list -g",
        "gem environment; gem outdated",
        "flatpak --user list; flatpak --user mask; flatpak --user remote-ls --updates",
    ];
    let same_facts = own_checks.map(|check| {
        more.into_iter().find(|more| more.split("; ").any(|part| part == check)).unwrap_or(check)
    });
    for (name, checks) in [("own-checks", own_checks), ("same-facts", same_facts)] {
        world.stub(
            name,
            &format!(
                "{}wait; echo finished",
                checks.map(|check| format!("({check}) >/dev/null 2>&1 &\n")).concat()
            ),
        );
    }
    let ours = ("dot updates refresh", "dot updates refresh --json", "\"count\"");
    let runners = [
        ours,
        ("the managers' own checks, in parallel", "own-checks", "finished"),
        ("the same, for the facts that dot shows", "same-facts", "finished"),
    ];
    race(&world, "Checking 15 sources", 7, &runners);

    // Each peer is raced on the sources that it can handle here.
    let found = world.allow("mpm").sh("mpm outdated | grep │").replace("uvx", "uv");
    let mut shared: Vec<&str> = [&FIXTURES[..], &["npm", "pipx"]].concat();
    shared.retain(|id| found.split_whitespace().any(|word| word == *id));
    world.config(&format!("[updates]\nonly = {shared:?}"));
    let mpm = format!("mpm --{} outdated", shared.join(" --").replace("--uv", "--uvx"));
    race(
        &world,
        &format!("Checking {}", shared.join(", ")),
        7,
        &[ours, ("mpm outdated", &mpm, "demo")],
    );

    let (ours, theirs) = (
        "['apt', 'flatpak', 'npm', 'uv', 'pipx', 'repos']",
        "system flatpak node uv pipx git_repos",
    );
    world.config("[updates]\nrepos = ['~/src/*']");
    world.sh("dot up");
    world.allow("topgrade").config(&format!("[updates]\nrepos = ['~/src/*']\nonly = {ours}"));
    world
        .write("home/.config/topgrade.toml", "[git]\nrepos = ['~/src/*']\npull_predefined = false");
    let topgrade = format!(
        "topgrade --yes --allow-root --no-self-update --no-ask-retry --notify-end never --only {theirs}"
    );
    let runners = [
        ("dot up", "dot up", "Everything is up to date"),
        ("topgrade", &topgrade, "System update: OK"),
    ];
    race(&world, "A run with nothing to do, on 6 sources", 5, &runners);
    println!(
        "  {}",
        world.sh(&format!("{topgrade} 2>&1 | grep -E ': (OK|FAILED|SKIPPED)' | tr '\\n' ' '"))
    );
}

pub(crate) fn watch() {
    let world = World::new();
    let list =
        |count: usize| (0..count).map(|n| format!("package-{n} 1 -> 2\n")).collect::<String>();
    let mut watcher = world.custom("demo", &list(60), "").start("updates watch --bar waybar");
    let mut lines = BufReader::new(watcher.stdout.take().unwrap()).lines();
    lines.next().unwrap().unwrap();

    let delays = (61..91).map(|count| {
        let mut refresh = world.write("home/demo", list(count)).start("updates refresh");
        lines.next().unwrap().unwrap();
        let (printed, written) = (
            SystemTime::now(),
            world
                .path("home/.cache/dot/status/updates.json")
                .metadata()
                .unwrap()
                .modified()
                .unwrap(),
        );
        refresh.wait().unwrap();
        printed.duration_since(written).unwrap()
    });
    report(
        "watch, with 60 to 90 items",
        [("from the cache's change to the line", delays.collect())],
    );

    let busy = || -> u64 {
        let tasks = std::fs::read_dir(format!("/proc/{}/task", watcher.id())).unwrap();
        tasks
            .map(|task| {
                std::fs::read_to_string(task.unwrap().path().join("schedstat"))
                    .unwrap()
                    .split(' ')
                    .next()
                    .unwrap()
                    .parse::<u64>()
                    .unwrap()
            })
            .sum()
    };
    std::thread::sleep(Duration::from_millis(200));
    let (before, since) = (busy(), Instant::now());
    std::thread::sleep(Duration::from_secs(10));
    println!(
        "  {:.3} ms of CPU in {:.0?} idle; {:.1} MB at most, of which {:.1} MB is its own and the rest is shared code",
        (busy() - before) as f64 / 1e6,
        since.elapsed(),
        resident_memory(watcher.id()),
        crate::race::memory(watcher.id(), "RssAnon:")
    );
    drop(lines);
    watcher.wait().unwrap();
}
