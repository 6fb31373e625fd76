//! The one decision on what to do with a file.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::signature::{Content, Document, Packing};
use crate::Lang;

/// What a front end can read besides plain text. Start from the default, which is nothing, and change its fields.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Abilities {
    /// Whether it merges summaries.
    pub merges: bool,
    /// The formats that it unpacks.
    pub unpacks: &'static [Packing],
    /// Whether it looks for a log among unknown binary bytes.
    pub reads_binary: bool,
}

/// How a file came to be an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Provenance<'a> {
    /// The user chose this file, and is told if it cannot be read.
    Named,
    /// It was found under this path in a folder, an archive or a post, and is skipped unless it is a log.
    Found(&'a str),
}

impl Provenance<'_> {
    /// Whether the name alone rules the file out, so that it need not be opened: source code, a model's weights or
    /// login records.
    pub fn is_skipped_by_name(self) -> bool {
        matches!(self, Self::Found(path) if super::names::is_never_a_log(path))
    }
}

/// What to do with a file. The list is closed, so that no front end can pass over an answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handling {
    /// Hand it to [`Analysis::feed`](crate::Analysis::feed).
    Read,
    /// Hand it to [`Analysis::merge`](crate::Analysis::merge).
    Merge,
    /// Unpack it, and decide again for each file inside.
    Unpack(Packing),
    /// Pass over it. This is never the answer for a [named](Provenance::Named) file.
    Skip,
    /// Tell the user why it is not read.
    Refuse(Refusal),
}

/// Decides what to do with a file, given its first [`Content::HEAD_BYTES`] bytes or more.
///
/// ```
/// use whyfail_core::input::{Abilities, Handling, Provenance, decide};
///
/// let pdf = b"%PDF-1.7\n";
/// assert_eq!(decide(pdf, Provenance::Found("logs/manual.pdf"), Abilities::default()), Handling::Skip);
/// let Handling::Refuse(refusal) = decide(pdf, Provenance::Named, Abilities::default()) else { panic!() };
/// assert!(refusal.to_string().starts_with("it is a PDF"));
/// ```
pub fn decide(head: &[u8], provenance: Provenance, abilities: Abilities) -> Handling {
    match Content::of(head) {
        _ if provenance.is_skipped_by_name() => Handling::Skip,
        Content::Text => Handling::Read,
        Content::Summary if abilities.merges => Handling::Merge,
        Content::Packed(packing) if abilities.unpacks.contains(&packing) => Handling::Unpack(packing),
        _ if provenance != Provenance::Named => Handling::Skip,
        Content::Binary if abilities.reads_binary => Handling::Read,
        content => Handling::Refuse(Refusal { content }),
    }
}

/// Why a file is not read. It is displayed in English, as in "it is a picture; copy the text itself".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Refusal {
    /// What the file holds.
    pub content: Content,
}

impl Refusal {
    /// Whether the file, although it is no log, gives meaning to the addresses in the logs beside it. See
    /// [`Analysis::locate`](crate::Analysis::locate).
    pub fn serves_logs(self) -> bool {
        self.content == Content::Program
    }

    /// A sentence without a full stop, which says what the file called `name` is and what to do instead.
    pub fn text(self, name: &str, lang: Lang) -> String {
        let document = |what: &str, what_zh: &str| {
            lang.pick(
                format!("{name} is {what}; copy the log out of it, or save it as plain text"),
                format!("{name} 是 {what_zh}；请把其中的日志复制出来，或另存为纯文本"),
            )
        };
        let (en, zh) = match self.content {
            Content::Packed(packing) => {
                let format = packing.name();
                return lang.pick(
                    format!("{name} is packed with {format}; unpack it first"),
                    format!("{name} 是 {format} 格式的包；请先解包"),
                );
            }
            Content::Document(Document::Pdf) => return document("a PDF", "PDF 文件"),
            Content::Document(Document::Office) => {
                return document("an Office document (.docx, .xlsx or .pptx)", "Office 文档（.docx、.xlsx 或 .pptx）");
            }
            Content::Document(Document::OldOffice) => {
                return document("an Office document (.doc, .xls or .ppt)", "Office 文档（.doc、.xls 或 .ppt）");
            }
            Content::Document(Document::OpenDocument) => {
                return document(
                    "an OpenDocument file (.odt, .ods or .odp)",
                    "OpenDocument 文档（.odt、.ods 或 .odp）",
                );
            }
            Content::Summary => ("is a summary; `whyfail FILE` reads it", "是摘要文件；请用 `whyfail FILE` 读取"),
            Content::Program => (
                "is a program or library, not a log; `whyfail check` says whether it will load",
                "是程序或库，不是日志；`whyfail check` 可以检查它能否加载",
            ),
            Content::CoreDump => ("is a core dump; `whyfail FILE` reads it", "是核心转储；请用 `whyfail FILE` 读取"),
            Content::Journal => (
                "is a binary journal; diagnose what `journalctl --file` prints of it",
                "是二进制 journal 文件；请用 `journalctl --file` 导出文本后再诊断",
            ),
            Content::Picture => ("is a picture or a video; copy the text itself", "是图片或视频；请直接复制文字"),
            Content::Text | Content::Binary => ("is not text", "不是文本文件"),
        };
        format!("{name} {}", lang.pick(en, zh))
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text("it", Lang::En))
    }
}

impl std::error::Error for Refusal {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_answer_follows_from_content_provenance_and_abilities() {
        let able = Abilities { merges: true, unpacks: &[Packing::Gzip], reads_binary: true };
        let refuse = |content| Handling::Refuse(Refusal { content });
        let (gzip, unable) = (Packing::Gzip, Abilities::default());
        // When named, when named to a front end without abilities, and when found.
        let cases: [(&[u8], _); 4] = [
            (b"Killed\n", [Handling::Read; 3]),
            (b"whyfail-summary 1\n", [Handling::Merge, refuse(Content::Summary), Handling::Merge]),
            (b"\x1f\x8b\x08", [Handling::Unpack(gzip), refuse(Content::Packed(gzip)), Handling::Unpack(gzip)]),
            (b"\x01\x02\x03", [Handling::Read, refuse(Content::Binary), Handling::Skip]),
        ];
        for (head, expected) in cases {
            let ways = [(Provenance::Named, able), (Provenance::Named, unable), (Provenance::Found("x/y"), able)];
            assert_eq!(ways.map(|(provenance, abilities)| decide(head, provenance, abilities)), expected);
        }
        assert_eq!(decide(b"print('Killed')\n", Provenance::Found("src/train.py"), able), Handling::Skip);
    }
}
