//! One row of the table in one world: making its call, and judging the reply.

use std::cell::RefCell;

use serde_json::{Value, json};

use super::table::{Class, Row};
use crate::support::World;

pub(super) struct Subject<'a> {
    pub(super) world: &'a World,
    pub(super) id: &'static str,
    pub(super) class: Class,
    /// Its entry in the manifest.
    pub(super) tool: Value,
    help: String,
    prepare: fn(&World) -> Value,
    /// Parameters that no call has used up yet.
    prepared: RefCell<Option<Value>>,
}

impl<'a> Subject<'a> {
    /// Each is prepared only when it is first called, so take them one at a time.
    pub(super) fn all(world: &'a World, rows: &[Row]) -> Vec<Self> {
        let tools = manifest(world);
        let subject = |row: &Row| Subject {
            world,
            id: row.id,
            class: row.class,
            tool: tools.iter().find(|tool| id_of(tool) == row.id).expect(row.id).clone(),
            help: world.dot(&format!("{} --help", row.id.replace('.', " "))).stdout,
            prepare: row.prepare,
            prepared: RefCell::default(),
        };
        rows.iter().map(subject).collect()
    }

    pub(super) fn name(&self) -> &str {
        self.tool["name"].as_str().unwrap()
    }

    /// It needs no consent.
    pub(super) fn is_free(&self) -> bool {
        matches!(self.class, Class::Read | Class::Write)
    }

    pub(super) fn params(&self) -> Value {
        self.prepared.borrow_mut().get_or_insert_with(|| (self.prepare)(self.world)).clone()
    }

    pub(super) fn request(&self) -> Value {
        json!({"command": self.id, "params": self.params()})
    }

    /// Its command line.
    pub(super) fn words(&self) -> String {
        let arguments = self.arguments(|key| self.help.contains(&format!("--{key} ")));
        format!("{} {arguments}", self.id.replace('.', " "))
    }

    /// Through the manifest's own command line, with those of its words that it `keeps`.
    pub(super) fn code_mode(&self, keeps: impl Fn(&str) -> bool) -> Value {
        let argv: Vec<&str> = argv(&self.tool).filter(|word| keeps(word)).collect();
        self.world.dot(&format!("{} {} --json", argv.join(" "), self.arguments(|_| true))).json()
    }

    /// Asserts that `reply` is a real success if `route` is `allowed`, and else a recorded refusal.
    #[track_caller]
    pub(super) fn expect(&self, allowed: bool, route: &str, reply: Value) {
        let reply = self.settle(reply);
        let context = format!("{} by {route}: {reply}", self.id);
        let is_marked = std::fs::remove_file(self.world.path("home/mark")).is_ok();
        if !allowed {
            assert_eq!(reply["code"], "needsConfirmation", "{context}");
            let run = self.world.last_run();
            assert_eq!(
                (&run["state"], &run["command"]),
                (&json!("refused"), &json!(self.id)),
                "{context}"
            );
            assert!(!is_marked, "{context}");
            return;
        }
        assert!(reply.is_object() && reply["code"].is_null() && reply["ok"] != false, "{context}");
        let is_check = route == "--check";
        if self.class == Class::Read || is_check {
            assert!(!is_marked, "{context}");
            return;
        }
        self.prepared.take();
        let runs = self.world.dot(&format!("history {} --json", self.id)).json();
        let run = runs["runs"].as_array().unwrap().iter().find(|run| run["command"] == self.id);
        assert_eq!(run.expect(&context)["state"], "done", "{context}");
        if !self.tool["input"]["properties"]["check"].is_null() {
            assert!(reply.to_string().contains(r#""changed":true"#), "{context}");
        }
        assert_eq!(is_marked, self.id.starts_with("try."), "{context}");
    }

    fn settle(&self, reply: Value) -> Value {
        if self.tool["jobOnly"] == true { settled(self.world, reply) } else { reply }
    }

    fn arguments(&self, is_flag: impl Fn(&str) -> bool) -> String {
        let mut words = Vec::new();
        for (key, value) in self.params().as_object().unwrap() {
            let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            for value in values {
                let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
                words.push(if is_flag(key) { format!("--{key}={text}") } else { text });
            }
        }
        words.join(" ")
    }
}

pub(super) fn manifest(world: &World) -> Vec<Value> {
    world.dot("agent tools --json").json()["tools"].as_array().unwrap().clone()
}

pub(super) fn id_of(tool: &Value) -> String {
    argv(tool).take_while(|word| *word != "--agent").collect::<Vec<_>>().join(".")
}

fn argv(tool: &Value) -> impl Iterator<Item = &str> {
    tool["argv"].as_array().unwrap().iter().map(|word| word.as_str().unwrap())
}

/// `reply`, or if it started a job, how that ended: its error, or else its result.
pub(crate) fn settled(world: &World, reply: Value) -> Value {
    let places = ["", "/result", "/results/0/result", "/result/results/0/result"];
    let Some(id) = places.iter().find_map(|place| reply.pointer(&format!("{place}/job/id"))) else {
        return reply;
    };
    let mut job = world.job(id);
    let ending = if job["error"].is_null() { "result" } else { "error" };
    job[ending].take()
}
