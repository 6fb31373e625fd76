//! Which of a wheel's files each tag speaks of, and whether they keep it.
//!
//! A wheel may hold variants for other processors and C libraries beside those for its tag. They are passed over.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::breach::Breach;
use super::native::Native;
use super::policy::{Platform, Policy};
use super::python::{beyond_stable_abi, misnamed};
use crate::format::Need;
use crate::loader::fault::Fault;
use crate::loader::link::symbols_of_version;
use crate::loader::system::{elf_arch, numbered};
use crate::python::WheelName;
use crate::variant::is_variant;

/// Decoded code may need this x86-64 level, as NumPy's does.
pub const TAG_LEVEL: u8 = 2;

#[derive(Default)]
pub struct Audit {
    pub faults: Vec<Fault>,
    /// The oldest later tag whose symbol versions would do.
    pub fitting: Option<String>,
    /// Libraries that something else is expected to bring.
    pub assumed: BTreeSet<String>,
    /// Tags that could not be judged in full.
    pub unjudged: BTreeSet<String>,
    /// Symbols outside the stable ABI that may not be Python's.
    pub unsure: BTreeSet<String>,
}

/// Whether a library that a file needs comes with a package that the wheel requires, or with a driver.
type IsBrought<'a> = &'a dyn Fn(&Native, &str) -> bool;

/// `is_portable` is set if the wheel also holds native code for another operating system.
pub fn audit(name: &WheelName, files: &[Native], is_portable: bool, is_brought: IsBrought) -> Audit {
    let mut audit = Audit::default();
    let mut platforms = Vec::new();
    for &tag in &name.platforms {
        match Platform::parse(tag) {
            Some(platform) => platforms.push(platform),
            None if tag == "any" => audit.faults.extend(native_code(files, is_portable)),
            None => audit.unjudged.extend([tag.to_owned()]),
        }
    }
    // Of the tags for one processor and C library, the oldest allows least.
    platforms.sort_by_key(|it| (it.arch, it.libc(), it.policy.as_ref().map(|policy| policy.release.clone())));
    platforms.dedup_by_key(|it| (it.arch, it.libc()));
    for platform in platforms.iter().filter(|_| !files.is_empty()) {
        let own = match own_files(platform, files) {
            Ok(own) => own,
            Err(faults) => {
                audit.faults.extend(faults);
                continue;
            }
        };
        audit.faults.extend(misnamed(name, platform.tag, &own));
        let needs_others = |file: &Native| outside(file, &own).any(|library| is_brought(file, library));
        audit.faults.extend(beyond_stable_abi(name, &own, &needs_others, &mut audit.unsure));
        audit.hold_to_policy(platform, &own, is_brought);
    }
    audit
}

impl Audit {
    fn hold_to_policy(&mut self, platform: &Platform, own: &[&Native], is_brought: IsBrought) {
        if !platform.policy.as_ref().is_some_and(Policy::is_listed) {
            self.unjudged.insert(platform.tag.to_owned());
        }
        let Some(policy) = &platform.policy else { return };
        let mut is_too_new = false;
        for file in own {
            let mut breaches = too_new(policy, file, own);
            is_too_new |= !breaches.is_empty();
            for library in outside(file, own).filter(|library| !policy.allows_library(library)) {
                if is_brought(file, library) {
                    self.assumed.insert(library.to_owned());
                } else {
                    breaches.push(Breach::NotVendored(library));
                }
            }
            if file.elf.level > 1 && is_loaded(file, own) {
                breaches.push(Breach::Level(file.elf.level));
            }
            let beyond =
                file.elf.extensions.iter().filter(|it| it.is_needed() && it.instruction.level > Some(TAG_LEVEL));
            let names: Vec<&str> = beyond.map(|found| found.instruction.extension).collect();
            if !names.is_empty() && is_loaded(file, own) {
                breaches.push(Breach::Extensions(names));
            }
            self.faults.extend(breaches.into_iter().map(|breach| breach.of(file.path, platform.tag)));
        }
        if is_too_new {
            let fits = |(_, later): &(String, Policy)| own.iter().all(|file| too_new(later, file, own).is_empty());
            self.fitting = platform.later().find(fits).map(|(tag, _)| tag);
        }
    }
}

