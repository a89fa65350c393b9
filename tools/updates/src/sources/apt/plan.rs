//! Reading a simulated upgrade.

use dot_tree::Item;

use super::ID;
use crate::version;

/// What a simulated upgrade says.
#[derive(Debug, Default)]
pub(super) struct Plan {
    pub(super) items: Vec<Item>,
    pub(super) kept_back: Vec<Item>,
    pub(super) half_configured: bool,
}

impl Plan {
    /// `None` unless it has apt's own count of upgrades, and that agrees.
    pub(super) fn parse(text: &str) -> Option<Plan> {
        let mut plan = Plan::default();
        let mut heading = "";
        let mut upgraded = None;
        for line in text.lines() {
            if let Some(row) = line.strip_prefix("Inst ") {
                // A new dependency has no old version, and is no update of its own.
                let Some((name, rest)) =
                    row.split_once(" [").filter(|(name, _)| !name.contains(' '))
                else {
                    continue;
                };
                let (old, rest) = rest.split_once("] (")?;
                let (new, origins) = rest.split_once(' ')?;
                if plan.items.iter().all(|item| !item.held || item.name != name) {
                    let security = origins.split(" [").next()?.to_lowercase().contains("security");
                    plan.items.push(Item { security, ..version::update(ID, name, old, new) });
                }
            } else if !line.starts_with(' ') {
                heading = line;
                upgraded =
                    upgraded.or_else(|| line.split_once(" upgraded, ")?.0.parse::<usize>().ok());
                plan.half_configured |= line.ends_with("not fully installed or removed.");
            } else if let [name, old, "=>", new] = line.split_whitespace().collect::<Vec<_>>()[..] {
                let item = version::update(
                    ID,
                    name,
                    old.trim_start_matches('('),
                    new.trim_end_matches(')'),
                );
                if heading.contains("kept back") {
                    plan.kept_back.push(item);
                } else if heading.contains("phasing") {
                    plan.items.push(item.hold("phased: this machine's turn has not come"));
                } else if heading.contains("DOWNGRADED") {
                    plan.items.push(
                        Item { kind: dot_tree::Kind::Downgrade, ..item }
                            .hold("a pinned downgrade; `sudo apt upgrade` does it"),
                    );
                }
            }
        }
        // dpkg can unpack a package twice to break a loop.
        plan.items.sort_by(|a, b| a.name.cmp(&b.name));
        plan.items.dedup_by(|a, b| a.name == b.name);
        (upgraded? == plan.items.iter().filter(|item| !item.held).count()).then_some(plan)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const SIMULATION: &str = "\
Calculating upgrade...
The following NEW packages will be installed:
   linux-image-6.1.0-9 (6.1.27-1)
The following upgrades have been deferred due to phasing:
   netplan (1.0 => 1.1)
The following packages have been kept back:
   vim (2:9.0 => 2:9.1)
The following packages will be upgraded:
   libc6:i386 (2.36-9 => 2.36-10)
   security-misc (1 => 2)
2 upgraded, 1 newly installed, 0 to remove and 2 not upgraded.
Inst libc6:i386 [2.36-9] (2.36-10 Debian-Security:12/stable-security [i386]) [libgcc:i386 ]
Inst linux-image-6.1.0-9 (6.1.27-1 Debian:12.0/stable [amd64])
Inst security-misc [1] (2 Debian:12.0/stable [all]) [libsecurity:amd64 ]
Conf libc6:i386 (2.36-10 Debian-Security:12/stable-security [i386])
";

    #[test]
    fn a_simulation_gives_updates_and_what_is_kept_back() {
        let plan = Plan::parse(SIMULATION).unwrap();
        let rows: Vec<_> =
            plan.items.iter().map(|item| (item.label(), item.security, item.held)).collect();
        let expected = [
            ("libc6:i386 2.36-9 → 2.36-10", true, false),
            ("netplan 1.0 → 1.1", false, true),
            ("security-misc 1 → 2", false, false),
        ];
        assert_eq!(
            rows,
            expected.map(|(label, security, held)| (label.to_owned(), security, held))
        );
        assert_eq!(plan.kept_back[0].label(), "vim 2:9.0 → 2:9.1");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn output_that_was_cut_short_never_gives_fewer_updates(length in 0..SIMULATION.len()) {
            if let Some(plan) = Plan::parse(&SIMULATION[..length]) {
                prop_assert_eq!(plan.items.len(), 3);
            }
        }
    }
}
