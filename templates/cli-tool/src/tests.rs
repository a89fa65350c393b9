use dot_tree::Call;

#[test]
fn conforms() {
    dot_surfaces::conformance::check(super::tool(), env!("CARGO_MANIFEST_DIR"), |tool, _| {
        // So that `do --check` has something to plan.
        let add = Call::new("chores.add").with("name", "note").with("script", "echo ran >>note");
        assert!(tool.call(&add.confirmed(), &()).is_ok());
    });
}

#[test]
fn a_chore_is_due_until_it_is_done_and_again_after_an_undo()
-> Result<(), Box<dyn std::error::Error>> {
    let home = tempfile::tempdir()?;
    let tool = dot_surfaces::with_builtins(super::tool().at_home(home.path()));
    let call = |call: Call| tool.call(&call.confirmed(), &()).map(|answer| answer.json());

    call(Call::new("chores.add").with("name", "note").with("script", "echo ran >>note"))?;
    for (command, due) in [("chores.status", 1), ("chores.do", 0), ("chores.do", 0), ("undo", 1)] {
        call(Call::new(command))?;
        assert_eq!(call(Call::new("chores.status"))?["count"], due, "after {command}");
    }
    assert_eq!(std::fs::read_to_string(home.path().join("note"))?, "ran\n");
    Ok(())
}
