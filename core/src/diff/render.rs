//! A comparison as terminal text and as Markdown.

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::profile::{NOT_FOUND, PRESENT, SYSTEMS, UNLIMITED};
use super::same::is_same_entry;
use super::{Comparison, Difference, DifferenceKind};
use crate::Lang;
use crate::report::markdown::code;

const BOLD: Style = Style::new().bold();

/// The rows that are shown of each kind.
const MAX_ROWS: usize = 12;

/// The names and values that are our own words, and their Chinese.
const CHINESE: &[(&str, &str)] = &[
    (PRESENT, "有"),
    (SYSTEMS, "系统自带"),
    (NOT_FOUND, "未找到"),
    (UNLIMITED, "无限制"),
    ("failed", "出错"),
    ("stuck", "无响应"),
    ("denied", "无权限"),
    ("architecture", "架构"),
    ("C library", "C 库"),
    ("GPUs", "GPU"),
    ("NVIDIA driver", "NVIDIA 驱动"),
    ("Ascend driver", "昇腾驱动"),
    ("AMD target", "AMD GPU 架构"),
    ("distribution", "发行版"),
    ("kernel", "内核"),
    ("memory", "内存"),
    ("container", "容器"),
    ("hypervisor", "虚拟化平台"),
    ("file size", "文件大小"),
    ("stack", "栈"),
    ("locked memory", "锁定内存"),
    ("address space", "地址空间"),
    ("open files", "打开文件数"),
    ("threads", "线程数"),
    ("cgroup memory", "cgroup 内存"),
];

impl Comparison {
    /// The comparison for a terminal that is `width` columns wide. It has ANSI styles, and no other control code.
    pub fn to_terminal(&self, width: usize) -> String {
        let mut out = format!("A: {}\nB: {}\n", self.a, self.b);
        for (heading, rows, more) in self.groups() {
            out += &format!("\n{BOLD}{heading}{BOLD:#}\n");
            let fits = |[name, a, b]: &&[String; 3]| name.width() + 2 * a.width().max(b.width()) + 12 <= width;
            let widest = |column: usize| rows.iter().filter(fits).map(|row| row[column].width()).max().unwrap_or(0);
            let padded = |text: &str, column| format!("{text}{}", " ".repeat(widest(column) - text.width()));
            for row @ [name, a, b] in &rows {
                out += &match fits(&row) {
                    true => format!("  {}  A: {}  B: {b}\n", padded(name, 0), padded(a, 1)),
                    false => format!("  {name}\n    A: {a}\n    B: {b}\n"),
                };
            }
            out.extend(more.map(|more| format!("  {more}\n")));
        }
        out.extend(self.remarks().iter().map(|remark| format!("\n{remark}\n")));
        out
    }

    /// The comparison for a forum or an issue. Text from the bundles stays text.
    pub fn to_markdown(&self) -> String {
        let cell = |text: &str| code(text).replace('|', "\\|");
        let mut blocks = vec![format!("- A: {}\n- B: {}", code(&self.a), code(&self.b))];
        for (heading, rows, more) in self.groups() {
            let row = |[name, a, b]: &[String; 3]| format!("\n| {} | {} | {} |", cell(name), cell(a), cell(b));
            blocks.push(format!("### {heading}"));
            blocks.push(format!("| | A | B |\n|---|---|---|{}", rows.iter().map(row).collect::<String>()));
            blocks.extend(more);
        }
        blocks.extend(self.remarks());
        blocks.join("\n\n") + "\n"
    }

    /// For each kind, its heading, its first rows, and a line about the rest.
    fn groups(&self) -> impl Iterator<Item = (&'static str, Vec<[String; 3]>, Option<String>)> {
        let lang = self.lang;
        self.differences.chunk_by(|a, b| a.kind == b.kind).map(move |group| {
            let more = group.len().saturating_sub(MAX_ROWS);
            let rest = lang.pick(
                format!("and {more} more; `--format json` lists them all"),
                format!("另有 {more} 项；`--format json` 会全部列出"),
            );
            let rows = group.iter().take(MAX_ROWS).map(|difference| row(difference, lang)).collect();
            (group[0].kind.heading(lang), rows, (more > 0).then_some(rest))
        })
    }

    fn remarks(&self) -> Vec<String> {
        let lang = self.lang;
        let alike = lang.pick(
            "No difference was found. Bundles do not show a program's input, its settings or the network.",
            "未发现差异。信息包不包含程序的输入、配置和网络状况。",
        );
        let kinds: Vec<&str> = self.not_compared.iter().map(|kind| kind.heading(lang)).collect();
        let list = kinds.join(lang.list_separator());
        let skipped = lang.pick(
            format!("Not compared, as only one bundle shows them: {list}."),
            format!("以下内容只有一个信息包收录，未作比较：{list}。"),
        );
        let mut remarks = Vec::new();
        if self.differences.is_empty() {
            remarks.push(alike.to_owned());
        }
        if !kinds.is_empty() {
            remarks.push(skipped);
        }
        remarks
    }
}

fn row(Difference { kind, name, a, b }: &Difference, lang: Lang) -> [String; 3] {
    let word = |text: &str| {
        let is_ours = lang == Lang::Zh && !matches!(kind, DifferenceKind::Package | DifferenceKind::Variable);
        match CHINESE.iter().find(|(english, _)| is_ours && *english == text) {
            Some((_, chinese)) => chinese.to_string(),
            None if is_ours => text.replace(" runs", " 可运行"),
            None => text.to_owned(),
        }
    };
    let value = |own: &Option<String>, other: &Option<String>| match (own.as_deref(), other) {
        (None, _) => lang.pick("none", "无").to_owned(),
        (Some(""), _) => lang.pick("empty", "空").to_owned(),
        (Some(own), Some(other)) if own.contains('/') => without_shared_ends(own, other),
        (Some(own), _) => word(own),
    };
    [word(name), value(a, b), value(b, a)]
}

/// Long search paths mostly differ in an entry or two.
fn without_shared_ends(own: &str, other: &str) -> String {
    let (own, other): (Vec<&str>, Vec<&str>) = (own.split(':').collect(), other.split(':').collect());
    let start = own.iter().zip(&other).take_while(|(a, b)| is_same_entry(a, b)).count();
    let ends = own[start..].iter().rev().zip(other[start..].iter().rev());
    let end = own.len() - ends.take_while(|(a, b)| is_same_entry(a, b)).count();
    let shortened = |shared: &[&str]| match shared {
        [] | [_] => shared.first().map(ToString::to_string),
        _ => Some("…".to_owned()),
    };
    let middle = own[start..end].iter().map(ToString::to_string);
    shortened(&own[..start]).into_iter().chain(middle).chain(shortened(&own[end..])).collect::<Vec<_>>().join(":")
}
