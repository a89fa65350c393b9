//! dot's check of one source, against that manager's own.

use std::fs;
use std::os::unix::fs::symlink;

use super::check::{REFRESH, mentions, offers};
use super::dot_binary;
use super::machine::Machine;
use super::race::{Runner, race};
use crate::support::World;

struct OwnCheck {
    name: &'static str,
    script: &'static str,
}

/// The lists are as apt last fetched them, so neither has anything to download.
pub(super) fn apt() {
    let machine = Machine::open(&["apt"]);
    let own = OwnCheck {
        name: "apt-get update and a simulated upgrade",
        script: "apt-get -qq update && apt-get --simulate upgrade",
    };
    compare(&machine.world, "apt, with no new lists", &machine.names(&["apt"]), own);
}

pub(super) fn cargo() {
    let machine = Machine::open(&["cargo"]);
    let own = OwnCheck {
        name: "cargo install --list and cargo info",
        script: "for name in $(cargo install --list | sed -n 's/ v.*:$//p'); do
                     cargo info $name &
                 done
                 wait",
    };
    compare(&machine.world, "cargo", &machine.names(&["cargo"]), own);
}

pub(super) fn pnpm() {
    let machine = Machine::open(&["pnpm"]);
    machine.world.fixture("machine add_pnpm");
    // pnpm exits 1 when something is out of date.
    let own = OwnCheck { name: "pnpm outdated", script: "pnpm outdated --global || [ $? = 1 ]" };
    compare(&machine.world, "pnpm", &machine.names(&["npm"]), own);
}

pub(super) fn bun() {
    let machine = Machine::open(&["bun"]);
    machine.world.fixture("machine add_bun");
    // Without the flag, bun answers from its cache and asks the registry nothing.
    let own = OwnCheck { name: "bun outdated", script: "bun outdated --global --no-cache" };
    compare(&machine.world, "bun", &machine.names(&["npm"]), own);
}

pub(super) fn go() {
    let world = loopback_world("go");
    let names = made_up_names();
    for name in &names {
        world.fixture(&format!("go publish {name} v1.0.0"));
        world.fixture(&format!("go publish {name} v1.1.0"));
        world.sh(&format!("go install example.invalid/{name}@v1.0.0"));
    }
    let own = OwnCheck {
        name: "go version -m and go list -m",
        script: r"go list -m $(go version -m $GOPATH/bin | sed -n 's/^\tmod\t\([^\t]*\).*/\1@latest/p')",
    };
    let modules: Vec<String> = names.iter().map(|name| format!("example.invalid/{name}")).collect();
    compare(&world, "go, from a proxy made of files", &modules, own);
}

pub(super) fn gem() {
    let world = loopback_world("gem");
    let names = made_up_names();
    for name in &names {
        world.fixture(&format!("gem publish {name} 1.0"));
        world.fixture(&format!("gem publish {name} 1.1"));
    }
    world.fixture("gem index").fixture("gem compact");
    world.sh(&format!("gem install --silent --no-document {}:1.0", names.join(":1.0 ")));
    let own = OwnCheck { name: "gem outdated", script: "gem outdated" };
    compare(&world, "gem, on loopback", &names, own);
}

/// For a manager whose real registry the benchmark does not use.
fn loopback_world(source: &str) -> World {
    let world = World::new();
    fs::remove_file(world.path("bin/dot")).unwrap();
    symlink(dot_binary(), world.path("bin/dot")).unwrap();
    world.config(&format!("[updates]\nonly = ['{source}']"));
    world
}

fn made_up_names() -> Vec<String> {
    (0..10).map(|number| format!("tool{number}")).collect()
}

fn compare(world: &World, source: &str, names: &[String], own: OwnCheck) {
    let ours = "dot updates refresh";
    let runners = [
        Runner::new(ours, REFRESH, offers(names)).warm(),
        Runner::new(own.name, own.script, mentions(names)).warm(),
    ];
    let title = format!("Checking {} packages of {source}", names.len());
    // A check changes no package, so there is nothing to restore.
    race(world, &title, || (), &runners).compare(ours, own.name);
}
