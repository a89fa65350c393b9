//! Which release to take. Every ecosystem lists its releases, and this one function chooses.

use std::fmt::{self, Display};
use std::time::Duration;

use dot_tree::Item;
use jiff::Timestamp;

use crate::{Cx, version};

/// A release that is newer than the installed one.
pub(crate) struct Release {
    pub(crate) version: String,
    pub(crate) published: Published,
    /// What the registry or the install says against it.
    pub(crate) obstacle: Option<Obstacle>,
}

#[derive(Clone, Copy)]
pub(crate) enum Published {
    At(Timestamp),
    /// Other releases have a date, so this one may be too new to have got its own.
    Unknown,
    /// The registry keeps no dates.
    Undated,
}

/// Why a release is not taken.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Obstacle {
    Yanked,
    Deprecated,
    /// It needs another runtime, such as `Node >=22`.
    Needs(String),
    OtherPlatform,
    /// The tool was installed with a range of versions, which this command lifts.
    OutsideRange {
        range: String,
        lifted_by: String,
    },
    /// Something that is installed with the tool allows only older releases.
    CappedBy(String),
    /// The module has this path now.
    Moved(String),
    /// Go refuses to install a module that replaces its dependencies.
    ReplacesModules,
    /// It is younger than the setting with this name allows.
    TooYoung(&'static str),
}

/// Releases from after `cutoff` are too young.
#[derive(Clone, Copy)]
pub(crate) struct AgeLimit {
    pub(crate) cutoff: Timestamp,
    /// The setting that it comes from.
    pub(crate) setting: &'static str,
}

/// What to do about one package.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Choice {
    pub(crate) take: Option<String>,
    /// The newest release that is not taken, and why.
    pub(crate) passed_over: Option<(String, Obstacle)>,
    /// Why the package is not dot's to update, whatever there is to take.
    pub(crate) left_alone: Option<&'static str>,
}

/// Takes the first of `newest_first` that has nothing against it. Later ones are not looked at, so
/// a registry may fetch them as they are asked for.
pub(crate) fn pick<E>(
    newest_first: impl IntoIterator<Item = Result<Release, E>>,
    age: Option<AgeLimit>,
) -> Result<Choice, E> {
    let mut choice = Choice::default();
    for release in newest_first {
        let Release { version, published, obstacle } = release?;
        match obstacle.or_else(|| age?.objection(published)) {
            None => return Ok(Choice { take: Some(version), ..choice }),
            // To its maker it was never released.
            Some(Obstacle::Yanked) => {}
            Some(obstacle) => {
                choice.passed_over.get_or_insert((version, obstacle));
            }
        }
    }
    Ok(choice)
}

impl Published {
    /// A release's `date`, in a list where `any_is_dated` or none is.
    pub(crate) fn of(date: Option<Timestamp>, any_is_dated: bool) -> Self {
        match date {
            Some(date) => Published::At(date),
            None if any_is_dated => Published::Unknown,
            None => Published::Undated,
        }
    }
}

impl AgeLimit {
    pub(crate) fn new(age: Duration, setting: &'static str) -> Option<Self> {
        let cutoff = Timestamp::now().checked_sub(age).unwrap_or(Timestamp::UNIX_EPOCH);
        (!age.is_zero()).then_some(AgeLimit { cutoff, setting })
    }

    /// The stricter of dot's `min_age` and the manager's own limit.
    pub(crate) fn in_force(cx: &Cx, managers: Option<AgeLimit>) -> Option<Self> {
        let ours = cx.config.min_age.and_then(|age| AgeLimit::new(age.0, "min_age"));
        AgeLimit::stricter(ours, managers)
    }

    pub(crate) fn stricter(a: Option<AgeLimit>, b: Option<AgeLimit>) -> Option<Self> {
        [a, b].into_iter().flatten().min_by_key(|limit| limit.cutoff)
    }

    fn objection(self, published: Published) -> Option<Obstacle> {
        let too_young = match published {
            Published::At(date) => date > self.cutoff,
            Published::Unknown => true,
            Published::Undated => false,
        };
        too_young.then_some(Obstacle::TooYoung(self.setting))
    }
}

impl Choice {
    /// `None` if the package is up to date.
    pub(crate) fn into_item(self, group: &str, name: &str, installed: &str) -> Option<Item> {
        let update = |to: &str| version::update(group, name, installed, to);
        let explain = |version: &str, obstacle: &Obstacle| format!("{version} {obstacle}");
        let item = match (&self.take, &self.passed_over) {
            (None, None) => return None,
            (Some(version), None) => update(version),
            (None, Some((newest, obstacle))) => update(newest).hold(explain(newest, obstacle)),
            (Some(version), Some((newest, obstacle))) => {
                Item { reason: Some(explain(newest, obstacle)), ..update(version) }
            }
        };
        Some(match self.left_alone {
            Some(why) => item.hold(why),
            None => item,
        })
    }
}

/// Completes a sentence that starts with the release's version.
impl Display for Obstacle {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Obstacle::Yanked => write!(out, "is yanked"),
            Obstacle::Deprecated => write!(out, "is deprecated"),
            Obstacle::Needs(runtime) => write!(out, "needs {runtime}"),
            Obstacle::OtherPlatform => write!(out, "is not built for this machine"),
            Obstacle::OutsideRange { range, lifted_by } => {
                write!(
                    out,
                    "is outside {range}, which it was installed as; `{lifted_by}` lifts that"
                )
            }
            Obstacle::CappedBy(what) => write!(out, "does not fit {what}"),
            Obstacle::Moved(path) => write!(out, "has moved to {path}; install it from there"),
            Obstacle::ReplacesModules => write!(out, "cannot be built by `go install`"),
            Obstacle::TooYoung(setting) => write!(out, "is younger than {setting}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn release(version: &str, day: i64, obstacle: Option<Obstacle>) -> Result<Release, ()> {
        let published = Published::At(Timestamp::from_second(day * 86_400).unwrap());
        Ok(Release { version: version.to_owned(), published, obstacle })
    }

    #[test]
    fn the_newest_that_fits_is_taken_and_the_newest_that_does_not_is_explained() {
        let limit =
            AgeLimit { cutoff: Timestamp::from_second(5 * 86_400).unwrap(), setting: "age" };
        let releases = [
            release("5", 9, Some(Obstacle::Yanked)),
            release("4", 8, Some(Obstacle::Needs("Node >=22".to_owned()))),
            release("3", 7, None),
            release("2", 5, None),
            // Never asked for.
            Err(()),
        ];
        let item = pick(releases, Some(limit)).unwrap().into_item("npm", "demo", "1").unwrap();
        assert_eq!(item.label(), "demo 1 → 2");
        assert_eq!(item.reason.as_deref(), Some("4 needs Node >=22"));
        assert!(item.counts());
    }
}
