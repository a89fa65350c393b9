use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use etcetera::base_strategy::Xdg;

use crate::{OrFail, Result};

/// Where a tool keeps its files.
#[derive(Clone, Debug)]
pub struct Dirs {
    pub home: PathBuf,
    /// Where all programs keep their configs.
    pub config_home: PathBuf,
    /// Where all programs keep their data.
    pub data_home: PathBuf,
    pub config_file: PathBuf,
    state: PathBuf,
    cache: PathBuf,
}

impl Dirs {
    pub(crate) fn of(tool: &str) -> Result<Self> {
        let xdg = Xdg::new().or_fail("find the home folder")?;
        Ok(Dirs {
            home: xdg.home_dir().to_owned(),
            config_home: xdg.config_dir(),
            data_home: xdg.data_dir(),
            config_file: xdg.config_dir().join(tool).join("config.toml"),
            state: xdg.state_dir().unwrap_or_else(|| xdg.data_dir()).join(tool),
            cache: xdg.cache_dir().join(tool),
        })
    }

    /// The usual places under `home`, whatever the environment says.
    pub(crate) fn under(home: &Path, tool: &str) -> Self {
        Dirs {
            home: home.to_owned(),
            config_home: home.join(".config"),
            data_home: home.join(".local/share"),
            config_file: home.join(".config").join(tool).join("config.toml"),
            state: home.join(".local/state").join(tool),
            cache: home.join(".cache").join(tool),
        }
    }

    /// A path for what must be kept.
    pub fn state(&self, path: impl AsRef<Path>) -> PathBuf {
        self.state.join(path)
    }

    /// A path for what can be deleted at any time.
    pub fn cache(&self, path: impl AsRef<Path>) -> PathBuf {
        self.cache.join(path)
    }

    /// Makes `folder` and its parents, for the owner's eyes only.
    pub fn create(folder: &Path) -> Result<()> {
        let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
        made.or_fail(format_args!("create {}", folder.display()))
    }

    pub fn create_parent(file: &Path) -> Result<()> {
        file.parent().map_or(Ok(()), Dirs::create)
    }

    /// A path from a config, which may start with `~` or `$HOME`. A relative one starts at home.
    pub fn expand(&self, path: &str) -> PathBuf {
        self.home.join(Dirs::after_home(path).unwrap_or(Path::new(path.trim())))
    }

    /// The rest of a path that starts with `~` or `$HOME`.
    pub fn after_home(path: &str) -> Option<&Path> {
        ["~", "$HOME", "${HOME}"]
            .into_iter()
            .find_map(|home| Path::new(path.trim()).strip_prefix(home).ok())
    }

    /// `path` as a person writes it, with `~` for the home folder.
    pub fn short(&self, path: &Path) -> String {
        match path.strip_prefix(&self.home) {
            Ok(inside) => Path::new("~").join(inside).display().to_string(),
            Err(_) => path.display().to_string(),
        }
    }
}
