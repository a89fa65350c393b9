//! Changing the config file for the person.

use toml_edit::{DocumentMut, Item};

use super::{Config, hosts};
use crate::{Context, Error, Lock, OrFail, Result, files};

impl Context<'_> {
    /// Changes the config file, keeping its comments, line ends, mode and any link to it.
    fn edit_config(&self, edit: impl FnOnce(&mut DocumentMut)) -> Result<()> {
        let (file, _alone) = (
            &self.dirs().config_file,
            Lock::wait_for(&self.dirs().state("locks/config"), self.cancel())?,
        );
        let what = format_args!("edit {}", file.display());
        let before = if file.exists() {
            std::fs::read_to_string(file).or_fail(what)?
        } else {
            String::new()
        };
        let body = before.trim_start_matches('\u{feff}');
        let mut document: DocumentMut = body.replace("\r\n", "\n").parse().or_fail(what)?;
        edit(&mut document);

        let after = document.to_string();
        Config::parse(self.tool(), &after).map_err(|invalid| invalid.error)?;
        if !files::is_writable(file) {
            return Err(Error::failed(format!("{} is read-only", file.display())));
        }
        let after = if body.contains("\r\n") { after.replace('\n', "\r\n") } else { after };
        let after = format!("{}{after}", &before[..before.len() - body.len()]);
        let read = file.exists().then_some(before.as_str());
        match files::replace_if_unchanged(file, read, &after, files::ORDINARY)? {
            files::Outcome::Done => Ok(()),
            files::Outcome::Overtaken => {
                let why = format!("another program is writing {}", file.display());
                Err(Error::new(crate::Code::Busy, why).hint("try again"))
            }
        }
    }

    /// Changes one of this system's settings, keeping the file's comments and mode, where it is in force: under this
    /// machine's `[hosts]` entry if that has it. An absent setting is `Item::None`.
    pub fn edit_setting(&self, key: &str, edit: impl FnOnce(&mut Item)) -> Result<()> {
        let system = self.system.name;
        self.edit_config(|config| {
            let entries = config
                .get(hosts::KEY)
                .and_then(Item::as_table_like)
                .into_iter()
                .flat_map(|hosts| hosts.iter());
            let mut overriding = entries.filter(|(name, entry)| {
                hosts::is_this_machine(name)
                    && entry.get(system).is_some_and(|section| section.get(key).is_some())
            });
            let host = overriding.next().map(|(name, _)| name.to_owned());
            drop(overriding);
            let section = match host {
                Some(name) => &mut config[hosts::KEY][&name][system],
                None => config.entry(system).or_insert_with(toml_edit::table),
            };
            edit(&mut section[key]);
        })
    }
}