/// Whether the file is loaded on any CPU. A variant is not, and nor is what only variants link. A library that nothing
/// links may be one too, unless the wheel has nothing else.
fn is_loaded(file: &Native, own: &[&Native]) -> bool {
    let is_chosen = |file: &Native| is_variant(file.path, file.elf, own.iter().map(|other| (other.path, other.elf)));
    let is_linked = || own.iter().any(|other| other.needs(file) && !is_chosen(other));
    (file.is_extension || file.elf.is_program || own.len() == 1 || is_linked()) && !is_chosen(file)
}

/// A wheel for any platform may hold native code only if it holds some for several.
fn native_code(files: &[Native], is_portable: bool) -> Vec<Fault> {
    let is_for_one = !is_portable && files.iter().all(|file| file.elf.arch == files[0].elf.arch);
    let breach =
        |file: &Native| Breach::Native { arch: file.elf.arch, is_extension: file.is_extension }.of(file.path, "any");
    files.iter().filter(|_| is_for_one).map(breach).collect()
}

/// The files for a tag's processor and C library. It fails if the wheel's extensions, or else all its files, are for others.
fn own_files<'f, 'a>(platform: &Platform, files: &'f [Native<'a>]) -> Result<Vec<&'f Native<'a>>, Vec<Fault>> {
    let has_extension = files.iter().any(|file| file.is_extension);
    let main = || files.iter().filter(|file| file.is_extension || !has_extension);
    let has_arch = |file: &&Native| file.elf.arch == elf_arch(platform.arch) || file.elf.arch == "unknown";
    if !main().any(|file| has_arch(&file)) {
        return Err(main().map(|file| Breach::Architecture(file.elf.arch).of(file.path, platform.tag)).collect());
    }
    let other_libc = |file: &Native| file.libc().filter(|&libc| platform.libc().is_some_and(|own| own != libc));
    // A static program runs anywhere. An extension that happens to need no C library says nothing of the others.
    let serves = |file: &Native| other_libc(file).is_none() && (!file.is_extension || file.libc().is_some());
    let breach = |file: &Native| Some(Breach::Libc(other_libc(file)?).of(file.path, platform.tag));
    let faults: Vec<Fault> = main().filter(has_arch).filter_map(breach).collect();
    if !faults.is_empty() && !main().filter(has_arch).any(serves) {
        return Err(faults);
    }
    Ok(files.iter().filter(has_arch).filter(|file| other_libc(file).is_none()).collect())
}

/// The libraries that a file needs and the wheel does not hold.
fn outside<'a>(file: &Native<'a>, own: &[&Native]) -> impl Iterator<Item = &'a str> {
    // A library may be named by its path.
    let is_held = |name: &str| own.iter().any(|other| other.answers_to(name.rsplit('/').next().unwrap_or(name)));
    file.elf.dynamic.needed.iter().map(String::as_str).filter(move |name| !is_held(name))
}

/// What a file asks of the system's libraries, beyond what the policy's oldest systems have.
fn too_new<'a>(policy: &Policy, file: &Native<'a>, own: &[&Native]) -> Vec<Breach<'a>> {
    let elf = file.elf;
    let libraries: Vec<&str> = outside(file, own).filter(|library| policy.allows_library(library)).collect();
    let is_refused = |need: &&Need| {
        // The loader's private versions are those of whichever glibc runs the file.
        let is_private_to_loader = need.library.starts_with("ld") && numbered(&need.tag).is_none();
        !need.is_weak
            && !is_private_to_loader
            && libraries.contains(&need.library.as_str())
            && !policy.allows_version(&need.tag)
    };
    let mut needs: Vec<&Need> = elf.dynamic.needs.values().filter(is_refused).collect();
    needs.sort_by_key(|need| Reverse(numbered(&need.tag)));
    let version = |Need { tag, library, .. }: &'a Need| {
        let symbols = symbols_of_version(elf, library, tag);
        Breach::Version { tag, library, ceiling: policy.ceiling(tag).cloned(), symbols }
    };
    let unportable = libraries.iter().filter_map(|&library| {
        let refused = Some(policy.refused_symbols(library)).filter(|refused| !refused.is_empty())?;
        let imports = elf.symbols.imports(&elf.dynamic).map(|import| import.name);
        let symbols: Vec<&[u8]> = imports.filter(|name| refused.iter().any(|symbol| symbol == name)).collect();
        (!symbols.is_empty()).then_some(Breach::Unportable { library, symbols })
    });
    needs.into_iter().map(version).chain(unportable).collect()
}
