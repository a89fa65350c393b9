//! What Go has recorded in the programs that it built.

use std::path::{Path, PathBuf};

use dot_tree::Result;

use crate::Cx;

/// The recorded flags that `go install` takes again. The others are recorded whether or not they were given.
const FLAGS: [&str; 6] = ["-tags", "-ldflags", "-gcflags", "-asmflags", "-trimpath", "-race"];

#[derive(Default)]
pub(super) struct Binary {
    pub(super) file: PathBuf,
    /// The path that it was installed by, which is its item's name.
    pub(super) package: String,
    pub(super) module: String,
    pub(super) version: String,
    pub(super) is_from_checkout: bool,
    /// Each build setting's name and value.
    settings: Vec<(String, String)>,
}

pub(super) fn all_in(cx: &Cx, folder: &Path) -> Result<Vec<Binary>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let exit = cx.program("go").args(["version", "-m"]).arg(folder).read()?;
    let mut binaries: Vec<Binary> = Vec::new();
    for line in exit.stdout.lines() {
        let fields: Vec<&str> = line.split('\t').collect();
        if let [heading] = fields[..] {
            let (file, _) = heading.rsplit_once(": ").ok_or_else(|| exit.nonsense(line))?;
            binaries.push(Binary { file: file.into(), ..Binary::default() });
        } else if let Some(binary) = binaries.last_mut() {
            binary.add(&fields);
        }
    }
    binaries.retain(|binary| !binary.module.is_empty() && binary.has_its_own_name());
    Ok(binaries)
}

impl Binary {
    fn add(&mut self, fields: &[&str]) {
        match *fields {
            ["", "path", package] => self.package = package.to_owned(),
            ["", "mod", module, version, ..] => {
                self.module = module.to_owned();
                self.version = version.to_owned();
            }
            // Go makes up a version for a checkout.
            ["", "build", setting] if setting.starts_with("vcs=") => self.is_from_checkout = true,
            ["", "build", setting] => {
                let Some((name, value)) = setting.split_once('=') else { return };
                // Go quotes a value with spaces, much as JSON would.
                let value = serde_json::from_str(value).unwrap_or_else(|_| value.to_owned());
                self.settings.push((name.to_owned(), value));
            }
            _ => {}
        }
    }

    /// False for a renamed copy, whose update would be written over some other file.
    fn has_its_own_name(&self) -> bool {
        let is_major = |part: &&str| {
            part.strip_prefix('v').is_some_and(|n| n.parse().is_ok_and(|n: u32| n >= 2))
        };
        let mut parts = self.package.rsplit('/').peekable();
        parts.next_if(is_major);
        parts.next().is_some_and(|name| self.file.ends_with(name))
    }

    /// The flags that build another version in the same way.
    pub(super) fn flags(&self) -> Vec<String> {
        let repeated = self.settings.iter().filter(|(name, _)| FLAGS.contains(&name.as_str()));
        let flag = |(name, value): &(String, String)| match name.as_str() {
            "-ldflags" => format!("{name}={}", without_version(value, &self.version)),
            _ => format!("{name}={value}"),
        };
        repeated.map(flag).collect()
    }

    /// Whether [`Binary::flags`] leaves out a flag that names its version.
    pub(super) fn is_stamped(&self) -> bool {
        let mut linker_flags = self.settings.iter().filter(|(name, _)| name == "-ldflags");
        linker_flags.any(|(_, flags)| without_version(flags, &self.version) != flags.trim())
    }

    /// Whether it was built with `CGO_ENABLED=0`, which makes a static program.
    pub(super) fn is_without_cgo(&self) -> bool {
        self.settings.iter().any(|(name, value)| name == "CGO_ENABLED" && value == "0")
    }
}

/// Linker flags without each `-X NAME=VALUE` that would stamp the new program with the old version.
fn without_version(flags: &str, version: &str) -> String {
    let assignment =
        regex_lite::Regex::new(r#"(^|\s+)(-X[=\s]\s*('[^']*'|"[^"]*"|\S+)|'-X=[^']*')"#)
            .expect("the pattern is valid");
    let number = version.trim_start_matches('v');
    let kept = assignment.replace_all(flags, |found: &regex_lite::Captures| {
        if found[0].contains(number) { String::new() } else { found[0].to_owned() }
    });
    kept.trim().to_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_values_that_name_the_old_version_go() {
        let flags = "-X main.version=v1.2.0 -s -w -X 'main.by=a b' -X \"main.about=demo 1.2.0\"";
        assert_eq!(super::without_version(flags, "v1.2.0"), "-s -w -X 'main.by=a b'");
    }
}
