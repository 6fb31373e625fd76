//! The files that a process would load, worked out in the loader's order.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use whyfail_core::bundle::quoted;

use super::fault::Fault;
use super::files::{Binary, OpenError};
use super::search::{Place, Requester, Search, Via};
use super::system::{Libraries, RemoteLibrary};
use crate::format::{Damage, Elf};
use crate::paths::{name_of, tidy};

/// musl's loader is also these libraries.
const MUSL_PARTS: &[&str] = &["libc.", "libpthread.", "librt.", "libm.", "libdl.", "libutil.", "libxnet."];

#[derive(Clone)]
pub enum Content {
    File(Rc<Binary>),
    /// On another machine: its versions are known, its symbols are not.
    Listed(Rc<RemoteLibrary>),
    /// Expected from elsewhere, and taken on trust.
    Assumed,
    /// It cannot be loaded, and a fault says why.
    Failed,
}

#[derive(Clone)]
pub struct Object {
    /// The names by which it was asked for.
    pub names: Vec<String>,
    pub path: PathBuf,
    pub content: Content,
    /// The object that first asked for it.
    pub parent: Option<usize>,
    pub via: Via,
}

/// What the surroundings of a file supply beyond the loader's search.
pub trait Surroundings {
    /// A library that Python code would load by its path beforehand. `is_last_resort` is set once the search has failed.
    fn supply(&self, name: &str, by: &Path, is_last_resort: bool) -> Option<PathBuf>;

    /// Whether a library that is not here is expected to come with something else.
    fn expects(&self, name: &str) -> bool;
}

#[derive(Clone)]
pub struct Process<'a> {
    pub search: Search<'a>,
    pub surroundings: Option<&'a dyn Surroundings>,
    pub objects: Vec<Object>,
    pub faults: Vec<Fault>,
    /// The first object is a program, whose `RPATH` serves every library.
    pub has_program: bool,
    /// The objects before this one have had their needs met.
    settled: usize,
}

impl Object {
    /// None unless its file could be read here.
    pub fn binary(&self) -> Option<&Rc<Binary>> {
        if let Content::File(binary) = &self.content { Some(binary) } else { None }
    }

    pub fn elf(&self) -> Option<&Elf> {
        self.binary().map(|binary| &binary.elf)
    }

    pub fn answers_to(&self, name: &str) -> bool {
        self.names.iter().any(|own| own == name)
            || self.elf().is_some_and(|elf| elf.dynamic.soname.as_deref() == Some(name))
    }
}

impl<'a> Process<'a> {
    pub fn new(search: Search<'a>) -> Self {
        Self { search, surroundings: None, objects: Vec::new(), faults: Vec::new(), has_program: false, settled: 0 }
    }

    /// Loads a program, or with none, just what any process has.
    pub fn start(&mut self, program: Option<(&Path, Rc<Binary>)>) {
        let local = self.search.system.local();
        if let Some((path, binary)) = program {
            self.has_program = true;
            self.search.privileged = self.search.files.fs.changes_user(path).then(|| path.to_owned());
            self.add("", path.to_owned(), Content::File(binary), None, Via::Path);
        }
        let (loader, parent) = (self.search.loader.path.clone(), self.has_program.then_some(0));
        if let Some(local) = local {
            if let Ok(binary) = self.search.files.open(&loader) {
                self.add(&name_of(&loader), loader, Content::File(binary), parent, Via::Interpreter);
            }
            let variable = if self.search.privileged.is_none() { &local.preload_variable[..] } else { &[] };
            for name in variable.iter().chain(&local.preload_file) {
                // The loader warns of a preload that it cannot load, and goes on.
                if let Some(index) = self.try_load(name, parent) {
                    self.objects[index].via = Via::Preload;
                }
            }
        }
        self.settle();
    }

    /// Opens a library by its path, as `dlopen` does.
    pub fn open(&mut self, path: &Path, binary: Rc<Binary>) {
        self.add("", path.to_owned(), Content::File(binary), None, Via::Path);
        self.settle();
    }

    /// Takes in a library that a real process had loaded, and whose needs were therefore met.
    pub fn adopt(&mut self, path: &Path, binary: Rc<Binary>) {
        let name = binary.elf.dynamic.soname.clone().unwrap_or_else(|| name_of(path));
        self.add(&name, path.to_owned(), Content::File(binary), None, Via::Path);
        self.settled = self.objects.len();
    }

    /// Loads a library if the search finds it, and leaves no trace if not. Its own needs wait for [`Self::settle`].
    pub fn try_load(&mut self, name: &str, by: Option<usize>) -> Option<usize> {
        let (objects, faults) = (self.objects.len(), self.faults.len());
        let index = self.load(name, by);
        let is_loaded = !matches!(self.objects[index].content, Content::Failed | Content::Assumed);
        if !is_loaded {
            self.objects.truncate(objects);
            self.faults.truncate(faults);
        }
        is_loaded.then_some(index)
    }

    /// Loads what the new objects need, breadth first.
    pub fn settle(&mut self) {
        while let Some(object) = self.objects.get(self.settled) {
            if let Content::File(binary) = object.content.clone() {
                for name in &binary.elf.dynamic.needed {
                    self.load(name, Some(self.settled));
                }
            }
            self.settled += 1;
        }
    }

    pub fn named(&self, name: &str) -> Option<usize> {
        self.objects.iter().position(|object| self.serves(object, name))
    }

    fn serves(&self, object: &Object, name: &str) -> bool {
        if !self.search.loader.is_musl {
            return object.answers_to(name);
        }
        // musl never reads a SONAME.
        object.names.iter().any(|own| own == name)
            || object.via == Via::Interpreter && MUSL_PARTS.iter().any(|part| name.starts_with(part))
    }

