//! The core files among the inputs. They are read last, when the binaries that were given beside them are known.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use whyfail_elf::{CoreFile, SearchPaths};
use whyfail_host::Disk;

use super::kept_core::Core;
use super::stream::InputResult;

/// Adds what each core file shows to the analysis, and returns those texts.
pub fn consult(read: &mut InputResult, program: Option<&Path>) -> String {
    let cores = std::mem::take(&mut read.cores);
    let mut texts = String::new();
    if let Some(program) = program {
        let problem =
            File::open(program).err().or(cores.is_empty().then(|| io::Error::other("--exe needs a core file")));
        problem.into_iter().for_each(|error| read.cannot_read(&program.to_string_lossy(), &error));
    }
    let binaries: Vec<PathBuf> = read.binaries.iter().map(|(path, _)| path.clone()).collect();
    for Core { name, file } in cores {
        let folder = Path::new(&name).parent().unwrap_or(Path::new(""));
        match CoreFile::open(Box::new(file)) {
            Ok(core) => {
                let text = core.describe(&SearchPaths { fs: &Disk, program, binaries: &binaries, folder });
                read.analysis.begin(&name);
                read.analysis.feed(text.as_bytes());
                read.logs += 1;
                texts += &text;
            }
            Err(error) => read.cannot_read(&name, &io::Error::other(format!("{error:#}"))),
        }
    }
    texts
}
