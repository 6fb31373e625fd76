//! Compiles what finds facts: a rule's matches and queries.

use std::ops::Range;

use indexmap::IndexMap;
use toml::Spanned;

use super::{Compiled, Compiler};
use crate::report::Certainty;
use crate::rule::compile::names::{Declared, FACT_NAMES};
use crate::rule::compile::shared;
use crate::rule::compile::source::{self, Str};
use crate::rule::{IfSurvived, Match, Nearness, Pick, Query, QuerySource};

impl Compiler<'_> {
    /// The part of a match that finds hits. Its texts are compiled later, since they may name the rule's contexts.
    pub(super) fn search(
        &mut self,
        source: &Spanned<source::Match>,
        if_survived: IfSurvived,
    ) -> Compiled<(Match, Declared)> {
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

    pub(super) fn with_texts(&self, search: Match, source: &source::Match, names: &Declared) -> Compiled<Match> {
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

    pub(super) fn queries(&mut self, sources: &[source::Query], names: &Declared) -> Compiled<Vec<Query>> {
        sources.iter().map(|source| self.query("it", source, &mut names.clone())).collect()
    }

    pub(super) fn named_queries(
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
                match shared::table_named(self.catalogue, table.get_ref()) {
                    Some((key, found)) => (QuerySource::Table(key.clone()), found.columns.clone()),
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
}
