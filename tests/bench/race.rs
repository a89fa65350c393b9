//! Timing commands against each other.

use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::support::{Ran, World};

/// A name, a command line, and text in its output that shows it did the work.
pub(crate) type Runner<'a> = (&'a str, &'a str, &'a str);

/// Runs each in turn, `rounds` times over, and prints medians with their ratio to the first.
pub(crate) fn race(world: &World, title: &str, rounds: usize, runners: &[Runner<'_>]) {
    let command = |line: &str| {
        let words = shlex::split(line).unwrap();
        let mut command = world.command(world.path("bin").join(&words[0]));
        command.args(&words[1..]);
        command
    };
    for (name, line, proof) in runners {
        let Ran { stdout, stderr, .. } = command(line).output().unwrap().into();
        assert!(stdout.contains(proof), "{name} did not do the work:\n{stdout}\n{stderr}");
    }
    let mut times = vec![Vec::new(); runners.len()];
    for _ in 0..rounds {
        for ((_, line, _), times) in runners.iter().zip(&mut times) {
            let mut command = command(line);
            command.stdout(Stdio::null()).stderr(Stdio::null());
            times.push(timed(|| command.status().unwrap()));
        }
    }
    report(title, runners.iter().map(|(name, ..)| *name).zip(times));
}

pub(crate) fn timed<T>(work: impl FnOnce() -> T) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

pub(crate) fn report<'a>(title: &str, results: impl IntoIterator<Item = (&'a str, Vec<Duration>)>) {
    println!("\n{title}");
    let mut first = None;
    for (name, mut times) in results {
        times.sort();
        let median = times[times.len() / 2].as_secs_f64() * 1000.0;
        println!("  {name:<44}{median:>10.3} ms{:>8.2}×", median / *first.get_or_insert(median));
    }
}

/// Prints the most memory that a shell command's last program held.
pub(crate) fn peak_memory(world: &World, name: &str, line: &str) {
    let time = which::which("time").unwrap();
    let kilobytes: f64 = world
        .sh(&format!("{} -o peak -f %M {line} >/dev/null; cat peak", time.display()))
        .parse()
        .unwrap();
    println!("  {:<44}{:>10.1} MB", format!("{name}, peak memory"), kilobytes / 1024.0);
}

/// The most memory that a running process has held, in MB.
pub(crate) fn resident_memory(pid: u32) -> f64 {
    memory(pid, "VmHWM:")
}

/// A figure of a running process's status, in MB.
pub(crate) fn memory(pid: u32, key: &str) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let kilobytes =
        status.lines().find_map(|line| line.strip_prefix(key)?.trim().strip_suffix(" kB")).unwrap();
    kilobytes.parse::<f64>().unwrap() / 1024.0
}
