//! What the door does for any command, shown on a tool made for the purpose.
#![expect(clippy::unwrap_used, reason = "tests fail by panicking")]

use std::sync::Mutex;

use dot_tree::{
    Access, Call, Change, Code, Command, Consent, Cx, Error, Filter, Frontend, Item, Kind, Offer,
    Output, Page, Person, Pick, Progress, Result, Step, System, Task, Tool,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use tempfile::TempDir;

/// Leave a mark
#[derive(clap::Args, serde::Serialize, schemars::JsonSchema)]
struct Mark {
    words: Vec<String>,
    #[arg(long)]
    pass_word: Option<String>,
    #[arg(long, default_value_t = 3)]
    count: u8,
    #[arg(long)]
    hard: bool,
}

impl Output for Mark {
    fn show(&self, _: &mut Page) {}
}

fn mark(cx: &Cx<()>, args: Mark) -> Result<Mark> {
    std::fs::write(cx.dirs().home.join("mark"), "").unwrap();
    Ok(args)
}

/// Take up each line of ~/plan; one that starts with `-` is a removal
#[derive(clap::Args)]
struct Work;

impl Change<()> for Work {
    type Work = ();
    type Undo = ();

    fn plan(&self, cx: &Cx<()>) -> Result<Vec<Step<()>>> {
        let task = |name: &str| {
            let kind = if name.starts_with('-') { Kind::Removal } else { Kind::Change };
            Task { item: Item { kind, ..Item::new("work", name) }, undoable: false, work: () }
        };
        let plan = std::fs::read_to_string(cx.dirs().home.join("plan")).unwrap();
        let divisible = !plan.contains("-seen");
        Ok(vec![Step { divisible, ..Step::new("work", "work", plan.lines().map(task).collect()) }])
    }

    fn apply(_: &Cx<()>, step: &Step<()>, progress: &Progress<()>) -> Result<()> {
        assert!(step.items().all(|item| item.name != "panic"), "on purpose");
        progress.changed(step.items().cloned());
        Ok(())
    }
}

/// Do nothing much
#[derive(clap::Args)]
struct Past;

#[derive(serde::Serialize, schemars::JsonSchema)]
struct Lines(Vec<String>);

impl Output for Lines {
    fn show(&self, _: &mut Page) {}
}

fn past(cx: &Cx<()>, _: Past) -> Result<Lines> {
    let runs = cx.store().runs(&Filter { limit: 9, ..Filter::default() })?;
    Ok(Lines(runs.iter().map(|run| format!("{:?}: {}", run.state, run.line)).collect()))
}

struct Bench {
    home: TempDir,
    tool: Tool,
}

impl Bench {
    fn new() -> Self {
        let action = |name, access| {
            Command::action(name, access, |_, _: &Mark| Ok("Leave a mark".into()), mark)
        };
        let system = System::new("s", "")
            .command(Command::read("echo", |_, args: Mark| Ok(args)))
            .command(Command::read("past", past))
            .command(Command::read("panic", |_, Past| -> Result<Lines> { panic!("on purpose") }))
            .command(action("write", Access::Write).raise("hard", Access::Ask).secret("pass_word"))
            .command(action("ask", Access::Ask).raise("hard", Access::Read))
            .command(Command::change::<Work>("work", Access::Ask));
        let off = System::new("off", "")
            .enabled(|_| Err(Error::failed("no reason")))
            .command(action("write", Access::Write));
        let home = tempfile::tempdir().unwrap();
        Bench { tool: Tool::new("t", "1", "").at_home(home.path()).mount(system).mount(off), home }
    }

    fn call(&self, call: Call, frontend: &dyn Frontend) -> Result<Value> {
        self.tool.call(&call, frontend).map(|answer| answer.json())
    }

    fn marked(&self) -> bool {
        std::fs::remove_file(self.home.path().join("mark")).is_ok()
    }

    fn plan(&self, lines: &str) {
        std::fs::write(self.home.path().join("plan"), lines).unwrap();
    }
}

fn call(command: &str, params: Value) -> Call {
    Call { params: serde_json::from_value(params).unwrap(), ..Call::new(command) }
}

fn agreed(call: Call) -> Call {
    Call { consent: Consent { yes: true, power: false }, ..call }
}

/// Gives one answer, after doing something else first.
struct Someone<'a> {
    agrees: bool,
    pick: Pick,
    meanwhile: Mutex<Box<dyn FnMut() + Send + 'a>>,
}

impl Frontend for Someone<'_> {
    fn person(&self) -> Option<&dyn Person> {
        Some(self)
    }
}

impl Person for Someone<'_> {
    fn confirm(&self, _: &str) -> Result<bool> {
        Ok(self.agrees)
    }

    fn picks(&self) -> bool {
        true
    }

    fn pick(&self, _: &[Offer<'_>]) -> Result<Vec<Pick>> {
        self.meanwhile.lock().unwrap()();
        Ok(vec![self.pick.clone()])
    }

    fn paint(&self, _: &Page) -> String {
        String::new()
    }

    fn lend_terminal(&self, _: &str, _: &mut dyn FnMut()) {}
}

