//! `dot term run` at prompts that are not empty, and in shells that are set up as people's are.

use serde_json::{Value, json};

use crate::support::{assert_has, eventually};
use crate::term::Tabs;

impl Tabs {
    /// Keys from someone who is attached, of which dot knows nothing.
    fn person_presses(&self, keys: &str) {
        self.tmux(&format!("send-keys -t dot:work {keys}"));
    }

    fn shows(&self, text: &str) {
        eventually(&format!("the tab shows {text}"), || self.screen().contains(text));
    }

    fn settles(&self) {
        self.dot("term wait-for-quiet work --quiet 0.3").exits(0);
    }

    #[track_caller]
    fn refuses(&self, text: &str) {
        assert_has(self.run(text).1, &["busy", "unfinished line"]);
    }

    #[track_caller]
    fn works(&self) {
        let ran = self.run("echo hunter2; sh -c 'exit 7'");
        assert_eq!(ran, (json!("hunter2"), json!(7)), "{}", self.screen());
    }
}

fn runs_only_on_an_empty_line(shell: &str, vi_mode: &str) {
    for startup in ["", vi_mode] {
        let tabs = Tabs::starting_with(shell, startup);
        tabs.person_presses("'touch mine '");
        tabs.shows("touch mine");
        tabs.refuses("touch approved");
        tabs.person_presses("too Enter");
        eventually("the person's line has run", || tabs.has("home/too"));
        tabs.settles();
        assert!(tabs.has("home/mine") && !tabs.has("home/touch"));

        tabs.person_presses("'touch \"open' Enter");
        tabs.settles();
        tabs.refuses("quote\"; touch approved");
        tabs.person_presses("C-c");
        tabs.settles();
        tabs.call("run", json!({"tab": "work", "text": "true\ntouch \"open", "timeout": 0}));
        tabs.settles();
        tabs.refuses("quote\"; touch approved");
        tabs.person_presses("C-c");
        tabs.settles();
        tabs.works();
        assert!(!tabs.has("home/approved"));
    }
    let tabs = Tabs::starting_with(shell, vi_mode);
    tabs.person_presses("Escape");
    tabs.settles();
    assert_eq!(tabs.run("echo 'a\x1b[201~\x15b' >keys\necho two"), (json!("two"), json!(0)));
    assert_eq!(tabs.read("home/keys"), "a\x1b[201~\x15b\n");
    assert_eq!(tabs.run(""), (json!(""), json!(0)));
}

#[test_with::executable(tmux, bash)]
#[test]
fn bash_runs_only_on_an_empty_line() {
    runs_only_on_an_empty_line("bash", "set -o vi");
}

#[test_with::executable(tmux, zsh)]
#[test]
fn zsh_runs_only_on_an_empty_line() {
    runs_only_on_an_empty_line("zsh", "bindkey -v");
}

#[test_with::executable(tmux, fish)]
#[test]
fn fish_runs_only_on_an_empty_line() {
    runs_only_on_an_empty_line("fish", "fish_vi_key_bindings");
}

#[test_with::executable(tmux, bash, zsh, fish)]
#[test]
fn keys_that_come_with_dots_own_do_not_join_its_command() {
    let tmux = which::which("tmux").unwrap();
    for shell in ["bash", "zsh", "fish"] {
        let tabs = Tabs::of(shell);
        // Adds a word to the very write that carries dot's key.
        let adding = format!(
            r#"case $* in *source-file*) sed 's/"$/ extra"/' | {0} "$@" ;; *) exec {0} "$@" ;; esac"#,
            tmux.display()
        );
        tabs.stub("tmux", &adding);
        assert_eq!(tabs.run("echo approved >said").1, 0);
        assert_eq!(tabs.read("home/said"), "approved\n");
        tabs.shows("extra");
    }
}

#[test_with::executable(tmux, python3)]
#[test]
fn another_programs_half_typed_line_is_not_added_to() {
    let tabs = Tabs::of("bash");
    tabs.fixture("base allow_python");
    let run = |text: &str, pattern: &str| -> Value {
        tabs.call("run", json!({"tab": "work", "text": text, "match": pattern}))
    };
    run("python3 -q", ">>>");
    tabs.person_presses("'1 + '");
    tabs.shows("1 +");
    tabs.refuses("2");
    tabs.person_presses("40 Enter");
    tabs.shows("41\n>>>");
    assert_eq!(run("input('Sure? [y/n] ')", "] $|]$")["state"], "matched");
    assert_has(run("y", "'y'"), &["matched"]);

    assert_has(run("print('asleep'); import time; time.sleep(100)", "^asleep"), &["matched"]);
    tabs.person_presses("ahead");
    tabs.shows("ahead");
    tabs.refuses("2");
}

/// Commands keep their output and exit code, and stay out of every file, after each of `steps`.
fn survives(shell: &str, startup: &str, steps: &[&str]) {
    let tabs = Tabs::starting_with(shell, startup);
    tabs.works();
    for step in steps {
        let (output, code) = tabs.run(step);
        assert_eq!(code, 0, "{step} after {startup}\n{}", tabs.screen());
        assert!(output == "" || step.contains("exec"), "{output} after {startup}");
        tabs.works();
    }
    tabs.dot("term send work 'true hunter2' --yes").exits(0);
    tabs.dot("term key work Enter --yes").exits(0);
    tabs.settles();
    tabs.run("exit");
    assert_eq!(tabs.sh("grep -rls hunter2 . || true"), "", "{startup}");
}

