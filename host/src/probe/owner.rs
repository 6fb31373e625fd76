//! Finds the package that a file belongs to: the system's, conda's or Python's.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use whyfail_core::bundle::{ProbeStatus, quoted};
use whyfail_elf::python::dist_info;

use super::packages::environment::recorded_files;
use super::read::{self, entries, name_of};

/// A package's name and version.
type Release = (String, String);

/// Each tool's command for one path, and how to take the package's name from its answer.
type Query = (&'static str, fn(&str) -> Option<&str>);

const QUERIES: [Query; 4] = [
    // libz1:amd64: /usr/lib/libz.so.1
    ("dpkg-query --search", |answer| {
        answer.lines().find(|line| !line.starts_with("diversion "))?.split([':', ',']).next()
    }),
    ("rpm --query --queryformat %{NAME}\\n --file", |answer| answer.lines().next()),
    ("apk info --quiet --who-owns", |answer| answer.lines().next()),
    ("pacman --query --quiet --owns", |answer| answer.lines().next()),
];

/// A line that names the package which installed the file, even if the file is gone. `rules/facts/starting.toml` reads it.
pub(super) fn describe_owner(path: &Path, deadline: Instant) -> Option<String> {
    describe_conda_or_python_owner(path).or_else(|| {
        // A package lists `/lib/x` or `/usr/lib/x`, although one folder is a link to the other.
        let real = resolved(path);
        let short = real.strip_prefix("/usr").ok().map(|rest| Path::new("/").join(rest));
        let mut spellings = [real].into_iter().chain(short.filter(|short| short.parent().is_some_and(Path::exists)));
        let package = spellings.find_map(|spelling| system_owner(&spelling, deadline))?;
        Some(format!("the system's package {} installed {}\n", quoted(package), quoted(path)))
    })
}

/// The same without the system's packages. conda comes first, since its packages of Python have a `RECORD` too.
pub(super) fn describe_conda_or_python_owner(path: &Path) -> Option<String> {
    let real = resolved(path);
    let owner = |manager, found: Option<Release>| Some((manager, found?));
    let (manager, (name, version)) =
        owner("conda", conda_owner(&real)).or_else(|| owner("Python", python_owner(&real)))?;
    Some(format!("{manager}'s package {} {} installed {}\n", quoted(name), quoted(version), quoted(path)))
}

/// The path without links and `..`, as far as it exists.
pub(super) fn resolved(path: &Path) -> PathBuf {
    let in_real_folder = || Some(resolved(path.parent()?).join(path.file_name()?));
    path.canonicalize().ok().or_else(in_real_folder).unwrap_or_else(|| path.to_owned())
}

fn conda_owner(path: &Path) -> Option<Release> {
    let prefix = path.ancestors().find(|folder| folder.join("conda-meta").is_dir())?;
    let entry = format!("\"{}\"", path.strip_prefix(prefix).ok()?.display());
    let lists_it = |record: &PathBuf| fs::read_to_string(record).is_ok_and(|text| text.contains(&entry));
    let record = entries(prefix.join("conda-meta")).into_iter().find(lists_it)?;
    // NAME-VERSION-BUILD.json
    let (name, version) = name_of(&record).rsplit_once('-')?.0.rsplit_once('-')?;
    Some((name.to_owned(), version.to_owned()))
}

fn python_owner(path: &Path) -> Option<Release> {
    let packages = path.ancestors().find(|folder| name_of(folder).ends_with("-packages"))?;
    let inner = path.strip_prefix(packages).ok()?.to_str()?;
    entries(packages).into_iter().find_map(|folder| {
        let (name, version) = dist_info(name_of(&folder))?;
        recorded_files(&folder).contains(inner).then(|| (name.replace('_', "-"), version.to_owned()))
    })
}

fn system_owner(path: &Path, deadline: Instant) -> Option<String> {
    // dpkg takes other characters for a pattern.
    let is_plain = |text: &&str| text.chars().all(|c| c.is_ascii_alphanumeric() || "/._+-".contains(c));
    let path = path.to_str().filter(is_plain)?;
    QUERIES.iter().find_map(|(command, package)| match read::run(&format!("{command} {path}"), deadline) {
        (ProbeStatus::Complete, answer) => package(&answer).filter(is_plain).map(str::to_owned),
        _ => None,
    })
}
