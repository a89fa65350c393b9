//! Reading managers' tables. A line that fits no pattern is never passed over.

use dot_tree::{Error, Exit, Result};
use regex_lite::Regex;

/// The `N` groups of `row` in each line of standard output, but for blank lines and those that match `noise`.
pub(crate) fn rows<'a, const N: usize>(
    exit: &'a Exit,
    row: &str,
    noise: Option<&str>,
) -> Result<Vec<[&'a str; N]>> {
    let compile = |pattern: &str| Regex::new(pattern).map_err(Error::failed);
    let (row, noise) = (compile(row)?, noise.map(compile).transpose()?);
    let lines = exit.stdout.lines().filter(|line| {
        !line.trim().is_empty() && noise.as_ref().is_none_or(|noise| !noise.is_match(line))
    });
    let fields = |line: &'a str| {
        let found = row.captures(line).ok_or_else(|| exit.nonsense(line))?;
        Ok(std::array::from_fn(|index| found.get(index + 1).map_or("", |field| field.as_str())))
    };
    lines.map(fields).collect()
}

/// Rows of a name and a version.
pub(crate) fn versions(
    exit: &Exit,
    row: &str,
    noise: Option<&str>,
) -> Result<crate::manager::Versions> {
    Ok(rows(exit, row, noise)?
        .into_iter()
        .map(|[name, version]| (name.to_owned(), version.to_owned()))
        .collect())
}

/// Fails with the first line of standard error that has `complaint`, for programs that only warn.
pub(crate) fn expect_no(complaint: &str, exit: &Exit) -> Result<()> {
    exit.stderr
        .lines()
        .find(|line| line.contains(complaint))
        .map_or(Ok(()), |line| Err(Error::failed(line.trim())))
}