    /// Where the loader looks on behalf of an object.
    pub fn places(&self, by: Option<usize>) -> Vec<Place> {
        self.search.places(&self.chain(by))
    }

    fn chain(&self, by: Option<usize>) -> Vec<Requester<'_>> {
        let mut chain: Vec<usize> = std::iter::successors(by, |&index| self.objects[index].parent).collect();
        if self.has_program && chain.last() != Some(&0) {
            chain.push(0);
        }
        let requester = |index: usize| {
            let object = &self.objects[index];
            Some(Requester { path: &object.path, dynamic: &object.elf()?.dynamic })
        };
        chain.into_iter().filter_map(requester).collect()
    }

    fn load(&mut self, name: &str, by: Option<usize>) -> usize {
        // A library that failed for one file is sought again, since the next file may have other search paths.
        let is_loaded = |object: &Object| !matches!(object.content, Content::Failed) && self.serves(object, name);
        if let Some(index) = self.objects.iter().position(is_loaded) {
            return index;
        }
        let by_path = by.map(|by| self.objects[by].path.clone()).unwrap_or_default();
        let places = if name.contains('/') { Vec::new() } else { self.places(by) };
        let mut passed_over = Vec::new();
        let (path, content, via) = self.find(name, &by_path, &places, &mut passed_over).unwrap_or_else(|| {
            let is_unlisted = self.search.system.may_offer(name);
            let is_expected = is_unlisted || self.surroundings.is_some_and(|around| around.expects(name));
            if is_expected && passed_over.is_empty() {
                return (name.into(), Content::Assumed, Via::Path);
            }
            if !passed_over.iter().any(|fault| matches!(fault, Fault::Denied { .. })) {
                let folders = places.iter().flat_map(|place| place.folder.clone()).collect();
                let mut searched = self.search.in_words(&places);
                let dropped = self.chain(by).into_iter().find(|requester| self.search.drops_search_path(requester));
                if let Some(Requester { path, .. }) = dropped.filter(|_| !searched.is_empty()) {
                    searched += &format!(", but not the search path of {}, which musl cannot expand", quoted(path));
                }
                self.faults.push(Fault::Missing { name: name.into(), by: by_path, searched, folders });
            }
            self.faults.append(&mut passed_over);
            (name.into(), Content::Failed, Via::Path)
        });
        self.add(name, path, content, by, via)
    }

    fn find(
        &mut self,
        name: &str,
        by: &Path,
        places: &[Place],
        passed_over: &mut Vec<Fault>,
    ) -> Option<(PathBuf, Content, Via)> {
        if name.contains('/') {
            return self.attempt(self.search.expand(name.as_bytes(), by, Via::Path)?, Via::Path, passed_over);
        }
        let surroundings = self.surroundings;
        let supplied = |is_last_resort| surroundings?.supply(name, by, is_last_resort);
        for place in places {
            if matches!(place.via, Via::Cache | Via::Listed)
                && let Some(path) = supplied(false)
            {
                return self.attempt(path, Via::Package, passed_over);
            }
            if let (None, Libraries::Listed { offers, .. }) = (&place.folder, &self.search.system.libraries) {
                match offers.get(name).filter(|offer| offer.is_on_library_path || place.via == Via::Listed) {
                    Some(offer) => return Some((offer.path.clone(), Content::Listed(offer.clone()), place.via)),
                    None => continue,
                }
            }
            let mut tried = self.search.tried_at(place, name).into_iter();
            if let Some(found) = tried.find_map(|path| self.attempt(path, place.via, passed_over)) {
                return Some(found);
            }
        }
        self.attempt(supplied(true)?, Via::Package, passed_over)
    }

    /// The search goes on past a file that is closed or for another architecture, but ends at a damaged one.
    /// musl's ends at any file that it can open.
    fn attempt(&mut self, path: PathBuf, via: Via, passed_over: &mut Vec<Fault>) -> Option<(PathBuf, Content, Via)> {
        let opened = self.search.files.open(&path);
        if matches!(opened, Err(OpenError::Absent)) {
            return None;
        }
        let path = tidy(self.search.files.fs, &path);
        let damage = match opened {
            Ok(binary) if binary.elf.arch != self.search.arch => {
                let fault = Fault::Foreign { path: path.clone(), arch: binary.elf.arch };
                if self.search.loader.is_musl {
                    self.faults.push(fault);
                    return Some((path, Content::Failed, via));
                }
                passed_over.push(fault);
                return None;
            }
            Ok(binary) if binary.elf.is_program => Damage::Other("a program, not a library"),
            Ok(binary) => return Some((path, Content::File(binary), via)),
            Err(OpenError::Damaged(damage)) => damage,
            Err(_) => {
                passed_over.push(Fault::Denied { path });
                return None;
            }
        };
        self.faults.push(Fault::Damaged { path: path.clone(), damage });
        Some((path, Content::Failed, via))
    }

    fn add(&mut self, name: &str, path: PathBuf, content: Content, parent: Option<usize>, via: Via) -> usize {
        let is_same_file = |object: &Object| match (&object.content, &content) {
            (Content::File(loaded), Content::File(new)) => Rc::ptr_eq(loaded, new),
            _ => false,
        };
        let index = self.objects.iter().position(is_same_file).unwrap_or_else(|| {
            self.objects.push(Object { names: Vec::new(), path, content, parent, via });
            self.objects.len() - 1
        });
        if !name.is_empty() {
            self.objects[index].names.push(name.to_owned());
        }
        index
    }
}
