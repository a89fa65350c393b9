//! apt's private lists, and the last simulation that was made from them.

use std::collections::HashMap;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::ErrorKind;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use dot_tree::{Dirs, Error, Item, OrFail, Program, Result};

use super::plan::Plan;
use super::refresh::{self, Failure, Refresh};
use super::{ID, UPGRADE};
use crate::{Cx, version};

/// Runs none of the system's hooks, and fetches no list that an upgrade does not need.
const LEAN: &str = r#"Dir::Cache::pkgcache "pkgcache.bin";
Dir::Cache::srcpkgcache "srcpkgcache.bin";
Dir::Log::Planner "";
Acquire::Languages "none";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Update::Post-Invoke-Stats;
#clear Acquire::IndexTargets::deb::DEP-11;
#clear Acquire::IndexTargets::deb::DEP-11-icons-small;
#clear Acquire::IndexTargets::deb::DEP-11-icons;
#clear Acquire::IndexTargets::deb::DEP-11-icons-hidpi;
#clear Acquire::IndexTargets::deb::DEP-11-icons-large;
#clear Acquire::IndexTargets::deb::DEP-11-icons-large-hidpi;
#clear Acquire::IndexTargets::deb::Contents-deb;
#clear Acquire::IndexTargets::deb::Contents-deb-legacy;
#clear Acquire::IndexTargets::deb::Contents-udeb;
#clear Acquire::IndexTargets::deb::CNF;
#clear Acquire::IndexTargets::deb-src;
#clear AptCli::Hooks;
"#;
/// The system's files that a simulation reads: a name for each, and apt's setting for it.
const PLACES: [[&str; 2]; 6] = [
    ["sources", "Dir::Etc::sourcelist/f"],
    ["more_sources", "Dir::Etc::sourceparts/d"],
    ["pins", "Dir::Etc::preferences/f"],
    ["more_pins", "Dir::Etc::preferencesparts/d"],
    ["status", "Dir::State::status/f"],
    ["marks", "Dir::State::extended_states/f"],
];
/// Lists up to this size are compared by content. A release is one, and has the others' checksums.
const SMALL_LIST: u64 = 1 << 20;

pub(super) struct Index<'a> {
    folder: &'a Path,
    /// `None` if apt would not tell them.
    settings: Option<Settings>,
    /// Files of repositories that only root can read, usually because they have credentials.
    closed_sources: Vec<PathBuf>,
}

/// The system's apt config.
struct Settings {
    dump: String,
    /// By their names in [`PLACES`].
    places: HashMap<String, PathBuf>,
}

impl<'a> Index<'a> {
    /// Writes a config that keeps apt's lists in `folder`.
    pub(super) fn open(cx: &Cx, folder: &'a Path) -> Result<Self> {
        let Some(place) = folder.to_str().filter(|place| !place.contains(['"', '\n'])) else {
            return Err(Error::failed(format!("apt cannot be told to use {folder:?}"))
                .hint("set XDG_CACHE_HOME to a plainer path"));
        };
        Dirs::create(&folder.join("lists/partial"))?;
        let mut config = format!(
            "Dir::State::Lists \"{place}/lists\";\nDir::Cache \"{place}\";\nDir::Log \"{place}\";\n{LEAN}"
        );

        let settings = Settings::read(cx);
        let mut sources = settings.as_ref().map(Settings::source_files).unwrap_or_default();
        let closed_sources: Vec<PathBuf> = sources.extract_if(.., |file| is_closed(file)).collect();
        if !closed_sources.is_empty() {
            // apt gives up on all its sources if it cannot read one, so it is shown only the others.
            link_into(&folder.join("sources"), &sources)?;
            config += "Dir::Etc::sourcelist \"/dev/null\";\n";
            config += &format!("Dir::Etc::sourceparts \"{place}/sources\";\n");
        }
        let path = folder.join("apt.conf");
        fs::write(&path, config).or_fail(format_args!("write {}", path.display()))?;
        Ok(Index { folder, settings, closed_sources })
    }

