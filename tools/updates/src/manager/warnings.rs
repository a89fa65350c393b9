//! The warnings of a successful install that mean a package may not work.

use regex_lite::Regex;

const MOST_NAMED: usize = 6;

struct Warning {
    /// Only output with this text has the warning.
    sign: &'static str,
    /// Matches once for each package.
    pattern: &'static str,
    /// What to say of each match.
    each: &'static str,
    /// The note, in which `{}` stands for all of those.
    note: &'static str,
}

const WARNINGS: [Warning; 7] = [
    Warning {
        sign: "EBADENGINE",
        pattern: r"EBADENGINE +package: '([^']+)',\n.*required: \{ (.*) \}",
        each: "$1 ($2)",
        note: "made for another Node or npm, and may not work: {}",
    },
    Warning {
        sign: "Unsupported engine",
        pattern: r"Unsupported engine.*?: wanted: (\{.*?\})",
        each: "$1",
        note: "a package wants {}, and may not work",
    },
    Warning {
        sign: "install scripts blocked",
        pattern: r"npm warn install-scripts {3}(\S+) \(",
        each: "$1",
        note: "npm did not run the install scripts of {}, which may not work until you allow them \
            in npm's `allow-scripts` and run `npm rebuild --global`",
    },
    Warning {
        sign: "Ignored build scripts",
        pattern: r"Ignored build scripts: ([^│\n]*[^│\n. ])",
        each: "$1",
        note: "pnpm did not build {}, which may not work until `pnpm approve-builds --global`",
    },
    Warning {
        sign: "awaiting approval",
        pattern: r"(?m)^  (\S+) +build$",
        each: "$1",
        note: "pnpm did not build {}, which may not work until `pnpm approve --global`",
    },
    Warning {
        sign: "Blocked",
        pattern: r"Blocked (\d+ postinstalls?)",
        each: "$1",
        note: "bun blocked {}; `bun pm --global untrusted` says which",
    },
    Warning {
        sign: "yanked",
        pattern: r"warning: `([^`]+)` is yanked",
        each: "$1",
        note: "yanked by its maker: {}",
    },
];

/// A note for the summary, for each kind of warning in `output`.
pub(super) fn notes(output: &str) -> Vec<String> {
    let present = WARNINGS.iter().filter(|warning| output.contains(warning.sign));
    present.filter_map(|warning| warning.note(output)).collect()
}

impl Warning {
    fn note(&self, output: &str) -> Option<String> {
        let mut subjects: Vec<String> = Vec::new();
        for found in Regex::new(self.pattern).ok()?.captures_iter(output) {
            let mut subject = String::new();
            found.expand(self.each, &mut subject);
            if !subjects.contains(&subject) {
                subjects.push(subject);
            }
        }
        if subjects.len() > MOST_NAMED {
            let more = subjects.split_off(MOST_NAMED).len();
            subjects.push(format!("and {more} more"));
        }
        (!subjects.is_empty()).then(|| self.note.replace("{}", &subjects.join(", ")))
    }
}
