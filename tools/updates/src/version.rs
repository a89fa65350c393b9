//! Reading just enough of any manager's versions to mark an update.

use dot_tree::Item;

/// An update of `name`, marked if it is a major one.
pub(crate) fn update(group: &str, name: &str, from: &str, to: &str) -> Item {
    Item { major: is_major(from, to), ..Item::new(group, name).versions(Some(from), Some(to)) }
}

/// The numbers in a version, for telling which of several is the newest.
pub(crate) fn numbers(version: &str) -> Vec<u64> {
    version.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok()).collect()
}

/// Whether the first number differs, or the second under a leading zero. A year is no major version.
fn is_major(from: &str, to: &str) -> bool {
    const YEARS_FROM: u64 = 1970;
    match (leading_numbers(from), leading_numbers(to)) {
        (Some((0, old)), Some((0, new))) => old != new,
        (Some((old, _)), Some((new, _))) => old != new && new < YEARS_FROM,
        _ => false,
    }
}

fn leading_numbers(version: &str) -> Option<(u64, Option<u64>)> {
    // A commit is no version, whatever digits it starts with.
    if version.len() >= 8 && version.chars().all(|c| c.is_ascii_hexdigit()) {
        return None;
    }
    let without_epoch = version.split_once(':').map_or(version, |(_, rest)| rest);
    let mut numbers = without_epoch
        .trim_start_matches(|c: char| !c.is_ascii_digit())
        .split(|c: char| !c.is_ascii_digit());
    Some((numbers.next()?.parse().ok()?, numbers.next().and_then(|minor| minor.parse().ok())))
}

/// Something installed whose latest version cannot be found out.
pub(crate) fn unchecked(group: &str, name: &str, why: &str) -> Item {
    Item { kind: dot_tree::Kind::Unchecked, reason: Some(why.to_owned()), ..Item::new(group, name) }
}

/// A package that an upgrade takes away.
pub(crate) fn removal(group: &str, name: &str, version: &str, why: String) -> Item {
    let item = Item::new(group, name).versions(Some(version), None);
    Item { kind: dot_tree::Kind::Removal, reason: Some(why), ..item }
}

#[cfg(test)]
mod tests {
    use super::is_major;

    #[test]
    fn major_versions_across_managers() {
        for (from, to, major) in [
            ("1.9.0", "2.0.0", true),
            ("1.0.0", "1.1.0", false),
            ("0.3.1", "0.4.0", true),
            ("0.3.1", "0.3.2", false),
            ("1:9.2p1-2+deb12u3", "1:10.0p1-1", true),
            ("2.4-1", "1:2.4-2", false),
            ("temurin-17.0.1", "temurin-21.0.2", true),
            ("2026a-0+deb12u1", "2027a-0+deb12u1", false),
            ("20230311", "20270101", false),
            ("3f09cd8b7391", "c1ba3d5ec342", false),
            ("nightly", "1.0", false),
        ] {
            assert_eq!(is_major(from, to), major, "{from} → {to}");
        }
    }
}
