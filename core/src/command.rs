//! Shell prompts, and the command lines that are typed after them.

use crate::library::base;
use crate::word::is_among;

/// Programs that only start the rest of the line.
const WRAPPERS: &[&str] = &["sudo", "env", "time", "nohup", "exec", "valgrind"];

/// Programs that run a script, which names the work better than they do.
const INTERPRETERS: &[&str] =
    &["python", "bash", "sh", "node", "java", "perl", "ruby", "Rscript", "torchrun", "srun", "mpirun", "uv", "run"];

/// Programs that look at another program's failure.
const DEBUGGERS: &[&str] = &["gdb", "cuda-gdb", "lldb", "strace", "ltrace", "compute-sanitizer"];

/// Programs that end as the program that they start does, so that its crash looks like theirs.
const LAUNCHERS: &str = "docker docker-compose podman nerdctl kubectl singularity apptainer enroot chroot ssh srun mpirun \
    mpiexec timeout nice taskset numactl xargs";

/// Programs that do so under their `run` or `exec`, and otherwise work themselves.
const PROJECT_TOOLS: &str = "conda mamba micromamba uv poetry pixi cargo npm bazel";

/// `#` also starts a comment, and `%` ends a number. Alone, they are a prompt only before a path or one of these.
const COMMON_PROGRAMS: &str = "apt apt-get cargo cat cmake conda coredumpctl dkms dmesg dnf docker find gdb getconf grep \
    journalctl ldconfig ldd ls lscpu lsmod lspci make modinfo modprobe nm node npm nvcc nvidia-smi objdump pip pip3 \
    python python3 readelf rpm strings sudo systemctl uname yum";

/// A prompt with its folder and environment is shorter than this.
pub(crate) const MAX_PROMPT_BYTES: usize = 256;

/// A line of a terminal session that starts with a prompt.
#[derive(Debug, PartialEq)]
pub(crate) struct Prompt<'a> {
    /// Empty if nothing was typed.
    pub command: &'a str,
    pub host: Option<&'a str>,
    /// The `(name)` of each environment that stands before the prompt; may be empty.
    pub environments: &'a str,
}

impl<'a> Prompt<'a> {
    /// Reads `$ make`, `(base) ana@box:~$ make`, `[root@box ~]# make`, `/app # make`, `ana@box src % make` and the like.
    pub fn parse(line: &'a str) -> Option<Self> {
        let (environments, line) = line.split_at(line.len() - without_environments(line).len());
        if let Some(rest) = line.strip_prefix('➜') {
            return Some(Self { command: after_arrow_prompt(rest), host: None, environments });
        }
        let is_sign = |&(at, sign): &(usize, char)| {
            "$#%❯".contains(sign) && line[at + sign.len_utf8()..].chars().next().is_none_or(|next| next == ' ')
        };
        let (at, sign) = line.char_indices().take_while(|&(at, _)| at < MAX_PROMPT_BYTES).find(is_sign)?;
        let (lead, command) = (line[..at].trim_end(), line[at + sign.len_utf8()..].trim());
        if let Some(host) = login_host(lead) {
            return Some(Self { command, host: Some(host), environments });
        }
        let is_shell_or_folder = !lead.contains(' ')
            && (lead.starts_with(['~', '/'])
                || lead.contains(":~")
                || ["bash-", "sh-", "└─"].iter().any(|start| lead.starts_with(start)));
        let is_prompt = match sign {
            '$' | '❯' => (lead.is_empty() || is_shell_or_folder) && starts_like_a_command(command),
            _ => (lead.is_empty() || is_shell_or_folder) && starts_with_known_program(command),
        };
        is_prompt.then_some(Self { command, host: None, environments })
    }
}

/// conda and venv put `(name) ` before the prompt.
fn without_environments(mut line: &str) -> &str {
    while let Some((_, rest)) =
        line.strip_prefix('(').and_then(|rest| rest.split_once(')')).filter(|(name, _)| !name.contains(' '))
    {
        line = rest.trim_start();
    }
    line
}

/// Oh My Zsh's `➜  src git:(main) ✗ make`.
fn after_arrow_prompt(rest: &str) -> &str {
    let mut command = rest.trim_start().split_once(' ').map_or("", |(_folder, command)| command);
    for mark in ["git:(", "✗"] {
        if command.starts_with(mark) {
            command = command.split_once(' ').map_or("", |(_, command)| command);
        }
    }
    command.trim()
}

