//! The words that every front end puts around a report's own texts.

use super::{Blame, Certainty, Explained, Finding, Fix, Report, State};
use crate::Lang;

/// A list of hosts or ranks is cut after this many entries.
const MAX_LISTED: usize = 8;

/// The headings of a finding's parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Heading {
    /// Its explanation.
    Cause,
    /// The lines that show it.
    Evidence,
    /// Its symptoms.
    Explains,
    /// Its hosts and ranks.
    Where,
    /// Its fixes.
    Fix,
    /// Its next steps.
    Next,
    /// A limit that the input passed.
    Limit,
    /// The host that failed first.
    First,
}

impl Heading {
    /// What a report calls it, in lower case.
    pub fn word(self, lang: Lang) -> &'static str {
        match self {
            Self::Cause => lang.pick("cause", "原因"),
            Self::Evidence => lang.pick("evidence", "证据"),
            Self::Explains => lang.pick("explains", "导致"),
            Self::Where => lang.pick("where", "位置"),
            Self::Fix => lang.pick("fix", "修复"),
            Self::Next => lang.pick("next", "下一步"),
            Self::First => lang.pick("first", "最早"),
            Self::Limit => lang.pick("limit", "限制"),
        }
    }
}

impl Certainty {
    /// What a report calls it, in lower case.
    pub fn word(self, lang: Lang) -> &'static str {
        match self {
            Self::Confirmed => lang.pick("confirmed", "已确认"),
            Self::Likely => lang.pick("likely", "很可能"),
        }
    }
}

impl Blame {
    /// What a report calls it, in lower case.
    pub fn word(self, lang: Lang) -> &'static str {
        match self {
            Self::Application => lang.pick("application fault", "应用程序问题"),
            Self::Environment => lang.pick("environment fault", "环境问题"),
            Self::Driver => lang.pick("driver fault", "驱动问题"),
            Self::Hardware => lang.pick("hardware fault", "硬件问题"),
            Self::Unknown => lang.pick("origin unknown", "来源未知"),
        }
    }
}

impl Finding {
    /// Certainty, blame, and whether it is past or repeated.
    pub fn tags(&self, lang: Lang) -> Vec<String> {
        let mut tags = vec![self.certainty.word(lang).to_owned(), self.blame.word(lang).to_owned()];
        if self.state == State::Past {
            tags.push(
                lang.pick("past: an earlier boot, or recovered", "已过去：发生在更早的启动中，或已恢复").to_owned(),
            );
        }
        if self.count > 1 {
            tags.push(lang.pick(format!("seen {} times", self.count), format!("出现 {} 次", self.count)));
        }
        tags
    }

    /// The hosts and ranks at fault, if the input names any.
    pub fn location(&self, lang: Lang) -> Option<String> {
        location(&self.hosts, &self.ranks, lang)
    }
}

impl Explained {
    /// The symptom and where it showed.
    pub fn summary(&self, lang: Lang) -> String {
        let line = self.evidence.first().map(|first| format!("{}:{}", first.source, first.line));
        let places: Vec<String> = line.into_iter().chain(location(&self.hosts, &self.ranks, lang)).collect();
        lang.pick(format!("{} ({})", self.title, places.join("; ")), format!("{}（{}）", self.title, places.join("；")))
    }
}

impl Fix {
    /// The advice, and then its cost.
    pub fn summary(&self, lang: Lang) -> String {
        match &self.cost {
            Some(cost) => lang.pick(format!("{} ({cost})", self.text), format!("{}（{cost}）", self.text)),
            None => self.text.clone(),
        }
    }
}

impl Report {
    /// Which host failed first, if this finding is the first event among several hosts.
    pub fn first_failure(&self, finding: &Finding) -> Option<String> {
        let first = self.timeline.first().filter(|first| first.root && first.id == finding.id)?;
        let (host, time) = (first.host.as_ref()?, &first.time);
        let next = self.timeline.iter().find(|event| event.host.as_ref().is_some_and(|other| other != host))?;
        let (other, lead) = (next.host.as_ref()?, next.seconds);
        Some(if lead > crate::limits::HOST_SKEW {
            self.lang.pick(
                format!("{host} at {time}, {lead} s before any other host"),
                format!("{host}，时间 {time}，比其他主机早 {lead} 秒"),
            )
        } else {
            self.lang.pick(
                format!(
                    "{host} at {time}, but {other} follows within {lead} s, and their clocks may differ by that much"
                ),
                format!("{host}，时间 {time}；但 {other} 仅晚 {lead} 秒，两台主机的时钟误差可能就有这么大"),
            )
        })
    }

    /// The headline and the detail that stand in place of findings when there are none. They speak of the
    /// [ending](Self::ending_to_show), if there is one, whose evidence belongs between the two.
    pub fn nothing_found(&self) -> (&str, String) {
        if let Some(all_clear) = &self.all_clear {
            return (&all_clear.headline, all_clear.detail.clone());
        }
        let lang = self.lang;
        if let Some(ending) = &self.ending {
            return (ending.kind.headline(lang), ending.kind.meaning(!self.notices.is_empty(), lang));
        }
        let tools =
            self.recognised.iter().map(|tool| tool_name(tool, lang)).collect::<Vec<_>>().join(lang.list_separator());
        let seen = if tools.is_empty() {
            lang.pick("No output of a known tool was recognised.", "没有识别出已知工具的输出。").to_owned()
        } else {
            lang.pick(format!("Recognised: {tools}."), format!("已识别：{tools}。"))
        };
        let seen = match self.machine.as_ref().map(|machine| machine.describe(lang)) {
            Some(lines) if !lines.is_empty() => lines,
            _ => seen + lang.pick(" ", ""),
        };
        let caveat = lang.pick(
            "The cause may lie in output that is not here, or be one that whyfail does not know.",
            "原因可能在未提供的输出里，也可能是 whyfail 尚不了解的问题。",
        );
        (lang.pick("no known cause was found in this input", "未在此输入中找到已知的故障原因"), seen + caveat)
    }
}

/// A kind of output that no one tool prints is described in words, which need their Chinese.
fn tool_name(tool: &str, lang: Lang) -> String {
    let chinese = match tool {
        "a disassembly" => "反汇编",
        "a dump of threads" => "线程转储",
        "a list of libraries" => "库列表",
        "a package list" => "软件包列表",
        "a symbol table" => "符号表",
        _ if tool.starts_with("a ") => tool,
        _ => return format!("`{tool}`"),
    };
    lang.pick(tool, chinese).to_owned()
}

fn location(hosts: &[String], ranks: &[u32], lang: Lang) -> Option<String> {
    let runs = ranks.chunk_by(|a, b| a.checked_add(1) == Some(*b)).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    let ranks = listed(runs.collect(), lang)
        .map(|list| format!("{} {list}", lang.pick(if ranks.len() > 1 { "ranks" } else { "rank" }, "rank")));
    let parts: Vec<String> = listed(super::hostlist::fold(hosts), lang).into_iter().chain(ranks).collect();
    (!parts.is_empty()).then(|| parts.join(lang.pick("; ", "；")))
}

fn listed(names: Vec<String>, lang: Lang) -> Option<String> {
    let names = lang.first_few(names, MAX_LISTED);
    (!names.is_empty()).then(|| names.join(lang.list_separator()))
}
