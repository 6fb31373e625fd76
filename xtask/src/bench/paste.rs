//! A 5 KB paste, as a whole process.

use std::fs;

use anyhow::Result;
use whyfail_needs::Need;

use super::{WHYFAIL, folder};
use crate::setup::require;
use crate::shell::{command, run as execute};

const PASTE_BYTES: usize = 5000;

pub fn run() -> Result<()> {
    require(&[Need::apt("hyperfine", "hyperfine")])?;
    let folder = folder("paste")?;
    let mut hyperfine = command("hyperfine --shell none --ignore-failure --warmup 20 --runs 300");
    for example in ["glibc", "avx2", "cudnn", "nvlink"] {
        // Repeating the failure makes every line one that the rules must look at.
        let text = fs::read_to_string(format!("examples/{example}.log"))?;
        fs::write(folder.join(example), text.repeat(PASTE_BYTES.div_ceil(text.len())))?;
        hyperfine.arg(format!("{WHYFAIL} {example}"));
    }
    execute(hyperfine.current_dir(folder))
}
