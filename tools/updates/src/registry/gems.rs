//! RubyGems' compact index, and its versions.

use std::cmp::Ordering;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Answer;
use crate::Cx;
use crate::http::{Server, Trouble};
use crate::pick::{AgeLimit, Choice, Obstacle, Published, Release, pick};

const OWN_BUILD: &str = "no source has this release, so it may be your own build";

/// What gems run on.
#[derive(Serialize, Deserialize)]
pub(crate) struct Runtime {
    pub(crate) ruby: String,
    pub(crate) rubygems: String,
    /// `x86_64-linux`
    pub(crate) platform: String,
}

/// One release, for one platform.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Entry {
    pub(crate) version: String,
    /// `None` for one that runs anywhere.
    pub(crate) platform: Option<String>,
    pub(crate) ruby: Option<String>,
    pub(crate) rubygems: Option<String>,
    pub(crate) created: Option<Timestamp>,
}

/// The releases of `name` in one source.
pub(crate) fn entries(cx: &Cx, server: &Server, name: &str) -> Result<Vec<Entry>, Trouble> {
    // A yank removes a line, so a shorter list is no sign of trouble.
    let document = server.get(cx, &format!("info/{name}"), "text/plain")?;
    parse(&String::from_utf8_lossy(&document))
        .ok_or_else(|| server.malformed(&document, "a gem's releases"))
}

/// Whether a source has the compact index at all. Older servers have only lists that take Ruby to read.
pub(crate) fn is_compact(cx: &Cx, server: &Server) -> Result<bool, Trouble> {
    server.has(cx, "versions")
}

pub(crate) fn choose(cx: &Cx, entries: &[Entry], installed: &str, runtime: &Runtime) -> Answer {
    if entries.is_empty() {
        return Err(Trouble::NotFound);
    }
    let any_is_dated = entries.iter().any(|entry| entry.created.is_some());
    let is_update = |entry: &&Entry| {
        !is_prerelease(&entry.version) && compare(&entry.version, installed).is_gt()
    };
    let mut releases: Vec<Release> = entries
        .iter()
        .filter(is_update)
        .map(|entry| Release {
            version: entry.version.clone(),
            published: Published::of(entry.created, any_is_dated),
            obstacle: entry.obstacle(runtime),
        })
        .collect();
    // Of the builds of one release, the one that comes closest to fitting speaks for it.
    let distance = |release: &Release| match release.obstacle {
        None => 0,
        Some(Obstacle::OtherPlatform) => 2,
        Some(_) => 1,
    };
    releases.sort_by(|a, b| compare(&b.version, &a.version).then(distance(a).cmp(&distance(b))));
    releases.dedup_by(|a, b| a.version == b.version);

    let choice = pick(releases.into_iter().map(Ok::<_, Trouble>), AgeLimit::in_force(cx, None))?;
    // The older lists leave prereleases out.
    let is_published =
        is_prerelease(installed) || entries.iter().any(|entry| entry.version == installed);
    Ok(Choice { left_alone: (!is_published).then_some(OWN_BUILD), ..choice })
}

/// Lines of `VERSION[-PLATFORM] DEPENDENCIES|checksum:…,ruby:>= 3.0`, after a line of dashes.
fn parse(text: &str) -> Option<Vec<Entry>> {
    // Every line ends in a line break, unless the file was cut short.
    let (_, lines) = text.strip_suffix('\n')?.split_once("---")?;
    let entry = |line: &str| {
        let (release, rest) = line.split_once(' ')?;
        let (_, facts) = rest.split_once('|')?;
        let fact = |key: &str| facts.split(',').find_map(|fact| fact.strip_prefix(key));
        let mut parts = release.splitn(2, '-');
        Some(Entry {
            version: parts.next().filter(|text| text.starts_with(char::is_numeric))?.to_owned(),
            platform: parts.next().map(str::to_owned),
            ruby: fact("ruby:").map(str::to_owned),
            rubygems: fact("rubygems:").map(str::to_owned),
            created: fact("created_at:").and_then(|date| date.parse().ok()),
        })
    };
    lines.lines().filter(|line| !line.is_empty()).map(entry).collect()
}

