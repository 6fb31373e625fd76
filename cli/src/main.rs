//! The `whyfail` command.

mod args;
mod catalogue;
mod check;
mod collect;
mod diagnose;
mod diff;
mod file;
mod fix;
mod follow;
mod generate;
mod hang;
mod health;
mod inputs;
mod monitor;
mod named_text;
mod observer;
mod output;
mod redact;
mod requires;
mod rules;
mod run;
mod status;

use std::process::ExitCode;

use args::{Args, Command};
use status::Status;
use whyfail_host::ExitingAllocator;

#[global_allocator]
static ALLOCATOR: ExitingAllocator = ExitingAllocator::new(Status::Trouble as u8);

fn main() -> ExitCode {
    let Args { command, inputs, follow, stacks, common } =
        Args::read().unwrap_or_else(|error| monitor::refuse_arguments(error));
    if let Some(monitor) = common.monitor {
        ALLOCATOR.set_status(monitor::unknown_status(monitor));
    }
    let status = match command {
        None if follow => follow::run(&inputs.paths, &common),
        None if stacks => diagnose::stacks(&inputs, &common),
        None => diagnose::report(&inputs, &common),
        Some(Command::Summarise { inputs, host }) => diagnose::summarise(&inputs, host.as_deref(), &common),
        Some(Command::Facts { kinds: true, .. }) => rules::list_fact_kinds(&common),
        Some(Command::Facts { inputs, .. }) => diagnose::list_facts(&inputs, &common),
        Some(Command::Run(args)) => return exit(run::run(&args, &common)),
        Some(Command::Fix(args)) => return exit(fix::run(&args, &common)),
        Some(Command::Health(args)) => return exit(health::run(&args, &common)),
        Some(Command::Hang(args)) => hang::run(&args, &common),
        Some(Command::Collect(args)) => collect::run(&args, &common),
        Some(Command::Check(args)) => check::run(&args, &common),
        Some(Command::Requires { paths }) => requires::run(&paths, &common),
        Some(Command::Diff { a, b }) => diff::run([&a, &b], &common),
        Some(Command::Redact { file }) => redact::run(file.as_deref(), &common),
        Some(Command::Explain { id }) => rules::explain(&id, &common),
        Some(Command::Generate { product }) => generate::run(product, &common),
        Some(Command::Rules(command)) => rules::run(command, common),
    };
    exit(status.map(|status| status as u8))
}

fn exit(status: anyhow::Result<u8>) -> ExitCode {
    ExitCode::from(status.unwrap_or_else(|error| {
        output::complain(&format!("{error:#}"));
        Status::Trouble as u8
    }))
}
