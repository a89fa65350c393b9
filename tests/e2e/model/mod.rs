//! Random sequences of what a person and dot do to one home.
//!
//! After each step, nothing that the person wrote is missing, and what changed is what `--check` said.
//! At the end, undoing everything gives the start plus the person's own edits.
//!
//! `MODEL_SEEDS=100..200` tries other seeds.

mod home;
mod person;

use std::collections::BTreeSet;
use std::ops::Range;

use fastrand::Rng;
use serde_json::Value;

use crate::support::World;
use home::Tree;

const SEEDS: Range<u64> = 0..10;
const STEPS: usize = 16;
const REPO: &str = ".dotfiles/";
const REPO_ID: &str = "repos:.dotfiles";

struct Model {
    world: World,
    rng: Rng,
    /// What has happened, for the message of a failure.
    story: Vec<String>,
    /// Every line that the person has written. No two are alike.
    written: Vec<String>,
    /// What undoing everything should leave.
    expected: Tree,
    /// The person also changes what dot has changed. An undo must then leave that alone, so `expected` is void.
    is_meddler: bool,
    /// The runs that have not been undone, oldest first.
    standing: Vec<u64>,
    is_held: bool,
}

#[test_with::executable(git)]
#[test]
fn nothing_is_lost_or_unplanned_and_all_can_be_undone() {
    let seeds = std::env::var("MODEL_SEEDS").map_or(SEEDS, |range| {
        let (start, end) = range.split_once("..").unwrap();
        start.parse().unwrap()..end.parse().unwrap()
    });
    let mut changes = BTreeSet::new();
    for seed in seeds {
        let mut model = Model::new(seed);
        for _ in 0..STEPS {
            model.step();
            model.expect_nothing_lost();
        }
        model.undo_everything();
        changes.extend(
            model
                .story
                .into_iter()
                .filter_map(|line| Some(line.strip_prefix("changed: ")?.to_owned())),
        );
    }
    // Or the sequences would prove little.
    for change in
        ["up repos", "up links", "links links", "links conflicts", "undo repos", "undo links"]
    {
        assert!(changes.contains(change), "no sequence had `{change}`: {changes:?}");
    }
}

impl Model {
    fn step(&mut self) {
        match self.rng.u8(0..16) {
            0..=2 => {
                self.publish();
                self.pull();
            }
            3..=4 => self.change("links apply"),
            5 => self.change("links apply --replace"),
            6..=7 => self.adopt(),
            8..=11 => self.edit(),
            12 => self.stage(),
            13 => self.toggle_hold(),
            _ => self.undo_last(),
        }
    }

    fn pull(&mut self) {
        let before = self.head();
        self.change("up");
        assert!(!self.is_held || self.head() == before, "a held repo was pulled\n{}", self.told());
    }

    fn adopt(&mut self) {
        if let Some(path) = self.any_file_outside_repo() {
            let package = self.rng.choice(person::PACKAGES).unwrap();
            self.change(&format!("links adopt {path} --package {package}"));
        }
    }

    fn toggle_hold(&mut self) {
        let verb = if self.is_held { "unhold" } else { "hold" };
        self.story.push(verb.to_owned());
        self.world.dot(&format!("updates {verb} repos:~/.dotfiles --yes")).exits(0);
        self.is_held = !self.is_held;
    }

    fn change(&mut self, command: &str) {
        let report = self.run_as_planned(command);
        if items(&report).any(|item| item["undoable"] == true) {
            self.standing.push(report["run"].as_u64().unwrap());
        }
    }

    fn undo_last(&mut self) {
        let Some(&last) = self.standing.last() else { return };
        self.run_as_planned("undo");
        let run = self.world.dot(&format!("history {last} --json")).json();
        if !run["runs"][0]["undoneBy"].is_null() {
            self.standing.pop();
        } else {
            assert!(self.is_meddler, "run {last} was not undone\n{}", self.told());
        }
    }

    fn undo_everything(&mut self) {
        while let Some(run) = self.standing.pop() {
            self.run_as_planned(&format!("undo {run}"));
            self.expect_nothing_lost();
        }
        if !self.is_meddler {
            let wrong = home::differences(&self.expected, &self.tree());
            assert!(wrong.is_empty(), "not as at the start: {wrong:?}\n{}", self.told());
        }
    }

    /// Runs `command` after its `--check`, and holds the report and the disk to that.
    fn run_as_planned(&mut self, command: &str) -> Value {
        let before = self.tree();
        let head = self.head();
        let plan = self.world.dot(&format!("{command} --check --json")).json();
        assert_eq!(self.tree(), before, "`{command} --check` changed something\n{}", self.told());

        let report = self.world.dot(&format!("{command} --yes --json")).json();
        self.story.push(format!("dot {command}: {report}"));
        let planned = ids(&plan);
        assert_eq!(ids(&report), planned, "{}", self.told());
        assert_eq!(self.head() != head, planned.contains(REPO_ID), "{}", self.told());

        let changed = home::differences(&before, &self.tree());
        let (in_repo, in_home): (Vec<&String>, Vec<&String>) =
            changed.iter().partition(|path| path.starts_with(REPO));
        let named: Vec<&str> =
            planned.iter().filter_map(|id| id.strip_prefix("links:~/")).collect();
        let covers = |name: &str, path: &str| path == name || path.starts_with(&format!("{name}/"));
        for path in &in_home {
            assert!(
                named.iter().any(|name| covers(name, path)),
                "{path} was not planned\n{}",
                self.told()
            );
        }
        for name in &named {
            let is_folder = !before.contains_key(*name) && !self.tree().contains_key(*name);
            let has_changed = in_home.iter().any(|path| covers(name, path));
            assert!(is_folder || has_changed, "{name} did not change\n{}", self.told());
        }
        // Beside a pull, only an adopted file comes into the repo, or leaves it.
        for path in in_repo.iter().filter(|_| !planned.contains(REPO_ID)) {
            let is_adopted = named.iter().any(|name| path.ends_with(&format!("/{name}")));
            assert!(is_adopted, "{path} was not planned\n{}", self.told());
        }

        let verb = command.split(' ').next().unwrap();
        for step in steps(&report).filter(|step| step["items"][0].is_object()) {
            self.story.push(format!("changed: {verb} {}", step["id"].as_str().unwrap()));
        }
        report
    }

    fn expect_nothing_lost(&self) {
        let lines = home::all_lines(&self.world.path("home"));
        let lost: Vec<&String> =
            self.written.iter().filter(|line| !lines.contains(*line)).collect();
        assert!(lost.is_empty(), "lost: {lost:?}\n{}", self.told());
    }

    fn tree(&self) -> Tree {
        home::read(&self.world.path("home"))
    }

    fn head(&self) -> String {
        self.world.sh("git -C .dotfiles rev-parse HEAD")
    }

    fn told(&self) -> String {
        self.story.join("\n")
    }
}

fn steps(report: &Value) -> impl Iterator<Item = &Value> {
    report["steps"].as_array().into_iter().flatten()
}

fn items(report: &Value) -> impl Iterator<Item = &Value> {
    steps(report).flat_map(|step| step["items"].as_array().unwrap())
}

fn ids(report: &Value) -> BTreeSet<String> {
    items(report).map(|item| item["id"].as_str().unwrap().to_owned()).collect()
}
