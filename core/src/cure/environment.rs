//! Variables, search paths, limits, and the mode and line ends of a file.

use std::collections::BTreeSet;

use super::{Action, Filled, Need, Plan, Resource, Setting};
use crate::shell::word;

/// The kernel's default for `fs.nr_open`, which even root cannot pass.
const MAX_OPEN_FILES: u64 = 1 << 20;

/// How a rule names the folder that conda installs libraries in.
const CONDA_LIBRARIES: &str = "$CONDA_PREFIX/lib";

/// What the needs do to one search path.
#[derive(Default)]
struct PathEdit<'n> {
    /// Each entry's value, and the word that gives it.
    added: Vec<(String, String)>,
    from_input: Vec<String>,
    removed: Vec<&'n str>,
}

pub(super) fn add(plan: &mut Plan, needs: &[Need], setting: &Setting) -> Option<()> {
    let mut paths: Vec<(&str, PathEdit)> = Vec::new();
    for need in needs {
        match need {
            Need::Executable(Filled { text, .. }) => {
                plan.push(format!("chmod u+x {}", word(text)?), Action::MakeExecutable(text.clone()));
            }
            Need::UnixLineEnds(Filled { text, .. }) => {
                let backup = if setting.is_unattended { ".crlf" } else { "" };
                plan.push(format!(r"sed -i{backup} 's/\r$//' {}", word(text)?), Action::UnixLineEnds(text.clone()));
            }
            Need::Interpreter { script, interpreter } => {
                set_interpreter(plan, &script.text, &interpreter.text, setting)?
            }
            Need::Set { variable, value } if current(setting, variable) != Some(Some(&value.text)) => {
                let from_input = if value.is_spelled() { Vec::new() } else { vec![value.text.clone()] };
                let action = Action::Variable { name: variable.clone(), value: Some(value.text.clone()), from_input };
                plan.push(format!("export {variable}={}", word(&value.text)?), action);
            }
            Need::Unset { variable } if current(setting, variable) != Some(None) => unset(plan, variable),
            Need::Limit(resource, value) => raise(plan, *resource, value.as_ref(), setting)?,
            Need::PathAdd { variable, entry } if entry.is_spelled() && entry.text == CONDA_LIBRARIES => {
                edit_of(&mut paths, variable).added.push(conda_libraries(setting)?);
            }
            Need::PathAdd { variable, entry } => {
                let edit = edit_of(&mut paths, variable);
                edit.added.push((entry.text.clone(), entry_word(&entry.text)?));
                if !entry.is_spelled() {
                    edit.from_input.push(entry.text.clone());
                }
            }
            Need::SitePathAdd { variable, folder } => {
                edit_of(&mut paths, variable).added.push(in_site_packages(&folder.text, setting)?);
            }
            Need::PathRemove { variable, entry } => edit_of(&mut paths, variable).removed.push(&entry.text),
            _ => {}
        }
    }
    paths.into_iter().try_for_each(|(variable, edit)| edit_path(plan, variable, edit, setting))
}

/// None if the environment is unknown, and `Some(None)` if it lacks the variable.
fn current<'s>(setting: &'s Setting, variable: &str) -> Option<Option<&'s String>> {
    setting.observed.as_ref().map(|observed| observed.variables.get(variable))
}

/// Replaces the old program, with an `env` before it, and keeps its options.
fn set_interpreter(plan: &mut Plan, script: &str, interpreter: &str, setting: &Setting) -> Option<()> {
    // The path goes into sed's own language, and the kernel ends it at a space.
    if !interpreter.starts_with('/') || !interpreter.chars().all(|c| super::tables::is_name_char(c) || c == '/') {
        return None;
    }
    let backup = if setting.is_unattended { ".orig" } else { "" };
    let command = format!("sed -E -i{backup} '1s,^#! *([^ ]*/env +)?[^ ]+,#!{interpreter},' {}", word(script)?);
    plan.push(command, Action::Interpreter { script: script.to_owned(), interpreter: interpreter.to_owned() });
    Some(())
}

fn unset(plan: &mut Plan, variable: &str) {
    plan.push(
        format!("unset {variable}"),
        Action::Variable { name: variable.into(), value: None, from_input: Vec::new() },
    );
}

/// A limit of `None` is unlimited. The result is `None` if the limit cannot be raised.
fn raise(plan: &mut Plan, resource: Resource, value: Option<&Filled>, setting: &Setting) -> Option<()> {
    let value = value.filter(|value| value.text != "unlimited").map(|value| value.text.parse::<u64>());
    let (mut value, option) = (value.transpose().ok()?, resource.option());
    let observed = setting.observed.as_ref();
    let Some(&(soft, hard)) = observed.and_then(|observed| observed.limits.get(&resource)) else {
        let shown = value.map_or_else(|| format!("\"$(ulimit -H{option})\""), |value| value.to_string());
        plan.push(format!("ulimit -S{option} {shown}"), Action::Limit { resource, value });
        return Some(());
    };
    let passes_hard = soft == hard && observed.is_some_and(|observed| observed.may_raise_hard_limits);
    let ceiling = if passes_hard { (resource == Resource::OpenFiles).then_some(MAX_OPEN_FILES) } else { hard };
    value = value.into_iter().chain(ceiling).min();
    let is_higher = soft.is_some_and(|soft| value.is_none_or(|value| value > soft));
    if !is_higher {
        return None;
    }
    let shown = value.map_or_else(|| "unlimited".to_owned(), |value| value.to_string());
    let only_soft = if passes_hard { "" } else { "S" };
    plan.push(format!("ulimit -{only_soft}{option} {shown}"), Action::Limit { resource, value });
    Some(())
}

