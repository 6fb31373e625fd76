//! Files that were installed together: a Python environment, a wheel or a plain folder.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::Result;
use whyfail_core::Version;
use whyfail_core::library::{is_library_file, stem};

use super::deb::Deb;
use crate::format::Elf;
use crate::fs::{DirEntry, FileKind};
use crate::loader::files::Files;
use crate::loader::process::Surroundings;
use crate::paths::{is_addon, name_of, without_dots};
use crate::python::dist_info;

const SITE_FOLDERS: &[&str] = &["site-packages", "dist-packages"];

/// Prefixes of library names, each with the prefixes of the packages that install such libraries.
const BROUGHT_BY: &[(&[&str], &[&str])] = &[
    (&["libtorch", "libc10", "libshm."], &["torch"]),
    (&["libcu", "libnv", "libnccl", "libnpp"], &["nvidia", "cuda", "torch", "tensorrt"]),
];

/// Files that are judged together: what one Python distribution installed, or else one top-level folder.
#[derive(Default)]
pub struct Package {
    pub version: Option<String>,
    pub files: Vec<PathBuf>,
    /// It declares that it runs on any platform, so whatever native files it has are extras.
    pub is_pure: bool,
}

pub struct Install<'a> {
    files: &'a Files<'a>,
    pub packages: BTreeMap<String, Package>,
    pub interpreter: Option<PathBuf>,
    /// Python's series, such as 3.11.
    pub python: Option<String>,
    pub is_python: bool,
    /// The names of the packages that would be installed with it and are not here to look at.
    pub requires: Vec<String>,
    /// The names of the libraries that the installer wrote, whether or not they are still there.
    pub recorded: BTreeSet<String>,
    /// Set if the files are those of a Debian package.
    pub deb: Option<Deb>,
    libraries: Vec<PathBuf>,
    owners: HashMap<PathBuf, String>,
}

impl<'a> Install<'a> {
    pub fn new(files: &'a Files<'a>) -> Self {
        Self {
            files,
            packages: BTreeMap::new(),
            interpreter: None,
            python: None,
            is_python: false,
            requires: Vec::new(),
            recorded: BTreeSet::new(),
            deb: None,
            libraries: Vec::new(),
            owners: HashMap::new(),
        }
    }

    /// The Python environment that holds `path`, if any.
    pub fn around(files: &'a Files<'a>, path: &Path) -> Result<Option<Self>> {
        let Some(site) = path.ancestors().find(|folder| SITE_FOLDERS.contains(&name_of(folder).as_str())) else {
            return Ok(None);
        };
        let mut install = Self::new(files);
        install.python = site.parent().and_then(python_series);
        // As in `PREFIX/lib/python3.11/site-packages`.
        let prefix = site.ancestors().nth(3);
        install.interpreter = prefix.and_then(|prefix| install.interpreter_in(prefix));
        install.add_site(site)?;
        if let Some(prefix) = prefix {
            install.add_base_site(prefix)?;
        }
        Ok(Some(install))
    }

