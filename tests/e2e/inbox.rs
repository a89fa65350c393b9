use rusqlite::Connection;
use serde_json::{Value, json};

use crate::support::{Ran, World, assert_has};

fn states(world: &World) -> Vec<Value> {
    world.dot("inbox list --all --json").exits(0).json()["decisions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|decision| decision["state"].clone())
        .collect()
}

fn proposed() -> World {
    let world = World::of_specimen();
    let proposal =
        json!({"command": "try.power", "params": r#"{"words":["once"]}"#, "reason": "Because"});
    for _ in 0..2 {
        assert_eq!(world.mcp("").call("inbox_propose", proposal.clone())["decision"]["id"], 1);
    }
    world
}

#[test]
fn a_proposal_is_counted_and_runs_once_when_approved() {
    let world = proposed();
    assert_has(world.dot("").stdout, &["1 decision. Run `dot inbox list`."]);
    assert_has(
        world.dot("inbox list").stdout,
        &["#1 dot try power once · open", "by mcp:tester", "Because", "Leave a mark"],
    );
    assert_eq!(world.dot("inbox approve 1 --json").exits(1).json()["code"], "needsConfirmation");
    assert!(!world.has("home/mark"));

    let approvals: Vec<_> = (0..4).map(|_| world.start("inbox approve 1 --yes")).collect();
    assert_eq!(approvals.into_iter().map(Ran::of).filter(|ran| ran.code == Some(0)).count(), 1);
    assert_eq!(
        (world.read("home/mark"), states(&world)),
        ("once\n".to_owned(), vec![json!("approved")])
    );
    assert_eq!(world.dot("status --json").json()["count"], 0);
}

#[test]
fn one_that_is_rejected_old_or_overtaken_never_runs() {
    type Event = fn(&World);
    fn alter(world: &World, change: &str) {
        Connection::open(world.path("home/.local/state/dot/dot.db"))
            .unwrap()
            .execute(&format!("UPDATE decisions SET {change}"), [])
            .unwrap();
    }
    let events: [(Event, &str); 4] = [
        (|world| drop(world.dot("inbox reject 1").exits(0)), "rejected"),
        (|world| alter(world, "created_at = created_at - 86400"), "expired"),
        (|world| alter(world, "boot = 'an earlier one'"), "expired"),
        (|world| _ = world.write("home/preview", "Do something else"), "outdated"),
    ];
    for (event, state) in events {
        let world = proposed();
        event(&world);
        world.dot("inbox approve 1 --yes").exits(1);
        assert_eq!((states(&world), world.has("home/mark")), (vec![json!(state)], false));
    }
}

#[test]
fn a_bad_proposal_is_refused_with_the_cause() {
    let world = World::of_specimen();
    for (arguments, said) in [
        ("try.people", "for people only"),
        (r#"inbox.approve '{"id":1}'"#, "for people only"),
        ("try.echo", "needs no approval"),
        ("try.powr", "did you mean `try.power`?"),
        ("try.ask '[1]'", "not a JSON object"),
        (r#"try.ask '{"yes":true}'"#, "unknown parameter `yes`"),
        (r#"try.ask '{"words":["https://me:pw@host"]}'"#, "secret"),
    ] {
        assert_has(world.dot(&format!("inbox propose {arguments} --reason x")).stderr, &[said]);
    }
    assert!(states(&world).is_empty());
}

#[test]
fn an_update_that_has_grown_since_it_was_proposed_is_not_run() {
    let world = World::new();
    world
        .custom("demo", "a 1 -> 2", ": >demo")
        .dot("inbox propose updates.apply --reason x")
        .exits(0);
    assert_has(
        world.write("home/demo", "a 1 -> 3").dot("inbox approve 1 --yes").exits(1).stderr,
        &["demo:a 1 → 3"],
    );
    assert_eq!(world.read("home/demo"), "a 1 -> 3");
}

#[test_with::executable(dbusmock, "dbus-daemon", tmux)]
#[test]
fn an_agent_asks_for_a_reboot_and_the_person_agrees() {
    let world = World::with("bus logind");
    world
        .dot("inbox propose --agent --command power.reboot --reason 'A new kernel' --json")
        .exits(0);
    let terminal = world.terminal(80);
    terminal
        .run("dot inbox approve 1")
        .shows("\"A new kernel\". Run `dot power reboot` (Reboot this\n  machine)?\n? Go ahead?");
    assert!(!world.read("bus/logind").contains(" Reboot "));
    terminal.enter("y").ends_with(0);
    assert!(world.read("bus/logind").contains(" Reboot "));
}

/// A source that an unattended run has to leave to the person.
fn needing_a_terminal() -> World {
    let world = World::new();
    world
        .custom("demo", "a", ": >demo")
        .config(&(world.read("home/.config/dot/config.toml") + "attended = true"));
    for _ in 0..3 {
        world.dot("up --timer").exits(0);
    }
    assert_eq!(states(&world), ["open"]);
    world
}

#[test_with::executable(tmux)]
#[test]
fn a_step_that_was_left_lands_once_and_can_be_approved() {
    let world = needing_a_terminal();
    assert_has(
        world.dot("inbox list").stdout,
        &["dot up demo", "by timer", "needs a terminal", "demo:a"],
    );
    world.dot("inbox approve 1 --yes").exits(1);
    assert_eq!(states(&world), ["open"]);
    world.terminal(80).run("dot inbox approve 1 --yes").ends_with(0);
    assert_eq!((states(&world), world.read("home/demo")), (vec![json!("approved")], String::new()));
}

#[test]
fn a_step_clears_itself_and_a_rejected_one_returns_only_with_something_new() {
    let world = needing_a_terminal();
    world.write("home/demo", "").check("demo");
    assert_eq!(states(&world), ["cleared"]);
    world.write("home/demo", "b").dot("up").exits(0);
    world.dot("inbox reject 2").exits(0);
    world.dot("up").exits(0);
    assert_eq!(states(&world)[1..], ["rejected"]);
    world.write("home/demo", "b\nc").dot("up").exits(0);
    assert_eq!(states(&world)[1..], ["rejected", "open"]);
}

#[test_with::executable(npm, python3)]
#[test]
fn an_update_that_appears_during_the_approval_is_left() {
    let world = World::with("npm");
    world.dot("inbox propose updates.apply --reason x").exits(0);
    // The approval's first check sees no `late`, and its second does.
    let custom =
        "[updates.custom.late]\ncheck = 'test ! -e seen || echo x; : >seen'\napply = ': >done'";
    world.config(custom).dot("inbox approve 1 --yes").exits(0);
    assert_eq!((world.has("home/done"), world.cached("npm")["pending"].take()), (false, json!([])));
}

#[test]
fn a_proposal_takes_an_object_and_clears_when_its_work_is_done() {
    let world = World::new();
    world.dotfiles(&["a/.rc"]).dot("links apply").exits(0);
    let proposal =
        json!({"command": "links.remove", "params": {"packages": ["a"]}, "reason": "tidy"});
    assert_eq!(
        world.mcp("").call("inbox_propose", proposal)["decision"]["line"],
        "dot links remove a"
    );
    world.dot("links remove --yes").exits(0);
    assert_eq!(world.dot("inbox list --all --json").json()["decisions"][0]["state"], "cleared");
}

#[test_with::executable(tmux)]
#[test]
fn a_folder_is_the_one_that_was_meant_when_it_was_proposed() {
    for params in [r#"{"name":"mark","cwd":"."}"#, r#"{"name":"mark"}"#] {
        let world = World::new();
        world.allow("tmux").config("[term.presets]\nmark = ': >ran'");
        world.sh(&format!(
            "mkdir meant other; cd meant; dot inbox propose term.preset-run '{params}' --reason x"
        ));
        assert_has(world.dot("inbox list").stdout, &["home/meant"]);
        world.sh("cd other; dot inbox approve 1 --yes; dot term close-tab mark --yes");
        assert_eq!([world.has("home/meant/ran"), world.has("home/other/ran")], [true, false]);
    }
}

#[test]
fn a_file_is_the_one_that_was_meant_and_a_path_that_was_stored_as_typed_is_outdated() {
    let world = World::new();
    world.dotfiles(&["a/.rc"]).write("home/meant/rc", "1").write("home/other/rc", "2");
    let propose = r#"dot inbox propose links.adopt '{"paths":["rc"],"package":"a"}' --reason x"#;
    world.sh(&format!("cd meant; {propose}; cd ../other; dot inbox approve 1 --yes; {propose}"));
    assert_eq!(world.read("home/.dotfiles/a/meant/rc"), "1");

    let as_typed = r#"UPDATE decisions SET params = '{"paths":["rc"],"package":"a"}' WHERE id = 2"#;
    let store = Connection::open(world.path("home/.local/state/dot/dot.db")).unwrap();
    store.execute(as_typed, []).unwrap();
    world.sh("cd other; ! dot inbox approve 2 --yes");
    assert_eq!(states(&world), ["approved", "outdated"]);
    assert!(!world.has("home/.dotfiles/a/other"));
}

#[test_with::executable(tmux)]
#[test]
fn a_proposal_for_the_active_tab_never_reaches_another() {
    let world = World::new();
    world.allow("tmux").sh("dot term create-tab one; dot term create-tab two; dot term focus one");
    let propose = r#"inbox propose term.close-tab '{"tab":"active"}' --reason x"#;
    world.dot(propose).exits(0);
    world.dot("term focus two").exits(0);
    world.dot("inbox approve 1 --yes").exits(1);
    world.dot(r#"inbox propose term.close-tab '{"tab":"two"}' --reason x"#).exits(0);
    world.sh("dot term close-tab active --yes; dot term close-tab one --yes");
    assert_eq!(states(&world), ["outdated", "cleared"]);
}

/// A link that an unattended run found a file in the way of.
fn blocked_link() -> World {
    let world = World::new();
    world.dotfiles(&["a/.rc"]).write("home/.rc", "mine\n").dot("links apply --timer");
    assert_eq!(states(&world), ["open"]);
    world
}

#[test_with::executable(tmux)]
#[test]
fn approving_a_replacement_shows_the_diff_as_it_is_now() {
    let world = blocked_link();
    world.write("home/.rc", "edited since\n");
    let terminal = world.terminal(100);
    assert_has(terminal.run("dot inbox approve 1").shows("(y/N)"), &["-edited since\n+a/.rc"]);
    terminal.enter("n").ends_with(1);
    terminal.enter("clear; dot panel").shows("Inbox");
    terminal.press("2").shows("a approve");
    terminal.press("a").shows("-edited since");
    terminal.press("n");
    assert_has(world.dot("inbox approve 1 --yes").exits(0).stdout, &["-edited since\n+a/.rc"]);
}

#[test]
fn a_blocked_link_is_no_decision_once_nothing_is_in_the_way() {
    for remedy in ["rm .rc", "mv .dotfiles/a/.rc .dotfiles/a/.other"] {
        let world = blocked_link();
        world.sh(remedy);
        assert_eq!(world.dot("inbox status --json").json()["count"], 0, "{remedy}");
        assert_eq!(states(&world), ["cleared"]);
    }
}

#[test]
fn a_decision_closes_when_its_work_is_done_another_way_or_its_source_has_gone() {
    let world = World::new();
    world.custom("demo", "a", "").dot("inbox propose updates.apply --reason x").exits(0);
    assert_eq!(states(&world), ["open"]);
    world.write("home/demo", "").check("demo");
    assert_eq!(states(&world), ["cleared"]);
    world.write("home/demo", "a").check("demo");
    assert_eq!(states(&world), ["cleared"]);

    let world = needing_a_terminal();
    world.config("").dot("updates refresh").exits(0);
    assert_eq!(states(&world), ["cleared"]);

    let world = World::of_specimen();
    world.dot("try ask same --yes").exits(0);
    world.dot(r#"inbox propose try.ask '{"words":["same"]}' --reason x"#).exits(0);
    world.dot("try ask other --yes").exits(0);
    assert_eq!(states(&world), ["open"]);
    world.dot("try ask same --yes").exits(0);
    world.dot("inbox approve 1 --yes").exits(1);
    assert_eq!(states(&world), ["cleared"]);
}
