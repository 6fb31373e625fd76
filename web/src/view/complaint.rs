//! Says why an input was not read to its end.

use whyfail_core::Lang;

use crate::protocol::{MAX_BYTES, ReadError};

pub fn complaint(name: &str, problem: &ReadError, lang: Lang) -> String {
    let limit = MAX_BYTES >> 30;
    let (en, zh) = match problem {
        ReadError::Empty => ("is empty.".into(), "是空的。".into()),
        ReadError::HoldsNoLog => {
            ("holds no text that could be a log. It was not read.".into(), "中没有像日志的文本，未被读取。".into())
        }
        ReadError::HoldsNoRules => (
            "holds no rules; each lives in `AREA/CAUSE/rule.toml`.".into(),
            "中没有规则；每条规则应位于 `AREA/CAUSE/rule.toml`。".into(),
        ),
        ReadError::TooLarge => (
            format!(
                "is larger than {limit} GiB, this page's limit, and was not read. The whyfail command has no limit."
            ),
            format!("超过本页面 {limit} GiB 的上限，未被读取。whyfail 命令行没有此限制。"),
        ),
        ReadError::ExpandsTooFar => (
            format!(
                "unpacks to more than this page takes ({limit} GiB, or a thousand times its size); only its start was read."
            ),
            format!("解包后超过本页面的上限（{limit} GiB，或自身大小的一千倍），只读取了开头部分。"),
        ),
        ReadError::Damaged { is_start_read: true } => (
            "is damaged or cut off; the part before the damage was read.".into(),
            "已损坏或被截断；损坏之前的部分已读取。".into(),
        ),
        ReadError::Damaged { is_start_read: false } => (
            "is damaged or cut off, and no log could be read from it. Copy it from its source again.".into(),
            "已损坏或被截断，未能从中读出日志。请从来源处重新复制。".into(),
        ),
        ReadError::Refused(refusal) => {
            return refusal.text(name, lang) + lang.pick(". It was not read.", "。该文件未被读取。");
        }
        ReadError::Unreadable => (
            "could not be read. You may lack the permission, or it has changed since it was added.".into(),
            "无法读取：可能没有权限，或在添加之后被改动过。".into(),
        ),
        ReadError::Other(reason) => (reason.clone(), format!("未能读取（{reason}）")),
    };
    format!("{name} {}", lang.pick::<String>(en, zh))
}
