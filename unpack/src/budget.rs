//! The limits on what one input may unpack to.

use std::cell::{Cell, OnceCell};
use std::io::{self, Read};

/// How far one input may unpack. Start from the default, and change its fields.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// Layers of compression and archives; a `.tar.gz` has two.
    pub layers: u32,
    /// Files in all archives.
    pub members: u64,
    /// Unpacked bytes for each packed one, once there are more than `free_bytes`. Logs reach about 100.
    pub expansion: u64,
    /// Unpacked bytes that any input may reach.
    pub free_bytes: u64,
    /// Unpacked bytes, however large the input.
    pub bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { layers: 12, members: 500_000, expansion: 1000, free_bytes: 256 << 20, bytes: u64::MAX }
    }
}

/// A core file may be nearly all zeros, so it may unpack to this much whatever its size.
const CORE_FILE_BYTES: u64 = 256 << 30;

pub(crate) struct Budget {
    limits: Limits,
    free_bytes: Cell<u64>,
    packed: Cell<u64>,
    unpacked: Cell<u64>,
    members: Cell<u64>,
    passed: OnceCell<String>,
}

impl Budget {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            free_bytes: Cell::new(limits.free_bytes),
            packed: Cell::new(0),
            unpacked: Cell::new(0),
            members: Cell::new(0),
            passed: OnceCell::new(),
        }
    }

    /// What to say if a limit was passed.
    pub fn passed(&self) -> Option<String> {
        self.passed.get().map(|limit| format!("{limit}, which is past the limit; the part before that was read"))
    }

    pub fn enter(&self, layers: u32) -> io::Result<()> {
        self.require(layers < self.limits.layers, || format!("is packed in more than {} layers", self.limits.layers))
    }

    pub fn allow_core_file(&self) {
        self.free_bytes.update(|bytes| bytes.max(CORE_FILE_BYTES));
    }

    pub fn count_member(&self) -> io::Result<()> {
        self.members.update(|members| members + 1);
        self.require(self.members.get() <= self.limits.members, || {
            format!("holds more than {} files", self.limits.members)
        })
    }

    pub fn check(&self) -> io::Result<()> {
        let (Limits { expansion, bytes, .. }, unpacked) = (self.limits, self.unpacked.get());
        self.require(unpacked <= bytes, || format!("unpacks to more than {} MiB", bytes >> 20))?;
        let allowed = self.free_bytes.get().max(self.packed.get().saturating_mul(expansion));
        self.require(unpacked <= allowed, || format!("unpacks to more than {expansion} times its size"))
    }

    pub fn packed<R>(&self, inner: R) -> Metered<'_, R> {
        Metered { inner, total: &self.packed, budget: self }
    }

    pub fn unpacked<R>(&self, inner: R) -> Metered<'_, R> {
        Metered { inner, total: &self.unpacked, budget: self }
    }

    fn require(&self, holds: bool, limit: impl FnOnce() -> String) -> io::Result<()> {
        if !holds {
            self.passed.get_or_init(limit);
        }
        self.passed.get().map_or(Ok(()), |limit| Err(io::Error::other(limit.clone())))
    }
}

pub(crate) struct Metered<'b, R> {
    inner: R,
    total: &'b Cell<u64>,
    budget: &'b Budget,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.budget.check()?;
        let len = self.inner.read(buffer)?;
        self.total.update(|total| total + len as u64);
        Ok(len)
    }
}
