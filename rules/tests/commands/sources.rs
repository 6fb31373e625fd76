//! Holds the built-in rules' own files to the way in which they are written, also where no sample reaches.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use serde_json::Value;
use whyfail_core::RuleFile;
use whyfail_core::input::from_toml;

use crate::{assert_listed, bare_placeholders};

const MAX_LINES: usize = 250;
const MAX_LINE_CHARS: usize = 400;

const INSTALLERS: &str = "apt apt-get dnf yum zypper apk pacman pip pip3 uv conda mamba npm";
const INSTALLERS_VERBS: &str = "install reinstall add uninstall remove rebuild download -S";

/// A shortcoming: files with a fix that calls an installer itself, so that it is not fitted to the setting.
const INSTALLS_BY_COMMAND: &str = "
    cuda/cpu-only-build/other.rule.toml cuda/library-not-found/libdevice.rule.toml cudnn/version-skew/rule.toml
    loader/cxx11-abi-mismatch/rule.toml loader/glibc-too-old/rule.toml loader/library-not-found/retired.rule.toml
    loader/musl-glibc-mismatch/rule.toml loader/node-abi-mismatch/rule.toml loader/python-abi-mismatch/wheel.rule.toml
    loader/requirement-unmet/folder.rule.toml loader/torch-extension-abi/rule.toml
    loader/wrong-architecture/class.rule.toml rocm/library-version-skew/rule.toml
    loader/node-abi-mismatch/unregistered.rule.toml
";

/// A shortcoming: files with a fix that sets a variable or a limit itself, so that `whyfail fix` cannot apply it.
const SETS_BY_COMMAND: &str = "
    cuda/arch-unsupported/compiler.rule.toml cuda/arch-unsupported/read.rule.toml cuda/driver-too-old/rule.toml
    cuda/library-not-found/driver.rule.toml cuda/library-not-found/libdevice.rule.toml cuda/toolkit-mismatch/rule.toml
    driver/version-mismatch/rule.toml loader/cxx11-abi-mismatch/rule.toml loader/library-not-found/rule.toml
    loader/library-not-found/unlinked.rule.toml nccl/network-unreachable/rule.toml nccl/rdma-failure/rule.toml
    system/disk-full/rule.toml build/not-position-independent/rule.toml
";

static FILES: LazyLock<Vec<RuleFile>> = LazyLock::new(|| {
    let files = whyfail_rules::site::read_folder(Path::new(env!("CARGO_MANIFEST_DIR"))).unwrap();
    files.into_iter().filter(|file| file.path.ends_with("rule.toml")).collect()
});

/// Each `[[fix]]` or `[[next]]`, with its file's path.
fn advice(table: &str) -> Vec<(&'static str, Value)> {
    let of_file = |file: &'static RuleFile| {
        let rule: Value = from_toml(&file.text).ok().unwrap();
        rule[table].as_array().cloned().unwrap_or_default().into_iter().map(|entry| (file.path.as_str(), entry))
    };
    FILES.iter().flat_map(of_file).collect()
}

fn commands(table: &str) -> Vec<(&'static str, String)> {
    advice(table).into_iter().filter_map(|(path, entry)| Some((path, entry["command"].as_str()?.to_owned()))).collect()
}

fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

/// The words of each simple command, in every alternative.
fn stages(command: &str) -> impl Iterator<Item = Vec<&str>> {
    command
        .split([';', '&', '|'])
        .map(|stage| stage.split([' ', '{', '}', '?', '"', '\'', '(']).filter(|word| !word.is_empty()).collect())
}

/// The wording without its expressions.
fn spelled_out(wording: &str) -> String {
    let (mut text, mut open) = (String::new(), Vec::new());
    for (at, c) in wording.char_indices() {
        match c {
            '{' => open.push(wording[at + 1..].starts_with('?') || wording[..at].ends_with('\\')),
            '}' => drop(open.pop()),
            _ if open.iter().all(|&is_text| is_text) => text.push(c),
            _ => {}
        }
    }
    text
}

#[test]
fn no_rule_file_is_too_long_to_read() {
    let mut complaints = Vec::new();
    for RuleFile { path, text, .. } in &*FILES {
        if text.lines().count() > MAX_LINES {
            complaints.push(format!("{path} has more than {MAX_LINES} lines; move a variant to its own file"));
        }
        for (number, _) in (1..).zip(text.lines()).filter(|(_, line)| line.chars().count() > MAX_LINE_CHARS) {
            complaints.push(format!("{path}:{number} has more than {MAX_LINE_CHARS} characters"));
        }
    }
    assert!(FILES.len() > 100 && complaints.is_empty(), "{}", complaints.join("\n"));
}

#[test]
fn only_the_listed_fixes_spell_out_a_package_manager() {
    let installs = |words: Vec<&str>| {
        let mut from_installer = words.iter().skip_while(|word| !is_among(word, INSTALLERS));
        from_installer.any(|word| is_among(word, INSTALLERS_VERBS))
    };
    let found = commands("fix").into_iter().filter(|(_, command)| stages(command).any(installs));
    assert_listed(found.map(|(path, _)| path), INSTALLS_BY_COMMAND);
}

#[test]
fn only_the_listed_fixes_change_the_shell_by_a_command() {
    let changes = |words: Vec<&str>| matches!(words[..], ["export" | "unset", ..] | ["ulimit", _, _, ..]);
    let found = commands("fix").into_iter().filter(|(_, command)| stages(command).any(changes));
    assert_listed(found.map(|(path, _)| path), SETS_BY_COMMAND);
}

#[test]
fn no_fix_holds_a_command_in_its_prose() {
    // A program is whatever starts a command somewhere in the catalogue.
    let all: Vec<String> =
        [commands("fix"), commands("next")].concat().iter().map(|(_, command)| spelled_out(command)).collect();
    let first_words = all.iter().flat_map(|command| stages(command)).filter_map(|words| {
        words.into_iter().find(|word| *word != "sudo" && word.starts_with(|c: char| c.is_ascii_lowercase()))
    });
    let programs: BTreeSet<&str> =
        first_words.chain(INSTALLERS.split(' ')).chain(["sudo", "export", "unset"]).collect();

    let mut complaints = String::new();
    for (path, fix) in advice("fix") {
        let texts = ["text", "cost"].into_iter().flat_map(|key| ["en", "zh"].map(|lang| fix[key][lang].as_str()));
        for code in texts.flatten().flat_map(|text| text.split('`').skip(1).step_by(2)) {
            if code.contains("$(")
                || code.split_once(' ').is_some_and(|(first, _)| programs.contains(first) && first != "import")
            {
                complaints += &format!("{path}: `{code}`\n");
            }
        }
    }
    assert!(complaints.is_empty(), "a command stands only in `command`, where its values are quoted:\n{complaints}");
}

#[test]
fn every_placeholder_stands_in_angle_brackets() {
    let written =
        [commands("fix"), commands("next")].concat().into_iter().map(|(path, command)| (path, spelled_out(&command)));
    let filled = crate::COMMANDS.iter().map(|command| ("for a sample", command.clone()));
    let mut complaints = String::new();
    for (place, command) in written.chain(filled) {
        for word in bare_placeholders(&command) {
            complaints += &format!("{place}: `{word}` in {command}\n");
        }
    }
    assert!(complaints.is_empty(), "write a placeholder `<LIKE_THIS>`, or list a literal word:\n{complaints}");
}
