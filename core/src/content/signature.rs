//! Tells what a file holds by its first bytes. The signatures come from `infer`.

use infer::{MatcherType, app, archive, doc, odf};
use serde::{Deserialize, Serialize};

use crate::summary::is_summary;

const JOURNAL_SIGNATURE: &[u8] = b"LPKSHHRH";

/// Where an ELF header holds the file's type, and that of a core dump.
const ELF_TYPE_AT: usize = 16;
const ELF_CORE: &[u8] = &[4, 0];

/// Where a zip file holds the name of its first member.
const ZIP_NAME_AT: usize = 30;

/// What a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Content {
    /// Text in any encoding, or nothing.
    Text,
    /// What [`Analysis::summarise`](crate::Analysis::summarise) wrote.
    Summary,
    /// An archive or a compressed file.
    Packed(Packing),
    /// An ELF program or library.
    Program,
    /// An ELF core dump.
    CoreDump,
    /// One of systemd's binary journal files.
    Journal,
    /// An image or a video.
    Picture,
    /// A document whose text is hidden in its format.
    Document(Document),
    /// Unknown bytes, which may still have a log among them.
    Binary,
}

/// A format of archives or of compression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Packing {
    /// `.gz`
    Gzip,
    /// `.xz`
    Xz,
    /// `.zst`
    Zstd,
    /// `.bz2`
    Bzip2,
    /// `.zip`
    Zip,
    /// `.7z`
    SevenZip,
    /// `.rar`
    Rar,
    /// `.tar`
    Tar,
    /// `.lz4`, as older releases of systemd keep core files.
    Lz4,
}

/// A format of documents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Document {
    /// `.pdf`
    Pdf,
    /// `.docx`, `.xlsx` or `.pptx`, whose first bytes are alike.
    Office,
    /// `.doc`, `.xls` or `.ppt`.
    OldOffice,
    /// `.odt`, `.ods` or `.odp`.
    OpenDocument,
}

impl Content {
    /// How many of a file's first bytes are looked at. It is enough to tell a tar file.
    pub const HEAD_BYTES: usize = 512;

    /// What a file that starts with these bytes holds.
    pub fn of(bytes: &[u8]) -> Self {
        let head = &bytes[..bytes.len().min(Self::HEAD_BYTES)];
        if let Some(document) = Document::of(head) {
            Self::Document(document)
        } else if let Some(packing) = Packing::of(head) {
            Self::Packed(packing)
        } else if app::is_elf(head) {
            if head[ELF_TYPE_AT..].starts_with(ELF_CORE) { Self::CoreDump } else { Self::Program }
        } else if head.starts_with(JOURNAL_SIGNATURE) {
            Self::Journal
        } else if is_summary(head) {
            Self::Summary
        } else {
            Self::by_control_bytes(head)
        }
    }

    /// Signatures as short as `BM` also start logs, so they count only beside bytes that no text has. NUL is not one
    /// of those: a power cut and UTF-16 leave it in text.
    fn by_control_bytes(head: &[u8]) -> Self {
        let controls = head.iter().filter(|byte| matches!(byte, 1..=6 | 14..=26 | 28..=31)).count();
        let is_picture = |kind: infer::Type| matches!(kind.matcher_type(), MatcherType::Image | MatcherType::Video);
        if controls == 0 || encoding_rs::Encoding::for_bom(head).is_some() {
            Self::Text
        } else if infer::get(head).is_some_and(is_picture) && (head.contains(&0) || !head[0].is_ascii()) {
            Self::Picture
        } else if controls * 25 > head.len() {
            Self::Binary
        } else {
            Self::Text
        }
    }
}

