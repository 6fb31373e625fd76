//! Puts a value into a command. Quoting guards against the shell, but a tool reads its arguments in a syntax of its
//! own, so the place in the command decides which form a value must have.

use std::mem::take;
use std::net::IpAddr;

use crate::Value;
use crate::shell::word;
use crate::word::is_among;

/// Words after which the program is still to come.
const LEADERS: &str = "sudo env time nohup exec xargs if then else do while !";
const INSTALLERS: &str = "apt apt-get dnf yum zypper apk pacman pip pip3 uv conda mamba micromamba npm";
const INSTALLERS_VERBS: &str = "install reinstall add create update upgrade download uninstall remove purge -S";
/// Programs whose quoted arguments are source code.
const INTERPRETERS: &str = "sh bash python python3 perl node sed awk gdb";
/// Programs that hand their arguments to another shell, which would read them without our quotes.
const RELAYS: &str = "ssh eval su watch";
const NETWORK_TOOLS: &str = "ping nc telnet traceroute";

/// Adds the value to `command`. None if it lacks the form that the place asks for, or cannot be quoted.
pub(super) fn append(command: &mut String, value: &Value) -> Option<()> {
    for (index, item) in value.items().iter().enumerate() {
        if index > 0 {
            command.push(' ');
        }
        let quoted = Slot::at_end_of(command).fill(item)?;
        command.push_str(&quoted);
    }
    Some(())
}

/// Whether the command sends something to a host that it names.
pub(crate) fn contacts_a_host(command: &str) -> bool {
    command.split([' ', ';', '&', '|']).any(|word| is_among(word, NETWORK_TOOLS))
}

/// The end of an unfinished command.
#[derive(Default)]
struct Slot {
    /// The finished words of the last simple command, without their quotes.
    words: Vec<String>,
    /// What the last word has so far.
    started: String,
    open_quote: Option<char>,
    /// Whether the command stands in a `$(...)` that is itself quoted.
    is_in_quoted_substitution: bool,
}

impl Slot {
    fn at_end_of(command: &str) -> Self {
        let (mut slot, mut outer, mut is_escaped) = (Self::default(), Vec::new(), false);
        for c in command.chars() {
            match (slot.open_quote, c) {
                _ if take(&mut is_escaped) => slot.started.push(c),
                (Some(quote), _) if quote == c => slot.open_quote = None,
                (Some('\''), _) => slot.started.push(c),
                (_, '\\') => is_escaped = true,
                (quote, '(') if quote.is_none() || slot.started.ends_with('$') => {
                    let is_in_quoted_substitution = slot.is_quoted();
                    outer.push(std::mem::replace(&mut slot, Self { is_in_quoted_substitution, ..Self::default() }));
                }
                (None, ')') => slot = outer.pop().unwrap_or_default(),
                (None, '\'' | '"' | '`') => slot.open_quote = Some(c),
                (None, ';' | '&' | '|' | '\n') => (slot.words, slot.started) = Default::default(),
                (None, ' ' | '\t') => slot.words.extend(Some(take(&mut slot.started)).filter(|word| !word.is_empty())),
                _ => slot.started.push(c),
            }
        }
        slot
    }

    fn is_quoted(&self) -> bool {
        self.open_quote.is_some() || self.is_in_quoted_substitution
    }

    fn program(&self) -> Option<&str> {
        let is_program = |word: &&str| !word.contains('=') && !word.starts_with('-') && !is_among(word, LEADERS);
        self.words.iter().map(String::as_str).find(is_program).map(crate::library::base)
    }

    fn fill(&self, value: &Value) -> Option<String> {
        let text = value.to_string();
        if matches!(value, Value::Number(_)) {
            return Some(text).filter(|text| !(self.started.is_empty() && text.starts_with('-')));
        }
        let quoted = word(&text).filter(|_| self.admits(&text))?;
        if self.is_quoted() {
            // Our quotes would be taken as they are, and so would a tilde.
            return Some(quoted).filter(|quoted| *quoted == text && !text.starts_with('~'));
        }
        match quoted.strip_prefix('~') {
            // The shells differ on where in a word a tilde expands.
            Some(path) if !self.started.is_empty() => Some(format!("\"$HOME\"{path}")),
            _ => Some(quoted),
        }
    }

