use dot_tree::{Error, Findings, Result};
use serde::Deserialize;

use crate::manager::{Manager, Order, Versions};
use crate::source::{About, Progress, Stage};
use crate::{Cx, version};

const ID: &str = "fwupd";
const NOTHING_TO_DO: i32 = 2;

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

    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
        let devices = self.devices(cx, "get-devices")?;
        order.each(cx, |item| {
            let device = devices
                .iter()
                .find(|device| device.item_name() == item.name)
                .ok_or_else(|| Error::failed(format!("{} is gone", item.name)))?;
            self.program(cx)
                .args(["update", "--assume-yes", "--no-reboot-check", &device.device_id])
                .stream(progress)?;
            // Much firmware is only staged now, so an unchanged version is no failure.
            progress.needless([item.id.clone()]);
            progress.note(&format!("{} may take its update at the next reboot", device.name));
            Ok(())
        })
    }
}

impl Fwupd {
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
    /// Two devices may have one name.
    fn item_name(&self) -> String {
        format!("{}-{}", word(&self.name), self.device_id.get(..4).unwrap_or_default())
    }
}

fn word(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join("-")
}
