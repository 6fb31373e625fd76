//! Prints an expression as a rule would write it.

use std::fmt;

use serde::Serialize;

use super::{Expr, Function, Operator};
use crate::Value;

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let listed = |parts: &[Self]| parts.iter().map(Self::to_string).collect::<Vec<_>>().join(", ");
        let operand = |part: &Self| match part {
            Self::And(_) | Self::Or(_) => format!("({part})"),
            _ => part.to_string(),
        };
        let joined = |terms: &[Self], word| terms.iter().map(operand).collect::<Vec<_>>().join(word);
        match self {
            Self::Literal(Value::Text(text)) => write!(f, "\"{text}\""),
            Self::Literal(list @ Value::List(_)) => write!(f, "[{list}]"),
            Self::Literal(value) => write!(f, "{value}"),
            Self::List(items) => write!(f, "[{}]", listed(items)),
            Self::Name(name) => f.write_str(name),
            Self::Field(query, field) => write!(f, "{query}.{field}"),
            Self::Call(function, arguments) => write!(f, "{function}({})", listed(arguments)),
            Self::Not(inner) if matches!(**inner, Self::Compare(..)) => write!(f, "not ({inner})"),
            Self::Not(inner) => write!(f, "not {}", operand(inner)),
            Self::And(terms) => f.write_str(&joined(terms, " and ")),
            Self::Or(terms) => f.write_str(&joined(terms, " or ")),
            Self::Compare(left, operator, right) => {
                write!(f, "{} {} {}", operand(left), operator.sign(), operand(right))
            }
        }
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Operator {
    fn sign(self) -> &'static str {
        match self {
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::AtMost => "<=",
            Self::Greater => ">",
            Self::AtLeast => ">=",
            Self::In => "in",
            Self::Contains => "contains",
            Self::Starts => "starts",
            Self::Ends => "ends",
            Self::Like => "like",
        }
    }
}
