//! Tells logs from the files that lie among them. Programs and their source hold the messages that they might print.

use std::cmp::Reverse;

use crate::library::base;
use crate::word::is_among;

const SOURCE_ENDINGS: &str = "c cc cpp cu cuh go h hpp java js py rs ts";

/// Models, data and packages, which are huge or are archives.
const DATA_ENDINGS: &str = "arrow bin ckpt distcp gguf jar npy npz onnx parquet pt pth safetensors whl";

/// Login records, which can be terabytes of holes.
const NAMES: &[&str] = &["btmp", "faillog", "lastlog", "tallylog", "wtmp"];

/// Whether a folder's or an archive's file should be passed over unread.
pub(super) fn is_never_a_log(path: &str) -> bool {
    let name = base(path);
    let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
    NAMES.contains(&name) || is_draft(name) || is_among(ending, SOURCE_ENDINGS) || is_among(ending, DATA_ENDINGS)
}

/// `.tmpA1b2C3`, which a whyfail that was killed while it wrote a file leaves behind.
fn is_draft(name: &str) -> bool {
    name.strip_prefix(".tmp")
        .is_some_and(|rest| rest.len() == 6 && rest.bytes().all(|byte| byte.is_ascii_alphanumeric()))
}

/// The key by which a folder's files are read.
///
/// It puts `messages-20260301` and `messages.2.gz` before `messages.1`, and that before `messages`.
pub fn age_order(name: &str) -> impl Ord + use<> {
    let name = [".gz", ".xz", ".zst", ".bz2"].iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name);
    let numbered = |mark| name.rsplit_once(mark).and_then(|(base, digits)| Some((base, digits.parse::<u32>().ok()?)));
    let (base, age) = match (numbered('.'), numbered('-')) {
        (Some((base, rotations)), _) => (base, i64::from(rotations) + 1),
        (_, Some((base, date @ 19_000_000..30_000_000))) => (base, 30_000_000 - i64::from(date)),
        _ => (name, 0),
    };
    (base.to_owned(), Reverse(age))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rotated_logs_come_oldest_first() {
        let ordered = [
            "kern.log.10.gz",
            "kern.log.2.gz",
            "kern.log.0",
            "kern.log",
            "messages-20260222.xz",
            "messages-20260301",
            "messages",
        ];
        let mut names = ordered;
        names.sort_unstable();
        names.sort_by_key(|name| age_order(name));
        assert_eq!(names, ordered);
    }
}
