//! Shows the matrix of paths by targets.

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;
use whyfail_core::input::mask_controls;
use whyfail_core::report::markdown::code;
use whyfail_core::{Lang, Report};
use whyfail_host::check::{Cell, Matrix, Row, Verdict};

use crate::args::Format;
use crate::output;

/// The `rendered` report with the matrix. It stands last in a terminal, where it is seen first.
pub fn beside(matrix: &Matrix, report: &Report, rendered: String, format: Format) -> Result<String> {
    #[derive(Serialize)]
    struct Both<'a> {
        #[serde(flatten)]
        report: &'a Report,
        matrix: Value,
    }
    Ok(match format {
        Format::Json => output::json(&Both { report, matrix: json(matrix) })?,
        Format::Markdown => format!("{}\n{rendered}", markdown(matrix, report.lang)),
        Format::Github => rendered + &output::for_github(&text(matrix, report.lang)),
        Format::Text => format!("{rendered}\n{}", text(matrix, report.lang)),
    })
}

/// A verdict's name in JSON, and in English and Chinese.
fn words(verdict: Verdict) -> [&'static str; 3] {
    match verdict {
        Verdict::Passes => ["passes", "ok", "通过"],
        Verdict::Incomplete => ["incomplete", "ok, as far as checked", "已查部分通过"],
        Verdict::Fails => ["fails", "fails", "不通过"],
        _ => ["error", "not checked", "无法检查"],
    }
}

fn json(matrix: &Matrix) -> Value {
    let of_row = |row: &Row| {
        let cells = matrix.targets.iter().zip(&row.cells).map(|(target, Cell { verdict, findings, .. })| {
            json!({"path": row.path.to_string_lossy(), "target": target, "verdict": words(*verdict)[0], "findings": findings})
        });
        cells.collect::<Vec<_>>()
    };
    matrix.rows.iter().flat_map(of_row).collect()
}

/// The heading and the rows. Names pass through `name`.
fn table(matrix: &Matrix, lang: Lang, name: impl Fn(&str) -> String) -> Vec<Vec<String>> {
    let cell = |Cell { verdict, findings, .. }: &Cell| {
        let [_, en, zh] = words(*verdict);
        if findings.is_empty() { lang.pick(en, zh).to_owned() } else { name(&findings.join(" ")) }
    };
    let heading = [String::new()].into_iter().chain(matrix.targets.iter().map(|target| name(target))).collect();
    let row = |row: &Row| [name(&row.path.to_string_lossy())].into_iter().chain(row.cells.iter().map(cell)).collect();
    [heading].into_iter().chain(matrix.rows.iter().map(row)).collect()
}

fn text(matrix: &Matrix, lang: Lang) -> String {
    let rows = table(matrix, lang, mask_controls);
    let width = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..=matrix.targets.len()).map(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, width)| cell.clone() + &" ".repeat(width - cell.width() + 2));
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

fn markdown(matrix: &Matrix, lang: Lang) -> String {
    // A bar ends a cell even inside a code span, unless a backslash that is not itself escaped precedes it.
    let mut rows = table(matrix, lang, |name| code(&mask_controls(name).replace('\\', "?").replace('|', "\\|")));
    rows.insert(1, vec!["---".to_owned(); matrix.targets.len() + 1]);
    rows.iter().map(|row| ["| ", &row.join(" | "), " |\n"].concat()).collect()
}
