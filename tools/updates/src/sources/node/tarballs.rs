//! Which npm globals were installed from a tarball on disk.
//!
//! npm leaves no mark of that in the package. But it keeps a copy of the tarball in its cache, with
//! the time of the install.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::read::GzDecoder;
use serde::Deserialize;
use walkdir::WalkDir;

use super::globals::{Global, Manifest};
use crate::Cx;
use crate::memory::{self, Lesson, Topic};

/// How the cache's keys start, for what npm has read from disk and for what it has downloaded.
const LOCAL: &str = "pacote:tarball:file:";
const REQUEST: &str = "make-fetch-happen:request-cache:";
const TARBALL_ENDINGS: [&str; 3] = [".tgz", ".tar.gz", ".tar"];
/// The most seconds that pass between npm's reading of a tarball and its unpacking it.
const INSTALL_TIME: u64 = 600;

/// A line of the cache's index.
#[derive(Deserialize)]
struct Entry {
    key: String,
    integrity: String,
    /// In milliseconds.
    time: i64,
}

/// Gives each global that came from a tarball the `spec` that npm does not keep.
pub(super) fn mark(cx: &Cx, cache: &Path, globals: &mut [Global]) {
    let cache = cache.join("_cacache");
    let mut index = None;
    for global in globals {
        let Ok(manifest) = &global.manifest else { continue };
        let file = [global.folder.join("package.json")];
        let name = format!("npm-origin/{}", memory::digest(&file));
        // Once for each install: the index can be large, and may be cleaned later.
        let spec = Topic { name: &name, programs: &file, variables: &[] }.recall(cx, || {
            let entries = index.get_or_insert_with(|| read_index(&cache));
            let installed_at = file[0].metadata().map_or(0, |file| file.mtime());
            let is_origin = |entry: &&Entry| {
                entry.is_local_tarball()
                    && (entry.time / 1000).abs_diff(installed_at) <= INSTALL_TIME
                    && entry.contains(&cache, manifest)
                    // Its maker may have published the tarball, and then installed that release.
                    && !entries.iter().any(|it| it.time > entry.time && it.is_lookup_of(manifest))
            };
            Ok(Lesson::of(entries.iter().find(is_origin).map(|entry| entry.key.clone())))
        });
        global.spec = spec.ok().flatten();
    }
}

fn read_index(cache: &Path) -> Vec<Entry> {
    let mut entries = Vec::new();
    for file in WalkDir::new(cache.join("index-v5")).min_depth(3).into_iter().flatten() {
        let text = fs::read_to_string(file.path()).unwrap_or_default();
        let records = text.lines().filter_map(|line| line.split_once('\t'));
        entries.extend(records.filter_map(|(_, json)| serde_json::from_str::<Entry>(json).ok()));
    }
    entries
}

impl Entry {
    /// `npm pack` and `npm publish` leave such a key too, with a folder in it.
    fn is_local_tarball(&self) -> bool {
        self.key.starts_with(LOCAL) && TARBALL_ENDINGS.iter().any(|end| self.key.ends_with(end))
    }

    fn is_lookup_of(&self, package: &Manifest) -> bool {
        let path = format!("/{}", package.name.replace('/', "%2f"));
        self.key.starts_with(REQUEST) && self.key.ends_with(&path)
    }

    fn contains(&self, cache: &Path, package: &Manifest) -> bool {
        let packed = self.content(cache).and_then(|tarball| manifest_in(&tarball));
        packed.is_some_and(|it| it.name == package.name && it.version == package.version)
    }

    /// The cache files content under its digest.
    fn content(&self, cache: &Path) -> Option<PathBuf> {
        let (algorithm, digest) = self.integrity.split_whitespace().next()?.split_once('-')?;
        let digest = BASE64_STANDARD.decode(digest).ok()?;
        let hex: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        let folder = cache.join("content-v2").join(algorithm);
        Some(folder.join(hex.get(..2)?).join(hex.get(2..4)?).join(hex.get(4..)?))
    }
}

fn manifest_in(tarball: &Path) -> Option<Manifest> {
    let mut archive = tar::Archive::new(GzDecoder::new(File::open(tarball).ok()?));
    let is_manifest = |path: &Path| path.iter().count() == 2 && path.ends_with("package.json");
    let mut files = archive.entries().ok()?.map_while(Result::ok);
    let manifest = files.find(|file| file.path().is_ok_and(|path| is_manifest(&path)))?;
    serde_json::from_reader(manifest).ok()
}
