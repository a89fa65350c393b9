use std::time::SystemTime;

use dot_tree::*;

type Cx<'a> = dot_tree::Cx<'a, Config>;
/// A name, a shell command, and when it last ran, in seconds since 1970.
type Chore = (String, String, i64);

const TABLES: Tables = Tables {
    owner: "chores",
    migrations: &["CREATE TABLE chores (name PRIMARY KEY, script, ran)"],
};

#[derive(Default, serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Config {
    /// How often a chore is due; by default, daily.
    every: Option<Period>,
}

impl Settings for Config {}

/// Add a chore, or replace one
#[derive(clap::Args)]
struct Add {
    /// What to call it
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    name: String,
    /// Its shell command
    script: String,
}

/// Forget every chore
#[derive(clap::Args)]
struct Reset;

/// Do the chores that are due
#[derive(clap::Args)]
struct Do;

impl Change<Config> for Do {
    /// The chore as it is, and the time to give it.
    type Work = (Chore, i64);
    /// The time it had, and the time it was given.
    type Undo = (i64, i64);

    fn plan(&self, cx: &Cx) -> Result<Vec<Step<Self::Work>>> {
        Ok(chores(cx, cx.call().force)?.into_iter().map(|chore| step(chore, now())).collect())
    }

    fn apply(cx: &Cx, step: &Step<Self::Work>, progress: &Progress<Self::Undo>) -> Result<()> {
        let Task { item, work: ((name, script, ran), time), .. } = &step.tasks[0];
        if time >= ran {
            cx.program("/bin/sh")
                .args(["-c", script])
                .interruptible(Period::minutes(60).0)
                .stream(progress)?;
        }
        progress.record([(item.id.clone(), (*ran, *time))])?;
        cx.store().execute(&TABLES, "UPDATE chores SET ran = ? WHERE name = ?", (time, name))?;
        progress.changed([item.clone()]);
        Ok(())
    }

    /// Makes the chore due again, unless it has run since.
    fn undo(cx: &Cx, id: &str, records: Vec<Record<Self::Undo>>) -> Result<Step<Self::Work>> {
        let (before, after) = records[0].undo;
        let chore =
            chores(cx, true)?.into_iter().find(|(name, _, ran)| name == id && *ran == after);
        Ok(chore.map_or_else(|| Step::new(id, id, Vec::new()), |chore| step(chore, before)))
    }
}

fn step(chore: Chore, time: i64) -> Step<(Chore, i64)> {
    Step::new(
        chore.0.clone(),
        chore.0.clone(),
        vec![Task::new(Item::new("chores", &chore.0), (chore, time))],
    )
}

/// The chores that are due, or `all`.
fn chores(cx: &Cx, all: bool) -> Result<Vec<Chore>> {
    let every = cx.config.every.unwrap_or(Period::minutes(24 * 60)).0.as_secs() as i64;
    cx.store().rows(&TABLES, "SELECT * FROM chores WHERE ? OR ran <= ?", (all, now() - every))
}

fn due(cx: &Cx) -> Result<Findings> {
    Ok(chores(cx, false)?.into_iter().map(|(name, ..)| Item::new("chores", name)).collect())
}

fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() as i64
}

fn add(cx: &Cx, Add { name, script }: Add) -> Result<Message> {
    cx.store().execute(&TABLES, "REPLACE INTO chores VALUES (?, ?, 0)", (&name, script))?;
    Ok(format!("Added {name}.").into())
}

fn reset(cx: &Cx, _: Reset) -> Result<Message> {
    Ok(format!("Forgot {}.", cx.store().execute(&TABLES, "DELETE FROM chores", ())?).into())
}

fn tool() -> Tool {
    let wording = Wording { one: "chore", many: "chores", none: "No chore is due" };
    let probes = |_: &Cx| vec![Probe::new("chores", "chores", due)];
    let status = Status { subject: "which chores are due", wording, max_age: None, probes };
    // A command that takes shell text from its caller is at least `Ask`.
    let add = Command::action(
        "add",
        Access::Ask,
        |_, add: &Add| Ok(format!("Add the chore `{}`", add.script)),
        add,
    );
    let chores = System::new("chores", "Keep recurring commands, and run them")
        .status(status)
        .command(add.alias("add").example("tidy 'rm -f ~/*.tmp'"))
        .command(Command::change::<Do>("do", Access::Write).alias("do").long().remedy())
        .command(Command::action(
            "reset",
            Access::Power,
            |_, _| Ok("Forget every chore".to_owned()),
            reset,
        ));
    tool!(env!("CARGO_PKG_NAME")).mount(chores)
}

fn main() -> std::process::ExitCode {
    dot_surfaces::main(tool())
}

#[cfg(test)]
mod tests;
