//! Reads an expression's source.

use nom::branch::alt;
use nom::bytes::complete::{tag, take_till, take_while1};
use nom::character::complete::{char, digit1, hex_digit1, multispace0, satisfy};
use nom::combinator::{all_consuming, cut, map_opt, not, opt, recognize, value, verify};
use nom::multi::{many0, separated_list0, separated_list1};
use nom::sequence::{delimited, preceded, terminated};
use nom::{IResult, Parser};

use super::{Expr, Function, Operator};
use crate::Value;
use crate::braces::is_name;
use crate::word::parse_variant;

/// Far more than any condition needs; the parser recurses on each.
const MAX_OPENERS: usize = 100;

type Parsed<'a, T = Expr> = IResult<&'a str, T>;

impl Expr {
    pub fn parse(source: &str) -> Result<Self, String> {
        if source.matches(['(', '[']).count() + source.matches("not").count() > MAX_OPENERS {
            return Err(format!(
                "the expression has more than {MAX_OPENERS} brackets and negations; split it with `set`"
            ));
        }
        let (_, expr) = all_consuming(terminated(any_of, multispace0)).parse(source).map_err(|error| match error {
            nom::Err::Failure(error) if error.code == nom::error::ErrorKind::MapOpt => {
                format!("there is no function `{}`", error.input.split('(').next().unwrap_or_default().trim())
            }
            nom::Err::Error(error) | nom::Err::Failure(error) if !error.input.trim().is_empty() => {
                format!("cannot read the expression from `{}`", error.input.trim())
            }
            _ => "the expression is incomplete".to_owned(),
        })?;
        let mut wrong_arity = None;
        expr.visit(&mut |part| {
            if let Self::Call(function, arguments) = part
                && !function.arity().contains(&arguments.len())
            {
                let count = arguments.len();
                let noun = if count == 1 { "argument" } else { "arguments" };
                wrong_arity = Some(format!("`{function}` cannot take {count} {noun}"));
            }
        });
        wrong_arity.map_or(Ok(expr), Err)
    }

    /// Calls `see` on this expression and on each inside it.
    pub fn visit<'e>(&'e self, see: &mut impl FnMut(&'e Self)) {
        see(self);
        match self {
            Self::List(parts) | Self::Call(_, parts) | Self::And(parts) | Self::Or(parts) => {
                parts.iter().for_each(|part| part.visit(see));
            }
            Self::Not(inner) => inner.visit(see),
            Self::Compare(left, _, right) => [left, right].iter().for_each(|side| side.visit(see)),
            Self::Literal(_) | Self::Name(_) | Self::Field(..) => {}
        }
    }
}

fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn mark<'a>(text: &'static str) -> impl Parser<&'a str, Output = &'a str, Error = nom::error::Error<&'a str>> {
    preceded(multispace0, tag(text))
}

fn keyword<'a>(text: &'static str) -> impl Parser<&'a str, Output = &'a str, Error = nom::error::Error<&'a str>> {
    terminated(mark(text), not(satisfy(is_word_char)))
}

fn joined(mut terms: Vec<Expr>, join: fn(Vec<Expr>) -> Expr) -> Expr {
    if terms.len() == 1 { terms.remove(0) } else { join(terms) }
}

fn any_of(input: &str) -> Parsed<'_> {
    let all_of = separated_list1(keyword("and"), negation).map(|terms| joined(terms, Expr::And));
    separated_list1(keyword("or"), all_of).map(|terms| joined(terms, Expr::Or)).parse(input)
}

fn negation(input: &str) -> Parsed<'_> {
    alt((preceded(keyword("not"), negation).map(|inner| Expr::Not(inner.into())), comparison)).parse(input)
}

fn comparison(input: &str) -> Parsed<'_> {
    let operator = alt((
        value(Operator::Equal, mark("==")),
        value(Operator::NotEqual, mark("!=")),
        value(Operator::AtMost, mark("<=")),
        value(Operator::AtLeast, mark(">=")),
        value(Operator::Less, mark("<")),
        value(Operator::Greater, mark(">")),
        value(Operator::In, keyword("in")),
        value(Operator::Contains, keyword("contains")),
        value(Operator::Starts, keyword("starts")),
        value(Operator::Ends, keyword("ends")),
        value(Operator::Like, keyword("like")),
    ));
    let (rest, (left, test)) = (operand, opt((opt(keyword("not")), operator, cut(operand)))).parse(input)?;
    let Some((negated, operator, right)) = test else { return Ok((rest, left)) };
    let test = Expr::Compare(left.into(), operator, right.into());
    Ok((rest, if negated.is_some() { Expr::Not(test.into()) } else { test }))
}

fn operand(input: &str) -> Parsed<'_> {
    let list =
        delimited(char('['), separated_list0(mark(","), any_of), (opt(mark(",")), cut(mark("]")))).map(Expr::List);
    let group = delimited(char('('), any_of, cut(mark(")")));
    preceded(multispace0, alt((literal.map(Expr::Literal), list, group, call, reference))).parse(input)
}

fn literal(input: &str) -> Parsed<'_, Value> {
    let quoted = |quote| delimited(char(quote), take_till(move |c| c == quote), char(quote)).map(Value::from);
    let hex =
        map_opt(preceded(tag("0x"), hex_digit1), |digits| i128::from_str_radix(digits, 16).ok().map(Value::Number));
    let decimal = map_opt(recognize((opt(char('-')), digit1, many0((char('.'), digit1)))), Value::from_cell);
    let truth = alt((value(Value::Bool(true), keyword("true")), value(Value::Bool(false), keyword("false"))));
    alt((quoted('"'), quoted('\''), hex, decimal, truth)).parse(input)
}

fn name(input: &str) -> Parsed<'_, &str> {
    verify(take_while1(is_word_char), is_name).parse(input)
}

fn call(input: &str) -> Parsed<'_> {
    (name, char('(')).parse(input)?;
    let function = map_opt(name, parse_variant::<Function>);
    let arguments = delimited(char('('), separated_list0(mark(","), any_of), mark(")"));
    cut((function, arguments)).map(|(function, arguments)| Expr::Call(function, arguments)).parse(input)
}

fn reference(input: &str) -> Parsed<'_> {
    (name, opt(preceded(char('.'), name)))
        .map(|(name, field)| {
            field.map_or_else(|| Expr::Name(name.into()), |field| Expr::Field(name.into(), field.into()))
        })
        .parse(input)
}
