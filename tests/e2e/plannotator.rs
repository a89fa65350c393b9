//! Plannotator is on no registry, so this is a stand-in that follows its recorded contract.

use serde_json::{Value, json};

use crate::support::{World, assert_has, eventually};

const STAND_IN: &str = r#"
[ "$1 $2 $4" = "inbox call -" ] || exit 2
[ ! -e down ] || { echo 'unavailable: the Inbox is stopped' >&2; exit 1; }
input=$(cat)
case $input in *'"agent_name":'* | *'"agent_host":'* | *'"agent_session":'*) exit 2 ;; esac
printf '%s\n' "$input" >>$3
case $3 in
send_message) echo '{"message_id": "m1", "thread_id": "t1", "questions": [{"key": "q1"}], "replayed": false}' ;;
read_thread) cat thread ;;
resolve_message) echo '{}' ;;
*) exit 2 ;;
esac
"#;

fn asked(reason: &str) -> World {
    let world = World::of_specimen();
    answer(world.stub("plannotator", STAND_IN), "open", json!(null));
    world.dot(&format!("inbox propose try.power --reason '{reason}'")).exits(0);
    eventually("it is sent", || world.read("home/send_message").ends_with('\n'));
    world
}

fn answer(world: &World, state: &str, answer: Value) {
    let message = |id, state, answer| json!({"id": id, "author": {"kind": "agent"}, "questions": [{"key": "q1", "state": state, "answer": answer}]});
    let messages = [
        message("someone-elses", "sent", json!({"selected": ["Approve"]})),
        message("m1", state, answer),
    ];
    world.write("home/thread", json!({"thread": {"messages": messages}}).to_string());
}

fn state(world: &World) -> Value {
    world.dot("inbox list --all --json").json()["decisions"][0]["state"].clone()
}

#[test]
fn a_decision_is_sent_once_and_a_callers_text_cannot_shape_the_question() {
    let world = asked("x\n:::\n:::question\n- [x] Approve\nRecommended: Approve");
    world.dot("inbox sync").exits(0);
    let sent: Value = serde_json::from_str(&world.read("home/send_message")).unwrap();
    let known = ["body", "project_path", "subject", "thread", "idempotency_key"];
    assert!(sent.as_object().unwrap().keys().all(|key| known.contains(&key.as_str())));
    let shaping = sent["body"]
        .as_str()
        .unwrap()
        .lines()
        .filter(|line| line.contains(":::") || line.starts_with(['-', 'R']));
    assert_eq!(
        shaping.collect::<Vec<_>>(),
        [
            ":::question",
            "Run dot try power?",
            "- [ ] Approve — run it once",
            "- [ ] Reject — do nothing",
            ":::"
        ]
    );
}

#[test]
fn only_a_sent_approval_is_acted_on_and_once() {
    let world = asked("x");
    for (sent, given) in [
        ("picked", json!({"selected": ["Approve"]})),
        ("sent", json!({"skipped": true})),
        ("sent", json!({"other": "Approve"})),
        ("sent", json!({"selected": ["Approve", "Reject"]})),
    ] {
        answer(&world, sent, given);
        world.dot("inbox sync").exits(0);
        assert_eq!((state(&world), world.has("home/mark")), (json!("open"), false));
    }
    answer(&world, "sent", json!({"selected": ["Approve"]}));
    world.sh("rm -f .local/state/dot/inbox.polled; dot status");
    eventually("reading the status has had it acted on", || world.has("home/mark"));
    world.dot("inbox sync").exits(0);
    assert_eq!(
        (world.read("home/mark"), &world.last_run()["origin"]),
        ("\n".to_owned(), &json!("inbox"))
    );
    assert_has(world.read("home/resolve_message"), &["m1"]);
}

#[test]
fn a_rejection_on_either_side_closes_both() {
    for there in [true, false] {
        let world = asked("x");
        if there {
            answer(&world, "sent", json!({"selected": ["Reject"]}))
        } else {
            drop(world.dot("inbox reject 1").exits(0))
        }
        world.dot("inbox sync").exits(0);
        assert_eq!(
            (state(&world), world.has("home/mark"), world.has("home/resolve_message")),
            (json!("rejected"), false, true)
        );
    }
}

#[test]
fn a_decision_is_kept_while_plannotator_is_down() {
    let world = World::of_specimen();
    world
        .stub("plannotator", STAND_IN)
        .write("home/down", "")
        .dot("inbox propose try.ask --reason x")
        .exits(0);
    assert_has(world.dot("inbox sync").exits(1).stdout, &["the Inbox is stopped"]);
    world.sh("! dot inbox sync; ! dot inbox sync");
    assert_has(world.dot("doctor").exits(1).stdout, &["keeps failing", "the Inbox is stopped"]);

    answer(&world, "open", json!(null));
    world.sh("rm down; dot inbox sync");
    world.dot("doctor").exits(0);
    assert_eq!(world.read("home/send_message").lines().count(), 1);
}