/// The host in `ana@box:~/src`, `[ana@box src]` or `ana@box src`.
fn login_host(lead: &str) -> Option<&str> {
    let is_name_char = |c: char| c.is_ascii_alphanumeric() || "-_.<>*".contains(c);
    let (user, place) = lead.trim_start_matches('[').split_once('@')?;
    let (host, folder) = place.split_at(place.find(|c| !is_name_char(c)).unwrap_or(place.len()));
    let is_folder = folder.starts_with(":~") || folder.starts_with(":/") || folder.split_whitespace().count() <= 1;
    (!user.is_empty() && user.chars().all(is_name_char) && !host.is_empty() && is_folder).then_some(host)
}

fn starts_like_a_command(command: &str) -> bool {
    command.starts_with(|c: char| c.is_ascii_alphabetic() || "./~$(\"".contains(c))
}

fn starts_with_known_program(command: &str) -> bool {
    let program = command.split(' ').next().unwrap_or_default();
    program.starts_with("./") || is_among(program, COMMON_PROGRAMS)
}

/// The words of a command from its program on: without `sudo` and variables before it.
fn words(command: &str) -> impl Iterator<Item = &str> {
    let words = command.split_whitespace().map(|word| word.trim_matches(['"', '\'']));
    words.skip_while(|word| word.contains('=') || WRAPPERS.contains(word))
}

/// The command as it compares with another: `sudo /usr/bin/dmesg  -T` is `dmesg -T`.
pub(crate) fn normalised(command: &str) -> String {
    let mut words: Vec<&str> = words(command).collect();
    if let Some(program) = words.first_mut().filter(|program| program.contains("bin/")) {
        *program = base(program);
    }
    words.join(" ")
}

/// The programs and files that a command names. Two commands that share one are about the same work.
/// It is empty where the command could be about any, as a debugger or `python -c` can.
pub(crate) fn subjects(command: &str) -> Vec<String> {
    let names: Vec<&str> = words(command).map(base).collect();
    let is_interpreter =
        |name: &str| INTERPRETERS.contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'));
    match names[..] {
        [program, ..] if DEBUGGERS.contains(&program) => Vec::new(),
        [program, "-c", ..] if is_interpreter(program) => Vec::new(),
        _ => {
            let is_subject = |name: &&str| name.starts_with(char::is_alphabetic) && !is_interpreter(name);
            names.into_iter().filter(is_subject).map(str::to_owned).collect()
        }
    }
}

/// Whether the command only starts the program that may crash, and so is never to blame.
pub(crate) fn is_launcher(command: &str) -> bool {
    let mut words = words(command);
    let (name, verb) = (base(words.next().unwrap_or_default()), words.next());
    is_among(name, LAUNCHERS) || is_among(name, PROJECT_TOOLS) && matches!(verb, Some("run" | "exec"))
}

/// The program's name; for Python, also what it was asked to run.
pub(crate) fn program(command: &str) -> Option<String> {
    // Any part of a pipeline or list could be the one that died.
    if command.contains(['|', '&', ';', '(']) || is_launcher(command) {
        return None;
    }
    let is_python = |name: &str| base(name).starts_with("python");
    match words(command).collect::<Vec<_>>()[..] {
        ["import", module, ..] => Some(format!("import {module}")),
        [python, "-c", "import" | "from", module, ..] if is_python(python) => Some(format!("import {module}")),
        [python, script, ..] if is_python(python) && script.ends_with(".py") => {
            Some(format!("{} {}", base(python), base(script)))
        }
        [name, ..] if !name.starts_with(['-', '$']) => Some(name.into()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_prompts_of_common_shells() {
        for (line, host) in [
            ("$ ./app -v", None),
            ("# ./app -v", None),
            ("(base) (venv) ana@box:~/my src$ ./app -v", Some("box")),
            ("[root@box ~]# ./app -v", Some("box")),
            ("ana@box src % ./app -v", Some("box")),
            ("bash-5.1$ ./app -v", None),
            ("/app # ./app -v", None),
            ("➜  src git:(main) ✗ ./app -v", None),
            ("❯ ./app -v", None),
        ] {
            assert_eq!(
                Prompt::parse(line).map(|prompt| (prompt.command, prompt.host)),
                Some(("./app -v", host)),
                "{line}"
            );
        }
        assert_eq!(
            Prompt::parse("(ml) ana@box:~$"),
            Some(Prompt { command: "", host: Some("box"), environments: "(ml) " })
        );
    }

    #[test]
    fn other_lines_with_those_signs_are_no_prompts() {
        for line in ["# a comment", "the cost is 5$ each", "45% done", "$ 12.50", "mail ana@box.org if 90% fail", "#"] {
            assert_eq!(Prompt::parse(line), None, "{line}");
        }
    }

    #[test]
    fn a_script_names_the_work_and_its_interpreter_does_not() {
        assert_eq!(subjects("sudo N=2 /usr/bin/python3.11 -u tools/fit.py"), ["fit.py"]);
        assert!(subjects("gdb python core").is_empty() && subjects("python -c 'import mesh'").is_empty());
    }
}
