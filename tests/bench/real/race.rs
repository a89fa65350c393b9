//! Timing commands that need preparing, and whose work is proven on every run.

use std::time::Duration;

use super::setting;
use crate::support::{Ran, World};

pub(super) struct Runner<'a> {
    name: &'a str,
    script: &'a str,
    /// A script that runs first, outside the timing.
    preparation: &'a str,
    /// Panics unless the script did the work.
    proof: Box<dyn Fn(&Ran) + 'a>,
}

#[derive(Clone, Copy)]
struct Cost {
    wall: Duration,
    cpu: Duration,
}

struct Row {
    name: String,
    median: Cost,
}

pub(super) struct Results {
    rows: Vec<Row>,
}

impl<'a> Runner<'a> {
    pub(super) fn new(name: &'a str, script: &'a str, proof: impl Fn(&Ran) + 'a) -> Self {
        Runner { name, script, preparation: "", proof: Box::new(proof) }
    }

    pub(super) fn after(self, preparation: &'a str) -> Self {
        Runner { preparation, ..self }
    }

    /// Runs it once beforehand, to fill its caches.
    pub(super) fn warm(self) -> Self {
        Runner { preparation: self.script, ..self }
    }

    fn measure(&self, world: &World) -> Cost {
        world.sh(self.preparation);
        // Or the restored files would be written out during the run.
        world.host("sync", &["--file-system", "."]).exits(0);

        // bash reports children's CPU time to the millisecond; /proc has only hundredths.
        let timed = format!(
            "TIMEFORMAT='%3R %3U %3S'\n{{ time {{ {}\n}} 2>&3; }} 3>&2 2>\"$WORLD/time\"",
            self.script
        );
        let ran = world.host("setsid", &["--wait", "bash", "-c", &timed]).exits(0);
        (self.proof)(&ran);

        let times: Vec<Duration> = world
            .read("time")
            .split_whitespace()
            .map(|seconds| Duration::from_secs_f64(seconds.parse().unwrap()))
            .collect();
        let [wall, user, system] = times[..] else { panic!("bash printed the times {times:?}") };
        Cost { wall, cpu: user + system }
    }
}

/// Runs each in turn, with `reset` before every run, and prints medians with their ratio to the first.
pub(super) fn race(world: &World, title: &str, reset: impl Fn(), runners: &[Runner]) -> Results {
    let rounds: usize = setting("DOT_ROUNDS", "5").parse().expect("DOT_ROUNDS is a number");
    assert!(rounds > 0, "DOT_ROUNDS is at least 1");
    println!("\n{title}; median of {rounds}");

    let mut costs = vec![Vec::new(); runners.len()];
    for _ in 0..rounds {
        for (runner, costs) in runners.iter().zip(&mut costs) {
            reset();
            costs.push(runner.measure(world));
        }
    }

    let rows = runners
        .iter()
        .zip(costs)
        .map(|(runner, costs)| Row { name: runner.name.to_owned(), median: Cost::median(&costs) });
    let results = Results { rows: rows.collect() };
    results.print();
    results
}

impl Cost {
    fn median(costs: &[Cost]) -> Cost {
        let middle = |mut times: Vec<Duration>| {
            times.sort();
            times[times.len() / 2]
        };
        Cost {
            wall: middle(costs.iter().map(|cost| cost.wall).collect()),
            cpu: middle(costs.iter().map(|cost| cost.cpu).collect()),
        }
    }
}

impl Results {
    fn print(&self) {
        let first = self.rows[0].median;
        for Row { name, median } in &self.rows {
            println!(
                "  {name:<44}{:>8.3} s{:>8.2}×{:>10.3} s of CPU{:>8.2}×",
                median.wall.as_secs_f64(),
                median.wall.div_duration_f64(first.wall),
                median.cpu.as_secs_f64(),
                median.cpu.div_duration_f64(first.cpu),
            );
        }
    }

    fn cost(&self, name: &str) -> Cost {
        self.rows.iter().find(|row| row.name == name).unwrap().median
    }

    pub(super) fn slowest<'a>(&self, names: &[&'a str]) -> &'a str {
        names.iter().max_by_key(|name| self.cost(name).wall).unwrap()
    }

    /// Prints how one runner did against another.
    pub(super) fn compare(&self, ours: &str, theirs: &str) {
        let speed = self.cost(theirs).wall.div_duration_f64(self.cost(ours).wall);
        let cpu = self.cost(ours).cpu.div_duration_f64(self.cost(theirs).cpu);
        let verdict = if speed >= 1.0 {
            format!("is {speed:.2}× as fast as")
        } else {
            format!("takes {:.2}× as long as", speed.recip())
        };
        println!("  {ours} {verdict} {theirs}, with {cpu:.2}× its CPU");
    }
}