#[test_with::executable(tmux, bash)]
#[test]
fn bash_survives_its_start_up_file() {
    for startup in [
        "PROMPT_COMMAND='history -a'",
        "export PROMPT_COMMAND=\"history -w; history -c; history -r; $PROMPT_COMMAND\"",
        "PROMPT_COMMAND=('history -a' true); PS0=; PS2='more '",
        "unset PROMPT_COMMAND; set -u -o noclobber -o vi",
        "alias printf=false read=false bind=false local=false source='source '",
        // As prompt themes do, it wraps whatever was there, and traps every command.
        "theme() { eval \"$WRAPPED\"; PS1=$'top\\n> '; }; trap : DEBUG
         [[ $PROMPT_COMMAND == *theme* ]] || { WRAPPED=$PROMPT_COMMAND; PROMPT_COMMAND=theme; }",
    ] {
        let startup = format!("HISTFILE=~/.bash_history\n{startup}");
        survives("bash", &startup, &["source ~/.bashrc; true hunter2", "exec bash"]);
    }
}

#[test_with::executable(tmux, zsh)]
#[test]
fn zsh_survives_its_start_up_file() {
    for startup in [
        "setopt share_history; autoload add-zsh-hook; theme() { PS1='%~ > ' }; add-zsh-hook precmd theme",
        "precmd_functions=(); preexec_functions=(); bindkey -d; setopt inc_append_history",
        "setopt no_unset no_clobber ksh_arrays; alias print=false printf=false",
    ] {
        let startup = format!("HISTFILE=~/.zsh_history SAVEHIST=99 HISTSIZE=99\n{startup}");
        survives(
            "zsh",
            &startup,
            &["source ~/.zshrc", "source ~/.zshrc; exec $SHELL -l # hunter2"],
        );
    }
}

#[test_with::executable(tmux, fish)]
#[test]
fn fish_survives_its_start_up_file() {
    let startup = "function fish_prompt; echo top; echo '> '; end; fish_vi_key_bindings";
    survives("fish", startup, &["source ~/.config/fish/config.fish; true", "exec fish"]);
}

#[test_with::executable(tmux, bash, zsh, fish)]
#[test]
fn a_shell_that_another_one_starts_gets_the_hooks() {
    for other in ["zsh", "fish"] {
        let startup = format!("exec {}", which::which(other).unwrap().display());
        survives("bash", &startup, &[]);
    }
    let tabs = Tabs::starting_with("bash", "PROMPT_COMMAND='history -a'");
    for line in ["'exec bash'", "bash"] {
        tabs.person_presses(&format!("{line} Enter"));
        tabs.settles();
        tabs.works();
    }
    assert_eq!(tabs.run("exit 5").1, 5);
    tabs.works();
    assert_eq!(tabs.sh("grep -rls hunter2 . || true"), "");
}

#[test_with::executable(tmux, bash)]
#[test]
fn bash_keeps_what_the_last_command_left() {
    let tabs = Tabs::starting_with("bash", "PROMPT_COMMAND='seen=$?'");
    tabs.run("sh -c 'exit 4' word");
    assert_eq!(tabs.run("echo $? $_ $seen").0, "4 word 4");
}

#[test_with::executable(tmux, zsh)]
#[test]
fn zsh_expands_no_history_even_in_its_first_command() {
    let tabs = Tabs::before_the_first("zsh", "HISTFILE=~/.past; HISTSIZE=100; setopt bang_hist");
    tabs.write("home/.past", "touch old\n").dot("term create-tab work").exits(0);
    for _ in 0..2 {
        assert_eq!(
            tabs.run(r#"echo "done!!" !tou; source ~/.zshrc"#),
            (json!("done!! !tou"), json!(0))
        );
    }
}

#[test_with::executable(tmux, node)]
#[test]
fn a_repl_saves_nothing_that_is_typed() {
    let tabs = Tabs::of("bash");
    tabs.allow("node");
    tabs.call("run", json!({"tab": "work", "text": "node", "match": "> ?$"}));
    assert_has(
        tabs.call("run", json!({"tab": "work", "text": "'hunter' + 2", "match": "hunter2"})),
        &["matched"],
    );
    assert!(!tabs.has("home/.node_repl_history"));
}

#[test_with::executable(tmux)]
#[test]
fn a_proposal_stays_with_its_tab_when_titles_are_traded() {
    let tabs = Tabs::of("bash");
    tabs.sh(r#"dot term create-tab spare; dot inbox propose term.close-tab '{"tab":"spare"}' --reason unused
        dot term rename-tab spare old; dot term rename-tab work spare"#);
    assert_has(tabs.dot("inbox approve 1 --yes").exits(1).stderr, &["no longer holds"]);
    assert_eq!(tabs.dot("term status --json").json()["tabs"], 2);
}