fn edit_of<'p, 'n>(paths: &'p mut Vec<(&'n str, PathEdit<'n>)>, variable: &'n str) -> &'p mut PathEdit<'n> {
    let at = paths.iter().position(|(name, _)| *name == variable).unwrap_or(paths.len());
    if at == paths.len() {
        paths.push((variable, PathEdit::default()));
    }
    &mut paths[at].1
}

/// A relative entry would name another folder after the next `cd`.
pub(super) fn entry_word(entry: &str) -> Option<String> {
    if entry.is_empty() || entry.contains([':', ';']) {
        return None;
    }
    let below = |folder: &str, path: &str| Some(format!("\"${folder}\"{}", word(&format!("/{path}"))?));
    match entry {
        "." => Some("\"$PWD\"".to_owned()),
        _ if entry.starts_with("~/") => below("HOME", &entry[2..]),
        // The loader looks a bare name in `LD_PRELOAD` up by itself.
        _ if entry.starts_with('/') || !entry.contains('/') && crate::library::is_library_file(entry) => word(entry),
        _ => below("PWD", entry.trim_start_matches("./")),
    }
}

fn conda_libraries(setting: &Setting) -> Option<(String, String)> {
    match setting.conda.as_ref().and_then(|conda| conda.prefix.as_ref()) {
        Some(prefix) => Some((format!("{prefix}/lib"), entry_word(&format!("{prefix}/lib"))?)),
        None => Some((String::new(), format!("\"{CONDA_LIBRARIES}\""))),
    }
}

fn in_site_packages(folder: &str, setting: &Setting) -> Option<(String, String)> {
    if folder.contains("..") || !folder.chars().all(|c| super::tables::is_name_char(c) || c == '/') {
        return None;
    }
    let python = setting.python.as_ref().filter(|python| !python.is_externally_managed);
    match python.and_then(|python| python.site_packages.as_ref()) {
        Some(site) => Some((format!("{site}/{folder}"), entry_word(&format!("{site}/{folder}"))?)),
        None => {
            let interpreter = if python.is_some() { setting.interpreter()? } else { "python".to_owned() };
            let site = format!("$({interpreter} -c 'import site; print(site.getsitepackages()[0])')");
            Some((String::new(), format!("\"{site}/{folder}\"")))
        }
    }
}

fn edit_path(plan: &mut Plan, variable: &str, mut edit: PathEdit, setting: &Setting) -> Option<()> {
    let is_same = |a: &str, b: &str| a.trim_end_matches('/') == b.trim_end_matches('/');
    let mut seen = BTreeSet::new();
    edit.added.retain(|(_, word)| seen.insert(word.clone()));
    let new = edit.added.iter().map(|(_, word)| word.as_str()).collect::<Vec<_>>().join(":");
    let Some(old) = current(setting, variable) else { return edit_unseen_path(plan, variable, &new, edit) };

    let separators: &[char] = if variable == "LD_PRELOAD" { &[':', ' '] } else { &[':'] };
    let old: Vec<&str> = old.iter().flat_map(|old| old.split(separators)).filter(|entry| !entry.is_empty()).collect();
    let is_removed = |entry: &str| edit.removed.iter().any(|removed| is_same(entry, removed));
    let kept: Vec<&str> = old.iter().copied().filter(|entry| !is_removed(entry)).collect();
    let entries: Vec<&str> = edit.added.iter().map(|(entry, _)| entry.as_str()).collect();
    if kept.len() == old.len() && entries.len() <= old.len() && entries.iter().zip(&old).all(|(a, b)| is_same(a, b)) {
        return Some(());
    }
    let rest = match (kept.is_empty(), kept.len() == old.len()) {
        (true, _) => String::new(),
        (false, true) => format!("\"${variable}\""),
        (false, false) => word(&kept.join(":"))?,
    };
    let shown = [new, rest].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(":");
    if shown.is_empty() {
        unset(plan, variable);
    } else {
        let value = Some([entries, kept].concat().join(":"));
        let action = Action::Variable { name: variable.into(), value, from_input: edit.from_input };
        plan.push(format!("export {variable}={shown}"), action);
    }
    Some(())
}

fn edit_unseen_path(plan: &mut Plan, variable: &str, new: &str, edit: PathEdit) -> Option<()> {
    let action = Action::Variable { name: variable.into(), value: None, from_input: edit.from_input };
    if !edit.removed.is_empty() {
        let pattern = |entry: &&str| {
            let entry = entry.trim_end_matches('/');
            let slashed = if crate::library::is_library_file(entry) {
                None
            } else {
                Some(format!(" -e {}", word(&format!("{entry}/"))?))
            };
            Some(format!(" -e {}{}", word(entry)?, slashed.unwrap_or_default()))
        };
        let patterns = edit.removed.iter().map(pattern).collect::<Option<String>>()?;
        let others = format!(r#"echo "${variable}" | tr : '\n' | grep -vxF{patterns} | paste -sd :"#);
        plan.push(format!("export {variable}=\"$({others})\""), action.clone());
    }
    if !new.is_empty() {
        plan.push(format!("export {variable}={new}${{{variable}:+:${variable}}}"), action);
    }
    Some(())
}
