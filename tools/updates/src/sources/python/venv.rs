//! Reading a virtual environment from disk.

use std::path::PathBuf;

use dot_tree::{Error, Result};
use pep440_rs::VersionSpecifiers;

use crate::memory::{self, Lesson, Topic};
use crate::registry::python::{Interpreter, normalized};
use crate::{Cx, disk};

pub(super) struct Venv {
    pub(super) folder: PathBuf,
}

/// A package in an environment.
pub(super) struct Distribution {
    pub(super) version: String,
    /// Its `.dist-info`.
    pub(super) folder: PathBuf,
}

impl Venv {
    pub(super) fn python(&self) -> PathBuf {
        self.folder.join("bin/python")
    }

    /// Environments that share a Python share what it has said.
    pub(super) fn interpreter(&self, cx: &Cx) -> Result<Interpreter> {
        let gone = |_| Error::failed("the Python that it was installed with is gone; reinstall it");
        let programs = [self.python().canonicalize().map_err(gone)?];
        let name = format!("python-{}", memory::digest(&programs));
        Topic { name: &name, programs: &programs, variables: &[] }.recall(cx, || {
            let query = cx.program(&programs[0]).args(["-I", "-S", "-c", Interpreter::QUERY]);
            // A new release of the distribution brings a new C library.
            let files = vec!["/etc/os-release".into()];
            Ok(Lesson { files, ..Lesson::of(query.read()?.json()?) })
        })
    }

    pub(super) fn python_version(&self, cx: &Cx) -> Result<String> {
        Ok(self.interpreter(cx)?.version.to_string())
    }

    pub(super) fn distribution(&self, name: &str) -> Result<Option<Distribution>> {
        let wanted = normalized(name);
        let lib = self.folder.join("lib");
        for python in disk::names(&lib)? {
            let packages = lib.join(python).join("site-packages");
            for entry in disk::names(&packages)? {
                let parts = entry.strip_suffix(".dist-info").and_then(|it| it.rsplit_once('-'));
                if let Some((found, version)) = parts
                    && normalized(found) == wanted
                {
                    let folder = packages.join(&entry);
                    return Ok(Some(Distribution { version: version.to_owned(), folder }));
                }
            }
        }
        Ok(None)
    }
}

impl Distribution {
    /// The versions of `dependency` that it always requires, whatever the extras and the platform.
    pub(super) fn range_for(&self, dependency: &str) -> Option<VersionSpecifiers> {
        let metadata = disk::text(&self.folder.join("METADATA")).ok()??;
        let headers = metadata.lines().take_while(|line| !line.is_empty());
        range_in(headers.filter_map(|line| line.strip_prefix("Requires-Dist:")), dependency)
    }
}

/// The range of `package` among lines such as `package (<2)`. One with a marker is passed over.
pub(super) fn range_in<'a>(
    mut requirements: impl Iterator<Item = &'a str>,
    package: &str,
) -> Option<VersionSpecifiers> {
    requirements.find_map(|requirement| {
        let requirement = requirement.split(" #").next()?;
        let (name, range) = requirement.split_at(requirement.find(['<', '>', '=', '!', '~'])?);
        let name = name.split(['[', '(']).next()?.trim();
        let range = range.trim().trim_end_matches(')');
        (normalized(name) == normalized(package)).then(|| range.parse().ok())?
    })
}
