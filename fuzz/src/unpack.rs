//! Telling what a file holds, and compressed files and archives.

use std::io;

use anyhow::Result;
use whyfail_core::input::{Abilities, Handling, Provenance, age_order, decide};
use whyfail_unpack::{Limits, unpack};

use crate::{Target, common};

pub const TARGET: Target = Target { name: "unpack", run, seeds, code: &["unpack/src", "core/src/content"] };

fn run(input: &[u8]) {
    assert_ne!(decide(input, Provenance::Named, Abilities::default()), Handling::Skip);
    let name = String::from_utf8_lossy(&input[..input.len().min(40)]);
    decide(input, Provenance::Found(&name), Abilities::default());
    age_order(&name);

    // Lower than the real ones, so that a run which reaches them stays short.
    let mut limits = Limits::default();
    (limits.bytes, limits.members) = (1 << 20, 100);
    unpack("input", input, limits, &mut |file| io::copy(file.content, &mut io::sink()).map(drop));
}

const BUILD: &str = "
seq 200 > log
truncate -s 64K sparse
echo end >> sparse
tar -b1 -cf gnu.tar --sparse log sparse
tar -b1 -cf long.tar --transform \"s/^/$(seq -s- 50)/\" log
tar -b1 -cf pax.tar --format=pax log
rm sparse
for file in log gnu.tar; do gzip -k $file; xz -0k $file; bzip2 -1k $file; zstd -q $file; done
cat log.zst log.zst > twice.zst
cat log.xz log.xz > twice.xz
zip -q plain.zip log log.gz
zip -q0 stored.zip log pax.tar
zip -q -fz large.zip log
zip -q - log log.xz | cat > streamed.zip
";

fn seeds() -> Result<Vec<Vec<u8>>> {
    Ok(common::made_by(BUILD)?.into_values().collect())
}
