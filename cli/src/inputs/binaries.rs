//! The programs and libraries among the inputs. They are read after the logs, and only where an address points.

use std::io::Error;
use std::path::Path;

use whyfail_elf::Binaries;
use whyfail_host::Disk;

use super::stream::InputResult;

const UNUSED: &str =
    "it is a program or library, and no address in the logs points into it; `whyfail check` says whether it will load";

/// `has_cores` says that a core file may have used them already.
pub fn consult(read: &mut InputResult, has_cores: bool) {
    let named = std::mem::take(&mut read.binaries);
    if named.is_empty() || has_cores && read.logs == 1 {
        return;
    }
    let mut binaries = Binaries::default();
    for (path, refusal) in named {
        let added = if read.logs == 0 { Err(refusal.into()) } else { binaries.add(&Disk, &path) };
        added.unwrap_or_else(|error| refuse(read, &path, format!("{error:#}")));
    }
    read.analysis.locate(|address| binaries.look_up(address));
    binaries.unused().filter(|_| !has_cores).for_each(|path| refuse(read, path, UNUSED.into()));
}

fn refuse(read: &mut InputResult, path: &Path, reason: String) {
    read.cannot_read(&path.to_string_lossy(), &Error::other(reason));
}
