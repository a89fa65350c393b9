//! What `gem environment` says, and the gems that are on disk.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use dot_tree::{Error, Result};
use regex_lite::Regex;
use serde::{Deserialize, Serialize};

use crate::http::{Login, Route, Server, Trouble};
use crate::memory::{self, Lesson, Topic, is_same_file};
use crate::registry::gems::{self, Runtime};
use crate::{Cx, disk};

/// The gems of Ruby itself and of the distribution are not ours.
const SYSTEM_FOLDERS: [&str; 3] = ["/usr/lib", "/usr/lib64", "/usr/share"];

#[derive(Serialize, Deserialize)]
pub(super) struct Setup {
    pub(super) runtime: Runtime,
    /// Where gems are installed unless told otherwise.
    pub(super) home: PathBuf,
    /// Where `--user-install` puts them.
    pub(super) user_home: PathBuf,
    paths: Vec<PathBuf>,
    sources: Vec<Source>,
    config_files: Vec<PathBuf>,
}

#[derive(Serialize, Deserialize)]
enum Source {
    Default(String),
    /// The digest of an address in the config, which may have a token anywhere in it.
    Configured(String),
}

/// The newest version of a gem that came from `gem install`.
pub(super) struct Installed {
    pub(super) version: String,
    pub(super) home: PathBuf,
}

impl Setup {
    pub(super) fn find(cx: &Cx) -> Result<Self> {
        let ruby = cx.find("ruby").unwrap_or_default();
        let programs = [cx.find("gem").unwrap_or_default(), ruby.clone()];
        let topic = Topic { name: "gem", programs: &programs, variables: &["gem", "ruby", "xdg_"] };
        topic.recall(cx, || {
            let exit = cx.program("gem").arg("environment").read()?;
            let report = Report(&exit.stdout);
            // Its answer may hold secrets, so it is not quoted.
            let nonsense = || Error::failed("cannot understand what `gem environment` printed");
            let mut setup = report.setup(cx).ok_or_else(nonsense)?;
            setup.forget_configured_addresses()?;
            let real_ruby = report.field("RUBY EXECUTABLE").unwrap_or_default();
            Ok(Lesson {
                files: setup.config_files.clone(),
                lasting: is_same_file(&ruby, Path::new(real_ruby)),
                facts: setup,
            })
        })
    }

    /// The folders that list our gems.
    pub(super) fn specification_folders(&self) -> impl Iterator<Item = PathBuf> {
        let is_ours =
            |home: &&PathBuf| !SYSTEM_FOLDERS.iter().any(|system| home.starts_with(system));
        self.paths.iter().filter(is_ours).map(|home| home.join("specifications"))
    }

    /// By name.
    pub(super) fn gems(&self) -> Result<BTreeMap<String, Installed>> {
        let specification =
            Regex::new(r"^(.+?)-(\d[^-]*)(?:-.+)?\.gemspec$").map_err(Error::failed)?;
        let mut found = Vec::new();
        for folder in self.specification_folders() {
            for file in disk::names(&folder)? {
                if let (Some(parts), Some(home)) = (specification.captures(&file), folder.parent())
                {
                    let gem = Installed { version: parts[2].to_owned(), home: home.to_owned() };
                    found.push((parts[1].to_owned(), gem));
                }
            }
        }
        found.sort_by(|(_, a), (_, b)| gems::compare(&a.version, &b.version));
        Ok(found.into_iter().collect())
    }

    pub(super) fn servers(&self) -> Result<Vec<Server>, Trouble> {
        let words = self.config_words()?;
        // Options for every command, as in `gem: --source …`, are not in gem's report.
        let options = ["proxy", "--source", "--clear-sources"];
        if words
            .iter()
            .any(|word| !word.contains("://") && options.iter().any(|it| word.contains(it)))
        {
            return Err(Trouble::AskManager);
        }
        let server = |source: &Source| {
            let address = match source {
                Source::Default(address) => Some(address),
                Source::Configured(wanted) => words.iter().find(|word| digest(word) == *wanted),
            };
            Server::new(address.ok_or(Trouble::AskManager)?, &Route::default())
        };
        self.sources.iter().map(server).collect()
    }

    fn forget_configured_addresses(&mut self) -> Result<()> {
        let configured: Vec<String> =
            self.config_words()?.iter().map(|word| digest(word)).collect();
        for source in &mut self.sources {
            if let Source::Default(address) = source
                && configured.contains(&digest(address))
            {
                *source = Source::Configured(digest(address));
            }
        }
        Ok(())
    }

    fn config_words(&self) -> Result<Vec<String>> {
        let mut words = Vec::new();
        for file in &self.config_files {
            let text = disk::text(file)?.unwrap_or_default();
            let is_separator = |c: char| c.is_whitespace() || "\"',[]".contains(c);
            words.extend(text.split(is_separator).map(str::to_owned));
        }
        Ok(words)
    }
}

fn digest(address: &str) -> String {
    memory::digest(Login::strip(address).trim_end_matches('/'))
}

/// The output of `gem environment`.
struct Report<'a>(&'a str);

impl Report<'_> {
    fn setup(&self, cx: &Cx) -> Option<Setup> {
        let first_word = |heading| Some(self.field(heading)?.split(' ').next()?.to_owned());
        let mut config_files = vec![
            Path::new(self.field("SYSTEM CONFIGURATION DIRECTORY")?).join("gemrc"),
            cx.dirs().home.join(".gemrc"),
            cx.dirs().config_home.join("gem/gemrc"),
        ];
        config_files.extend(cx.variable("GEMRC").iter().flat_map(std::env::split_paths));
        Some(Setup {
            runtime: Runtime {
                ruby: first_word("RUBY VERSION")?,
                rubygems: first_word("RUBYGEMS VERSION")?,
                platform: self.list("RUBYGEMS PLATFORMS").last()?.to_owned(),
            },
            home: self.field("INSTALLATION DIRECTORY")?.into(),
            user_home: self.field("USER INSTALLATION DIRECTORY")?.into(),
            paths: self.list("GEM PATHS").map(PathBuf::from).collect(),
            sources: self.list("REMOTE SOURCES").map(Login::strip).map(Source::Default).collect(),
            config_files,
        })
    }

    fn field(&self, heading: &str) -> Option<&str> {
        let start = format!("  - {heading}: ");
        self.0.lines().find_map(|line| line.strip_prefix(&start))
    }

    fn list(&self, heading: &str) -> impl Iterator<Item = &str> {
        let start = format!("  - {heading}:");
        let below = self.0.lines().skip_while(move |line| !line.starts_with(&start)).skip(1);
        below.map_while(|line| line.strip_prefix("     - "))
    }
}