    pub fn folder(files: &'a Files<'a>, root: &Path) -> Result<Self> {
        let (mut install, fs) = (Self::new(files), files.fs);
        let (is_venv, is_conda) = (fs.is_file(&root.join("pyvenv.cfg")), fs.is_dir(&root.join("conda-meta")));
        let libraries = ["lib", "lib64"].iter().flat_map(|lib| fs.list(&root.join(lib)));
        let pythons: BTreeSet<PathBuf> = libraries.filter_map(|entry| fs.canonicalize(&entry).ok()).collect();
        let pythons =
            pythons.into_iter().filter(|path| python_series(path).is_some() && fs.is_dir(&path.join(SITE_FOLDERS[0])));
        let mut pythons: Vec<PathBuf> = pythons.collect();
        if !is_venv && !is_conda && (pythons.is_empty() || !fs.exists(&root.join("bin/python3"))) {
            install.add_tree(root, true)?;
            if install.packages.is_empty() {
                // A plug-in may have any name.
                let is_library = |path: &Path| files.open(path).is_ok_and(|file| !file.elf.dynamic.needed.is_empty());
                let found = walk_for(files, root, &|entry| entry.kind == FileKind::File && is_library(&entry.path))?;
                found.into_iter().for_each(|path| install.add("", path));
            }
            return Ok(install);
        }
        // An upgrade in place leaves the old series' folder behind.
        let has_interpreter = |python: &PathBuf| fs.has_entry(&root.join("bin").join(name_of(python)));
        if let Some(current) = pythons.iter().rfind(|python| has_interpreter(python)).cloned() {
            pythons.retain(|python| name_of(python) == name_of(&current));
        }
        install.python = pythons.last().and_then(|python| python_series(python));
        install.interpreter = install.interpreter_in(root);
        for python in &pythons {
            install.add_site(&python.join(SITE_FOLDERS[0]))?;
            walk(files, &python.join("lib-dynload"), false)?.into_iter().for_each(|path| install.add("python", path));
        }
        install.add_base_site(root)?;
        for path in walk(files, &root.join("bin"), true)? {
            // A conda environment has hundreds of tools that nobody asked for; a venv has only what was installed.
            install.add(&if is_venv { name_of(&path) } else { "python".into() }, path);
        }
        Ok(install)
    }

    pub fn add(&mut self, package: &str, path: PathBuf) {
        if is_library_file(&name_of(&path)) {
            self.libraries.push(path.clone());
        }
        self.owners.insert(path.clone(), package.to_owned());
        self.packages.entry(package.to_owned()).or_default().files.push(path);
    }

    pub fn libraries(&self) -> &[PathBuf] {
        &self.libraries
    }

    fn interpreter_in(&self, prefix: &Path) -> Option<PathBuf> {
        let path = prefix.join(format!("bin/python{}", self.python.as_ref()?));
        let is_venv = self.files.fs.exists(&prefix.join("pyvenv.cfg"));
        let generic = is_venv.then(|| prefix.join("bin/python"));
        [path].into_iter().chain(generic).find(|path| self.files.fs.has_entry(path))
    }

    fn add_site(&mut self, site: &Path) -> Result<()> {
        self.is_python = true;
        self.add_tree(site, false)
    }

    /// A venv may see its base's packages, which then supply libraries but are not checked.
    fn add_base_site(&mut self, prefix: &Path) -> Result<()> {
        let settings = self.files.fs.read_text(&prefix.join("pyvenv.cfg")).unwrap_or_default();
        let setting = |key| settings.lines().filter_map(|line| line.split_once('=')).find(|(own, _)| own.trim() == key);
        let is_shared = setting("include-system-site-packages").is_some_and(|(_, value)| value.trim() == "true");
        if let (true, Some((_, home)), Some(python)) = (is_shared, setting("home"), &self.python) {
            for lib in ["lib", "lib64", "local/lib", "local/lib64"] {
                let folder = Path::new(home.trim()).with_file_name(lib).join(format!("python{python}"));
                for site in SITE_FOLDERS {
                    self.libraries.extend(walk(self.files, &folder.join(site), false)?);
                }
            }
        }
        Ok(())
    }

    fn add_tree(&mut self, root: &Path, with_programs: bool) -> Result<()> {
        let (fs, mut owners) = (self.files.fs, HashMap::new());
        for folder in fs.list(root) {
            let full_name = name_of(&folder);
            let Some((name, version)) = dist_info(&full_name) else { continue };
            let read = |file| fs.read_text(&folder.join(file)).unwrap_or_default();
            let (name, record, wheel) = (package_name(name), read("RECORD"), read("WHEEL"));
            let paths = record.lines().filter(|row| row.contains(".so")).filter_map(|row| row.split(',').next());
            for path in paths.map(|path| without_dots(&root.join(path))) {
                self.recorded.insert(name_of(&path));
                owners.insert(path, name.clone());
            }
            let package = self.packages.entry(name).or_default();
            package.version = Some(version.to_owned());
            package.is_pure = wheel.contains("-none-any");
            self.is_python = true;
        }
        for path in walk(self.files, root, with_programs)? {
            let top = path.strip_prefix(root).ok().and_then(|inner| inner.iter().next()).filter(|_| self.is_python);
            let top = top.unwrap_or_default().to_string_lossy();
            let owner = owners.remove(&path).unwrap_or_else(|| top.split('.').next().unwrap_or_default().to_owned());
            self.add(&owner, path);
        }
        Ok(())
    }
}

