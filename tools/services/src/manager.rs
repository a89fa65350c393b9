//! The user's systemd, over D-Bus.

use std::collections::HashMap;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use dot_tree::{Code, Error, Result};
use futures_util::StreamExt;
use futures_util::future::join_all;
use serde::Serialize;
use serde::de::DeserializeOwned;
use zbus::connection::Builder;
use zbus::{Connection, DynamicType, MessageStream, OwnedObjectPath, OwnedVariant, Type, block_on};

const NAME: &str = "org.freedesktop.systemd1";
const MANAGER: &str = "org.freedesktop.systemd1.Manager";
const PATH: &str = "/org/freedesktop/systemd1";
const PATIENCE: Duration = Duration::from_secs(5);
const TYPES: [&str; 11] = [
    "service",
    "timer",
    "socket",
    "target",
    "path",
    "mount",
    "automount",
    "swap",
    "slice",
    "scope",
    "device",
];

pub(crate) struct Manager(Connection);

pub(crate) struct Unit {
    pub(crate) name: String,
    pub(crate) description: String,
    /// `loaded`, `not-found`, `masked` and so on.
    pub(crate) load: String,
    /// `active`, `inactive`, `failed` and so on.
    pub(crate) active: String,
    pub(crate) sub: String,
    path: OwnedObjectPath,
}

type Row =
    (String, String, String, String, String, String, OwnedObjectPath, u32, String, OwnedObjectPath);

