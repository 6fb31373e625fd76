//! Shell completions and the manual page, made from the command line's own description.

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::{generate, shells};
use clap_mangen::Man;

use crate::args::{Args, Common, Product, help};
use crate::output;
use crate::status::Status;

pub fn run(product: Product, common: &Common) -> Result<Status> {
    let (mut command, mut text) = (Args::command(), Vec::new());
    match product {
        Product::Bash => generate(shells::Bash, &mut command, "whyfail", &mut text),
        Product::Zsh => generate(shells::Zsh, &mut command, "whyfail", &mut text),
        Product::Fish => generate(shells::Fish, &mut command, "whyfail", &mut text),
        Product::Man => text = manual(command)?.into_bytes(),
    }
    output::write(&String::from_utf8(text)?, common)?;
    Ok(Status::Clear)
}

/// One page with a section for each command, where clap_mangen would refer to a page for each.
fn manual(command: clap::Command) -> Result<String> {
    let (page, mut text) = (Man::new(command.clone()), Vec::new());
    for section in
        [Man::render_title, Man::render_name_section, Man::render_synopsis_section, Man::render_options_section]
    {
        section(&page, &mut text)?;
    }
    text.extend(b".SH COMMANDS\n");
    for subcommand in command.get_subcommands() {
        describe("whyfail", subcommand, &mut text)?;
    }
    text.extend(b".SH USE\n.nf\n");
    let overview = format!("{}{}\n.fi\n", help::grouped_commands(&command), help::EXIT_STATUS);
    text.extend(overview.replace('-', "\\-").bytes());
    Ok(String::from_utf8(text)?)
}

fn describe(parent: &str, command: &clap::Command, text: &mut Vec<u8>) -> Result<()> {
    let name = format!("{parent} {}", command.get_name());
    if command.has_subcommands() {
        return command.get_subcommands().try_for_each(|inner| describe(&name, inner, text));
    }
    let (page, mut body) = (Man::new(command.clone().disable_help_flag(true)), Vec::new());
    page.render_description_section(&mut body)?;
    page.render_options_section(&mut body)?;
    let body = String::from_utf8(body)?;
    let lines = body.lines().filter(|line| !line.starts_with(".SH"));
    text.extend(format!(".SS {name}\n").bytes().chain(lines.flat_map(|line| line.bytes().chain(*b"\n"))));
    Ok(())
}
