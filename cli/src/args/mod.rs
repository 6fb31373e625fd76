//! The command line.

mod machine;

use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand, ValueEnum};
pub use machine::{CheckArgs, CollectArgs, FixArgs, HangArgs, HealthArgs, RunArgs};
use whyfail_core::Lang;

pub const EXAMPLES: &str = "\
You have a log, an error or a core file:
  whyfail train.log
  whyfail -                       (paste, then Enter and Ctrl-D)
  sudo dmesg | whyfail - train.log --lang zh
You have a command that fails, or a process that hangs:
  whyfail run -- python train.py
  whyfail fix -- python train.py
  whyfail hang 4123
You have files to install or to ship:
  whyfail check venv/
  whyfail check dist/*.whl --against tags
  whyfail requires dist/
You have a machine to look at:
  whyfail health
  whyfail collect -o fails.txt
  whyfail diff works.txt fails.txt
You have a log to pass on:
  whyfail redact job.log -o shareable.log
You have a cause's id:
  whyfail explain loader.glibc-too-old

Exit status: 0 no finding, 1 at least one finding, 2 could not do the job.";

/// Names the root cause of a native or GPU failure from the logs and tool output you already have.
#[derive(Parser)]
#[command(name = "whyfail", version, after_help = EXAMPLES, disable_help_subcommand = true)]
pub struct Args {
    #[command(subcommand)]
    pub command: Option<Command>,

    #[command(flatten)]
    pub inputs: Inputs,

    /// Keep reading a growing file or a pipe, and report each finding as it appears
    #[arg(short, long, conflicts_with = "output")]
    pub follow: bool,

    /// Print what a core file shows, with every thread's stack, instead of a report
    #[arg(long, conflicts_with = "follow")]
    pub stacks: bool,

    #[command(flatten)]
    pub common: Common,
}

#[derive(clap::Args)]
pub struct Inputs {
    /// Files, directories, archives or core files to read together; `-` or a pipe for standard input
    #[arg(value_name = "FILE")]
    pub paths: Vec<PathBuf>,

    /// The program that a core file is of, if it is not at the path that it was run from
    #[arg(long, value_name = "PATH")]
    pub exe: Option<PathBuf>,

    /// How many threads read [default: the cores, up to 8]
    #[arg(long, value_name = "N", hide_short_help = true, value_parser = clap::value_parser!(u8).range(1..))]
    pub threads: Option<u8>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a command, and diagnose it if it fails
    Run(RunArgs),
    /// Run a command; if it fails, show the cure, ask, apply it and run the command again
    Fix(FixArgs),
    /// Say what running processes and their children wait for, without stopping them
    Hang(HangArgs),
    /// Write this machine's facts to one redacted text file, and diagnose them
    Collect(CollectArgs),
    /// Say whether this machine is fit for work now
    Health(HealthArgs),
    /// Say whether a program, library, wheel or environment will load, without running it
    Check(CheckArgs),
    /// List what programs and libraries need of a system, and the systems that serve
    Requires {
        /// Programs, libraries, folders, wheels, tarballs or Debian packages
        #[arg(value_name = "PATH", required = true)]
        paths: Vec<PathBuf>,
    },
    /// List what differs between two machines, the likeliest cause first
    Diff {
        /// The bundle of the machine that works, from `whyfail collect` or its script
        a: PathBuf,
        /// The bundle of the machine that does not
        b: PathBuf,
    },
    /// Print a text with names, addresses and secrets replaced by pseudonyms
    Redact { file: Option<PathBuf> },
    /// Reduce one node's logs to a small file that can be diagnosed together with other nodes'
    #[command(alias = "summarize")]
    Summarise {
        #[command(flatten)]
        inputs: Inputs,
        /// The host of the lines that name none
        #[arg(long, value_name = "NAME")]
        host: Option<String>,
    },
    /// Print a cause's long text
    Explain { id: String },
    /// List the rules, or test them on their samples
    #[command(subcommand)]
    Rules(RulesCommand),
    /// Show the facts that rules can see in an input
    Facts {
        #[command(flatten)]
        inputs: Inputs,
        /// List every kind of fact with its fields instead
        #[arg(long, conflicts_with = "paths")]
        kinds: bool,
    },
    /// Print a shell's completions, or the manual page
    Generate {
        #[arg(value_name = "WHAT")]
        product: Product,
    },
}

#[derive(Subcommand)]
pub enum RulesCommand {
    /// List the built-in rules, with the site rules in DIR
    List { dir: Option<PathBuf> },
    /// Test the site rules in DIR, or else the built-in ones, on their samples
    Test { dir: Option<PathBuf> },
}

#[derive(clap::Args)]
pub struct Common {
    /// The form of the report
    #[arg(long = "format", global = true, value_name = "FORMAT", value_enum, default_value_t = Form::Text)]
    form: Form,
    #[arg(skip = Format::Text)]
    pub format: Format,
    /// Only `health` takes these formats.
    #[arg(skip)]
    pub monitor: Option<Monitor>,

    /// The language of the report [default: from the locale]
    #[arg(long, global = true, value_enum)]
    lang: Option<Language>,

    /// Add the site rules in DIR; may be repeated
    #[arg(long, global = true, value_name = "DIR")]
    pub rules: Vec<PathBuf>,

    /// Use the catalogue in DIR instead of the built-in one
    #[arg(long, global = true, value_name = "DIR", hide_short_help = true)]
    pub catalogue: Option<PathBuf>,

    /// Leave out a cause and the symptoms that it explains; may be repeated
    #[arg(long, global = true, value_name = "ID", value_delimiter = ',')]
    pub ignore: Vec<String>,

    /// Write fixes for a host with no network: what to download elsewhere, and how to install it here
    #[arg(long, global = true)]
    pub closed_host: bool,

    /// Write to FILE instead of standard output
    #[arg(short, long, global = true, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
    Markdown,
    Github,
}

/// The monitoring systems whose formats `health` can answer in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Monitor {
    Nagios,
    Npd,
    Prometheus,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Product {
    Bash,
    Zsh,
    Fish,
    Man,
}

#[derive(Clone, Copy, ValueEnum)]
enum Form {
    Text,
    Json,
    Markdown,
    Github,
    #[value(hide = true)]
    Nagios,
    #[value(hide = true)]
    Npd,
    #[value(hide = true)]
    Prometheus,
}

#[derive(Clone, Copy, ValueEnum)]
enum Language {
    En,
    Zh,
}

impl Args {
    /// The caller reports a command line that clap refuses, since Nagios needs that in its own form.
    pub fn read() -> Result<Self, clap::Error> {
        let mut args = Self::try_parse()?;
        (args.common.format, args.common.monitor) = match args.common.form {
            Form::Text => (Format::Text, None),
            Form::Json => (Format::Json, None),
            Form::Markdown => (Format::Markdown, None),
            Form::Github => (Format::Github, None),
            Form::Nagios => (Format::Text, Some(Monitor::Nagios)),
            Form::Npd => (Format::Text, Some(Monitor::Npd)),
            Form::Prometheus => (Format::Text, Some(Monitor::Prometheus)),
        };
        if args.common.monitor.is_some() && !matches!(args.command, Some(Command::Health(_))) {
            Self::command().error(ErrorKind::InvalidValue, "only `whyfail health` takes this --format").exit();
        }
        if args.common.format != Format::Text && matches!(args.command, Some(Command::Facts { .. })) {
            Self::command().error(ErrorKind::InvalidValue, "`whyfail facts` prints only text").exit();
        }
        if args.command.is_some()
            && (args.follow
                || args.stacks
                || args.inputs.exe.is_some()
                || args.inputs.threads.is_some()
                || !args.inputs.paths.is_empty())
        {
            Self::command()
                .error(
                    ErrorKind::ArgumentConflict,
                    "files, --follow, --stacks, --exe and --threads cannot stand before a command",
                )
                .exit();
        }
        Ok(args)
    }
}

impl Common {
    pub fn lang(&self) -> Lang {
        match self.lang {
            Some(Language::En) => Lang::En,
            Some(Language::Zh) => Lang::Zh,
            None => {
                let set = |name| std::env::var(name).ok().filter(|locale| !locale.is_empty());
                Lang::from_locale(&["LC_ALL", "LC_MESSAGES", "LANG"].into_iter().find_map(set).unwrap_or_default())
            }
        }
    }
}
