//! Private copies of a system manager's package index, so that checks need no root.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Instant;

use dot_tree::{Dirs, Error, Item, Program, Result, locked};

use crate::Cx;
use crate::http::ANSWER_LIFE;

/// The indexes that this call has downloaded, by source.
#[derive(Default)]
struct Downloads(Mutex<HashMap<String, Download>>);

struct Download {
    at: Instant,
    unchecked: Vec<Item>,
}

/// Runs `work` on the private index folder of `source`.
///
/// A manager trusts the files that it finds there, and takes an emptied list for "no updates". So
/// the folder starts afresh unless it is exactly as the last check left it.
pub(crate) fn with_index<T>(
    cx: &Cx,
    source: &str,
    work: impl FnOnce(&Path) -> Result<T>,
) -> Result<T> {
    let (folder, seal) = (
        cx.dirs().cache(format!("index/{source}")),
        cx.dirs().cache(format!("index/{source}.seal")),
    );
    if !fs::read_to_string(&seal).is_ok_and(|sealed| sealed == listing(&folder)) {
        let _ = fs::remove_dir_all(&folder);
        locked(&cx.shared::<Downloads>().0).remove(source);
    }
    Dirs::create(&folder)?;
    let result = work(&folder);
    // Without a seal, the next check only takes longer.
    let _ = fs::write(&seal, listing(&folder));
    result
}

/// Runs `download`, unless this call has just done so. The checks after the picker and after the
/// run then only compare again. It returns an item for each repository that did not answer.
pub(crate) fn download_once(
    cx: &Cx,
    source: &str,
    download: impl FnOnce() -> Result<Vec<Item>>,
) -> Result<Vec<Item>> {
    let downloads = cx.shared::<Downloads>();
    if let Some(last) = locked(&downloads.0).get(source)
        && last.at.elapsed() < ANSWER_LIFE
    {
        return Ok(last.unchecked.clone());
    }
    let at = Instant::now();
    let unchecked = download()?;
    locked(&downloads.0).insert(source.to_owned(), Download { at, unchecked: unchecked.clone() });
    Ok(unchecked)
}

/// A manager that insists on being root even for a private index.
pub(crate) fn as_if_root<'a>(cx: &Cx<'a>, manager: &str) -> Result<Program<'a>> {
    match rustix::process::geteuid().is_root() {
        true => Ok(cx.program(manager)),
        false if cx.find("fakeroot").is_some() => {
            Ok(cx.program("fakeroot").args(["--", manager]).called(manager))
        }
        false => Err(Error::failed("checking without root needs `fakeroot`; install that package")),
    }
}

/// The system's own file at `path`, given without its leading `/`. Tests put another root in its place.
pub(crate) fn system_file(path: &str) -> PathBuf {
    let root = std::env::var_os("DOT_SYSROOT").unwrap_or_else(|| "/".into());
    Path::new(&root).join(path)
}

fn listing(folder: &Path) -> String {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    let describe = |entry: walkdir::DirEntry| {
        let file = entry.metadata().ok().filter(|file| file.is_file())?;
        Some(format!("{:?} {} {:?}\n", entry.path(), file.len(), file.modified().ok()?))
    };
    entries.filter_map(describe).collect()
}
