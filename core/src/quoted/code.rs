//! The signs by which one line is source code or a command, in any common language.

use crate::command::Prompt;

/// Words that start a statement.
const KEYWORDS: &[&str] = &[
    "if", "elif", "elsif", "else", "for", "while", "switch", "case", "try", "catch", "except", "with", "def", "class",
    "fn", "func", "function", "pub", "return", "raise", "throw", "assert", "const", "let", "var", "static", "final",
    "private", "public", "typedef", "extern", "struct", "enum",
];

/// Words that a string follows directly in code, and not in a message that was wrapped.
const TAKING_A_STRING: &[&str] = &[
    "if", "elif", "elsif", "case", "when", "return", "raise", "throw", "assert", "echo", "print", "printf", "puts",
    "die", "abort",
];

const DIRECTIVES: &[&str] =
    &["#include", "#define", "#if", "#endif", "#else", "#pragma", "#error ", "#warning ", "#!/"];

/// Programs whose argument is a text to look for.
const SEARCHERS: &[&str] = &["grep", "egrep", "fgrep", "zgrep", "rg", "ag", "awk", "sed", "findstr"];

/// Where a match starts, with the offset of the mark that opens the string or comment.
pub(super) enum Position {
    Plain,
    Literal { at: usize },
    Comment { at: usize },
}

/// Where the text after `before` stands, if the line is code.
pub(super) fn position(before: &str) -> Position {
    let bytes = before.as_bytes();
    let is_word = |at: Option<usize>| at.and_then(|at| bytes.get(at)).is_some_and(u8::is_ascii_alphanumeric);
    let mut open = None;
    for (at, &byte) in bytes.iter().enumerate() {
        let previous = at.checked_sub(1);
        // Not the apostrophe of "can't", though Python puts a letter before a string.
        let has_prefix = previous.is_some_and(|letter| b"frbu".contains(&bytes[letter])) && !is_word(at.checked_sub(2));
        let opens = byte == b'"'
            || byte == b'\'' && (!is_word(previous) || has_prefix)
            || byte == b'`' && before[..at].ends_with('(');
        let starts_comment = || {
            previous.is_none_or(|previous| bytes[previous].is_ascii_whitespace())
                && ["//", "/*", "# ", "#\t"].iter().any(|mark| bytes[at..].starts_with(mark.as_bytes()))
        };
        match open {
            Some(start) if bytes[start] == byte && !(is_word(previous) && is_word(Some(at + 1))) => open = None,
            None if opens => open = Some(at),
            None if b"/#".contains(&byte) && starts_comment() && !bytes[at..].windows(2).any(|pair| pair == b"*/") => {
                return Position::Comment { at };
            }
            _ => {}
        }
    }
    open.map_or(Position::Plain, |at| Position::Literal { at })
}

/// The code in a line that a debugger, a compiler, IPython or `grep -n` has numbered.
pub(super) fn without_gutter(line: &str) -> &str {
    let after_file = line.split_once(':').filter(|(file, _)| file.contains('.') && !file.contains(' '));
    let numbered = after_file.map_or_else(|| line.trim_start_matches(['-', '>', '│', '❱', ' ']), |(_, rest)| rest);
    let rest = numbered.trim_start_matches(|c: char| c.is_ascii_digit());
    if rest.len() < numbered.len() && rest.starts_with([' ', '\t', ':']) {
        rest.trim_start_matches([' ', '\t', ':', '|', '│'])
    } else {
        line
    }
}

/// Splits off a name such as `std::cerr` or `self.log.error`.
fn name(text: &str) -> (&str, &str) {
    let is_start = text.starts_with(|c: char| c.is_ascii_alphabetic() || "_$".contains(c));
    let len = text.find(|c: char| !c.is_ascii_alphanumeric() && !"_$.:->!".contains(c)).unwrap_or(text.len());
    text.split_at(if is_start { len } else { 0 })
}

fn starts_with_keyword(line: &str, keywords: &[&str]) -> bool {
    keywords.contains(&name(line.trim_start_matches(['}', ' '])).0.trim_end_matches(':'))
}

/// Whether a word like `error: ` stands before the first string. Messages have such words, and code has none.
fn has_colon(line: &str) -> bool {
    let code = line.split(['"', '\'']).next().unwrap_or(line);
    let declares_types = ["def ", "fn ", "pub ", "let ", "const "].iter().any(|keyword| line.starts_with(keyword));
    !declares_types && code.match_indices(": ").any(|(at, _)| !code[..at].ends_with(' '))
}

