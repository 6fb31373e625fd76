//! The command line.

pub mod help;
mod machine;

use std::path::{Path, PathBuf};

use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum};
pub use machine::{CheckArgs, CollectArgs, FixArgs, HangArgs, HealthArgs, RunArgs};
use whyfail_core::Lang;

/// Names the root cause of a native or GPU failure from the logs and tool output you already have.
#[derive(Parser)]
#[command(name = "whyfail", version, disable_help_subcommand = true)]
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
    /// Files, folders, archives or core files to read together; `-` or a pipe for standard input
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
    /// Run a command; if it fails, show the cure, ask, apply it and try again
    Fix(FixArgs),
    /// Say what processes and their children wait for, without stopping them
    Hang(HangArgs),
    /// Write this machine's facts to a redacted bundle, and diagnose them
    Collect(CollectArgs),
    /// Say whether this machine is fit for work now
    Health(HealthArgs),
    /// Say whether a program, wheel or environment will load; nothing is run
    Check(CheckArgs),
    /// List what binaries need of a system, and the systems that they run on
    Requires {
        /// Programs, libraries, folders, wheels, tarballs or Debian packages
        #[arg(value_name = "PATH", required = true)]
        paths: Vec<PathBuf>,
    },
    /// List what differs between two machines' bundles, likeliest cause first
    Diff {
        /// The bundle of the machine that works, from `whyfail collect` or its script
        a: PathBuf,
        /// The bundle of the machine that does not
        b: PathBuf,
    },
    /// Print a text with names, addresses and secrets replaced by pseudonyms
    Redact {
        /// The text, plain or compressed [default: standard input]
        file: Option<PathBuf>,
    },
    /// Reduce a node's logs to a small file, to diagnose with other nodes'
    #[command(alias = "summarize")]
    Summarise {
        #[command(flatten)]
        inputs: Inputs,
        /// The host of the lines that name none
        #[arg(long, value_name = "NAME")]
        host: Option<String>,
    },
    /// Print the background and the sources of a cause
    Explain {
        /// The id that a report shows in brackets, such as loader.glibc-too-old; `whyfail rules list` has them all
        id: String,
    },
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
        /// The shell, or `man`
        #[arg(value_name = "WHAT")]
        product: Product,
    },
}

#[derive(Subcommand)]
pub enum RulesCommand {
    /// List the built-in rules, with the site rules in DIR
    List {
        /// A folder of site rules, each in AREA/CAUSE/
        dir: Option<PathBuf>,
    },
    /// Test the site rules in DIR, or else the built-in ones, on their samples
    Test {
        /// A folder of site rules, each in AREA/CAUSE/
        dir: Option<PathBuf>,
    },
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
    /// The command line, with the help that groups its commands.
    pub fn with_help() -> clap::Command {
        let command = Self::command();
        let template = help::template(&command);
        command.help_template(template)
    }

    /// The caller reports a command line that clap refuses, since Nagios needs that in its own form.
    pub fn read() -> Result<Self, clap::Error> {
        let mut args = Self::from_arg_matches_mut(&mut Self::with_help().try_get_matches()?)?;
        // `help` is no subcommand, so that a file of that name can still be diagnosed.
        if let [first, topic @ ..] = &args.inputs.paths[..]
            && first == Path::new("help")
            && !first.exists()
        {
            let request = [&["whyfail".into()], topic, &["--help".into()]].concat();
            Self::with_help().try_get_matches_from(request)?;
        }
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
