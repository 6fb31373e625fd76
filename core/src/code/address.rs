//! A question about an address of code, and its answer.

use crate::facts::address::CodeAddress;
use crate::parse::mapped_address;

/// A place in a file's code, with all that the log says of that file's build.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Address {
    /// The file's name or path on the machine that wrote the log.
    pub file: String,
    /// Where in the file.
    pub position: Position,
    /// Whether the thread stopped here. Otherwise a call returns here.
    pub is_stop: bool,
    /// The remainder of the address in a page of 4096 bytes.
    pub page_offset: Option<u64>,
    /// The file's build id, in lower-case hexadecimal.
    pub build_id: Option<String>,
    /// The bytes from this address on, if the log shows them.
    pub bytes: Vec<u8>,
}

/// The ways in which logs give a place in a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Position {
    /// The kernel's way.
    InMapping {
        /// From the start of the mapping.
        offset: u64,
        /// The size of the mapping.
        size: u64,
        /// From the start of the file. Kernels print it from 6.10 on.
        file_offset: Option<u64>,
    },
    /// One of the file's own addresses, or the distance from the lowest of them.
    InFile(u64),
    /// A mangled name, and the distance from it.
    InSymbol(String, u64),
}

/// What a binary says of an [`Address`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Answer {
    /// Nothing speaks against its being the file that the log means.
    Found(Location),
    /// It has the file's name, but is another build.
    OtherBuild(Difference),
}

/// What is at an address. Start from the default, and set what is known.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The address in the file's own terms, as `objdump` and `addr2line` take it.
    pub address: u64,
    /// The function's name, mangled or not.
    pub function: Option<String>,
    /// `file:line`
    pub source: Option<String>,
    /// The bytes of the instruction at which the thread stopped.
    pub bytes: Vec<u8>,
    /// Whether they are code for 64-bit Arm, and not for x86-64.
    pub is_arm: bool,
    /// Whether the build id confirms the build.
    pub is_same_build: bool,
}

/// What shows that a binary is another build.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Difference {
    /// The binary has this build id.
    BuildId(String),
    /// The binary's code would be mapped with this size.
    Size(u64),
    /// The binary holds other bytes than the log shows.
    Bytes,
    /// No instruction of the binary starts at the address.
    Layout,
}

impl Address {
    /// The address in the kernel's report of a fault, such as `… ip:7f01139 sp:7ffc error:0 in libx.so[7f01000+1000]`.
    pub fn in_kernel_line(line: &str) -> Option<Self> {
        mapped_address(line).map(Self::new)
    }

    pub(super) fn new(fact: CodeAddress) -> Self {
        let CodeAddress { file, offset, mapping_size, symbol, page_offset, file_offset, build_id, is_stop } = fact;
        let position = match (mapping_size, symbol) {
            (Some(size), _) => Position::InMapping { offset, size, file_offset },
            (None, Some(symbol)) => Position::InSymbol(symbol, offset),
            (None, None) => Position::InFile(offset),
        };
        Self { file, position, is_stop, page_offset, build_id, bytes: Vec::new() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_and_new_kernels_give_the_same_place() {
        for (report, file_offset) in [
            ("traps: app[7] trap invalid opcode ip:7f01139 sp:7ffc error:0 in libx.so[7f01000+2000]", None),
            (
                "app[7]: segfault at 0 ip 07f01139 sp 7ffc error 4 in libx.so[1139,7f01000+2000] likely on CPU 3",
                Some(0x1139),
            ),
        ] {
            let address = Address::in_kernel_line(report).unwrap();
            assert_eq!(address.file, "libx.so");
            assert_eq!(address.position, Position::InMapping { offset: 0x139, size: 0x2000, file_offset });
        }
        assert_eq!(Address::in_kernel_line("traps: app[7] trap invalid opcode ip:7f01139 sp:7ffc error:0"), None);
    }
}
