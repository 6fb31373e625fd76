//! The manual says what the program does.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use whyfail_tests::{Scratch, needs, outcome, root, run, whyfail};

fn page(path: &str) -> String {
    fs::read_to_string(root().join(path)).unwrap()
}

fn code_blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

fn stdout(arguments: &[&str], folder: &std::path::Path, input: &str) -> String {
    String::from_utf8(run(whyfail().args(arguments).current_dir(folder), input.as_bytes()).stdout).unwrap()
}

#[test]
fn the_readmes_show_a_real_diagnosis() {
    for (readme, lang) in [("README.md", "en"), ("README.zh.md", "zh")] {
        let text = page(readme);
        let error = code_blocks(&text, "sh")[0].split_once("echo '").unwrap().1.split_once("' | whyfail").unwrap().0;
        assert_eq!(code_blocks(&text, "text")[0], stdout(&["--lang", lang], root(), &format!("{error}\n")));
    }
}

/// Each page's path and text.
fn manual() -> Vec<(PathBuf, String)> {
    let paths = [root().to_owned(), root().join("docs")].into_iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    let pages = paths.map(|entry| entry.unwrap().path()).filter(|path| path.extension().is_some_and(|end| end == "md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        heading.trim_start_matches('#').trim().to_lowercase().replace(['`', '.', ',', ':', '?'], "").replace(' ', "-")
    };
    for (path, text) in manual() {
        let prose: String = text.split("```").step_by(2).collect();
        let links = prose.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://") && !path.ends_with("catalogue.md")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_heading = |text: String| text.lines().any(|line| line.starts_with('#') && anchor(line) == heading);
            let is_valid = target.exists() && (heading.is_empty() || fs::read_to_string(target).is_ok_and(has_heading));
            assert!(is_valid, "{}: {link}", path.display());
        }
    }
}

/// The arguments of each `whyfail` command in a page's code spans and shell blocks.
fn commands(page: &str) -> Vec<&str> {
    let spans = page.split("```").step_by(2).flat_map(|prose| prose.split('`').skip(1).step_by(2));
    let code = spans.chain(code_blocks(page, "sh")).flat_map(str::lines);
    let commands = code.flat_map(|line| line.split(" #").next()).flat_map(|line| line.split(['|', ';', '&']));
    commands.filter_map(|command| command.trim().trim_start_matches("sudo ").strip_prefix("whyfail ")).collect()
}

/// The names of each subcommand, such as `["rules", "test"]`. The manual page has them straight from the parser.
fn subcommands() -> Vec<Vec<&'static str>> {
    static MAN_PAGE: LazyLock<String> = LazyLock::new(|| stdout(&["generate", "man"], root(), ""));
    MAN_PAGE.lines().filter_map(|line| Some(line.strip_prefix(".SS whyfail ")?.split(' ').collect())).collect()
}

#[test]
fn the_help_the_completions_and_the_manual_each_list_every_command() {
    let (help, fish) = (stdout(&["--help"], root(), ""), stdout(&["generate", "fish"], root(), ""));
    let (manual, all) = (page("docs/command-line.md"), subcommands());
    assert!(all.contains(&vec!["rules", "test"]) && !help.contains("Commands:"), "{help}");
    for name in all.iter().map(|names| names[0]) {
        let own_help = stdout(&[name, "--help"], root(), "");
        let rows: Vec<_> = help.lines().filter(|row| row.starts_with(&format!("  whyfail {name} "))).collect();
        assert!(rows.len() == 1 && rows[0].ends_with(own_help.lines().next().unwrap()), "{name}: {help}");
        assert!(fish.contains(&format!("-a \"{name}\"")), "{name} is not completed");
        assert!(manual.contains(&format!("| `whyfail {name}")), "docs/command-line.md lacks {name}");
    }
    for row in help.lines().filter_map(|row| row.strip_prefix("  whyfail ")) {
        assert_eq!(unknown_word(row.split("  ").next().unwrap()), None, "{row}");
    }
}

#[test]
fn the_word_help_gives_help_unless_it_names_a_file() {
    let scratch = Scratch::default();
    for (word, option) in [("help", "--help"), ("help rules test", "rules test --help")] {
        let [asked, wanted] =
            [word, option].map(|it| outcome(whyfail().args(it.split(' ')).current_dir(scratch.path()), ""));
        assert!(asked.0 == 0 && asked.1.contains("Usage: whyfail") && asked == wanted, "{word}: {asked:?}");
    }
    scratch.write("help", page("examples/glibc.log"));
    assert!(stdout(&["help"], scratch.path(), "").contains("[loader.glibc-too-old]"));
}

