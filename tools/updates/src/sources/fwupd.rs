use dot_tree::{Code, Error, Findings, Result};
use serde::Deserialize;

use crate::manager::{Manager, Order, Versions};
use crate::source::{About, Progress, Stage};
use crate::{Cx, version};

const ID: &str = "fwupd";
const NOTHING_TO_DO: i32 = 2;
/// The values of `UpdateState` for "pending" and "needs a reboot".
const STAGED: [u64; 2] = [1, 4];

/// Firmware. Not run for real: see the manual.
pub(super) struct Fwupd;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Listing {
    devices: Vec<Device>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Device {
    device_id: String,
    name: String,
    version: String,
    update_state: Option<u64>,
    flags: Vec<String>,
    /// Newest first. Only their versions are read.
    releases: Vec<Device>,
}

impl Manager for Fwupd {
    const ABOUT: About = About::new(ID, "firmware", Stage::Rest)
        .steady()
        .unticked()
        .attended()
        .without_undo()
        .without_installs();
    const PROGRAMS: &[&str] = &["fwupdmgr"];
    const IDENTITY: (&str, &str) = ("--version", r"org\.freedesktop\.fwupd|client version");

    fn outdated(&self, cx: &Cx) -> Result<Findings> {
        let item = |device: &Device| {
            Some(version::update(
                ID,
                &device.item_name(),
                &device.version,
                &word(&device.releases.first()?.version),
            ))
        };
        Ok(self.devices(cx, "get-updates")?.iter().filter_map(item).collect())
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        Ok(self
            .devices(cx, "get-devices")?
            .into_iter()
            .map(|device| (device.item_name(), device.version))
            .collect())
    }

    /// A failed flash can ruin a device, so fwupd must get to ask about power and disk encryption.
    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
        if !cx.attended() || cx.call().origin.is_agent() {
            return Err(Error::new(
                Code::NeedsYou,
                "needs a terminal, to answer fwupd's questions",
            ));
        }
        order.each(cx, |item| {
            let before = self.device(cx, &item.name)?;
            let update = self.program(cx).args(["update", "--no-reboot-check", &before.device_id]);
            update.accept(&[0, NOTHING_TO_DO]).attended("").stream(progress)?;

            // fwupd also exits with 0 when it has skipped the device, or the person has said no.
            let after = self.device(&cx.despite_cancel(), &item.name)?;
            if after.version != before.version {
                return Ok(());
            }
            if !after.is_staged() {
                return Err(Error::new(Code::NeedsYou, format!("fwupd skipped {}", after.name)));
            }
            progress.needless([item.id.clone()]);
            progress.note(&format!("{} takes its update at the next restart", after.name));
            Ok(())
        })
    }
}

impl Fwupd {
    fn device(&self, cx: &Cx, name: &str) -> Result<Device> {
        let mut devices = self.devices(cx, "get-devices")?.into_iter();
        let device = devices.find(|device| device.item_name() == name);
        device.ok_or_else(|| Error::failed(format!("{name} is gone")))
    }

    fn devices(&self, cx: &Cx, command: &str) -> Result<Vec<Device>> {
        let exit = self.program(cx).args([command, "--json"]).accept(&[0, NOTHING_TO_DO]).read()?;
        if exit.code() == Some(NOTHING_TO_DO) {
            Ok(Vec::new())
        } else {
            Ok(exit.json::<Listing>()?.devices)
        }
    }
}

impl Device {
    fn is_staged(&self) -> bool {
        self.update_state.is_some_and(|state| STAGED.contains(&state))
            || self.flags.iter().any(|flag| flag == "needs-activation")
    }

    /// Two devices may have one name.
    fn item_name(&self) -> String {
        format!("{}-{}", word(&self.name), self.device_id.get(..4).unwrap_or_default())
    }
}

fn word(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join("-")
}
