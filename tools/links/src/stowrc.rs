//! The options in `.stowrc` files.

use std::path::Path;

use clap::Parser;
use dot_tree::{Error, Result, usage_error};

use crate::files::Files;

pub(crate) const NAME: &str = ".stowrc";

#[derive(Default, Parser)]
#[command(
    no_binary_name = true,
    args_override_self = true,
    infer_long_args = true,
    disable_help_flag = true
)]
pub(crate) struct Options {
    #[arg(long, short)]
    pub(crate) dir: Option<String>,
    /// The `--dir` of the home's file.
    #[arg(skip)]
    pub(crate) outer_dir: Option<String>,
    #[arg(long, short)]
    pub(crate) target: Option<String>,
    #[arg(long)]
    pub(crate) dotfiles: bool,
    #[arg(long, allow_hyphen_values = true)]
    pub(crate) ignore: Vec<String>,
    #[arg(long, allow_hyphen_values = true)]
    pub(crate) defer: Vec<String>,
    #[arg(long = "override", allow_hyphen_values = true)]
    pub(crate) overrides: Vec<String>,
}

/// Options that make no difference to where a file belongs.
const IDLE: [&str; 9] = [
    "--no-folding",
    "--adopt",
    "--compat",
    "--verbose",
    "--simulate",
    "--no",
    "--stow",
    "--restow",
    "--delete",
];

impl Options {
    /// The options of the home's file, overridden by the source's, as when Stow is run in the source.
    pub(crate) fn read(files: &Files, home: &Path, source: &Path) -> Result<Self> {
        let outer = Options::of_file(files, &home.join(NAME))?;
        let mut own = Options::of_file(files, &source.join(NAME))?;
        own.outer_dir = outer.dir;
        own.target = own.target.or(outer.target);
        own.dotfiles |= outer.dotfiles;
        own.ignore.extend(outer.ignore);
        own.defer.extend(outer.defer);
        own.overrides.extend(outer.overrides);
        Ok(own)
    }

    fn of_file(files: &Files, file: &Path) -> Result<Self> {
        let parsed = files
            .text(file)?
            .map_or_else(|| Ok(Options::default()), |text| Options::of_text(&text));
        parsed.map_err(|why| Error::failed(format!("{}: {why}", file.display())))
    }

    fn of_text(text: &str) -> Result<Self, String> {
        let (mut command, mut words) = (<Options as clap::CommandFactory>::command(), Vec::new());
        for (number, line) in (1..).zip(text.lines()) {
            words.extend(
                shlex::split(line)
                    .ok_or_else(|| format!("line {number} has a quote that is not closed"))?,
            );
        }
        let is_idle = |word: &String| {
            let letters = word.strip_prefix('-').filter(|letters| !letters.is_empty());
            IDLE.contains(&word.split('=').next().unwrap_or_default())
                || letters.is_some_and(|letters| letters.chars().all(|c| "vnpSRD".contains(c)))
        };
        words.retain(|word| !is_idle(word));
        // Stow passes over package names here.
        command = command.arg(clap::Arg::new("packages").action(clap::ArgAction::Append));
        let matches = command
            .try_get_matches_from(words)
            .and_then(|matches| clap::FromArgMatches::from_arg_matches(&matches));
        matches.map_err(|cause| usage_error(&cause).message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_options_however_they_are_written() {
        let options = Options::of_text("# mine\r\n-t ~/a --target=~/b\r\n\r\n--ignore '\\.md' -vv --verbose=2 zsh --dotfiles\r\n").unwrap();
        assert_eq!(
            (options.target.as_deref(), options.ignore, options.dotfiles),
            (Some("~/b"), vec![r"\.md".to_owned()], true)
        );
        assert!(Options::of_text("--bogus").err().unwrap().contains("--bogus"));
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn a_quoted_target_comes_back_whole(target in "[^\\x00\\n\\r]{1,20}") {
            let line = format!("--target={}", shlex::try_quote(&target).unwrap());
            proptest::prop_assert_eq!(Options::of_text(&line).unwrap().target, Some(target));
        }
    }
}
