//! The list of commands, grouped by what the user has in hand. clap can only list them flat.

use std::fmt::Write;

use clap::Command;
use clap::builder::StyledStr;

pub const EXIT_STATUS: &str = "\
Exit status: 0 no finding, 1 at least one finding, 2 could not do the job.
`run` and `fix` exit as CMD does.";

enum Row {
    /// A subcommand's name and its usual arguments. The description is the subcommand's own.
    Subcommand(&'static str, &'static str),
    /// A command line without a subcommand, and its description.
    Plain(&'static str, &'static str),
}

use Row::{Plain, Subcommand};

const GROUPS: [(&str, &[Row]); 6] = [
    (
        "You have a log, an error or a core file:",
        &[
            Plain("whyfail FILE...", "Diagnose files, folders, archives and core files together"),
            Plain("whyfail -", "Diagnose what you paste; end it with Enter and Ctrl-D"),
            Plain("dmesg | whyfail", "Diagnose what a tool prints"),
            Subcommand("redact", "FILE"),
            Subcommand("summarise", "FILE..."),
        ],
    ),
    (
        "You have a command that fails, or a process that hangs:",
        &[Subcommand("run", "-- CMD..."), Subcommand("fix", "-- CMD..."), Subcommand("hang", "PID...")],
    ),
    ("You have files to install or to ship:", &[Subcommand("check", "PATH..."), Subcommand("requires", "PATH...")]),
    (
        "You have a machine to look at:",
        &[Subcommand("health", ""), Subcommand("collect", ""), Subcommand("diff", "A B")],
    ),
    (
        "You have a cause to look up or to add:",
        &[Subcommand("explain", "ID"), Subcommand("rules", "list|test"), Subcommand("facts", "FILE...")],
    ),
    ("You have just installed whyfail:", &[Subcommand("generate", "WHAT")]),
];

/// The width of the column of command lines.
const WIDTH: usize = 25;

pub fn grouped_commands(command: &Command) -> StyledStr {
    let (header, literal) = (command.get_styles().get_header(), command.get_styles().get_literal());
    let mut text = StyledStr::new();
    for (title, rows) in GROUPS {
        let _ = writeln!(text, "{header}{title}{header:#}");
        for row in rows {
            let (typed, about) = match row {
                Plain(typed, about) => (typed.to_string(), about.to_string()),
                Subcommand(name, arguments) => {
                    let about = command.find_subcommand(name).and_then(Command::get_about);
                    (format!("whyfail {name} {arguments}"), about.map(StyledStr::to_string).unwrap_or_default())
                }
            };
            let _ = writeln!(text, "  {literal}{typed:WIDTH$}{literal:#}  {about}");
        }
        text.push_str("\n");
    }
    text
}

/// The help of `whyfail` itself. Subcommands keep clap's usual one.
pub fn template(command: &Command) -> String {
    let (header, commands) = (command.get_styles().get_header(), grouped_commands(command));
    format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{}{header}Options:{header:#}\n{{options}}\n\n\
         {EXIT_STATUS}\n`whyfail COMMAND --help` shows a command's own options.",
        commands.ansi()
    )
}
