//! systemd-logind, on the system bus. There is no other way to power here.

use std::time::Duration;

use dot_tree::{Code, Error, Result};
use zbus::connection::Builder;
use zbus::{Connection, Message, block_on};

const NAME: &str = "org.freedesktop.login1";
const PATH: &str = "/org/freedesktop/login1";
const MANAGER: &str = "org.freedesktop.login1.Manager";
/// Long enough for a person to answer polkit.
const PATIENCE: Duration = Duration::from_secs(45);

pub(crate) struct Transition {
    pub(crate) name: &'static str,
    pub(crate) verb: &'static str,
    method: &'static str,
    /// The kind of inhibitor lock that stands in its way.
    inhibited_by: &'static str,
}

impl Transition {
    pub(crate) const REBOOT: Transition =
        Transition { name: "reboot", verb: "Reboot", method: "Reboot", inhibited_by: "shutdown" };
    pub(crate) const SHUTDOWN: Transition = Transition {
        name: "shutdown",
        verb: "Shut down",
        method: "PowerOff",
        inhibited_by: "shutdown",
    };
    pub(crate) const SUSPEND: Transition =
        Transition { name: "suspend", verb: "Suspend", method: "Suspend", inhibited_by: "sleep" };
}

/// What it inhibits, who holds it, why, its mode, and the holder's user and process.
type Inhibitor = (String, String, String, String, u32, u32);

pub(crate) struct Logind(Connection);

impl Logind {
    pub(crate) fn connect() -> Result<Self> {
        block_on(Builder::system().method_timeout(PATIENCE).build())
            .map(Logind)
            .map_err(unreachable)
    }

    /// logind itself lets root pass inhibitors, so they are looked at here.
    pub(crate) fn expect_allowed(&self, transition: &Transition) -> Result<()> {
        let inhibitors: Vec<Inhibitor> =
            self.ask("ListInhibitors")?.body().deserialize().map_err(unreachable)?;
        let blocks = |(what, _, _, mode, ..): &&Inhibitor| {
            mode.starts_with("block") && what.split(':').any(|kind| kind == transition.inhibited_by)
        };
        if let Some((_, who, why, _, _, pid)) = inhibitors.iter().find(blocks) {
            let blocked = Error::new(
                Code::Busy,
                format!("{who} (pid {pid}) has blocked a {}: {why}", transition.name),
            );
            return Err(blocked.hint("try again when it has finished"));
        }
        let answer: String = self
            .ask(&format!("Can{}", transition.method))?
            .body()
            .deserialize()
            .map_err(unreachable)?;
        match answer.as_str() {
            "na" => Err(Error::new(
                Code::Refused,
                format!("this machine does not support a {}", transition.name),
            )),
            "no" => Err(Error::new(
                Code::Refused,
                format!("logind does not allow this user a {}", transition.name),
            )),
            _ => Ok(()),
        }
    }

    /// With `may_prompt`, polkit may ask for a password.
    pub(crate) fn request(&self, transition: &Transition, may_prompt: bool) -> Result<()> {
        block_on(self.0.call_method(
            Some(NAME),
            PATH,
            Some(MANAGER),
            transition.method,
            &may_prompt,
        ))
        .map(drop)
        .map_err(|cause| {
            let error = Error::new(
                Code::Refused,
                format!("logind did not accept the {}: {cause}", transition.name),
            );
            if !error.message.contains("InteractiveAuthorizationRequired") {
                return error;
            }
            Error { code: Code::NeedsYou, ..error }
                .hint("it needs a password: run it on a terminal")
        })
    }

    fn ask(&self, method: &str) -> Result<Message> {
        block_on(self.0.call_method(Some(NAME), PATH, Some(MANAGER), method, &()))
            .map_err(unreachable)
    }
}

fn unreachable(cause: zbus::Error) -> Error {
    Error::failed(format!("cannot reach logind on the system bus: {cause}"))
        .hint("power commands need systemd-logind or elogind")
}
