//! Compiles one cause's folder.

mod variant;

use std::collections::BTreeMap;
use std::ops::Range;

use indexmap::IndexMap;
use toml::Spanned;
use variant::Variants;
pub(super) use variant::strays as stray_variants;

use super::inherit::Inherited;
use super::names::{Declared, FACT_NAMES, unshared_name};
use super::sentences::{Conditional, Sentence, Sentences};
use super::source::{self, Str};
use super::{RuleError, RuleFile, need, shared};
use crate::Catalogue;
use crate::duration::parse_duration;
use crate::lang::Localized;
use crate::report::{Blame, Certainty};
use crate::rule::expr::Expr;
use crate::rule::wording::Wording;
use crate::rule::{
    Advice, IfSurvived, Links, Match, Nearness, Pattern, Pick, PictureSpec, Query, QuerySource, Rule, Text,
};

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

    /// The part of a match that finds hits. Its texts wait for the rule's contexts.
    fn search(&mut self, source: &Spanned<source::Match>, if_survived: IfSurvived) -> Compiled<(Match, Declared)> {
        let (at, source) = (source.span(), source.get_ref());
        let (fact, fields) = self.facts(&source.lines, &source.fact, at)?;
        let mut names = Declared::of_match(fields);
        let condition = self.optional_expr(&source.r#where, &names)?;
        let with = self.named_queries(&source.with, &mut names)?;
        let set = self.definitions(&source.set, &mut names)?;
        let search = Match {
            name: source.name.clone(),
            variant: None,
            fact,
            condition,
            with,
            set,
            unless: self.queries(&source.unless, &names)?,
            certainty: source.certainty.unwrap_or(Certainty::Likely),
            highest: self.optional_expr(&source.highest, &names)?,
            is_minor: source.minor,
            is_last_resort: source.last_resort,
            reads_quoted: source.even_if_quoted,
            if_survived: source.if_survived.unwrap_or(if_survived),
            has_own_survival: source.if_survived.is_some(),
            is_effect: source.effect,
            node: source.node,
            blame: source.blame,
            confirmed_if: None,
            label: None,
            title: None,
            cause: None,
        };
        Ok((search, names))
    }

    fn with_texts(&self, search: Match, source: &source::Match, names: &Declared) -> Compiled<Match> {
        Ok(Match {
            confirmed_if: self.optional_expr(&source.confirmed_if, names)?,
            label: self.optional_text(&source.label, names)?,
            title: self.optional_text(&source.title, names)?,
            cause: source.cause.as_ref().map(|cause| self.cause(cause, names)).transpose()?,
            ..search
        })
    }

    /// The kind of fact that `lines` or `fact` stands for, and its fields.
    fn facts(&mut self, lines: &[Str], fact: &Option<Str>, at: Range<usize>) -> Compiled<(String, Vec<String>)> {
        match (lines, fact) {
            ([], Some(kind)) => match self.folder.kinds.get(kind.get_ref()) {
                Some(fields) => Ok((kind.get_ref().clone(), fields.clone())),
                None => Err(self.error(kind.span(), format!("there is no kind of fact `{}`", kind.get_ref()))),
            },
            ([_, ..], None) => {
                self.kinds_made += 1;
                let kind = format!("{}{}", self.own_kinds, self.kinds_made);
                let mut fields = Vec::new();
                for line in lines {
                    let pattern = shared::pattern(self.catalogue, self.file, &kind, line)?;
                    fields.extend(pattern.fields(&self.catalogue.phrases));
                    self.catalogue.patterns.push(pattern.into());
                }
                Ok((kind, fields))
            }
            _ => Err(self.error(at, "give exactly one of `lines` and `fact` (or, in a query, `table`)")),
        }
    }

    fn queries(&mut self, sources: &[source::Query], names: &Declared) -> Compiled<Vec<Query>> {
        sources.iter().map(|source| self.query("it", source, &mut names.clone())).collect()
    }

    fn named_queries(
        &mut self,
        sources: &IndexMap<String, source::Query>,
        names: &mut Declared,
    ) -> Compiled<Vec<(String, Query)>> {
        sources.iter().map(|(name, source)| Ok((name.clone(), self.query(name, source, names)?))).collect()
    }

    fn query(&mut self, name: &str, source: &source::Query, names: &mut Declared) -> Compiled<Query> {
        let at = source
            .lines
            .iter()
            .chain(&source.fact)
            .chain(&source.table)
            .chain(&source.r#where)
            .next()
            .map_or(0..0, Spanned::span);
        let (from, fields) = match &source.table {
            Some(table) if source.lines.is_empty() && source.fact.is_none() => {
                match self.catalogue.tables.get(table.get_ref()) {
                    Some(found) => (QuerySource::Table(table.get_ref().clone()), found.columns.clone()),
                    None => return Err(self.error(at, format!("there is no table `{}`", table.get_ref()))),
                }
            }
            Some(_) => return Err(self.error(at, "a query of a `table` takes no `lines` or `fact`")),
            None => {
                let (kind, mut fields) = self.facts(&source.lines, &source.fact, at.clone())?;
                fields.extend(FACT_NAMES.iter().map(|name| name.to_string()));
                (QuerySource::Facts(kind), fields)
            }
        };
        let mut inside = names.clone();
        inside.add_query("it", &fields);
        let pick = match (&source.highest, &source.lowest, source.every) {
            (None, None, false) => Pick::Nearest,
            (Some(key), None, false) => Pick::Highest(self.expr(key, &inside)?),
            (None, Some(key), false) => Pick::Lowest(self.expr(key, &inside)?),
            (None, None, true) => Pick::Every,
            _ => return Err(self.error(at, "give at most one of `highest`, `lowest` and `every`")),
        };
        let condition = self.optional_expr(&source.r#where, &inside)?;
        inside.add_query(name, &fields);
        names.add_query(name, &fields);
        let nearness = Nearness { above: source.before.or(source.within), below: source.after.or(source.within) };
        Ok(Query {
            source: from,
            condition,
            lines: nearness.above.or(nearness.below).map(|_| nearness),
            any_host: source.any_host,
            is_now: source.now,
            pick,
            label: self.optional_text(&source.label, &inside)?,
        })
    }

    fn definitions(&self, sources: &IndexMap<String, Str>, names: &mut Declared) -> Compiled<Vec<(String, Expr)>> {
        let mut definitions = Vec::new();
        for (name, source) in sources {
            definitions.push((name.clone(), self.expr(source, names)?));
            names.add_name(name);
        }
        Ok(definitions)
    }

    fn values(&self, sources: &IndexMap<String, Str>, names: &Declared) -> Compiled<Vec<(String, Expr)>> {
        let value = |(name, source): (&String, &Str)| {
            if !crate::braces::is_name(name) {
                return Err(self.error(source.span(), format!("a value is named like `needed_by`, not `{name}`")));
            }
            Ok((name.clone(), self.expr(source, names)?))
        };
        sources.iter().map(value).collect()
    }

    fn picture(&self, source: &PictureSpec<Str>, names: &Declared) -> Compiled<PictureSpec<Expr>> {
        let expr = |source| self.expr(source, names);
        Ok(match source {
            PictureSpec::Versions { of, needed, installed } => {
                PictureSpec::Versions { of: expr(of)?, needed: expr(needed)?, installed: expr(installed)? }
            }
            PictureSpec::Extensions { flags, missing } => {
                PictureSpec::Extensions { flags: expr(flags)?, missing: expr(missing)? }
            }
            PictureSpec::Links => PictureSpec::Links,
            PictureSpec::Waits => PictureSpec::Waits,
        })
    }

    fn advice(&self, source: &source::Advice, names: &Declared) -> Compiled<Advice> {
        let need = |need: &Spanned<source::NeedSource>| {
            let error = |message: &str| self.error(need.span(), message);
            if source.command.is_some() {
                return Err(error("a fix has `needs` or a `command`, and not both"));
            }
            let when = self.optional_expr(&need.get_ref().when, names)?;
            Ok((when, need::compile(need.get_ref(), &|value| self.wording(value, names), &error)?))
        };
        Ok(Advice {
            is_fallback: source.fallback,
            needs: source.needs.iter().map(need).collect::<Compiled<_>>()?,
            when: self.optional_expr(&source.when, names)?,
            text: self.text(&source.text, names)?,
            cost: self.optional_text(&source.cost, names)?,
            command: source.command.as_ref().map(|command| self.wording(command, names)).transpose()?,
        })
    }

    fn expr(&self, source: &Str, names: &Declared) -> Compiled<Expr> {
        let checked = Expr::parse(source.get_ref()).and_then(|expr| names.check(&expr).map(|()| expr));
        checked.map_err(|message| self.error(source.span(), message))
    }

    fn optional_expr(&self, source: &Option<Str>, names: &Declared) -> Compiled<Option<Expr>> {
        source.as_ref().map(|source| self.expr(source, names)).transpose()
    }

    fn wording(&self, source: &Str, names: &Declared) -> Compiled<Wording> {
        let checked = Wording::parse(source.get_ref().trim()).and_then(|wording| {
            wording.placeholders().into_iter().try_for_each(|expr| names.check(expr))?;
            Ok(wording)
        });
        checked.map_err(|message| self.error(source.span(), message))
    }

    fn text(&self, source: &source::Text, names: &Declared) -> Compiled<Text> {
        self.translated(source, |source| self.wording(source, names))
    }

    fn cause(&self, source: &source::Cause, names: &Declared) -> Compiled<Text> {
        self.translated(source, |source| match source.get_ref() {
            Sentences::Whole(text) => self.wording(&Spanned::new(source.span(), text.clone()), names),
            Sentences::List(list) => {
                let compile = |sentence: &Spanned<Sentence>| match sentence.get_ref() {
                    Sentence::Always(text) => {
                        Ok((None, self.wording(&Spanned::new(sentence.span(), text.clone()), names)?))
                    }
                    Sentence::Sometimes(Conditional { when, text }) => {
                        Ok((self.optional_expr(when, names)?, self.wording(text, names)?))
                    }
                };
                list.iter().map(compile).collect::<Compiled<_>>().map(Wording::of_sentences)
            }
        })
    }

    /// A text whose two languages use the same names.
    fn translated<S>(
        &self,
        source: &Localized<Spanned<S>>,
        compile: impl Fn(&Spanned<S>) -> Compiled<Wording>,
    ) -> Compiled<Text> {
        let text = self.localized(source, compile)?;
        match text.zh.as_ref().and_then(|zh| unshared_name(&text.en, zh)) {
            Some(name) => {
                Err(self.error(source.en.span(), format!("only one of the English and the Chinese text uses `{name}`")))
            }
            None => Ok(text),
        }
    }

    fn optional_text(&self, source: &Option<source::Text>, names: &Declared) -> Compiled<Option<Text>> {
        source.as_ref().map(|source| self.text(source, names)).transpose()
    }

    fn localized<S, T>(
        &self,
        source: &Localized<Spanned<S>>,
        compile: impl Fn(&Spanned<S>) -> Compiled<T>,
    ) -> Compiled<Localized<T>> {
        if self.folder.must_be_complete && source.zh.is_none() {
            return Err(self.error(source.en.span(), "this text has no Chinese translation"));
        }
        Ok(Localized { en: compile(&source.en)?, zh: source.zh.as_ref().map(&compile).transpose()? })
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
