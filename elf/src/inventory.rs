//! What a machine's loader offers, written into a bundle there and read back for `--against`.
//!
//! ```text
//! whyfail-libraries 1
//! architecture x86_64
//! level 3
//! libc glibc 2.17
//! folder system /lib64
//!   offers libz.so.1 ZLIB_1.2.7.1
//! end of libraries
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use whyfail_core::Version;
use whyfail_core::library::is_library_file;

use crate::format::Depth;
use crate::fs::FileSystem;
use crate::loader::files::Files;
use crate::loader::local::Environment;
use crate::loader::search::{Search, Via};
use crate::loader::system::{Libraries, RemoteLibrary, System, newest};
use crate::paths::{name_of, plain_lines};

const HEADER: &str = "whyfail-libraries";
const FORMAT: &str = "1";
const END: &str = "end of libraries";
const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";

/// Lists the libraries that a program without search paths of its own would get on a machine, with the versions that
/// they define. [`System::from_inventory`] reads the list.
pub fn inventory(fs: &dyn FileSystem, environment: Environment) -> String {
    let files = Files::new(fs, Depth::Headers);
    let system = System::from_files(fs, environment);
    let arch = system.arch.as_deref().unwrap_or_default();
    let mut lines = vec![format!("{HEADER} {FORMAT}"), format!("architecture {arch}")];
    lines.extend(system.level.map(|level| format!("level {level}")));
    lines.extend(system.glibc.iter().map(|release| format!("libc glibc {release}")));
    if system.is_musl {
        lines.push("libc musl".to_owned());
    }
    for ((is_on_path, folder), offers) in offers(&system, &files, arch).unwrap_or_default() {
        lines.push(format!("folder {} {}", if is_on_path { LIBRARY_PATH } else { "system" }, folder.display()));
        lines.extend(offers);
    }
    lines.push(END.into());
    plain_lines(&lines)
}

fn offers(system: &System, files: &Files, arch: &str) -> Option<BTreeMap<(bool, PathBuf), Vec<String>>> {
    let local = system.local()?;
    let loader = local.usual_loader(files, arch)?;
    let search = Search::new(system, files, loader.clone(), arch);
    let places = search.places(&[]);
    let listed = places.iter().flat_map(|place| &place.folder).flat_map(|folder| files.fs.list(folder));
    let mut names: BTreeSet<String> = listed.map(|path| name_of(&path)).collect();
    names.extend(local.cache.keys().cloned().chain([name_of(&loader.path)]));

    let mut folders: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for name in names.iter().filter(|name| is_library_file(name) && !name.contains(' ')) {
        let usable = |(path, via): (PathBuf, Via)| {
            let file = files.open(&path).ok().filter(|file| file.elf.arch == arch)?;
            Some((path, via, file))
        };
        let Some((path, via, file)) = search.candidates(&places, name).find_map(usable) else { continue };
        let dynamic = &file.elf.dynamic;
        // Nothing asks for `libz.so.1.3` by that name.
        let is_alias = |soname: &String| soname != name && name.starts_with(soname) && names.contains(soname);
        if !dynamic.soname.as_ref().is_some_and(is_alias) {
            // The first definition is the file's own name.
            let tags: String = newest(dynamic.defines.values().skip(1)).iter().map(|tag| format!(" {tag}")).collect();
            let folder = (via == Via::LibraryPath, path.parent()?.to_owned());
            folders.entry(folder).or_default().push(format!("  offers {name}{tags}"));
        }
    }
    Some(folders)
}

impl System {
    /// The machine whose [`inventory`] stands somewhere in `text`. Reports call it `name`.
    pub fn from_inventory(text: &str, name: String) -> Result<System> {
        let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        let format = lines
            .find_map(|line| line.strip_prefix(HEADER))
            .context("it holds no list of libraries; `whyfail collect` writes one")?;
        ensure!(format.trim() == FORMAT, "its list of libraries is in format{format}, which needs a newer whyfail");
        let (mut arch, mut glibc, mut is_musl, mut level) = (None, None, false, None);
        let (mut offers, mut folder) = (BTreeMap::new(), (false, Path::new("")));
        for line in lines {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                ["architecture", name] => arch = Some(name.to_owned()),
                ["level", number] => level = number.parse().ok(),
                ["libc", "glibc", release] => glibc = Version::parse(release),
                ["libc", "musl"] => is_musl = true,
                ["folder", origin, _, ..] => {
                    folder = (origin == LIBRARY_PATH, Path::new(line.split_once(origin).unwrap_or_default().1.trim()));
                }
                ["offers", name, ref tags @ ..] => {
                    let tags = tags.iter().map(|&tag| tag.to_owned()).collect();
                    let offer = RemoteLibrary { path: folder.1.join(name), tags, is_on_library_path: folder.0 };
                    offers.insert(name.to_owned(), Rc::new(offer));
                }
                _ if line == END => {
                    let libraries = Libraries::Listed { offers, is_complete: true };
                    let flags =
                        text.lines().find_map(|line| line.trim().strip_prefix("flags")?.trim().strip_prefix(':'));
                    let cpu_flags = flags.unwrap_or_default().split_whitespace().map(str::to_owned).collect();
                    return Ok(System { name, arch, glibc, is_musl, level, cpu_flags, is_machine: true, libraries });
                }
                // A library that was lost from the list would be reported as missing.
                _ => break,
            }
        }
        bail!("its list of libraries is cut short or damaged")
    }
}
