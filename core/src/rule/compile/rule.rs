//! Compiles one cause's folder.

mod matches;
mod texts;
mod variant;

use std::collections::BTreeMap;
use std::ops::Range;

use variant::Variants;
pub(super) use variant::strays as stray_variants;

use super::inherit::Inherited;
use super::names::Declared;
use super::source::{self, Str};
use super::{RuleError, RuleFile};
use crate::Catalogue;
use crate::duration::parse_duration;
use crate::lang::Localized;
use crate::report::Blame;
use crate::rule::{Links, Pattern, Rule};

const DEFAULT_PRIORITY: i32 = 50;
const DEFAULT_LASTS: i64 = 3600;

type Compiled<T> = Result<T, RuleError>;

pub(super) struct Folder<'a> {
    pub id: String,
    /// Its `rule.toml`.
    pub file: &'a RuleFile,
    /// All files, sorted by path.
    pub files: &'a [&'a RuleFile],
    pub kinds: &'a BTreeMap<String, Vec<String>>,
    pub must_be_complete: bool,
}

pub(super) fn add(catalogue: &mut Catalogue, folder: &Folder) -> Compiled<()> {
    let is_word =
        |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
    if !folder.id.split_once('.').is_some_and(|(area, cause)| is_word(area) && is_word(cause)) {
        return Err(folder.file.error(
            0..0,
            "a rule lives in AREA/CAUSE/ below the folder that you name, both in small letters, digits and hyphens",
        ));
    }
    let inherited = if folder.must_be_complete { Inherited::default() } else { Inherited::of(catalogue, &folder.id) };
    let own_kinds = format!("{}{}", folder.id, Pattern::PRIVATE_MARK);
    if let Some(replaced) = catalogue.rules.iter().position(|rule| rule.id == folder.id) {
        catalogue.rules.remove(replaced);
        catalogue.patterns.retain(|pattern| !pattern.kind.starts_with(&own_kinds));
    }
    let rule = Compiler { catalogue, folder, file: folder.file, own_kinds, kinds_made: 0 }
        .rule(folder.file.toml()?, inherited)?;
    catalogue.rules.push(rule.into());
    Ok(())
}

struct Compiler<'a> {
    catalogue: &'a mut Catalogue,
    folder: &'a Folder<'a>,
    /// The file being compiled: `rule.toml`, or a variant.
    file: &'a RuleFile,
    own_kinds: String,
    kinds_made: usize,
}

impl Compiler<'_> {
    fn rule(&mut self, source: source::Rule, inherited: Inherited) -> Compiled<Rule> {
        let mut searches = Vec::new();
        let mut names = Declared::default();
        for search in &source.r#match {
            let (search, declared) = self.search(search, source.if_survived)?;
            names.merge(&declared);
            searches.push(search);
        }
        let drafts = self.variant_searches(source.if_survived, &mut names)?;
        let unless = self.queries(&source.unless, &names)?;
        let recovered = self.queries(&source.recovered, &names)?;
        let context = self.named_queries(&source.context, &mut names)?;
        let set = self.definitions(&source.set, &mut names)?;
        let Variants { variants, mut matches, sources } = self.variants(drafts, &mut names)?;
        let own = searches.into_iter().zip(&source.r#match);
        let own = own.map(|(search, source)| Ok((0, self.with_texts(search, source.get_ref(), &names)?)));
        matches.splice(0..0, own.collect::<Compiled<Vec<_>>>()?);
        matches.sort_by_key(|(order, _)| *order);
        let sources = [source.sources, sources].concat();
        if matches.is_empty() {
            return Err(self.error(0..0, "a rule needs a `[[match]]`"));
        }
        if self.folder.must_be_complete && sources.is_empty() {
            return Err(self.error(0..0, "a built-in rule lists its `sources`"));
        }
        let advice =
            |list: &[source::Advice]| list.iter().map(|advice| self.advice(advice, &names)).collect::<Compiled<_>>();
        Ok(Rule {
            id: self.folder.id.clone(),
            kind: source.kind,
            blame: source.blame.unwrap_or(Blame::Unknown),
            blame_from: self.optional_expr(&source.blame_from, &names)?,
            priority: source.priority.unwrap_or(DEFAULT_PRIORITY),
            explain_scope: source.scope,
            affects: source.affects,
            node: source.node.or(inherited.node),
            node_needs_gpu: source.node_needs_gpu || source.node.is_none() && inherited.node_needs_gpu,
            probes: source.probes.clone().unwrap_or(inherited.probes),
            is_built_in: self.folder.must_be_complete,
            vendor: source.vendor.clone(),
            lasts: source.lasts.as_ref().map_or(Ok(Some(DEFAULT_LASTS)), |lasts| self.duration(lasts))?,
            matches: matches.into_iter().map(|(_, matched)| matched).collect(),
            unless,
            recovered,
            context,
            set,
            values: self.values(&source.values, &names)?,
            variants,
            name: self.localized(&source.name, |name| Ok(name.get_ref().clone()))?,
            about: self.about()?,
            title: self.text(&source.title, &names)?,
            cause: self.cause(&source.cause, &names)?,
            picture: source.picture.as_ref().map(|spec| self.picture(spec, &names)).transpose()?,
            fixes: advice(&source.fix)?,
            next: advice(&source.next)?,
            links: Links {
                explains: source.explains,
                explains_later: source.explains_later,
                explained_by: source.explained_by,
                narrows: source.narrows,
            },
            sources,
        })
    }

    fn about(&self) -> Compiled<Localized<String>> {
        let read = |name: &str| {
            let path = self.folder.file.path.replace("rule.toml", name);
            let file =
                self.folder.files.binary_search_by_key(&&path, |file| &file.path).ok().map(|at| self.folder.files[at]);
            match file.map(|file| file.content().trim().replace('\r', "")).filter(|text| !text.is_empty()) {
                None if self.folder.must_be_complete => {
                    Err(self.error(0..0, format!("a built-in rule needs `{name}` beside it")))
                }
                text => Ok(text),
            }
        };
        Ok(Localized { en: read("about.en.md")?.unwrap_or_default(), zh: read("about.zh.md")? })
    }

    fn duration(&self, source: &Str) -> Compiled<Option<i64>> {
        let text = source.get_ref();
        let seconds = parse_duration(text).map(|duration| duration.as_secs() as i64);
        match seconds {
            None if text != "boot" => {
                Err(self.error(source.span(), "`lasts` is like `90s`, `10m`, `1h` or `2d`, or is `boot`"))
            }
            seconds => Ok(seconds),
        }
    }

    fn error(&self, at: Range<usize>, message: impl Into<String>) -> RuleError {
        self.file.error(at, message)
    }
}
