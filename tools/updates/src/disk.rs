//! Reading a manager's files. One that is absent means nothing is there; one that cannot be read is an error.

use std::io;
use std::path::{Path, PathBuf};

use dot_tree::{Dirs, Error, OrFail, Result};
use serde::de::DeserializeOwned;
use tempfile::TempDir;

use crate::Cx;

/// The text of `file`, without a byte-order mark.
pub(crate) fn text(file: &Path) -> Result<Option<String>> {
    match std::fs::read_to_string(file) {
        Ok(text) => Ok(Some(text.trim_start_matches('\u{feff}').to_owned())),
        Err(cause) if is_absent(&cause) => Ok(None),
        Err(cause) => Err(cause).or_fail(format_args!("read {}", file.display())),
    }
}

pub(crate) fn json<T: DeserializeOwned>(file: &Path) -> Result<Option<T>> {
    let parsed = text(file)?.map(|text| serde_json::from_str(&text));
    parsed.transpose().or_fail(format_args!("read {}", file.display()))
}

pub(crate) fn toml<T: DeserializeOwned>(file: &Path) -> Result<Option<T>> {
    let parsed = text(file)?.map(|text| toml::from_str(&text));
    // The whole error would quote the line, which may hold a token.
    parsed.transpose().map_err(|cause: toml::de::Error| {
        Error::failed(format!("cannot read {}: {}", file.display(), cause.message()))
    })
}

/// The names in `folder`, sorted, without the hidden ones.
pub(crate) fn names(folder: &Path) -> Result<Vec<String>> {
    let what = format_args!("read {}", folder.display());
    let entries = match folder.read_dir() {
        Err(cause) if is_absent(&cause) => return Ok(Vec::new()),
        entries => entries.or_fail(what)?,
    };
    let mut names = Vec::new();
    for entry in entries {
        names.push(entry.or_fail(what)?.file_name().to_string_lossy().into_owned());
    }
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    Ok(names)
}

fn is_absent(cause: &io::Error) -> bool {
    matches!(cause.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// An empty folder that goes when it is dropped. It is in the cache, and so usually on the disk of
/// the managers' own caches, from which they link files.
pub(crate) fn scratch(cx: &Cx) -> Result<TempDir> {
    let parent = cx.dirs().cache("scratch");
    Dirs::create(&parent)?;
    TempDir::new_in(parent).or_fail("make a scratch folder")
}

/// Writes `text` to the file `name` in a scratch folder, and returns its path.
pub(crate) fn put(folder: &Path, name: &str, text: &str) -> Result<PathBuf> {
    let file = folder.join(name);
    std::fs::write(&file, text).or_fail(format_args!("write {}", file.display()))?;
    Ok(file)
}

/// Shows a config file in a scratch folder, without copying the logins in it.
pub(crate) fn link(file: &Path, link: &Path) -> Result<()> {
    Dirs::create_parent(link)?;
    std::os::unix::fs::symlink(file, link).or_fail(format_args!("link {}", link.display()))
}

/// The folder that the variable `name` gives, unless it is unset or empty.
pub(crate) fn folder_from(cx: &Cx, name: &str) -> Option<PathBuf> {
    let value = cx.variable(name).filter(|value| !value.is_empty())?;
    // Managers start at home.
    Some(cx.dirs().home.join(value))
}

/// The folders of `XDG_CONFIG_DIRS`, the strongest first.
pub(crate) fn system_config_folders(cx: &Cx) -> Vec<PathBuf> {
    let folders = cx.variable("XDG_CONFIG_DIRS").filter(|value| !value.is_empty());
    std::env::split_paths(&folders.unwrap_or_else(|| "/etc/xdg".into())).collect()
}
