//! Who wrote a line, for the scan, which must know that without the cost of reading the line.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::agree;
use super::prefix::{Prefix, prefixes, rank_of, short_host};

/// What the prefixes of a line say of its writer, as hashes that need no memory.
#[derive(Clone, Copy, Default, Hash)]
pub(crate) struct Writer {
    host: Option<u64>,
    pub rank: Option<u32>,
    process: Option<u64>,
    pub has_message: bool,
}

impl Writer {
    pub fn is_named(self) -> bool {
        self.host.is_some() || self.rank.is_some() || self.process.is_some()
    }

    /// As [`Origin::may_share_process`](super::Origin::may_share_process).
    pub fn may_share_process(self, other: Self) -> bool {
        agree(self.host, other.host) && agree(self.rank, other.rank)
    }
}

pub(crate) fn writer_of(line: &str) -> Writer {
    let (mut writer, mut message) = (Writer::default(), line);
    for (rest, Prefix { host, rank, logger, pid, .. }) in prefixes(line) {
        let process = (logger.is_some() || pid.is_some()).then(|| FixedState::default().hash_one((logger, pid)));
        writer.host = host.and_then(short_host).map(|host| FixedState::default().hash_one(host)).or(writer.host);
        (writer.rank, writer.process, message) = (rank.or(writer.rank), process.or(writer.process), rest);
    }
    Writer { rank: rank_of(line, message, writer.rank), has_message: !message.trim_start().is_empty(), ..writer }
}