fn is_assignment(line: &str) -> bool {
    let (target, rest) = name(line);
    let rest = rest.strip_prefix('[').and_then(|rest| rest.split_once(']')).map_or(rest, |(_index, rest)| rest);
    !target.is_empty() && [" = ", " += ", " := ", " << "].iter().any(|operator| rest.starts_with(operator))
}

fn is_call(line: &str) -> bool {
    let (function, rest) = name(line);
    !function.is_empty() && rest.starts_with('(')
}

/// Whether a line can be nothing but code.
pub(super) fn is_statement(line: &str) -> bool {
    if DIRECTIVES.iter().any(|directive| line.starts_with(directive)) {
        return true;
    }
    let line = [" //", " /*", " # "]
        .iter()
        .find(|mark| line.contains(**mark))
        .and_then(|mark| line.split_once(mark))
        .map_or(line, |(code, _)| code)
        .trim_end();
    if !line.ends_with([';', '{', ':', ')']) || has_colon(line) && !line.starts_with("case ") {
        return false;
    }
    let has_keyword = starts_with_keyword(line, KEYWORDS);
    match line.as_bytes()[line.len() - 1] {
        b';' => has_keyword || is_assignment(line) || line.ends_with(");") && (is_call(line) || line.contains(" = ")),
        b'{' => has_keyword || line.ends_with(") {"),
        b':' => has_keyword && (line.contains(['(', '[', '=', '"', '_']) || line.split(' ').count() <= 2),
        _ => ["raise ", "throw new ", "return "].iter().any(|start| line.strip_prefix(start).is_some_and(is_call)),
    }
}

/// Whether a line is likely to be code, though a program's output may look the same.
pub(super) fn looks_like_code(line: &str) -> bool {
    let is_bare = ["}", "};", "]", ")", "fi", "done", "end"].contains(&line);
    !has_colon(line) && (is_bare || is_assignment(line) || is_call(line) || starts_with_keyword(line, KEYWORDS))
}

/// Whether the text before a string or a comment is free of a message's words.
pub(super) fn may_be_code(lead: &str) -> bool {
    let is_one_word = !lead.trim_end().contains(' ') && !lead.trim_end().ends_with(':');
    is_one_word || looks_like_code(lead) || lead.trim_end().ends_with([',', '(']) && !has_colon(lead)
}

/// Whether the mark at `at` starts a comment whatever stands around its line. A JVM starts its reports with `#`.
pub(super) fn is_comment(before: &str, at: usize) -> bool {
    let code = before[..at].trim_end();
    if code.is_empty() {
        before.starts_with('/')
    } else {
        code.ends_with([';', ',']) && !has_colon(code) || is_assignment(code)
    }
}

/// Whether a shell wrote the line under `set -x`.
pub(super) fn is_traced(line: &str) -> bool {
    let Some(command) = line.strip_prefix('+').and_then(|rest| rest.trim_start_matches('+').strip_prefix(' ')) else {
        return false;
    };
    let program = command.split(' ').next().unwrap_or(command);
    let is_program = program.starts_with(|c: char| c.is_ascii_lowercase() || "./".contains(c));
    if command.ends_with("+++") {
        return false; // This is strace's last line.
    }
    ["[", "[[", "'['"].contains(&program) || (is_program || program.contains('=')) && !has_colon(command)
}

/// Whether a search program, or the option of one, is the last thing in a text.
fn ends_with_searcher(lead: &str) -> bool {
    let is_option = |word: &&str| word.starts_with('-') || word.bytes().all(|byte| byte.is_ascii_digit());
    lead.split([' ', '|', '(']).rfind(|word| !is_option(word)).is_some_and(|word| SEARCHERS.contains(&word))
}

/// Whether the match is the one word that a search program is given.
pub(super) fn is_sought(before: &str, matched: &str) -> bool {
    before.ends_with(' ') && !matched.contains(' ') && ends_with_searcher(before)
}