    /// Downloads the lists, and returns an unchecked item for each repository that could not be read.
    pub(super) fn refresh(&self, cx: &Cx) -> Result<Vec<Item>> {
        // apt silently keeps its old copy if a new release seems older, as one that was cut short does.
        for release in self.lists().into_iter().filter(|list| is_unsigned_release(list)) {
            let _ = fs::remove_file(release);
        }
        // Or apt would rebuild its binary cache every time, though no list has changed.
        let update = self.apt(cx).arg("--option=pkgCacheFile::Generate=false");
        let exit = update.args(refresh::arguments(cx)).accept(&[0, 100]).read()?;
        let mut refresh = Refresh::parse(&format!("{}\n{}", exit.stdout, exit.stderr));
        for release in self.lists().into_iter().filter(|list| is_half_a_release(list)) {
            self.remove_lists(release.to_string_lossy().trim_end_matches("Release"));
            if !refresh.reject(&release.to_string_lossy(), "its Release file is cut short") {
                return Err(Error::failed(format!("{} was cut short", release.display())));
            }
        }
        let failures = refresh.failures(&exit)?;
        if !refresh.tried_any() && !self.closed_sources.is_empty() {
            return Err(Error::failed("only root can read apt's lists of repositories"));
        }
        if !failures.is_empty() {
            self.drop_lists(cx, failures)?;
        }

        let mut items = Vec::new();
        for Failure { repository, cause } in failures {
            items.push(version::unchecked(ID, &repository.to_string(), cause));
        }
        for file in &self.closed_sources {
            let name = file.to_string_lossy().replace(char::is_whitespace, "_");
            items.push(version::unchecked(
                ID,
                &name,
                "only root can read this list of repositories",
            ));
        }
        Ok(items)
    }

    /// What an upgrade would do. The last answer is reused while all that it was made from is unchanged.
    pub(super) fn simulate(&self, cx: &Cx) -> Result<Plan> {
        // Both are taken first, so that a change during the simulation spoils its record.
        let lists = format!("{:x}\n", self.fingerprint_of_lists());
        let system =
            self.settings.as_ref().map(|settings| format!("{:x}\n", settings.fingerprint(cx)));
        let path = self.folder.join("simulation");
        let record = fs::read_to_string(&path).unwrap_or_default();
        let same_lists = record.strip_prefix(&lists);
        if let Some(rest) = same_lists
            && let Some(system) = &system
            && let Some(plan) = rest.strip_prefix(system).and_then(Plan::parse)
        {
            return Ok(plan);
        }
        let _ = fs::remove_file(&path);
        // apt checks its binary caches only against each file's size, and its time to the second.
        let _ = fs::remove_file(self.folder.join("pkgcache.bin"));
        if same_lists.is_none() {
            let _ = fs::remove_file(self.folder.join("srcpkgcache.bin"));
        }

        let exit = self.apt(cx).args(["--simulate", "--verbose-versions"]).args(UPGRADE).read()?;
        let plan = Plan::parse(&exit.stdout).ok_or_else(|| exit.nonsense(&exit.stdout))?;
        // Half a record could pass for a whole one. Without any, the next check only takes longer.
        let draft = path.with_extension("new");
        let record = [lists, system.unwrap_or_default(), exit.stdout].concat();
        let _ = fs::write(&draft, record).and_then(|()| fs::rename(&draft, &path));
        Ok(plan)
    }

    fn apt<'c>(&self, cx: &Cx<'c>) -> Program<'c> {
        cx.program("apt-get").arg("-c").arg(self.folder.join("apt.conf"))
    }

    /// apt keeps the old lists of a repository that failed, and would offer updates that cannot be fetched.
    fn drop_lists(&self, cx: &Cx, failures: &[Failure]) -> Result<()> {
        let format = "--format=$(SITE) $(RELEASE) $(FILENAME)";
        let targets =
            self.apt(cx).args(["indextargets", "--no-release-info", format]).read()?.stdout;
        for Failure { repository, .. } in failures {
            // apt prints the suite `/` in its progress, and leaves it empty here.
            let suite = if repository.suite == "/" { "" } else { &repository.suite };
            let start = format!("{} {suite} ", repository.site);
            for target in targets.lines().filter_map(|line| line.strip_prefix(&start)) {
                // It may be kept compressed, with one more extension.
                self.remove_lists(target);
            }
        }
        Ok(())
    }

    fn remove_lists(&self, start_of_path: &str) {
        for list in self.lists() {
            if list.to_string_lossy().starts_with(start_of_path) {
                let _ = fs::remove_file(list);
            }
        }
    }

    fn lists(&self) -> Vec<PathBuf> {
        files_in(&self.folder.join("lists"))
    }

    fn fingerprint_of_lists(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for list in self.lists() {
            list.hash(&mut hasher);
            match list.metadata() {
                Ok(file) if file.len() > SMALL_LIST => {
                    file.len().hash(&mut hasher);
                    file.modified().ok().hash(&mut hasher);
                    file.ino().hash(&mut hasher);
                }
                // Some mirrors send the same release again at every update.
                _ => fs::read(&list).ok().hash(&mut hasher),
            }
        }
        hasher.finish()
    }
}

