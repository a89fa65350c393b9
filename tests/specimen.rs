//! A tool with a command of every class and kind, for testing the surfaces. Each leaves `~/mark`.

use std::io::Write;

use dot_tree::{
    Access, Change, Command, Cx, Item, OrFail, Output, Page, Progress, Record, Result, Step,
    System, Task, Tool,
};

/// Leave a mark
#[derive(clap::Args, serde::Serialize, schemars::JsonSchema)]
struct Mark {
    /// What to write
    words: Vec<String>,
    /// Needs more consent
    #[arg(long)]
    harder: bool,
}

impl Output for Mark {
    fn show(&self, _: &mut Page) {}
}

fn mark(cx: &Cx<()>, words: &[String]) -> Result<()> {
    let file = std::fs::File::options().create(true).append(true).open(cx.dirs().home.join("mark"));
    file.and_then(|mut file| writeln!(file, "{}", words.join(" "))).or_fail("leave a mark")
}

impl Change<()> for Mark {
    type Work = Vec<String>;
    type Undo = ();

    fn plan(&self, _: &Cx<()>) -> Result<Vec<Step<Vec<String>>>> {
        Ok(vec![Step::new(
            "mark",
            "mark",
            vec![Task::new(Item::new("mark", "mark"), self.words.clone())],
        )])
    }

    fn apply(cx: &Cx<()>, step: &Step<Vec<String>>, progress: &Progress<()>) -> Result<()> {
        progress.record([("mark:mark".to_owned(), ())])?;
        mark(cx, &step.tasks[0].work).map(|()| progress.changed(step.items().cloned()))
    }

    fn undo(cx: &Cx<()>, _: &str, _: Vec<Record<()>>) -> Result<Step<Vec<String>>> {
        Ok(Mark { words: vec!["undone".to_owned()], harder: false }.plan(cx)?.remove(0))
    }
}

fn action(name: &str, access: Access) -> Command<()> {
    Command::action(
        name,
        access,
        |cx, _| {
            Ok(std::fs::read_to_string(cx.dirs().home.join("preview"))
                .unwrap_or("Leave a mark".to_owned()))
        },
        |cx, args: Mark| mark(cx, &args.words).map(|()| args),
    )
}

fn main() -> std::process::ExitCode {
    let mut system = System::new("try", "Try the gate")
        .command(Command::read("echo", |_, args: Mark| Ok(args)))
        .command(Command::read("panic", |_, _: Mark| -> Result<Mark> { panic!("on purpose") }))
        .command(action("people", Access::Write).people_only());
    for (access, harder) in
        [(Access::Write, Access::Ask), (Access::Ask, Access::Power), (Access::Power, Access::Power)]
    {
        system = system.command(action(access.name(), access).raise("harder", harder)).command(
            Command::change::<Mark>(&format!("long-{}", access.name()), access)
                .long()
                .raise("harder", harder),
        );
    }
    dot_surfaces::main(Tool::new("dot", "0.0.0", "A specimen").mount(system))
}
