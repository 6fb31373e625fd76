//! A stand-in GPU node: a folder for `--root`, which the real `journalctl` reads, and programs in place of the other tools.

use std::path::PathBuf;
use std::process::Command;

use crate::{Scratch, run, whyfail};

pub const UUID: &str = "GPU-6a1f0c2d-3e4b-4c5d-8e6f-708192a3b4c5";
pub const SERIAL: &str = "1324821055937";
pub const FELL_OFF: &str = "NVRM: Xid (PCI:0000:00:09): 79, pid=0, GPU has fallen off the bus.";

/// The output of `nvidia-smi -q` on a real machine. Its source and licence lie beside it.
const HEALTHY_H100: &str = include_str!("../captures/nvidia-smi-h100/query.txt");
/// The output of `nvidia-smi nvlink -s` on the same machine.
const H100_LINKS: &str = include_str!("../captures/nvidia-smi-h100/nvlink.txt");
const MASKED_UUID: &str = "GPU-00000000-0000-0000-0000-000000000000";

/// The captured `nvidia-smi -q`, with the first field of each of these names changed.
pub fn query(values: &[(&str, &str)]) -> String {
    let mut lines: Vec<String> = HEALTHY_H100.lines().map(String::from).collect();
    for (name, value) in [("Serial Number", SERIAL), ("GPU UUID", UUID)].iter().chain(values) {
        let line = lines.iter_mut().find(|line| line.split_once(": ").is_some_and(|(key, _)| key.trim() == *name));
        let line = line.unwrap_or_else(|| panic!("the capture has no field `{name}`"));
        *line = format!("{}: {value}", line.split_once(": ").unwrap().0);
    }
    lines.join("\n") + "\n"
}

pub struct Node(pub Scratch);

impl Node {
    /// One healthy H100, and an empty journal.
    pub fn healthy() -> Self {
        let node = Self(Scratch::default());
        node.file("sys/bus/pci/devices/0000:00:09.0/vendor", "0x10de\n");
        node.file("sys/bus/pci/devices/0000:00:09.0/class", "0x030200\n");
        node.file("proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX x86_64 Kernel Module  590.48.01\n");
        node.log(&[]);
        node.set_remapping_failure("No");
        // These would ask the machine that runs the tests.
        for silent in ["coredumpctl", "systemctl"] {
            node.program(silent, "");
        }
        node
    }

    pub fn file(&self, path: &str, text: &str) {
        self.0.write(&format!("root/{path}"), text);
    }

    /// Replaces the kernel's log with these messages, all from the first second after boot.
    pub fn log(&self, messages: &[&str]) {
        let record = |(index, message)| format!("4,{index},{},-;{message}\n", 1000 + index);
        self.file("dev/kmsg", &messages.iter().enumerate().map(record).collect::<String>());
    }

    /// Writes a journal file, once. Each boot, oldest first, has these warnings of the kernel, a day after the last.
    pub fn journal(&self, host: &str, boots: &[&[&str]]) {
        self.journal_after(1_000_000_000, host, boots);
    }

    /// The same, with the first boot a day after this Unix time.
    pub fn journal_after(&self, start_seconds: usize, host: &str, boots: &[&[&str]]) {
        let mut entries = String::new();
        for (boot, messages) in (1..).zip(boots) {
            for (uptime, message) in (1..).zip(*messages) {
                let time = start_seconds + boot * 24 * 3600 + uptime;
                entries += &format!(
                    "__REALTIME_TIMESTAMP={time}000000\n__MONOTONIC_TIMESTAMP={uptime}000000\n_BOOT_ID={boot:032x}\n\
                     _HOSTNAME={host}\n_TRANSPORT=kernel\nSYSLOG_IDENTIFIER=kernel\nPRIORITY=4\nMESSAGE={message}\n\n"
                );
            }
        }
        self.0.write("entries", entries);
        let folder = format!("root/var/log/journal/{:032x}", 1);
        self.0.prepare(&format!(
            "mkdir -p {folder}; /lib/systemd/systemd-journal-remote --output=$PWD/{folder}/system.journal entries"
        ));
    }

    pub fn program(&self, name: &str, script: &str) {
        // Through a shell: a file that this process had open for writing could not be run by a neighbouring test's fork.
        self.0.write("script", format!("#!/bin/sh\n{script}\n"));
        self.0.prepare(&format!("install -D script bin/{name}"));
    }

    /// Makes `nvidia-smi -q` replay the capture with this answer.
    pub fn set_remapping_failure(&self, answer: &str) {
        self.set_values(&[("Remapping Failure Occurred", answer)]);
    }

    /// Makes `nvidia-smi` replay the captures with these values in `-q`, and with a serial number and UUID to redact.
    pub fn set_values(&self, values: &[(&str, &str)]) {
        self.set_output("-q", &query(values));
        self.set_output("nvlink", &H100_LINKS.replace(MASKED_UUID, UUID));
    }

    /// Makes `nvidia-smi` print this when its first argument is `argument`.
    pub fn set_output(&self, argument: &str, text: &str) {
        self.0.write(&format!("nvidia-smi{argument}.txt"), text);
        self.program(
            "nvidia-smi",
            &format!("cat \"{}/nvidia-smi$1.txt\" 2>/dev/null; exit 0", self.0.path().display()),
        );
    }

    pub fn add_switch(&self) {
        self.file("sys/bus/pci/devices/0000:c1:00.0/vendor", "0x10de\n");
        self.file("sys/bus/pci/devices/0000:c1:00.0/class", "0x068000\n");
    }

    pub fn root(&self) -> PathBuf {
        self.0.path().join("root")
    }

    /// A search path with the stand-ins first.
    pub fn search_path(&self) -> String {
        format!("{}/bin:/usr/bin:/bin", self.0.path().display())
    }

    /// The state for Nagios and the first finding's id, such as `CRITICAL gpu.xid`.
    pub fn verdict(&self, options: &[&str]) -> String {
        let output = run(self.whyfail("health").args(["--format", "nagios"]).args(options), b"");
        let line = String::from_utf8(output.stdout).unwrap();
        match line.strip_prefix("WHYFAIL ").unwrap_or(&line).split(": ").collect::<Vec<_>>()[..] {
            ["OK", ..] => "OK".into(),
            [state, id, ..] => format!("{state} {id}"),
            _ => line.clone(),
        }
    }

    /// `collect` or `health` on this node, with a home folder of its own.
    pub fn whyfail(&self, subcommand: &str) -> Command {
        let mut command = whyfail();
        command.args([subcommand, "--root"]).arg(self.root()).current_dir(self.0.path());
        command.env("PATH", self.search_path()).env("HOME", self.0.path()).env_remove("XDG_STATE_HOME");
        command.env_remove("LD_LIBRARY_PATH").env_remove("WHYFAIL_SALT");
        command
    }
}
