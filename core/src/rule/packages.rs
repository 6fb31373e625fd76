//! Finds the packages that a site's rules ask about. A list of packages is often pasted in part, so the scan knows
//! one only by the names in it.

use super::expr::Expr;
use super::{QuerySource, Rule};
use crate::Value;
use crate::facts::Kind;
use crate::facts::cuda::Package;
use crate::text::squeeze;

/// An anchor for each spelling of each text that the rule compares with a package's name.
pub(super) fn anchors(rule: &Rule) -> Vec<Vec<u8>> {
    let of_matches = rule.matches.iter().filter(|matched| matched.fact == Package::NAME);
    let queries =
        rule.queries().filter(|query| matches!(&query.source, QuerySource::Facts(kind) if kind == Package::NAME));
    let conditions =
        of_matches.flat_map(|matched| &matched.condition).chain(queries.flat_map(|query| &query.condition));

    let mut names: Vec<&str> = Vec::new();
    for condition in conditions {
        condition.visit(&mut |part| {
            if let Expr::Compare(left, _, right) = part
                && (reads_the_name(left) || reads_the_name(right))
            {
                part.visit(&mut |inner| {
                    if let Expr::Literal(Value::Text(text)) = inner {
                        names.extend(text.split(['*', '?']).max_by_key(|piece| piece.len()));
                    }
                });
            }
        });
    }
    let spellings = names.into_iter().flat_map(|name| [name.to_owned(), name.replace('-', "_")]);
    spellings.map(|name| squeeze(name.as_bytes())).filter(|anchor| !anchor.is_empty()).collect()
}

fn reads_the_name(expr: &Expr) -> bool {
    let mut reads = false;
    expr.visit(&mut |part| reads |= matches!(part, Expr::Name(name) | Expr::Field(_, name) if name == "name"));
    reads
}
