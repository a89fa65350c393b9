use crate::race::{peak_memory, race};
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
        ["topgrade", "xargs"].map(|peer| world.allow(peer));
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