impl Settings {
    fn read(cx: &Cx) -> Option<Settings> {
        let config = cx.program("apt-config");
        let dump = config.clone().arg("dump").read().ok()?.stdout;
        let assignments = config.arg("shell").args(PLACES.as_flattened()).read().ok()?.stdout;
        let mut places = HashMap::new();
        for line in assignments.lines() {
            let (name, quoted) = line.split_once("='")?;
            let path = quoted.strip_suffix('\'')?.replace(r"'\''", "'");
            places.insert(name.to_owned(), PathBuf::from(path));
        }
        (places.len() == PLACES.len()).then_some(Settings { dump, places })
    }

    /// The files of one of [`PLACES`]: itself, or what it holds.
    fn files(&self, name: &str) -> Vec<PathBuf> {
        match self.places.get(name) {
            Some(folder) if folder.is_dir() => files_in(folder),
            Some(file) if file.is_file() => vec![file.clone()],
            _ => Vec::new(),
        }
    }

    fn source_files(&self) -> Vec<PathBuf> {
        let mut files = self.files("more_sources");
        files.retain(|file| {
            file.extension().is_some_and(|kind| kind == "list" || kind == "sources")
        });
        [self.files("sources"), files].concat()
    }

    /// Covers all that a simulation depends on, but for the lists.
    fn fingerprint(&self, cx: &Cx) -> u64 {
        let mut files: Vec<PathBuf> =
            PLACES.iter().flat_map(|[name, _]| self.files(name)).collect();
        for status in self.files("status") {
            // dpkg's journal has what an interrupted run did not get into the status.
            files.extend(files_in(&status.with_file_name("updates")));
        }
        files.extend(cx.find("apt-get"));
        // It decides this machine's turn for a phased update.
        files.push("/etc/machine-id".into());

        let mut hasher = DefaultHasher::new();
        env!("CARGO_PKG_VERSION").hash(&mut hasher);
        self.dump.hash(&mut hasher);
        for path in files {
            path.hash(&mut hasher);
            // Unlike the time of modification, ctime cannot be set back.
            let stamp =
                |file: fs::Metadata| (file.ino(), file.len(), file.ctime(), file.ctime_nsec());
            path.metadata().ok().map(stamp).hash(&mut hasher);
        }
        hasher.finish()
    }
}

fn is_unsigned_release(list: &Path) -> bool {
    list.to_string_lossy().ends_with("_Release") && !list.with_added_extension("gpg").exists()
}

/// Without a signature, apt accepts a release that ends anywhere, and then checks no list against it.
fn is_half_a_release(list: &Path) -> bool {
    if !is_unsigned_release(list) {
        return false;
    }
    let text = fs::read_to_string(list).unwrap_or_default();
    let last_line = text.lines().next_back().unwrap_or_default();
    let ends_with_checksum =
        last_line.starts_with(' ') && last_line.split_whitespace().count() == 3;
    !text.ends_with('\n') && !ends_with_checksum
}

fn is_closed(file: &Path) -> bool {
    File::open(file).is_err_and(|cause| cause.kind() == ErrorKind::PermissionDenied)
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut files: Vec<PathBuf> =
        entries.map(|entry| entry.path()).filter(|path| path.is_file()).collect();
    files.sort();
    files
}

/// Fills `folder` with links to `files`, which apt will read in that order.
fn link_into(folder: &Path, files: &[PathBuf]) -> Result<()> {
    let _ = fs::remove_dir_all(folder);
    Dirs::create(folder)?;
    for (number, file) in files.iter().enumerate() {
        let is_deb822 = file.extension().is_some_and(|kind| kind == "sources");
        let link =
            folder.join(format!("{number:04}.{}", if is_deb822 { "sources" } else { "list" }));
        symlink(file, &link).or_fail(format_args!("link {}", link.display()))?;
    }
    Ok(())
}
