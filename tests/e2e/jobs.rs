use std::os::unix::fs::MetadataExt;

use serde_json::{Value, json};

use crate::support::{Ran, World, assert_has, eventually};

/// A world with a running job, which ends when `~/go` appears.
fn running() -> (World, Value) {
    let world = World::new();
    world.custom(
        "slow",
        "x",
        "echo $PPID >job; echo began; until [ -e go ]; do sleep 0.05; done; : >slow",
    );
    let job = world.dot("up --detach --json").exits(0).json()["job"].take();
    assert_eq!(job["state"], "running");
    eventually("it has begun", || world.dot("jobs logs 1").stdout.contains("began"));
    (world, job["id"].clone())
}

#[test]
fn a_job_outlives_its_caller_and_a_repeat_joins_it() {
    let (world, id) = running();
    let repeats: Vec<_> =
        (0..4).map(|_| world.start(r#"exec updates.apply '{"targets":[]}'"#)).collect();
    repeats
        .into_iter()
        .for_each(|repeat| assert_eq!(Ran::of(repeat).json()["result"]["job"]["id"], id));
    let waited = world.dot("jobs wait 1 --timeout 0 --json").exits(0).json();
    assert_eq!(
        (&waited["job"]["state"], &waited["job"]["result"]),
        (&json!("running"), &json!(null))
    );

    let job = world.write("home/go", "").job(&id);
    assert_eq!(
        (&job["state"], &job["result"]["steps"][0]["items"][0]["id"]),
        (&json!("done"), &json!("slow:x"))
    );
    assert_eq!(world.dot("jobs show 1 --json").json()["job"], job);
    assert_has(world.dot("jobs logs 1").stdout, &["[1/1] slow\n  began\n", "Changed 1 item"]);
    assert_eq!(world.dot("up --detach --json").json()["job"]["id"], 2);
    world.job(&json!(2));
}

#[test]
fn a_job_can_be_cancelled() {
    let (world, id) = running();
    world.config("broken").dot("jobs cancel 1").exits(0);
    assert_eq!(world.job(&id)["state"], "cancelled");
    assert_eq!(world.dot("jobs cancel 1 --json").exits(0).json()["job"]["state"], "cancelled");
    assert_eq!(world.dot("jobs cancel 2 --json").exits(1).json()["code"], "notFound");
}

#[test]
fn a_killed_job_is_interrupted_and_is_not_joined() {
    let (world, id) = running();
    world.sh("kill -9 $(cat job)");
    assert_eq!(world.job(&id)["state"], "interrupted");
    let next = world.write("home/go", "").dot("up --detach --json").json()["job"]["id"].take();
    assert_eq!((&next, &world.job(&next)["state"]), (&json!(2), &json!("done")));
}

#[test]
fn a_failed_job_has_its_error_and_its_result() {
    let world = World::new();
    world.custom("bad", "x", "echo fatal: no; exit 1").dot("up --detach").exits(0);
    let job = world.job(&json!(1));
    assert_eq!(
        (&job["state"], &job["error"]["code"], &job["result"]["steps"][0]["state"]),
        (&json!("failed"), &json!("failed"), &json!("failed"))
    );
}

#[test]
fn an_agent_reads_a_long_log_in_pages_that_miss_nothing() {
    let world = World::new();
    world.custom("loud", "x", "seq 5000; : >loud").dot("up --detach").exits(0);
    world.job(&json!(1));
    let (mut client, mut page, mut lines) =
        (world.mcp(""), json!({"next": 0, "more": true}), Vec::new());
    while page["more"] == true {
        page = client.call("jobs_logs", json!({"id": 1, "after": page["next"]}));
        lines.extend(
            page["lines"]
                .as_array()
                .unwrap()
                .iter()
                .map(|line| format!("{}\n", line.as_str().unwrap())),
        );
    }
    assert_eq!(lines.concat(), world.dot("jobs logs 1").stdout);
}

#[test]
fn old_jobs_are_pruned_with_their_files() {
    let world = World::new();
    for id in 1..=52 {
        world.dot("up --detach").exits(0);
        world.job(&json!(id));
    }
    assert_eq!(world.dot("jobs list --json").json()["jobs"].as_array().unwrap().len(), 50);
    assert_eq!(
        [2, 3].map(|id| world.has(&format!("home/.local/state/dot/jobs/{id}.log"))),
        [false, true]
    );
}

#[test_with::executable("dpkg-scanpackages", fakeroot)]
#[test]
fn neither_a_cancel_nor_a_lost_client_stops_a_package_transaction() {
    let world = World::new();
    world.fixture("apt outdated demo 1.0 1.1 stable '' 'cd $WORLD/home; touch started; until [ -e go ]; do sleep 0.05; done'");
    let mut client = world.custom("later", "x", "touch ran").mcp("");
    let id = client.call("updates_apply", json!({}))["job"]["id"].take();
    eventually("the package's script runs", || world.has("home/started"));
    client.call("jobs_cancel", json!({"id": id}));
    client.server.kill().unwrap();

    let job = world.write("home/go", "").job(&id);
    let states =
        [&job["state"], &job["result"]["steps"][0]["state"], &job["result"]["steps"][1]["state"]];
    assert_eq!(
        (states, world.has("home/ran")),
        ([&json!("cancelled"), &json!("done"), &json!("skipped")], false)
    );
}

#[test]
fn history_says_who_made_each_call() {
    let world = World::new();
    world.config("[updates.custom.blind]\napply = 'true'").dot("up --timer").exits(0);
    world.job(&world.mcp("").call("updates_apply", json!({}))["job"]["id"]);
    world.dot("updates apply --agent").exits(0);
    world.dot("exec power.reboot").exits(1);
    let expected = [
        "dot up · done",
        "by timer",
        "by mcp:tester",
        "by code-mode",
        "dot power reboot · refused",
        "by script",
    ];
    assert_has(world.dot("history").stdout, &expected);
}

#[test]
fn another_job_waits_for_its_turn() {
    let (world, _) = running();
    let next =
        world.custom("quick", "y", ": >quick").dot("up quick --detach --json").json()["job"].take();
    assert_eq!(world.dot("jobs wait 2 --timeout 1s --json").json()["job"]["state"], "running");
    world.write("home/go", "");
    assert_eq!(
        (&world.job(&next["id"])["state"], world.read("home/quick").as_str()),
        (&json!("done"), "")
    );
}

#[test]
fn a_flood_of_output_does_not_stay_on_the_disk() {
    let world = World::new();
    let flood = "yes $(seq -s . 200) | head -c 100000000";
    let wait = "echo $$ >pid; until [ -e go ]; do sleep 0.05; done";
    world.custom("loud", "x", &format!("{flood}; {wait}; echo; echo the end; exit 3"));
    let job = world.dot("up --detach --json").exits(0).json()["job"]["id"].take();
    eventually("it has printed", || world.read("home/pid").ends_with('\n'));
    let spool = format!("/proc/{}/fd/1", world.read("home/pid").trim());
    eventually("only its end is kept", || {
        std::fs::metadata(&spool).unwrap().blocks() * 512 < 16 << 20
    });
    assert_has(world.write("home/go", "").job(&job), &["exited with 3: the end"]);
}

#[test]
fn a_bad_argument_is_refused_before_a_job_starts() {
    let world = World::new();
    world.custom("mine", "x", ":");
    let mut agent = world.mcp("");
    for (tool, arguments, code) in [
        ("updates_apply", json!({"targets": ["nmp"]}), "usage"),
        ("updates_apply", json!({"targets": ["mine:x"]}), "usage"),
        ("updates_fetch", json!({"groups": ["nmp"]}), "usage"),
        ("undo", json!({"run": 99}), "notFound"),
        ("undo", json!({}), "usage"),
    ] {
        assert_eq!(agent.call(tool, arguments.clone())["code"], code, "{tool} {arguments}");
    }
    assert_eq!(world.dot("jobs list --json").json()["jobs"], json!([]));
}