fn someone<'a>(agrees: bool, pick: Pick, meanwhile: impl FnMut() + Send + 'a) -> Someone<'a> {
    Someone { agrees, pick, meanwhile: Mutex::new(Box::new(meanwhile)) }
}

#[test]
fn only_consent_passes_the_gate() {
    let bench = Bench::new();
    let hard = || json!({"hard": true});
    for asking in [call("s.ask", json!({})), call("s.ask", hard()), call("s.write", hard())] {
        for refused in [asking.clone(), Call { force: true, ..asking.clone() }] {
            assert_eq!(bench.call(refused, &()).unwrap_err().code, Code::NeedsConfirmation);
        }
        assert!(bench.call(asking.clone(), &someone(false, Pick::All, || {})).is_err());
        assert_eq!(
            bench.call(Call { check: true, ..asking.clone() }, &()).unwrap()["preview"],
            "Leave a mark"
        );
        assert!(!bench.marked());

        assert!(
            bench.call(asking.clone(), &someone(true, Pick::All, || {})).is_ok() && bench.marked()
        );
        assert!(bench.call(agreed(asking), &()).is_ok() && bench.marked());
    }
    assert!(bench.call(call("s.write", json!({"hard": false})), &()).is_ok() && bench.marked());
}

#[test]
fn history_has_refusals_and_no_secrets() {
    let bench = Bench::new();
    bench.call(call("s.write", json!({"passWord": "hunter2", "words": ["-a b"]})), &()).unwrap();
    bench.call(call("s.ask", json!({})), &()).unwrap_err();
    let past = bench.call(Call::new("s.past"), &()).unwrap();
    assert_eq!(past, json!(["Refused: t s ask", "Done: t s write '--pass-word=***' -- '-a b'"]));
}

#[test]
fn a_disabled_system_is_refused_with_the_reason() {
    let bench = Bench::new();
    let error = bench.call(Call::new("off.write"), &()).unwrap_err();
    assert_eq!(
        (error.code, error.message.as_str(), bench.marked()),
        (Code::Disabled, "off is disabled: no reason", false)
    );
}

#[test]
fn a_panic_fails_its_call_or_its_step_alone() {
    let bench = Bench::new();
    assert_eq!(bench.call(Call::new("s.panic"), &()).unwrap_err().code, Code::Internal);
    bench.plan("panic");
    assert_eq!(
        bench.call(agreed(Call::new("s.work")), &()).unwrap()["steps"][0]["state"],
        "failed"
    );
}

#[test]
fn a_step_that_runs_whole_is_left_to_the_person_once_it_has_grown() {
    let bench = Bench::new();
    for (later, state) in
        [("-seen", "done"), ("a\nb\n-seen", "needsYou"), ("a\n-seen\n-new", "needsYou")]
    {
        bench.plan("a\n-seen");
        let report = bench
            .call(Call::new("s.work"), &someone(false, Pick::All, || bench.plan(later)))
            .unwrap();
        assert_eq!(
            (&report["steps"][0]["state"], &report["changed"]),
            (&json!(state), &json!(state == "done"))
        );
    }
}

#[test]
fn an_item_that_turns_up_after_the_pick_is_not_run() {
    let bench = Bench::new();
    bench.plan("a");
    let report = bench
        .call(Call::new("s.work"), &someone(false, Pick::All, || bench.plan("a\nlate")))
        .unwrap();
    assert_eq!(report["steps"][0]["items"].as_array().unwrap().len(), 1);
}

#[test]
fn an_empty_pick_never_means_everything() {
    let bench = Bench::new();
    for picked in [vec![], vec!["work:a".to_owned()]] {
        bench.plan(
            "a
b",
        );
        let report = bench
            .call(Call::new("s.work"), &someone(true, Pick::Items(picked), || bench.plan("b")))
            .unwrap();
        let steps = report["steps"].as_array().unwrap();
        assert!(steps.iter().all(|step| step["items"] == json!([])), "{report}");
        assert_eq!(report["changed"], false);
    }
}

#[test]
fn bad_params_are_named() {
    let bench = Bench::new();
    for (params, said) in [
        (json!({"password": "x"}), "unknown parameter `password`"),
        (json!({"yes": true}), "unknown parameter `yes`"),
        (json!({"words": "one"}), "`words` must be an array of strings"),
        (json!({"count": "3"}), "`count` must be of type integer"),
        (json!({"count": 1.5}), "`count` must be of type integer"),
        (json!({"count": 300}), "300 is not in 0..=255"),
    ] {
        let error = bench.call(call("s.echo", params), &()).unwrap_err();
        assert!(error.code == Code::Usage && error.message.contains(said), "{error:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..Default::default() })]

    #[test]
    fn any_text_arrives_as_it_was_sent(
        words in prop::collection::vec("--hard|--|-h||\\PC{0,8}", 0..4),
        secret in "--hard|--|=||\\PC{0,8}",
    ) {
        let echoed = Bench::new().call(call("s.echo", json!({"words": words, "passWord": secret})), &()).unwrap();
        prop_assert_eq!(echoed, json!({"words": words, "pass_word": secret, "count": 3, "hard": false}));
    }
}
