//! Finding out what is out of date.

use std::fs;

use serde_json::Value;

use super::SOURCES;
use super::machine::Machine;
use super::race::{Runner, race};
use crate::support::Ran;

pub(super) const REFRESH: &str = "dot updates refresh --json";

pub(super) fn run() {
    let machine = Machine::open(&SOURCES);
    let names = machine.names(&SOURCES);
    let warm = "dot updates refresh";
    let first = "dot's very first refresh";
    let mpm = "mpm outdated";
    let forget = format!("{REFRESH}; rm -r .cache/dot");
    let runners = [
        Runner::new(warm, REFRESH, offers(&names)).warm(),
        Runner::new(first, REFRESH, offers(&names)).after(&forget),
        Runner::new(mpm, "mpm --npm --uvx --pipx outdated", mentions(&names)).warm(),
    ];
    let title = format!("Checking {} packages of the {} machine", names.len(), machine.name);
    let results = race(&machine.world, &title, || machine.restore(), &runners);
    results.compare(warm, mpm);
    results.compare(first, mpm);

    machine.restore();
    machine.world.config("[updates]\nonly = ['npm']");
    report_bytes(&machine, "npm alone");

    // One whose newest release needs another Node costs its whole record.
    let status = machine.world.dot("updates status --json").json();
    for item in items(&status).filter(|item| item["reason"].is_string()) {
        let folder = format!("npm/prefix/lib/node_modules/{}", item["name"].as_str().unwrap());
        fs::remove_dir_all(machine.world.path(&folder)).unwrap();
    }
    let fitting = items(&status).filter(|item| item["reason"].is_null()).count();
    report_bytes(&machine, &format!("the {fitting} that fit this Node"));
}

fn report_bytes(machine: &Machine, what: &str) {
    machine.world.sh("rm -rf .cache/dot");
    for which in ["the very first check", "the next"] {
        let kilobytes = bytes_fetched(machine) as f64 / 1000.0;
        println!("  {:<52}{kilobytes:>8.0} KB received", format!("{what}, {which}"));
    }
}

/// Every item in dot's answer.
pub(super) fn items(status: &Value) -> impl Iterator<Item = &Value> {
    let groups = status["groups"].as_array().unwrap();
    groups.iter().flat_map(|group| group["items"].as_array().unwrap())
}

/// Proves that dot found a newer version of each package.
pub(super) fn offers(names: &[String]) -> impl Fn(&Ran) {
    move |ran| {
        let status = ran.json();
        for name in names {
            let found = items(&status).any(|item| item["name"] == *name && item["to"].is_string());
            assert!(found, "dot found no update of {name}:\n{}", ran.stdout);
        }
    }
}

/// Proves that a program's list of what is out of date has each package.
pub(super) fn mentions(names: &[String]) -> impl Fn(&Ran) {
    move |ran| {
        for name in names {
            assert!(ran.stdout.contains(name), "{name} is not in:\n{}\n{}", ran.stdout, ran.stderr);
        }
    }
}

/// What a check and its children read from TCP sockets, the TLS handshakes included.
fn bytes_fetched(machine: &Machine) -> u64 {
    let traces = tempfile::tempdir().unwrap();
    let mut strace = machine.world.host_command("strace");
    // A file for each thread keeps each call on one line.
    strace.args(["-ff", "-yy", "-s0", "--trace=read,readv,recvfrom,recvmsg", "-o"]);
    strace.arg(traces.path().join("thread")).args(REFRESH.split(' '));
    let ran = Ran::from(strace.output().unwrap()).exits(0);
    let mut names = machine.names(&["npm"]);
    names.retain(|name| machine.world.has(&format!("npm/prefix/lib/node_modules/{name}")));
    offers(&names)(&ran);

    let mut bytes = 0;
    for file in traces.path().read_dir().unwrap() {
        let trace = fs::read_to_string(file.unwrap().path()).unwrap();
        bytes += trace.lines().filter_map(bytes_received).sum::<u64>();
    }
    assert!(bytes > 0, "strace saw nothing arrive over TCP");
    bytes
}

/// Reads a line such as `read(9<TCP:[…]>, ""..., 65536) = 1400`.
fn bytes_received(call: &str) -> Option<u64> {
    if !call.contains("<TCP") || call.contains("MSG_PEEK") {
        return None;
    }
    call.rsplit(" = ").next()?.parse().ok()
}