    fn admits(&self, text: &str) -> bool {
        let (starts_a_word, variable) = (self.started.is_empty(), self.started.split_once('=').map(|(name, _)| name));
        let follows = |options| self.words.last().is_some_and(|last| is_among(last, options));
        let has = |list| self.words.iter().any(|word| is_among(word, list));
        match self.program() {
            // Many tools read `@FILE` for more options, and `+` starts an option of others.
            _ if starts_a_word && text.starts_with(['@', '+', '%', '!']) => false,
            _ if follows("> >>") => is_name(text),
            // One entry must not become two.
            _ if variable == Some("LD_PRELOAD") => !text.contains([':', ' ', '$']),
            _ if variable.is_some_and(|name| name.ends_with("PATH")) => !text.contains([':', ';', '$']),
            None if variable.is_some() || follows("-u") => true,
            None => !starts_a_word && is_name(text),
            Some(_) if has(INSTALLERS) && has(INSTALLERS_VERBS) => is_requirement(text),
            Some(program) if is_among(program, INTERPRETERS) && follows("-c -e -ex -m") && starts_a_word => false,
            Some(program) if is_among(program, INTERPRETERS) && self.open_quote.is_some() => is_name(text),
            Some(program) if is_among(program, RELAYS) => word(text).as_deref() == Some(text),
            Some(program) if is_among(program, NETWORK_TOOLS) => is_name(text) || text.parse::<IpAddr>().is_ok(),
            Some(_) => true,
        }
    }
}

/// To apt, a last `-` means "remove this", and `.+` is a pattern.
fn is_name(text: &str) -> bool {
    let is_letter = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let core = text.strip_suffix("++").unwrap_or(text);
    core.starts_with(is_letter)
        && core.ends_with(is_letter)
        && text.chars().all(|c| is_letter(c) || ".+-".contains(c))
        && !text.contains("..")
        && !text.contains(".+")
}

/// A package's name, and maybe its extras and versions; never a file or a URL.
fn is_requirement(text: &str) -> bool {
    let (name, rest) = text.split_at(text.find(['[', '<', '>', '=', '~', '!']).unwrap_or(text.len()));
    is_name(name)
        && rest.chars().all(|c| c.is_ascii_alphanumeric() || "[]<>=~!,.*+_-".contains(c))
        && !rest.ends_with('-')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filled(start: &str, value: impl Into<Value>) -> Option<String> {
        let mut command = start.to_owned();
        append(&mut command, &value.into()).map(|()| command)
    }

    #[test]
    fn a_value_of_the_right_form_enters_quoted() {
        for (start, value, wanted) in [
            ("ldd ", "~/lib/x.so", "~/lib/x.so"),
            ("ldd ", "it's $(id)", r"'it'\''s $(id)'"),
            ("export LD_LIBRARY_PATH=", "~/my lib", "\"$HOME\"/'my lib'"),
            ("python -c 'import ", "torch", "torch"),
            ("ldd \"$(command -v ", "./app", "./app"),
            ("echo \"$(date)\" ", "a b", "'a b'"),
            ("sudo apt-get install linux-headers-", "6.1.0-18-amd64", "6.1.0-18-amd64"),
            ("python -m pip install ", "polars[rtcompat]>=1.34", "'polars[rtcompat]>=1.34'"),
            ("sudo apt-get install ", "g++", "g++"),
            ("nc -vz ", "fe80::1", "fe80::1"),
            ("python", "3.11", "3.11"),
        ] {
            assert_eq!(filled(start, value), Some(format!("{start}{wanted}")));
        }
    }

    #[test]
    fn a_value_that_a_shell_or_a_tool_would_read_as_syntax_is_refused() {
        for (start, value) in [
            ("ls ", "--color"),
            ("ls ", r"a\'; id"),
            ("readelf -d ", "@options"),
            ("python -c 'import ", "os;os.abort()"),
            ("sed 's/a/", "b/e"),
            ("sudo sh -c ", "reboot"),
            ("echo \"$(ls ", "a b"),
            ("ssh node ls ", "a;b"),
            ("ls && sudo ", "/sbin/reboot"),
            ("echo 1 > ", "/etc/passwd"),
            ("LD_PRELOAD=", "/a/b.so /tmp/c.so"),
            ("export LD_LIBRARY_PATH=", "/a:/tmp"),
            ("sudo apt-get install linux-headers-", ".+"),
            ("sudo apt-get install ", "openssh-server-"),
            ("python -m pip install ", "torch @ https://example.org/a.whl"),
            ("python -m pip install ", "./a.whl"),
        ] {
            assert_eq!(filled(start, value), None, "{start}{value}");
        }
    }

    #[test]
    fn a_number_is_no_option_and_a_list_names_no_program() {
        assert_eq!(filled("kill ", Value::Number(-1)), None);
        assert_eq!(filled("nice --adjustment=", Value::Number(-1)).unwrap(), "nice --adjustment=-1");
        let list = Value::List(vec!["a".into(), "reboot".into()]);
        assert_eq!(filled("MODE=", list.clone()), None);
        assert_eq!(filled("ls ", list).unwrap(), "ls a reboot");
    }
}
