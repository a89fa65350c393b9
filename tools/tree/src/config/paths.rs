//! Paths as people write them.

use std::path::PathBuf;

use crate::{Code, Context, Dirs, Error, Result};

impl Context<'_> {
    /// A path from the config, with `~`, `$NAME` and `${NAME:-default}` expanded. A relative one starts at home.
    pub fn path(&self, written: &str) -> Result<PathBuf> {
        Ok(self.dirs().home.join(self.expand(written)?))
    }

    /// As [`Context::path`], for what may be a program's bare name, or relative to some other folder.
    pub fn expand(&self, written: &str) -> Result<String> {
        self.expand_with(written, |value| value.to_owned())
    }

    /// A path from a call, which no shell has read if it came as JSON. Only a leading `~` or `$HOME` is
    /// expanded: any other variable could hold a secret, which an error would then show to the caller.
    pub fn expand_argument(&self, typed: &str) -> PathBuf {
        Dirs::after_home(typed).map_or_else(|| typed.into(), |inside| self.dirs().home.join(inside))
    }

    /// As [`Context::expand`], passing each value through `escape`, as a glob needs.
    pub fn expand_with(&self, written: &str, escape: fn(&str) -> String) -> Result<String> {
        let written = written.trim();
        let value = |name: &str| self.path_variable(name).map(|value| escape(&value));
        // The library takes a default as it stands.
        let at_home = format!(":-{}", value("HOME").unwrap_or_default());
        let with_defaults = written.replace(":-$HOME", &at_home).replace(":-~", &at_home);
        let expanded = shellexpand::full_with_context(
            &with_defaults,
            || value("HOME"),
            |name| value(name).map(Some).ok_or(()),
        );
        expanded.map(String::from).map_err(|unset| {
            let name = unset.var_name;
            Error::new(Code::Config, format!("`{written}` uses ${name}, which is not set")).hint(format!(
                "set it, or give a default, as in `${{{name}:-/some/path}}`; `$$` is a plain dollar sign"
            ))
        })
    }

    /// The XDG variables have defaults, and a timer or a bar often lacks them.
    fn path_variable(&self, name: &str) -> Option<String> {
        let dirs = self.dirs();
        let of_tool = |folder: PathBuf| folder.parent().map(PathBuf::from);
        let path = match name {
            "HOME" => dirs.home.clone(),
            "XDG_CONFIG_HOME" => dirs.config_home.clone(),
            "XDG_DATA_HOME" => dirs.data_home.clone(),
            "XDG_STATE_HOME" => of_tool(dirs.state(""))?,
            "XDG_CACHE_HOME" => of_tool(dirs.cache(""))?,
            _ => self.variable(name).filter(|value| !value.is_empty())?.into(),
        };
        path.into_os_string().into_string().ok()
    }
}