/// Some of a unit's properties. One that it lacks reads as zero, or as empty.
pub(crate) struct Facts(HashMap<&'static str, OwnedVariant>);

/// A name as `systemctl` takes it: with no type, it is a service's.
pub(crate) fn unit_name(typed: &str) -> String {
    match typed.trim().rsplit_once('.') {
        Some((stem, kind)) if TYPES.iter().any(|known| known.eq_ignore_ascii_case(kind)) => {
            format!("{stem}.{}", kind.to_lowercase())
        }
        _ => format!("{}.service", typed.trim()),
    }
}

/// An agent's server or a cron job may have been given neither this nor a bus.
fn runtime_dir() -> Option<PathBuf> {
    let derived = || PathBuf::from(format!("/run/user/{}", rustix::process::getuid().as_raw()));
    std::env::var_os("XDG_RUNTIME_DIR")
        .map(PathBuf::from)
        .or_else(|| std::env::var_os("DBUS_SESSION_BUS_ADDRESS").is_none().then(derived))
}

/// Whether this user has, or should have, a systemd.
pub(crate) fn is_expected() -> bool {
    runtime_dir().is_some_and(|folder| folder.join("systemd/private").exists())
}

impl Manager {
    /// The user's bus comes first: a session may have been started with one of its own, which systemd is not on.
    pub(crate) fn connect() -> Result<Self> {
        let own = runtime_dir().and_then(|folder| UnixStream::connect(folder.join("bus")).ok());
        let (sender, connected) = mpsc::channel();
        // The handshake has no timeout of its own.
        std::thread::spawn(move || {
            let builder = own.map_or_else(Builder::session, Builder::unix_stream);
            sender.send(block_on(builder.method_timeout(PATIENCE).build()))
        });
        connected
            .recv_timeout(PATIENCE)
            .map_err(|_| unreachable("it does not answer"))?
            .map(Manager)
            .map_err(unreachable)
    }

    /// The units that it has in memory, by name.
    pub(crate) fn units(&self) -> Result<Vec<Unit>> {
        let mut units = self.list("ListUnits", &()).map_err(unreachable)?;
        units.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(units)
    }

    /// Loads it if need be.
    pub(crate) fn unit(&self, name: &str) -> Result<Unit> {
        let invalid = || Error::usage(format!("`{name}` is not a unit's name"));
        match self.list("ListUnitsByNames", &(&[name][..],)) {
            Err(error) if error.message.contains(name) => Err(Error::usage(error)),
            units => units.map_err(unreachable)?.pop().ok_or_else(invalid),
        }
    }

    /// As [`Manager::unit`], for one that must exist.
    pub(crate) fn existing(&self, name: &str) -> Result<Unit> {
        let unit = self.unit(name)?;
        if unit.load != "not-found" || unit.active != "inactive" {
            return Ok(unit);
        }
        let known = self.units()?;
        let unknown = Error::new(Code::NotFound, format!("there is no user unit `{name}`"));
        Err(unknown.suggest(
            name,
            known.iter().filter(|unit| unit.is_listed()).map(|unit| unit.name.as_str()),
        ))
    }

    /// Queues a job, with a method such as `StartUnit`. How it ends, `done` or another word, comes on the channel.
    pub(crate) fn request(&self, method: &str, name: &str) -> Result<mpsc::Receiver<String>> {
        let rule = format!("type='signal',interface='{MANAGER}',member='JobRemoved'");
        let (mut endings, job) = block_on(async {
            let endings = MessageStream::for_match_rule(rule.as_str(), &self.0, None)
                .await
                .map_err(unreachable)?;
            self.call::<()>(PATH, MANAGER, "Subscribe", &()).await?;
            Result::Ok((
                endings,
                self.call::<OwnedObjectPath>(PATH, MANAGER, method, &(name, "replace")).await?,
            ))
        })?;
        let (sender, ended) = mpsc::channel();
        std::thread::spawn(move || {
            let all = std::iter::from_fn(|| block_on(endings.next())?.ok());
            let mut all = all.filter_map(|signal| {
                signal.body().deserialize::<(u32, OwnedObjectPath, String, String)>().ok()
            });
            all.find(|(_, path, ..)| *path == job).map(|(.., result)| sender.send(result))
        });
        Ok(ended)
    }

    /// The properties `keys` of each of `units`, all asked for at once. A key is `Interface.Property`.
    pub(crate) fn facts(&self, units: &[&Unit], keys: &[&'static str]) -> Result<Vec<Facts>> {
        let get = async |unit: &Unit, key: &'static str| {
            let (interface, property) = key.split_once('.').unwrap_or_default();
            let arguments = (format!("{NAME}.{interface}"), property);
            (
                key,
                self.call::<OwnedVariant>(
                    unit.path.as_str(),
                    "org.freedesktop.DBus.Properties",
                    "Get",
                    &arguments,
                )
                .await,
            )
        };
        let of_unit = async |unit: &Unit| {
            // The manager answering that there is no such property, or no such unit any more, is no failure.
            let known = join_all(keys.iter().map(|key| get(unit, key)))
                .await
                .into_iter()
                .filter_map(|(key, value)| match value {
                    Err(error) if error.code == Code::Refused => None,
                    value => Some(value.map(|value| (key, value))),
                });
            known.collect::<Result<_>>().map(Facts)
        };
        // A bus lets one client have only so many calls waiting.
        units
            .chunks(16)
            .flat_map(|units| block_on(join_all(units.iter().map(|unit| of_unit(unit)))))
            .collect()
    }

    fn list(&self, method: &str, arguments: &(impl Serialize + DynamicType)) -> Result<Vec<Unit>> {
        let rows: Vec<Row> = block_on(self.call(PATH, MANAGER, method, arguments))?;
        let unit = |(name, description, load, active, sub, _, path, ..): Row| Unit {
            name,
            description,
            load,
            active,
            sub,

            path,
        };
        Ok(rows.into_iter().map(unit).collect())
    }

    async fn call<T: DeserializeOwned + Type>(
        &self,
        path: &str,
        interface: &str,
        method: &str,
        arguments: &(impl Serialize + DynamicType),
    ) -> Result<T> {
        match self.0.call_method(Some(NAME), path, Some(interface), method, arguments).await {
            Ok(reply) => reply.body().deserialize().map_err(Error::failed),
            Err(zbus::Error::MethodError(name, said, _)) => {
                Err(Error::new(Code::Refused, said.unwrap_or_else(|| name.to_string())))
            }
            Err(cause) => Err(Error::failed(cause)),
        }
    }
}

impl Unit {
    pub(crate) fn is(&self, kind: &str) -> bool {
        self.name.rsplit('.').next() == Some(kind)
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.active == "failed"
    }

    pub(crate) fn awaits_restart(&self) -> bool {
        self.sub.starts_with("auto-restart")
    }

    /// Whether it is of a kind that people write, and is there.
    pub(crate) fn is_listed(&self) -> bool {
        ["service", "timer", "socket", "path"].iter().any(|kind| self.is(kind))
            && self.load != "not-found"
    }
}

impl Facts {
    pub(crate) fn number(&self, key: &str) -> u64 {
        let value = self.0.get(key);
        value
            .and_then(|value| {
                u64::try_from(value).ok().or_else(|| u32::try_from(value).ok().map(u64::from))
            })
            .unwrap_or(0)
    }

    pub(crate) fn text(&self, key: &str) -> &str {
        self.0.get(key).and_then(|value| <&str>::try_from(value).ok()).unwrap_or_default()
    }

    pub(crate) fn signed(&self, key: &str) -> i32 {
        self.0.get(key).and_then(|value| i32::try_from(value).ok()).unwrap_or(0)
    }
}

fn unreachable(cause: impl std::fmt::Display) -> Error {
    Error::failed(format!("cannot reach your systemd: {cause}")).hint(
        "see `systemctl --user status`; it takes a user bus (Debian's dbus-user-session), and a login or `loginctl enable-linger`",
    )
}