impl Entry {
    fn obstacle(&self, runtime: &Runtime) -> Option<Obstacle> {
        // Linux without a C library's name means glibc.
        let plain = |platform: &str| platform.trim_end_matches("-gnu").to_owned();
        if self.platform.as_ref().is_some_and(|theirs| plain(theirs) != plain(&runtime.platform)) {
            return Some(Obstacle::OtherPlatform);
        }
        let unmet = |title: &str, wanted: &Option<String>, installed: &str| {
            let wanted = wanted.as_ref().filter(|wanted| !satisfies(installed, wanted))?;
            Some(Obstacle::Needs(format!("{title} {}", wanted.replace('&', ", "))))
        };
        unmet("Ruby", &self.ruby, &runtime.ruby)
            .or_else(|| unmet("RubyGems", &self.rubygems, &runtime.rubygems))
    }
}

/// A word comes before any number, which makes `2.0.rc1` older than `2.0`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Segment<'a> {
    Word(&'a [u8]),
    Number(u64),
}

fn segments(version: &str) -> Vec<Segment<'_>> {
    let parts = version.as_bytes().split(|&byte| byte == b'.');
    let runs =
        parts.flat_map(|part| part.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()));
    let segment = |run| {
        let number = str::from_utf8(run).ok().and_then(|digits| digits.parse().ok());
        number.map_or(Segment::Word(run), Segment::Number)
    };
    runs.map(segment).collect()
}

/// Orders versions as RubyGems does.
pub(crate) fn compare(a: &str, b: &str) -> Ordering {
    let mut a = segments(a);
    let mut b = segments(b);
    let length = a.len().max(b.len());
    a.resize(length, Segment::Number(0));
    b.resize(length, Segment::Number(0));
    a.cmp(&b)
}

fn is_prerelease(version: &str) -> bool {
    version.contains(char::is_alphabetic)
}

/// Whether `version` meets a requirement such as `>= 2.7&< 3.4.dev`.
fn satisfies(version: &str, requirement: &str) -> bool {
    requirement.split('&').all(|clause| {
        let (operator, bound) = clause.trim().split_once(' ').unwrap_or(("=", clause));
        let order = compare(version, bound);
        match operator {
            ">=" => order.is_ge(),
            ">" => order.is_gt(),
            "<=" => order.is_le(),
            "<" => order.is_lt(),
            "!=" => order.is_ne(),
            "~>" => {
                let mut fixed = segments(bound);
                fixed.truncate(fixed.len().saturating_sub(1).max(1));
                order.is_ge() && segments(version).starts_with(&fixed)
            }
            _ => order.is_eq(),
        }
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const INFO: &str = "---\n1.0 |checksum:ab\n\
        1.1-x86_64-linux rack:>= 1&< 3,rake:~> 13.0|checksum:cd,ruby:>= 3.0&< 3.4.dev\n";

    #[test]
    fn versions_and_requirements_follow_rubygems() {
        let ascending = ["1.9", "1.10", "2.0.a", "2.0.rc1", "2.0.rc2", "2.0", "2.0.1"];
        assert!(ascending.is_sorted_by(|a, b| compare(a, b).is_lt()));
        assert!(compare("2.0", "2.0.0").is_eq());
        for (requirement, met) in [
            (">= 3.0&< 3.4.dev", true),
            ("< 3.1.dev", false),
            ("~> 3.0", true),
            ("~> 3.0.1", false),
            ("~> 2", false),
            ("!= 3.1.2", false),
        ] {
            assert_eq!(satisfies("3.1.2", requirement), met, "{requirement}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_file_that_was_cut_inside_a_line_is_refused(length in 0..=INFO.len()) {
            let text = &INFO[..length];
            prop_assert_eq!(parse(text).is_some(), text.ends_with('\n'));
        }
    }
}
