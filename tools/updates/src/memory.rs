//! What dot keeps in its cache so that it need not ask again. Losing any of it only costs time.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use dot_tree::{Dirs, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Cx;

/// Parts of the names of variables that hold a secret. Not even a digest of those is stored.
const SECRET_NAMES: [&str; 4] = ["auth", "token", "password", "secret"];

/// Something to ask a program once, and what its answer depends on.
pub(crate) struct Topic<'a> {
    /// Names its file.
    pub(crate) name: &'a str,
    pub(crate) programs: &'a [PathBuf],
    /// How the names of the variables that matter start, in lower case.
    pub(crate) variables: &'a [&'a str],
}

/// What a program has answered.
#[derive(Serialize, Deserialize)]
pub(crate) struct Lesson<T> {
    pub(crate) facts: T,
    /// The config files that the facts depend on, whether or not they exist.
    pub(crate) files: Vec<PathBuf>,
    /// False if the answer came through a version manager's shim, which may lead elsewhere next time.
    pub(crate) lasting: bool,
}

#[derive(Serialize, Deserialize)]
struct Remembered<T> {
    fingerprint: String,
    lesson: Lesson<T>,
}

impl<T> Lesson<T> {
    /// Facts that depend on no config file.
    pub(crate) fn of(facts: T) -> Self {
        Lesson { facts, files: Vec::new(), lasting: true }
    }
}

impl Topic<'_> {
    /// The facts from last time, or from `learn` if anything that they depend on has changed.
    pub(crate) fn recall<T: Serialize + DeserializeOwned>(
        &self,
        cx: &Cx,
        learn: impl FnOnce() -> Result<Lesson<T>>,
    ) -> Result<T> {
        let file = cx.dirs().cache(format!("learned/{}.json", self.name));
        if let Some(Remembered { fingerprint, lesson }) = load::<Remembered<T>>(&file)
            && fingerprint == self.fingerprint(cx, &lesson.files)
        {
            return Ok(lesson.facts);
        }
        let lesson = learn()?;
        let remembered = Remembered { fingerprint: self.fingerprint(cx, &lesson.files), lesson };
        if remembered.lesson.lasting {
            save(&file, &remembered);
        }
        Ok(remembered.lesson.facts)
    }

    fn fingerprint(&self, cx: &Cx, files: &[PathBuf]) -> String {
        let stamps: Vec<_> = self.programs.iter().chain(files).map(|file| stamp(file)).collect();
        let texts: String =
            files.iter().filter_map(|file| std::fs::read_to_string(file).ok()).collect();
        let mut variables = cx.variables();
        variables.retain(|name, _| {
            let lower = name.to_lowercase();
            let matters = self.variables.iter().any(|start| lower.starts_with(start))
                || texts.contains(&format!("${{{name}"));
            matters && !SECRET_NAMES.iter().any(|part| lower.contains(part))
        });
        digest((env!("CARGO_PKG_VERSION"), &cx.dirs().home, stamps, variables))
    }
}

/// Changes when the file is edited or replaced. Packages give their files fixed modification
/// times, so this goes by the time of the last change of any kind.
fn stamp(file: &Path) -> impl Hash {
    let state = file.metadata().ok().map(|file| (file.ino(), file.ctime(), file.ctime_nsec()));
    (file, state)
}

/// Whether two paths lead to one file.
pub(crate) fn is_same_file(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

/// A short name for `value`, which stays the same within one release of dot.
pub(crate) fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// A file that is absent or damaged is as good as none.
pub(crate) fn load<T: DeserializeOwned>(file: &Path) -> Option<T> {
    serde_json::from_slice(&std::fs::read(file).ok()?).ok()
}

pub(crate) fn save(file: &Path, value: &impl Serialize) {
    if let Ok(bytes) = serde_json::to_vec(value) {
        write(file, &bytes);
    }
}

/// Replaces `file` whole. It is not synced, and a full disk is no reason to fail a check.
pub(crate) fn write(file: &Path, bytes: &[u8]) {
    let replace = || {
        Dirs::create_parent(file).ok()?;
        let mut scratch = tempfile::NamedTempFile::new_in(file.parent()?).ok()?;
        scratch.write_all(bytes).ok()?;
        scratch.persist(file).ok()
    };
    replace();
}
