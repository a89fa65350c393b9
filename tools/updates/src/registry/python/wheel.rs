//! Whether a wheel's tags fit an interpreter.

use pep440_rs::Version;
use serde::{Deserialize, Serialize};

/// What a Python says of itself.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Interpreter {
    pub(crate) version: Version,
    /// `cpython`, `pypy`
    implementation: String,
    /// `t` for a build with free threads.
    abi_flags: String,
    /// `x86_64`
    machine: String,
    /// `None` with another C library, which on Linux is musl.
    glibc: Option<[u32; 2]>,
}

impl Interpreter {
    /// Prints the fields above as JSON.
    pub(crate) const QUERY: &str = r#"
import json, os, sys
try:
    glibc = [int(part) for part in os.confstr("CS_GNU_LIBC_VERSION").split()[1].split(".")[:2]]
except Exception:
    glibc = None
print(json.dumps({"version": "%d.%d.%d" % sys.version_info[:3], "implementation": sys.implementation.name,
    "abi_flags": sys.abiflags, "machine": os.uname().machine, "glibc": glibc}))
"#;

    /// `wheel` is a file's name without its ending: `NAME-VERSION-PYTHON-ABI-PLATFORM`.
    pub(super) fn can_install(&self, wheel: &str) -> bool {
        let parts: Vec<&str> = wheel.split('-').collect();
        let [.., pythons, abis, platforms] = parts[..] else { return false };
        let runs = |python| abis.split('.').any(|abi| self.runs(python, abi));
        platforms.split('.').any(|platform| self.is_on(platform)) && pythons.split('.').any(runs)
    }

    fn runs(&self, python: &str, abi: &str) -> bool {
        let ours = self.version.release().get(1).copied().unwrap_or_default();
        let Some((family, minor)) = python.split_once('3') else { return false };
        let minor: Option<u64> = minor.parse().ok();
        let is_ours_or_older = minor.is_none_or(|minor| minor <= ours);
        match (family, self.implementation.as_str()) {
            ("py", _) => abi == "none" && is_ours_or_older,
            ("cp", "cpython") if abi == "abi3" => is_ours_or_older && !self.abi_flags.contains('t'),
            ("cp", "cpython") => {
                minor == Some(ours)
                    && (abi == "none" || abi == format!("{python}{}", self.abi_flags))
            }
            ("pp", "pypy") => minor.is_none_or(|minor| minor == ours),
            _ => false,
        }
    }

    fn is_on(&self, platform: &str) -> bool {
        let Some(system) = platform.strip_suffix(&format!("_{}", self.machine)) else {
            return platform == "any";
        };
        let needed_glibc = match system.split('_').collect::<Vec<_>>()[..] {
            ["linux"] => return true,
            ["musllinux", ..] => return self.glibc.is_none(),
            ["manylinux1"] => Some(5),
            ["manylinux2010"] => Some(12),
            ["manylinux2014"] => Some(17),
            ["manylinux", "2", minor] => minor.parse().ok(),
            _ => None,
        };
        needed_glibc.is_some_and(|minor| self.glibc.is_some_and(|glibc| glibc >= [2, minor]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_for_cpython_3_11_on_glibc_2_36() {
        let python = Interpreter {
            version: "3.11.2".parse().unwrap(),
            implementation: "cpython".to_owned(),
            abi_flags: String::new(),
            machine: "x86_64".to_owned(),
            glibc: Some([2, 36]),
        };
        for (tags, fits) in [
            ("py2.py3-none-any", true),
            ("py2-none-any", false),
            ("py312-none-any", false),
            ("1-py3-none-manylinux_2_17_x86_64.manylinux2014_x86_64", true),
            ("py3-none-manylinux_2_39_x86_64", false),
            ("py3-none-musllinux_1_2_x86_64", false),
            ("py3-none-macosx_11_0_x86_64", false),
            ("py3-none-manylinux2014_aarch64", false),
            ("cp38-abi3-manylinux1_x86_64", true),
            ("cp312-abi3-manylinux1_x86_64", false),
            ("cp311-cp311-linux_x86_64", true),
            ("cp310-cp310-linux_x86_64", false),
            ("pp311-pypy311_pp73-linux_x86_64", false),
        ] {
            assert_eq!(python.can_install(&format!("demo-1.0-{tags}")), fits, "{tags}");
        }
    }
}
