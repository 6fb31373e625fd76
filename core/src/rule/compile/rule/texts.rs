//! Compiles a rule's expressions, texts and advice, and checks the names that they use.

use indexmap::IndexMap;
use toml::Spanned;

use super::{Compiled, Compiler};
use crate::lang::Localized;
use crate::rule::compile::names::{Declared, unshared_name};
use crate::rule::compile::need;
use crate::rule::compile::sentences::{Conditional, Sentence, Sentences};
use crate::rule::compile::source::{self, Str};
use crate::rule::expr::Expr;
use crate::rule::wording::Wording;
use crate::rule::{Advice, PictureSpec, Text};

impl Compiler<'_> {
    pub(super) fn definitions(
        &self,
        sources: &IndexMap<String, Str>,
        names: &mut Declared,
    ) -> Compiled<Vec<(String, Expr)>> {
        let mut definitions = Vec::new();
        for (name, source) in sources {
            definitions.push((name.clone(), self.expr(source, names)?));
            names.add_name(name);
        }
        Ok(definitions)
    }

    pub(super) fn values(&self, sources: &IndexMap<String, Str>, names: &Declared) -> Compiled<Vec<(String, Expr)>> {
        let value = |(name, source): (&String, &Str)| {
            if !crate::braces::is_name(name) {
                return Err(self.error(source.span(), format!("a value is named like `needed_by`, not `{name}`")));
            }
            Ok((name.clone(), self.expr(source, names)?))
        };
        sources.iter().map(value).collect()
    }

    pub(super) fn picture(&self, source: &PictureSpec<Str>, names: &Declared) -> Compiled<PictureSpec<Expr>> {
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

    pub(super) fn advice(&self, source: &source::Advice, names: &Declared) -> Compiled<Advice> {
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

    pub(super) fn expr(&self, source: &Str, names: &Declared) -> Compiled<Expr> {
        let checked = Expr::parse(source.get_ref()).and_then(|expr| names.check(&expr).map(|()| expr));
        checked.map_err(|message| self.error(source.span(), message))
    }

    pub(super) fn optional_expr(&self, source: &Option<Str>, names: &Declared) -> Compiled<Option<Expr>> {
        source.as_ref().map(|source| self.expr(source, names)).transpose()
    }

    fn wording(&self, source: &Str, names: &Declared) -> Compiled<Wording> {
        let checked = Wording::parse(source.get_ref().trim()).and_then(|wording| {
            wording.placeholders().into_iter().try_for_each(|expr| names.check(expr))?;
            Ok(wording)
        });
        checked.map_err(|message| self.error(source.span(), message))
    }

    pub(super) fn text(&self, source: &source::Text, names: &Declared) -> Compiled<Text> {
        self.translated(source, |source| self.wording(source, names))
    }

    pub(super) fn cause(&self, source: &source::Cause, names: &Declared) -> Compiled<Text> {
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

    pub(super) fn optional_text(&self, source: &Option<source::Text>, names: &Declared) -> Compiled<Option<Text>> {
        source.as_ref().map(|source| self.text(source, names)).transpose()
    }

    pub(super) fn localized<S, T>(
        &self,
        source: &Localized<Spanned<S>>,
        compile: impl Fn(&Spanned<S>) -> Compiled<T>,
    ) -> Compiled<Localized<T>> {
        if self.folder.must_be_complete && source.zh.is_none() {
            return Err(self.error(source.en.span(), "this text has no Chinese translation"));
        }
        Ok(Localized { en: compile(&source.en)?, zh: source.zh.as_ref().map(&compile).transpose()? })
    }
}
