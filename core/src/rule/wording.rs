//! Report texts and commands with placeholders.

use serde::{Deserialize, Serialize};

use super::expr::{Expr, Names};
use super::slot;
use crate::cure::Filled;
use crate::{Lang, Value};

/// Prose shows this much of a list, and of one value.
const MAX_ITEMS: usize = 8;
const MAX_CHARS: usize = 400;

/// A fix whose list gives more needs than this is left out, since nobody could check its command.
const MAX_NEEDS: usize = 100;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Wording(Vec<Part>);

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Part {
    Text(String),
    Placeholder(Expr),
    /// The first alternative that can be filled in, if any.
    Choice(Vec<Wording>),
    /// Each sentence whose condition is true and that can be filled in. At least one must be.
    Sentences(Vec<(Option<Expr>, Wording)>),
}

/// How values enter a text.
#[derive(Clone, Copy)]
enum Style {
    Prose(Lang),
    Shell,
}

impl Wording {
    /// The text, or none if a placeholder is unknown.
    pub fn prose(&self, names: &dyn Names, lang: Lang) -> Option<String> {
        let mut out = String::new();
        self.fill(names, Style::Prose(lang), &mut out).map(|()| out)
    }

    /// The text, saying so where a placeholder is unknown. For those that a finding cannot do without.
    pub fn prose_with_gaps(&self, names: &dyn Names, lang: Lang) -> String {
        let mut out = String::new();
        for part in &self.0 {
            if part.fill(names, Style::Prose(lang), &mut out).is_none() {
                out.push_str(Self::gap(lang));
            }
        }
        out
    }

    pub fn gap(lang: Lang) -> &'static str {
        lang.pick("(not shown)", "（未显示）")
    }

    /// The command, or none if a placeholder is unknown or cannot be made safe.
    pub fn command(&self, names: &dyn Names) -> Option<String> {
        let mut out = String::new();
        self.fill(names, Style::Shell, &mut out).map(|()| out)
    }

    /// The value of a need, unquoted: one for each item of a list. None if a placeholder is unknown.
    pub fn items(&self, names: &dyn Names) -> Option<Vec<Filled>> {
        self.extend(names, vec![Filled::default()]).filter(|items| items.iter().all(|item| !item.text.is_empty()))
    }

    fn extend(&self, names: &dyn Names, starts: Vec<Filled>) -> Option<Vec<Filled>> {
        self.0.iter().try_fold(starts, |starts, part| match part {
            Part::Text(text) => Some(starts.iter().map(|start| start.and_spelled(text)).collect()),
            Part::Choice(alternatives) => {
                alternatives.iter().find_map(|wording| wording.extend(names, starts.clone())).or(Some(starts))
            }
            Part::Sentences(_) => None,
            Part::Placeholder(expr) => match expr.value(names)? {
                Value::Bool(truth) => truth.then_some(starts),
                value if !(1..=MAX_NEEDS).contains(&(starts.len() * value.items().len())) => None,
                value => {
                    let each =
                        |start| value.items().iter().map(move |item| Filled::and_given(start, &item.to_string()));
                    Some(starts.iter().flat_map(each).collect())
                }
            },
        })
    }

    pub fn placeholders(&self) -> Vec<&Expr> {
        let mut found = Vec::new();
        for part in &self.0 {
            match part {
                Part::Text(_) => {}
                Part::Placeholder(expr) => found.push(expr),
                Part::Choice(alternatives) => found.extend(alternatives.iter().flat_map(Self::placeholders)),
                Part::Sentences(sentences) => {
                    for (when, wording) in sentences {
                        found.extend(when.iter().chain(wording.placeholders()));
                    }
                }
            }
        }
        found
    }

    fn fill(&self, names: &dyn Names, style: Style, out: &mut String) -> Option<()> {
        let kept = out.len();
        let filled = self.0.iter().try_for_each(|part| part.fill(names, style, out));
        if filled.is_none() {
            out.truncate(kept);
        }
        filled
    }
}

