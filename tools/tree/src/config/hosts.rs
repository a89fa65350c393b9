//! `[hosts.NAME]`: how to reach another machine, and the settings that apply only on it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use super::Invalid;
use crate::Error;

pub(super) const KEY: &str = "hosts";

/// Another machine.
#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct Host {
    /// What to give `ssh` to reach it, such as `me@nas.lan`; by default, its name.
    pub ssh: Option<String>,
    /// Where this program is on it, if not on its `PATH` or in a usual place.
    pub program: Option<String>,
    /// It is the machine that we are on.
    #[serde(skip)]
    pub is_here: bool,
}

impl Host {
    /// Stands for every machine at once.
    pub const ALL: &str = "all";
    pub(super) const KEYS: [&str; 2] = ["ssh", "program"];

    /// This machine's host name, without its domain.
    pub fn own_name() -> String {
        full_name().split('.').next().unwrap_or_default().to_owned()
    }
}

/// Each host's name, how to reach it, and its settings.
pub(super) type Entries<'i> = BTreeMap<String, (Host, DeTable<'i>)>;

pub(super) fn take<'i>(config: &mut DeTable<'i>) -> Result<Entries<'i>, Invalid> {
    let table = |value: &Spanned<DeValue<'i>>| {
        let fault = || {
            Invalid::at(value, Error::failed("a machine is written as a table, like `[hosts.nas]`"))
        };
        value.get_ref().as_table().cloned().ok_or_else(fault)
    };
    let mut entries = Entries::new();
    for (name, entry) in config.remove(KEY).as_ref().map(table).transpose()?.into_iter().flatten() {
        let mut settings = table(&entry)?;
        let host = Host::deserialize(ValueDeserializer::from(entry))?;
        let text = name.get_ref();
        let legal = text.starts_with(char::is_alphanumeric)
            && text.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        let why = if !legal {
            "must be letters, digits, `-`, `_` and `.`"
        } else if entries
            .keys()
            .map(String::as_str)
            .chain([Host::ALL])
            .any(|taken| taken.eq_ignore_ascii_case(text))
        {
            "is taken"
        } else {
            Host::KEYS.into_iter().for_each(|key| drop(settings.remove(key)));
            entries.insert(
                text.to_string(),
                (Host { is_here: is_this_machine(text), ..host }, settings),
            );
            continue;
        };
        return Err(Invalid::at(&name, Error::failed(format!("the name `{text}` {why}"))));
    }
    Ok(entries)
}

/// `config` with a host's `settings` laid over it. Tables merge; a list replaces.
pub(super) fn overlay<'i>(config: &mut DeTable<'i>, settings: DeTable<'i>) {
    for (key, value) in settings {
        match (config.get_mut(&key).map(Spanned::get_mut), value.get_ref()) {
            (Some(DeValue::Table(below)), DeValue::Table(above)) => overlay(below, above.clone()),
            _ => drop(config.insert(key, value)),
        }
    }
}

/// Whether `name` is this machine's host name, with or without its domain.
pub(super) fn is_this_machine(name: &str) -> bool {
    let own = full_name();
    let short = |name: &'_ str| name.split('.').next().unwrap_or_default().to_lowercase();
    if own.contains('.') && name.contains('.') {
        own.eq_ignore_ascii_case(name)
    } else {
        short(&own) == short(name)
    }
}

fn full_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}