/// The first word of a command that `whyfail` would not know.
fn unknown_word(command: &str) -> Option<&str> {
    // A table's cell has `\|` between alternatives.
    let words = command.split_whitespace().map(|word| word.trim_end_matches('\\')).take_while(|word| *word != "--");
    let (all, mut named) = (subcommands(), Vec::new());
    let mut help = stdout(&["--help"], root(), "");
    for (position, word) in words.enumerate() {
        let below = all.iter().filter(|names| names.starts_with(&named));
        let choices: Vec<&str> = below.filter_map(|names| names.get(position).copied()).collect();
        // A word that is no subcommand is taken for a file, so the manual writes its files with a `.` or `/`.
        let is_plain = word.chars().all(|c| c.is_ascii_lowercase()) && word != "examples";
        if is_plain && position == named.len() && !choices.is_empty() {
            if !choices.contains(&word) {
                return Some(word);
            }
            named.push(word);
            help = stdout(&[&named[..], &["--help"]].concat(), root(), "");
        }
        let option = word.split('=').next().unwrap();
        let is_listed = help.split([' ', ',', '\n', '[']).any(|listed| listed == option);
        // `run` starts the relay itself.
        if option.starts_with("--") && option != "--relay" && !is_listed {
            return Some(word);
        }
    }
    None
}

/// Most examples need a failing machine or a cluster. Their subcommands and options can be checked anywhere.
#[test]
fn every_command_in_the_manual_has_only_subcommands_and_options_that_exist() {
    let mut checked = 0;
    for (path, text) in manual().into_iter().filter(|(path, _)| !path.ends_with("catalogue.md")) {
        for command in commands(&text) {
            assert_eq!(unknown_word(command), None, "{}: whyfail {command}", path.display());
            checked += 1;
        }
    }
    assert!(checked > 40);
}

#[test]
fn a_mistaken_command_in_the_manual_would_be_noticed() {
    let page = "whyfail reads logs. Try `whyfail diagnose job.log` or `whyfail rules check`.\n\
        ```sh\ndmesg | whyfail --form json\nsudo whyfail explain --follow # no\nwhyfail rules test my-rules\n```";
    let found: Vec<_> = commands(page).into_iter().map(unknown_word).collect();
    assert_eq!(found, [Some("diagnose"), Some("check"), Some("--form"), Some("--follow"), None]);
}

#[test]
fn the_manuals_first_commands_work() {
    let commands = page("docs/command-line.md");
    let folder = std::path::Path::new(whyfail().get_program()).parent().unwrap().display().to_string();
    for command in code_blocks(&commands, "sh")[0].lines() {
        let mut bash = Command::new("bash");
        bash.args(["-c", &format!("PATH='{folder}':$PATH\n{command}")]).current_dir(root()).env("LC_ALL", "C");
        let (status, printed, errors) = outcome(&mut bash, "");
        // Each example holds a fault, and the others only print a text.
        let wanted_status = if command.contains("examples") { 1 } else { 0 };
        assert_eq!((status, errors.as_str()), (wanted_status, ""), "{command}");
        let names_a_cause = ["loader.glibc-too-old", "cpu.isa-masked-by-vm"].iter().any(|id| printed.contains(id));
        assert!(names_a_cause, "{command}: {printed}");
    }
}

#[test]
fn the_schema_describes_every_field_of_a_report() {
    needs!("jsonschema");
    let check = "import json, sys, jsonschema
schema = json.load(open('docs/report.schema.json'), object_hook=lambda o: o | {'additionalProperties': False} if 'required' in o else o)
jsonschema.validate(json.load(sys.stdin), schema)";
    let report = stdout(
        &["examples", "tests/fixtures/summary-1.whyfail", "-", "--format", "json"],
        root(),
        "whyfail-bundle 1\n",
    );
    for part in ["versions", "extensions", "links", "seconds", "bundle-cut-off"] {
        assert!(report.contains(&format!("\"{part}\"")), "the report shows no {part}");
    }
    // Debian's own Python has the package.
    let output = run(Command::new("/usr/bin/python3").args(["-c", check]).current_dir(root()), report.as_bytes());
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn the_catalogue_is_up_to_date() {
    let current = stdout(&["rules", "list", "--format", "markdown"], root(), "");
    assert!(page("docs/catalogue.md") == current, "run `cargo xtask catalogue`");
}

#[test]
fn the_first_rule_of_the_guide_works_and_a_mistake_in_it_is_located() {
    let guide = page("docs/writing-rules.md");
    let (blocks, scratch) = (code_blocks(&guide, "toml"), Scratch::default());
    scratch.write("my-rules/site/licence-server/rule.toml", blocks[0]);
    scratch.write("my-rules/site/licence-server/samples.toml", blocks[1]);
    assert_eq!(stdout(&["rules", "test", "my-rules"], scratch.path(), ""), "2 passed, 0 failed\n");
    let report = stdout(&["--rules", "my-rules"], scratch.path(), "cannot reach licence server lic9\n");
    assert!(report.contains("site.licence-server") && report.contains("ping -c 1 lic9"), "{report}");

    scratch.write("my-rules/site/licence-server/rule.toml", blocks[0].replace("ping -c 1 {server}", "ping {sever}"));
    let output = run(whyfail().args(["--rules", "my-rules"]).current_dir(scratch.path()), b"");
    let line = blocks[0].lines().position(|line| line.contains("ping")).unwrap() + 1;
    let errors = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(
        errors.contains(&format!("my-rules/site/licence-server/rule.toml:{line}: there is no name `sever`")),
        "{errors}"
    );
}