impl Part {
    fn fill(&self, names: &dyn Names, style: Style, out: &mut String) -> Option<()> {
        match self {
            Self::Text(text) => out.push_str(text),
            Self::Choice(alternatives) => drop(alternatives.iter().find_map(|wording| wording.fill(names, style, out))),
            Self::Sentences(sentences) => {
                let start = out.len();
                for (when, wording) in sentences {
                    let mut sentence = String::new();
                    if when.as_ref().is_none_or(|condition| condition.holds(names))
                        && wording.fill(names, style, &mut sentence).is_some()
                        && !sentence.is_empty()
                    {
                        // Chinese puts no space after its punctuation.
                        if out[start..].ends_with(|c: char| c.is_ascii()) {
                            out.push(' ');
                        }
                        out.push_str(&sentence);
                    }
                }
                if out.len() == start {
                    return None;
                }
            }
            Self::Placeholder(expr) => match (expr.value(names)?, style) {
                (Value::Bool(true), _) => {}
                (Value::Bool(false), _) => return None,
                (value, _) if value.items().is_empty() => return None,
                (value, Style::Prose(lang)) => out.push_str(&as_prose(&value, lang)),
                (value, Style::Shell) => slot::append(out, &value)?,
            },
        }
        Some(())
    }
}

fn as_prose(value: &Value, lang: Lang) -> String {
    let show = |item: &Value| {
        // A backtick would end the code span that the text put around the value.
        let text = item.to_string().replace('`', "'");
        text.char_indices().nth(MAX_CHARS).map_or_else(|| text.clone(), |(end, _)| format!("{}…", &text[..end]))
    };
    let mut items: Vec<String> = value.items().iter().take(MAX_ITEMS).map(show).collect();
    if value.items().len() > MAX_ITEMS {
        items.push("…".to_owned());
    }
    items.join(lang.list_separator())
}

#[cfg(feature = "compile")]
impl Wording {
    pub fn parse(source: &str) -> Result<Self, String> {
        use crate::braces::{Piece, alternatives, pieces};
        let part = |piece| match piece {
            Piece::Text(text) => Ok(Part::Text(text)),
            Piece::Braced(inside) => match inside.strip_prefix('?') {
                Some(choice) => {
                    alternatives(choice).into_iter().map(Self::parse).collect::<Result<_, _>>().map(Part::Choice)
                }
                None => Expr::parse(inside)
                    .map(Part::Placeholder)
                    .map_err(|error| format!("{error}; for a plain brace, write `\\{{` in a single-quoted string")),
            },
        };
        pieces(source)?.into_iter().map(part).collect::<Result<_, _>>().map(Self)
    }

    pub fn of_sentences(sentences: Vec<(Option<Expr>, Self)>) -> Self {
        Self(vec![Part::Sentences(sentences)])
    }
}

#[cfg(all(test, feature = "compile"))]
mod tests {
    use super::*;
    use crate::rule::expr::tests::Given;

    #[test]
    fn the_first_alternative_that_can_be_filled_is_taken() {
        let prose = |source| Wording::parse(source).unwrap().prose(&Given(&[("a", "x`y")]), Lang::En);
        assert_eq!(prose("{?{b} and |{a == 'z'}z |just }`{a}`{? {b}}").unwrap(), "just `x'y`");
        assert_eq!(prose("{a} {b}"), None);
    }

    #[test]
    fn a_value_that_cannot_be_made_safe_counts_as_unknown() {
        let command = |source, value| Wording::parse(source).unwrap().command(&Given(&[("a", value)]));
        assert_eq!(command("ls {a}", "--color"), None);
        assert_eq!(command("ls {?-l {a}|<FILE>}", "--color").unwrap(), "ls <FILE>");
        assert_eq!(command("ls {?-l {a}|<FILE>}", "a b").unwrap(), "ls -l 'a b'");
    }
}