impl Surroundings for Install<'_> {
    fn supply(&self, name: &str, by: &Path, is_last_resort: bool) -> Option<PathBuf> {
        let (owner, arch) = (self.owners.get(by), self.files.open(by).ok()?.elf.arch);
        let is_near = |path: &&PathBuf| is_last_resort || owner.is_some() && self.owners.get(*path) == owner;
        let is_named = |path: &&PathBuf| {
            path.file_name().is_some_and(|own| own.as_encoded_bytes().starts_with(stem(name).as_bytes()))
        };
        // A loaded library is known by the name inside it.
        let serves = |path: &&PathBuf| {
            let is_it = |elf: &Elf| elf.dynamic.soname.as_ref().map_or(path.ends_with(name), |own| own == name);
            !path.iter().any(|step| step == "stubs")
                && self.files.open(path).is_ok_and(|file| file.elf.arch == arch && is_it(&file.elf))
        };
        let named = self.libraries.iter().filter(is_named).filter(is_near).find(serves);
        named.or_else(|| self.libraries.iter().filter(|_| is_last_resort).find(serves)).cloned()
    }

    fn expects(&self, name: &str) -> bool {
        let starts = |text: &str, prefixes: &[&str]| prefixes.iter().any(|prefix| text.starts_with(prefix));
        let word = name.trim_start_matches("lib").split(['.', '-', '_']).next().unwrap_or_default().to_lowercase();
        let brings = |package: &String| {
            BROUGHT_BY.iter().any(|(libraries, packages)| starts(name, libraries) && starts(package, packages))
                || word.len() >= 3 && package.contains(&word)
        };
        !self.recorded.contains(name) && !comes_with_driver(name) && self.requires.iter().any(brings)
            || self.deb.as_ref().is_some_and(|deb| deb.expects(name))
    }
}

/// Whether a library comes with NVIDIA's driver, which no package can bring.
pub fn comes_with_driver(name: &str) -> bool {
    name.starts_with("libcuda.so") || name.starts_with("libnvidia-")
}

pub fn package_name(name: &str) -> String {
    name.to_lowercase().replace('_', "-")
}

/// 3.11 for a folder named `python3.11`.
fn python_series(folder: &Path) -> Option<String> {
    let name = name_of(folder);
    let series = name.strip_prefix("python")?;
    Version::parse(series.trim_end_matches('t'))
        .filter(|version| version.parts().count() == 2)
        .map(|_| series.to_owned())
}

/// The libraries under a folder, and if asked the addons and the executable files.
fn walk(files: &Files, root: &Path, with_programs: bool) -> Result<Vec<PathBuf>> {
    let fs = files.fs;
    let is_wanted = |DirEntry { path, kind }: &DirEntry| {
        if is_library_file(&name_of(path)) || with_programs && is_addon(path) {
            *kind == FileKind::File || fs.is_file(path)
        } else {
            with_programs && *kind == FileKind::File && fs.metadata(path).is_ok_and(|file| file.is_executable)
        }
    };
    walk_for(files, root, &is_wanted)
}

fn walk_for(files: &Files, root: &Path, is_wanted: &dyn Fn(&DirEntry) -> bool) -> Result<Vec<PathBuf>> {
    files.fs.walk(root, is_wanted, &mut files.closed.borrow_mut())
}

/// The top-level Python package that holds a path.
pub fn top_package(path: &Path) -> Option<String> {
    let top = path
        .ancestors()
        .find(|step| step.parent().is_some_and(|site| SITE_FOLDERS.contains(&name_of(site).as_str())))?;
    Some(name_of(top))
}