impl Packing {
    /// `infer::get` would take a tar file whose first member is `BMC.log` for a picture, so each format is asked for.
    fn of(head: &[u8]) -> Option<Self> {
        Some(match head {
            _ if archive::is_gz(head) => Self::Gzip,
            _ if archive::is_xz(head) => Self::Xz,
            _ if archive::is_zst(head) => Self::Zstd,
            _ if archive::is_lz4(head) => Self::Lz4,
            _ if archive::is_zip(head) => Self::Zip,
            _ if archive::is_7z(head) => Self::SevenZip,
            _ if archive::is_rar(head) => Self::Rar,
            // These two signatures are plain letters, which text may hold too.
            _ if archive::is_bz2(head) && !head.is_ascii() => Self::Bzip2,
            _ if archive::is_tar(head) && head.contains(&0) => Self::Tar,
            _ => return None,
        })
    }

    /// The format's usual name.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Xz => "xz",
            Self::Zstd => "zstd",
            Self::Bzip2 => "bzip2",
            Self::Zip => "zip",
            Self::SevenZip => "7z",
            Self::Rar => "rar",
            Self::Tar => "tar",
            Self::Lz4 => "lz4",
        }
    }
}

impl Document {
    fn of(head: &[u8]) -> Option<Self> {
        Some(match head {
            // `infer` also finds this signature further on, where a log may quote it.
            _ if archive::is_pdf(&head[..head.len().min(4)]) => Self::Pdf,
            _ if odf::is_odt(head) || odf::is_ods(head) || odf::is_odp(head) => Self::OpenDocument,
            _ if archive::is_zip(head) && starts_with_office_part(head) => Self::Office,
            _ if doc::is_doc(head) => Self::OldOffice,
            _ => return None,
        })
    }
}

/// `infer` needs several kilobytes to tell most Office documents, so the name of the first member decides.
fn starts_with_office_part(zip: &[u8]) -> bool {
    let parts = ["[Content_Types].xml", "_rels/", "docProps/", "word/", "ppt/", "xl/_rels/", "xl/drawings/", "xl/work"];
    let name = zip.get(ZIP_NAME_AT..).unwrap_or_default();
    parts.iter().any(|part| name.starts_with(part.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn zip_of(name: &str) -> Vec<u8> {
        [b"PK\x03\x04", &[0; 26][..], name.as_bytes()].concat()
    }

    #[test]
    fn a_log_that_looks_a_little_like_another_file_is_text() {
        let mustard = format!("{}mustard\n", " ".repeat(256));
        let starts =
            ["GIF8 encoder failed", "RIFF header is missing", "BMC reset\0\0\0", "MZ-V9P2T0 is gone", "BZh9 is bad"];
        for text in starts.into_iter().chain([&mustard, "no %PDF-1.7 header", "\0\0\0\0Killed\n", ""]) {
            assert_eq!(Content::of(text.as_bytes()), Content::Text, "{text:?}");
        }
    }

    #[test]
    fn pictures_are_known() {
        let bmp = b"BM\x3a\0\0\0\0\0\0\0\x36\0\0\0\x28\0\0\0\x01\0\0\0\x01\0\0\0\x01\0\x18\0";
        for head in
            [&b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"[..], bmp, b"II*\0\x08\0\0\0\x0e\0\0\x01\x03\0", b"GIF89a\x01\0\x01\0"]
        {
            assert_eq!(Content::of(head), Content::Picture, "{head:?}");
        }
    }

    #[test]
    fn a_document_is_not_taken_for_the_zip_file_that_it_is() {
        let odt = zip_of("mimetypeapplication/vnd.oasis.opendocument.text");
        assert_eq!(Content::of(&odt), Content::Document(Document::OpenDocument));
        assert_eq!(Content::of(&zip_of("[Content_Types].xml")), Content::Document(Document::Office));
        assert_eq!(Content::of(&zip_of("xl/dom0.log")), Content::Packed(Packing::Zip));
    }

    #[test]
    fn the_name_of_a_tar_files_first_member_is_no_signature() {
        let tar = [b"BMC.log", &[0; 250][..], b"ustar\0"].concat();
        assert_eq!(Content::of(&tar), Content::Packed(Packing::Tar));
    }
}
