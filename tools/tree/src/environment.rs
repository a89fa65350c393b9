//! The environment that children get. A bar, a timer or an agent has a poorer one than a shell, so
//! runs with nobody at them use what `setup` recorded.

use std::collections::{BTreeMap, HashSet};
use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use dot_status::text::redact;

use crate::{Context, locked};

const PATH: &str = "PATH";

pub(crate) struct Environment {
    search_path: Vec<PathBuf>,
    /// Recorded variables that this process lacks.
    extra: BTreeMap<String, String>,
}

impl Context<'_> {
    /// The file in which to record this shell's environment, and the text to put there.
    pub fn environment_record(&self) -> (PathBuf, String) {
        let names = self.tool().systems().iter().flat_map(|system| system.variables).chain(&[PATH]);
        let values: BTreeMap<&str, String> =
            names.filter_map(|name| Some((*name, without_logins(&env::var(name).ok()?)))).collect();
        (self.environment_file(), format!("{:#}\n", serde_json::json!(values)))
    }

    /// Where `program` is on the search path.
    pub fn find(&self, program: impl AsRef<OsStr>) -> Option<PathBuf> {
        let path =
            self.with_environment(|environment| env::join_paths(&environment.search_path).ok());
        which::which_in(program, path, &self.dirs().home).ok()
    }

    /// Makes this call's later children find under `new` what `PATH` had under `old`.
    pub fn follow_move(&self, old: &Path, new: &Path) {
        self.with_environment(|environment| {
            for folder in &mut environment.search_path {
                if let Ok(inside) = folder.strip_prefix(old) {
                    *folder = new.join(inside);
                }
            }
        });
    }

    /// Makes this call's later children also look in `folder`, after everywhere else.
    pub fn extend_path(&self, folder: PathBuf) {
        self.with_environment(|environment| environment.search_path.push(folder));
    }

    /// The variable `name` as a child would get it.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        env::var_os(name).or_else(|| {
            self.with_environment(|environment| environment.extra.get(name).map(OsString::from))
        })
    }

    /// Every variable that a child would get, but for those that are not text.
    pub fn variables(&self) -> BTreeMap<String, String> {
        let mut variables = self.with_environment(|environment| environment.extra.clone());
        for (name, value) in env::vars_os() {
            if let (Ok(name), Ok(value)) = (name.into_string(), value.into_string()) {
                variables.insert(name, value);
            }
        }
        variables
    }

    /// What a child needs beyond this process's own variables. It looks in `first` before the search path.
    pub(crate) fn child_variables(&self, first: Option<&Path>) -> Vec<(OsString, OsString)> {
        self.with_environment(|Environment { search_path, extra }| {
            let path =
                env::join_paths(first.into_iter().chain(search_path.iter().map(AsRef::as_ref)))
                    .ok();
            extra
                .iter()
                .map(|(name, value)| (name.into(), value.into()))
                .chain(path.map(|path| (PATH.into(), path)))
                .collect()
        })
    }

    fn environment_file(&self) -> PathBuf {
        self.dirs().state("environment.json")
    }

    fn with_environment<T>(&self, work: impl FnOnce(&mut Environment) -> T) -> T {
        let mut environment = locked(&self.session.environment);
        work(environment.get_or_insert_with(|| {
            let recorded =
                (!self.attended()).then(|| std::fs::read(self.environment_file()).ok()).flatten();
            let mut extra: BTreeMap<String, String> =
                recorded.and_then(|text| serde_json::from_slice(&text).ok()).unwrap_or_default();
            let paths = [extra.remove(PATH).map(OsString::from), env::var_os(PATH)];
            extra.retain(|name, _| env::var_os(name).is_none());
            // A relative entry would mean another folder to a child, which starts at home.
            let (folders, mut seen) =
                (paths.iter().flatten().flat_map(env::split_paths), HashSet::new());
            Environment {
                search_path: folders
                    .filter(|folder| folder.is_absolute() && seen.insert(folder.clone()))
                    .collect(),
                extra,
            }
        }))
    }
}

/// A mask in a login's place would be sent as one, and hide the login in the person's files.
fn without_logins(value: &str) -> String {
    redact(value).replace("://***@", "://")
}
