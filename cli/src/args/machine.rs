//! The arguments of the commands that look at this machine.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use whyfail_core::parse_duration;
use whyfail_host::Machine;

const TEN_YEARS: Duration = Duration::from_secs(3650 * 86_400);

#[derive(clap::Args)]
#[command(override_usage = "whyfail run [OPTIONS] -- <CMD>...")]
pub struct RunArgs {
    /// Do not trace the command, so that a debugger or profiler can attach to it
    #[arg(long)]
    pub no_trace: bool,

    /// If the command fails, keep what was gathered in FILE, as a redacted bundle
    #[arg(long, value_name = "FILE")]
    pub bundle: Option<PathBuf>,

    /// Keep real names and addresses in the bundle
    #[arg(long, requires = "bundle")]
    pub no_redact: bool,

    /// Say what the command waits for when it has printed nothing for this long, such as 10m; it is left running
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub hang_after: Option<Duration>,

    /// Only copy standard input to standard output, for daemons that outlive a run
    #[arg(long, hide = true)]
    pub relay: bool,

    /// The program and its arguments, such as `python train.py`; for a shell's syntax, `sh -c 'LINE'`
    #[arg(value_name = "CMD", trailing_var_arg = true, required_unless_present = "relay")]
    pub command: Vec<OsString>,
}

#[derive(clap::Args)]
#[command(override_usage = "whyfail fix [OPTIONS] -- <CMD>...")]
pub struct FixArgs {
    /// Apply each fix without asking
    #[arg(short, long)]
    pub yes: bool,

    /// Show the first fix, and change nothing
    #[arg(long, conflicts_with = "yes")]
    pub dry_run: bool,

    /// Do not trace the command, so that a debugger or profiler can attach to it
    #[arg(long)]
    pub no_trace: bool,

    /// The program and its arguments, such as `python train.py`; for a shell's syntax, `sh -c 'LINE'`
    #[arg(value_name = "CMD", trailing_var_arg = true, required = true)]
    pub command: Vec<OsString>,
}

#[derive(clap::Args)]
pub struct HangArgs {
    /// The ids of the processes, as ps shows them
    #[arg(value_name = "PID", required = true, value_parser = process_id)]
    pub pids: Vec<i32>,
}

#[derive(clap::Args)]
pub struct CollectArgs {
    /// Add how this program, library, wheel or environment would load; may be repeated
    #[arg(long, value_name = "PATH")]
    pub target: Vec<PathBuf>,

    /// Add the libraries that this running process has loaded, and what it waits for
    #[arg(long, value_name = "N", value_parser = process_id)]
    pub pid: Option<i32>,

    /// Keep real names and addresses in the bundle
    #[arg(long)]
    pub no_redact: bool,

    /// Print a POSIX shell script that gathers these facts, for a site that admits no binary
    #[arg(long, conflicts_with_all = ["target", "pid", "dry_run", "timeout", "since", "root"])]
    pub script: bool,

    /// List what would be read, and read nothing
    #[arg(long)]
    pub dry_run: bool,

    /// Give up on a probe after this long [default: 20s]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub timeout: Option<Duration>,

    #[command(flatten)]
    pub machine: MachineArgs,
}

#[derive(clap::Args)]
#[command(after_help = "--format also takes nagios, npd (node-problem-detector) and prometheus.")]
pub struct HealthArgs {
    /// Give up on a probe after this long [default: 20s, or 4s with --format npd]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub timeout: Option<Duration>,

    #[command(flatten)]
    pub machine: MachineArgs,
}

#[derive(clap::Args)]
pub struct CheckArgs {
    /// Programs, libraries, wheels, tarballs, Debian packages, virtual or conda environments, or other folders
    #[arg(value_name = "PATH", required = true)]
    pub paths: Vec<PathBuf>,

    /// Check for another machine: a system's name such as centos7, a sysroot, a bundle, or a file (`-` for standard input)
    /// with the output of `ldd --version` and `lscpu`. `tags` checks wheels against their own tags. Repeat it for a table
    #[arg(long, value_name = "SYSTEM|FILE|SYSROOT|tags")]
    pub against: Vec<PathBuf>,

    /// Exit with 2 if anything could not be checked, such as a library that must come from elsewhere
    #[arg(long)]
    pub strict: bool,

    /// Also show where each library resolves to
    #[arg(long)]
    pub tree: bool,
}

#[derive(clap::Args)]
pub struct MachineArgs {
    /// Leave out log lines older than this, such as 90s, 10m, 1h or 2d [default: since boot]
    #[arg(long, value_name = "AGE", value_parser = duration)]
    since: Option<Duration>,

    /// Read files under DIR, as in a container that has its host's file system there
    #[arg(long, value_name = "DIR", value_parser = folder)]
    root: Option<PathBuf>,
}

impl MachineArgs {
    pub fn machine(&self) -> Machine {
        let mut machine = Machine::default();
        machine.since = self.since;
        machine.root.clone_from(&self.root);
        machine
    }
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let duration = parse_duration(text).filter(|duration| *duration <= TEN_YEARS);
    duration.ok_or("expected a length of time up to ten years, such as 90s, 10m, 1h or 2d")
}

fn process_id(text: &str) -> Result<i32, &'static str> {
    text.parse().ok().filter(|id| *id > 0).ok_or("expected a process id; `pgrep NAME` finds that of a program")
}

fn folder(text: &str) -> Result<PathBuf, &'static str> {
    if Path::new(text).is_dir() { Ok(text.into()) } else { Err("there is no such directory") }
}