/// Whether code that reads `lead` takes the string that `rest` starts with. A program also prints strings, as in
/// `msg="..."`, `OSError(28, '...')`, JSON, and the calls that strace and gdb list.
pub(super) fn takes_literal(lead: &str, rest: &str) -> bool {
    let tail = rest[1..].split_once(&rest[..1]).map(|(_, tail)| tail.trim_end());
    if ends_with_searcher(lead) || lead.contains(['$', '#', '%', '❯', '➜']) && tail.is_some() && is_typed(lead) {
        return true;
    }
    let lead = lead.strip_suffix(['f', 'r']).filter(|lead| lead.ends_with([' ', '('])).unwrap_or(lead).trim_end();
    let is_condition = starts_with_keyword(lead, TAKING_A_STRING) && !lead.starts_with("when ");
    if has_colon(lead) && !lead.starts_with("case ") || lead.ends_with(':') && !is_condition {
        return false;
    }
    let last_word = lead.rsplit([' ', '\t']).next().unwrap_or(lead);
    let is_operand = ["==", "!=", "===", "=~", "<<", "+="].contains(&last_word) && looks_like_code(lead);
    let is_tested = tail.is_some_and(|tail| tail.starts_with(" in ") || tail.starts_with(" not in "))
        && (is_condition
            || ["", "or", "and", "="].contains(&last_word) && tail.is_some_and(|tail| tail.ends_with([':', ')'])));
    let is_argument = TAKING_A_STRING.contains(&last_word)
        && (is_condition || lead == last_word || ["&&", "||", "then", ";"].iter().any(|mark| lead.contains(mark)));
    let is_declared = lead.ends_with(" =")
        && (starts_with_keyword(lead, KEYWORDS)
            || is_assignment(&format!("{lead} ")) && (!lead.contains(char::is_lowercase) || lead.ends_with("] =")));
    // An arm of a `match`, or a row of a table in C.
    let is_listed = !lead.contains('"')
        && tail.is_some_and(|tail| lead.ends_with(" =>") && tail == "," || lead.starts_with("{ ") && tail == " },");
    is_listed
        || is_operand
        || is_tested
        || is_argument
        || is_declared
        || lead.starts_with("git commit")
        || is_called_with(lead, tail)
}

/// Whether a command was typed after a prompt, with no output run into its line.
fn is_typed(lead: &str) -> bool {
    Prompt::parse(lead).is_some_and(|prompt| !prompt.command.is_empty() && !has_colon(prompt.command))
}

/// Whether `lead` opens a call in source code. `tail` follows the string, unless an escaped line end has cut it.
fn is_called_with(lead: &str, tail: Option<&str>) -> bool {
    let is_open = lead.matches('(').count() > lead.matches(')').count();
    let ends_as_code = tail.is_none_or(|tail| {
        let tail = tail.split(" # ").next().unwrap_or(tail).trim_end_matches([' ', '\t', '\\']);
        (tail.is_empty() || tail.ends_with([')', ';', ',', '{', ':', '?', '+'])) && !tail.contains(") = ")
    });
    if !is_open || !ends_as_code {
        return false;
    }
    if starts_with_keyword(lead, KEYWORDS) {
        return true;
    }
    let call = lead.split_once(" = ").filter(|_| is_assignment(lead)).map_or(lead, |(_, value)| value);
    let call = name(call).1.strip_prefix('=').filter(|value| name(value).0.contains('.')).unwrap_or(call);
    let function = name(call.trim_start_matches('.')).0;
    let last = function.rsplit(['.', ':']).next().unwrap_or(function);
    // A value prints itself as its type's name with the fields in parentheses.
    let is_type = last.starts_with(char::is_uppercase) && last.contains(char::is_lowercase);
    let is_exception =
        ["Error", "Exception", "Warning"].iter().any(|end| last.len() > end.len() && last.ends_with(end));
    // strace puts the file descriptor first, and its line may be cut before the result.
    let is_system_call = ["write", "writev", "read", "sendto", "recvfrom"].contains(&function);
    is_call(call.trim_start_matches('.')) && !is_exception && !is_system_call && (!is_type || last != function)
}

/// Whether a text holds a word like `OSError:` after the offset `from`, outside any string or comment.
pub(super) fn names_an_exception(text: &str, from: usize) -> bool {
    let labels = ["Error:", "Exception:"].into_iter().flat_map(|label| text.match_indices(label));
    labels.filter(|&(at, _)| at >= from).any(|(at, _)| matches!(position(&text[..at]), Position::Plain))
}
