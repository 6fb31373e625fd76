//! The devices on the PCI bus, and their files in `/dev`.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use rustix::fs::{Access, access};

use super::machine::Machine;
use super::read::{entries, name_of, text_of};

/// The start of a PCI class.
pub(super) const DISPLAY_CONTROLLER: &str = "0x03";

const NO_DRIVER: &str = "nothing";

pub(super) struct PciDevice {
    pub folder: PathBuf,
    pub class: String,
    /// Its name, or `nothing`.
    pub driver: String,
}

impl PciDevice {
    pub fn address(&self) -> &str {
        name_of(&self.folder)
    }

    /// Its number among its vendor's products, such as `0x74a1`.
    pub fn product(&self) -> String {
        text_of(self.folder.join("device"))
    }

    pub fn has_driver(&self) -> bool {
        self.driver != NO_DRIVER
    }

    /// A line that starts with `what`, such as `NVIDIA device`.
    pub fn describe(&self, what: &str) -> String {
        format!("{what} {} of class {} is bound to {}\n", self.address(), self.class, self.driver)
    }
}

impl Machine {
    pub(super) fn pci_devices(&self, vendors: &[&str]) -> Vec<PciDevice> {
        let read = |folder: PathBuf| {
            let driver = folder.join("driver").read_link().unwrap_or(NO_DRIVER.into());
            PciDevice { class: text_of(folder.join("class")), driver: name_of(&driver).into(), folder }
        };
        let all = entries(self.path("/sys/bus/pci/devices")).into_iter();
        all.filter(|folder| vendors.contains(&text_of(folder.join("vendor")).as_str())).map(read).collect()
    }

    /// A line that says who may use a file such as `/dev/kfd`.
    pub(super) fn device_file(&self, file: &str) -> String {
        let Ok(found) = self.path(file).metadata() else { return format!("the device file {file} does not exist\n") };
        let (group, mode, may) =
            (found.gid(), found.mode() & 0o777, if self.may_open(file) { "may" } else { "may not" });
        format!("the device file {file} has group {group} and mode {mode:o}, and this user {may} open it\n")
    }

    /// It asks without opening the file, which would wake the device.
    pub(super) fn may_open(&self, file: &str) -> bool {
        access(self.path(file), Access::READ_OK | Access::WRITE_OK).is_ok()
    }
}
