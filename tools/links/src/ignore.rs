//! Stow's patterns, which are Perl regular expressions.

use std::path::Path;
use std::rc::Rc;

use dot_tree::{Error, Result};
use fancy_regex::Regex;

use crate::files::Files;

pub(crate) const LOCAL: &str = ".stow-local-ignore";
const GLOBAL: &str = ".stow-global-ignore";
const USUAL_NAMES: [&str; 9] =
    ["RCS", "CVS", ".cvsignore", ".svn", "_darcs", ".hg", ".git", ".gitignore", ".gitmodules"];

/// Alternatives, of which there may be none.
#[derive(Clone, Default)]
pub(crate) struct Patterns(Option<Rc<Regex>>);

impl Patterns {
    /// Each of `patterns` is put between `before` and `after`. `place` names where they were written.
    pub(crate) fn new(
        before: &str,
        patterns: &[impl AsRef<str>],
        after: &str,
        place: &str,
    ) -> Result<Self> {
        let whole = patterns
            .iter()
            .map(|pattern| format!("{before}{}{after}", pattern.as_ref()))
            .collect::<Vec<_>>()
            .join("|");
        let regex = (!patterns.is_empty()).then(|| Regex::new(&whole).map(Rc::new)).transpose();
        regex.map(Patterns).map_err(|cause| {
            let culprit =
                patterns.iter().map(AsRef::as_ref).find(|pattern| Regex::new(pattern).is_err());
            Error::failed(format!(
                "{place}: `{}` is not a regular expression ({cause})",
                culprit.unwrap_or(&whole)
            ))
            .hint("Stow's patterns are not globs: write `.*\\.md` for `*.md`")
        })
    }

    pub(crate) fn find(&self, text: &str) -> bool {
        self.0.as_ref().is_some_and(|regex| regex.is_match(text).unwrap_or(false))
    }
}

/// A package's ignore list.
#[derive(Clone)]
pub(crate) enum Ignores {
    /// Stow's own, which is in force where there is no file.
    Usual,
    Listed {
        names: Patterns,
        paths: Patterns,
    },
}

impl Ignores {
    pub(crate) fn global(files: &Files, home: &Path) -> Result<Self> {
        Ok(Ignores::of_file(files, &home.join(GLOBAL))?.unwrap_or(Ignores::Usual))
    }

    pub(crate) fn of_file(files: &Files, file: &Path) -> Result<Option<Self>> {
        files.text(file)?.map(|text| Ignores::parse(&text, &file.display().to_string())).transpose()
    }

    fn parse(text: &str, place: &str) -> Result<Self> {
        let comment = |line: &str| {
            line.match_indices('#')
                .map(|(at, _)| at)
                .find(|&at| at == 0 || line[..at].ends_with(char::is_whitespace))
        };
        let lines = text
            .lines()
            .map(str::trim)
            .map(|line| line[..comment(line).unwrap_or(line.len())].trim_end().replace("\\#", "#"));
        let (paths, names): (Vec<String>, Vec<String>) =
            lines.filter(|line| !line.is_empty()).partition(|line| line.contains('/'));
        Ok(Ignores::Listed {
            names: Patterns::new("^(?:", &names, ")$", place)?,
            paths: Patterns::new("(?:^|/)(?:", &paths, ")(?:/|$)", place)?,
        })
    }

    /// `path` is within the package, and starts with a slash.
    pub(crate) fn cover(&self, path: &str) -> bool {
        let (folder, name) = path.rsplit_once('/').unwrap_or_default();
        let top = folder.is_empty();
        let between = |start: &str, end: &str| {
            name.strip_prefix(start).and_then(|rest| rest.strip_suffix(end))
        };
        (top && name == LOCAL)
            || match self {
                Ignores::Listed { names, paths } => names.find(name) || paths.find(path),
                Ignores::Usual => {
                    USUAL_NAMES.contains(&name)
                        || [("", ",v"), ("", "~"), (".#", "")].iter().any(|(start, end)| {
                            between(start, end).is_some_and(|rest| !rest.is_empty())
                        })
                        || between("#", "#").is_some()
                        || (top
                            && (name.starts_with("README")
                                || name.starts_with("LICENSE")
                                || name == "COPYING"))
                }
            }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_is_a_whole_name_unless_it_has_a_slash() {
        let list = Ignores::parse(
            "# notes\r\n\\#.*  # saved\r\n\r\nba[rz]\n^/docs\n(?!keep).*\\.md\n",
            "list",
        )
        .unwrap();
        let covered = ["/#a", "/x/bar", "/barn", "/docs", "/x/docs", "/a.md", "/keep.md", "/.git"]
            .map(|path| list.cover(path));
        assert_eq!(covered, [true, true, false, true, false, true, false, false]);
    }
}
