//! Updating the machine, and taking that back.

use std::cell::RefCell;

use super::SOURCES;
use super::machine::{Machine, Versions};
use super::race::{Runner, race};
use crate::support::{Ran, assert_has};

const UP: &str = "dot up --yes";
const FETCH: &str = "dot updates fetch";
/// topgrade also tries `uv self update`, which uv refuses: the scratch home has no installer's receipt.
const TOPGRADE: &str = "topgrade --only node uv pipx --yes --allow-root --no-self-update \
                        --no-ask-retry --notify-end never";

pub(super) fn everything() {
    let machine = Machine::open(&SOURCES);
    let npm_install = format!("npm install --global {}", npm_targets(&machine).join(" "));
    let npm_cached = format!("{npm_install} --prefer-offline");

    let reached = RefCell::new(Versions::new());
    let updated = |sources: &'static [&str]| {
        |_: &Ran| {
            assert_updated(&machine, sources);
            note_differences(&mut reached.borrow_mut(), machine.installed(sources));
        }
    };
    let npm = "one npm install";
    let uv = "uv tool upgrade --all";
    let pipx = "pipx upgrade-all";
    let fetched = "dot up after updates fetch";
    let cached = "one npm install, after updates fetch";
    let runners = [
        Runner::new("dot up", UP, updated(&SOURCES)),
        Runner::new("topgrade", TOPGRADE, updated(&SOURCES)),
        Runner::new(npm, &npm_install, updated(&["npm"])),
        Runner::new(uv, uv, updated(&["uv"])),
        Runner::new(pipx, pipx, updated(&["pipx"])),
        Runner::new(fetched, UP, updated(&SOURCES)).after(FETCH),
        Runner::new(cached, &npm_cached, updated(&["npm"])).after(FETCH),
    ];

    let title = format!("Updating the {} machine, with cold caches", machine.name);
    let results = race(&machine.world, &title, || machine.restore(), &runners);
    results.compare("dot up", "topgrade");
    results.compare("dot up", results.slowest(&[npm, uv, pipx]));
    results.compare(fetched, "topgrade");
    results.compare(fetched, cached);
}

pub(super) fn nothing_to_do() {
    let machine = Machine::open(&SOURCES);
    // topgrade also updates dependencies, so both must have had their turn.
    machine.world.sh(&format!("{UP}; {TOPGRADE}"));
    assert_updated(&machine, &SOURCES);
    let current = machine.installed(&SOURCES);

    let says = |words: &'static [&str]| {
        |ran: &Ran| {
            assert_has(&ran.stdout, words);
            assert_eq!(machine.installed(&SOURCES), current, "there was something to do");
        }
    };
    let runners = [
        Runner::new("dot up", UP, says(&["✓ "])).warm(),
        Runner::new("topgrade", TOPGRADE, says(&["npm: OK", "uv: OK", "pipx: OK"])),
    ];
    let title = format!("Updating the {} machine, with nothing to do", machine.name);
    race(&machine.world, &title, || (), &runners).compare("dot up", "topgrade");
}

pub(super) fn undo() {
    let machine = Machine::open(&SOURCES);
    let update = || {
        machine.restore();
        machine.world.sh(UP);
        assert_updated(&machine, &SOURCES);
    };
    let restored = |_: &Ran| assert_eq!(machine.installed(&SOURCES), machine.listed(&SOURCES));
    let title = format!("Taking back an update of the {} machine", machine.name);
    race(&machine.world, &title, update, &[Runner::new("dot undo", "dot undo --yes", restored)]);
}

/// `NAME@VERSION` for each update that npm itself would choose.
fn npm_targets(machine: &Machine) -> Vec<String> {
    let outdated = machine.world.host("env", &["npm", "outdated", "--global", "--json"]).json();
    let target = |name: &String| {
        let wanted = outdated[name]["wanted"].as_str();
        format!("{name}@{}", wanted.unwrap_or_else(|| panic!("no update of {name}: {outdated}")))
    };
    machine.names(&["npm"]).iter().map(target).collect()
}

fn assert_updated(machine: &Machine, sources: &[&str]) {
    let listed = machine.listed(sources);
    let mut unchanged = machine.installed(sources);
    unchanged.retain(|id, version| listed[id] == *version);
    assert!(unchanged.is_empty(), "these were not updated: {unchanged:?}");
}

/// Runs that end on different versions did different work. A release in mid-race does that too, so it is no failure.
fn note_differences(reached: &mut Versions, installed: Versions) {
    for (id, version) in installed {
        let earlier = reached.insert(id.clone(), version.clone());
        if let Some(earlier) = earlier.filter(|earlier| *earlier != version) {
            println!("  note: {id} went to {version}, and in the run before to {earlier}");
        }
    }
}
