//! Tells what a futex is part of, and who holds that, from the call, the stack and the C library's layouts.

use whyfail_core::Wait;

use super::memory::{Call, ProcessMemory, is_c_library};
use super::proc::{Id, Snapshot};
use super::seen::Frame;

/// A mutex with more waiters on condition variables than this is some other data.
const MAX_USERS: u32 = 4096;

/// The kernel's limit for a thread's id.
const MAX_ID: u32 = 1 << 22;

/// In a robust or priority-inheriting futex, and in musl's mutexes, these bits are the owner.
const OWNER_BITS: u32 = 0x3fff_ffff;
const HAS_WAITERS: u32 = 1 << 31;

/// A wait on a futex.
pub struct Futex<'a> {
    pub address: u64,
    pub is_private: bool,
    pub is_timed: bool,
    command: i32,
    /// The value for whose change the thread waits.
    expected: u32,
    memory: &'a ProcessMemory<'a>,
    /// The first few.
    frames: &'a [Frame],
}

/// What a futex is part of.
pub struct Object {
    pub wait: Wait,
    pub address: u64,
    /// The id by which the process knows the owner, or the joined thread.
    pub owner: Option<Id>,
}

impl<'a> Futex<'a> {
    pub fn new(call: &Call, memory: &'a ProcessMemory<'a>, frames: &'a [Frame]) -> Self {
        let [address, operation, expected, timeout, ..] = call.arguments;
        let (is_private, is_timed) = (operation as i32 & libc::FUTEX_PRIVATE_FLAG != 0, timeout != 0);
        let command = operation as i32 & libc::FUTEX_CMD_MASK;
        Self { address, is_private, is_timed, command, expected: expected as u32, memory, frames }
    }

    /// `threads` are those of the same process.
    pub fn object(&self, threads: &[Snapshot]) -> Object {
        let known = self.glibc_mutex().or_else(|| self.musl_mutex()).or_else(|| self.rwlock());
        known.or_else(|| self.join(threads)).unwrap_or_else(|| self.at(0, self.ownerless(), 0))
    }

    fn at(&self, offset: i64, wait: Wait, owner: u32) -> Object {
        let owner = (1..MAX_ID).contains(&owner).then_some(owner as Id);
        Object { wait, address: self.address.wrapping_add_signed(offset), owner }
    }

    fn int(&self, offset: i64) -> Option<u32> {
        self.memory.int(self.address, offset)
    }

    fn is_called_by(&self, names: &[&str]) -> bool {
        let mut functions = self.frames.iter().filter_map(|frame| frame.function.as_deref());
        functions.any(|function| names.iter().any(|name| function.contains(name)))
    }

    /// Whether the program made the call for a futex of its own, as Rust, Go and libgomp do.
    fn is_raw(&self) -> bool {
        self.frames.first().is_some_and(|top| {
            top.function.as_deref() == Some("syscall") || !self.memory.is_static && !is_c_library(&top.file)
        })
    }

    /// Whether the stack shows glibc at one of its own locks, such as that of `malloc` or of a stream.
    fn is_internal_lock(&self) -> bool {
        let is_in_glibc =
            self.frames.len() > 1 && is_c_library(&self.frames[0].file) || self.is_called_by(&["_lock_wait_private"]);
        let is_contended = self.command == libc::FUTEX_WAIT && self.expected == 2;
        is_contended && is_in_glibc && !self.is_raw() && !self.is_called_by(&["pthread_", "mtx_", "cnd_"])
    }

    /// `{ int lock; unsigned count; int owner; unsigned users; int kind; }`
    fn glibc_mutex(&self) -> Option<Object> {
        const FUTEX_LOCK_PI2: i32 = 13;
        const KINDS: u32 = 0x3f3;
        let (word, owner, users, kind) = (self.int(0)?, self.int(8)?, self.int(12)?, self.int(16)?);
        if [libc::FUTEX_LOCK_PI, FUTEX_LOCK_PI2].contains(&self.command) {
            return Some(self.at(0, Wait::Mutex, word & OWNER_BITS));
        }
        let is_contended = self.expected == 2 || self.expected == owner | HAS_WAITERS;
        let has_layout = (1..MAX_ID).contains(&owner) && (1..MAX_USERS).contains(&users) && kind & !KINDS == 0;
        // Without a time limit, only a condition variable or a semaphore waits with a bit set.
        let is_locking = self.command == libc::FUTEX_WAIT || self.is_timed || self.expected != 2;
        let is_mutex = is_contended && has_layout && is_locking && !self.is_raw() && !self.is_internal_lock();
        is_mutex.then(|| self.at(0, Wait::Mutex, owner))
    }

    /// `{ int type; int lock; int waiters; }`, where only the recursive and error-checking types record an owner.
    fn musl_mutex(&self) -> Option<Object> {
        const TYPES: u32 = 0x8f;
        let (kind, waiters, owner) = (self.int(-4)?, self.int(4)?, self.expected & !HAS_WAITERS);
        let is_normal = kind & 0xf == 0;
        let is_held = if is_normal { owner == libc::EBUSY as u32 } else { (1..MAX_ID).contains(&owner) };
        let has_layout = kind & !TYPES == 0 && (1..MAX_USERS).contains(&waiters);
        let is_mutex = self.expected & HAS_WAITERS != 0 && is_held && has_layout && !self.is_raw();
        is_mutex.then(|| self.at(-4, Wait::Mutex, if is_normal { 0 } else { owner }))
    }

    /// Since glibc 2.25: `{ unsigned readers, writers, phase_futex, writers_futex, pad[2]; int writer; }`
    fn rwlock(&self) -> Option<Object> {
        const WRITE_LOCKED: u32 = 3;
        if !self.is_called_by(&["pthread_rwlock_"]) {
            return None;
        }
        let is_behind_writer = self.expected == WRITE_LOCKED && self.command == libc::FUTEX_WAIT_BITSET;
        let start = if is_behind_writer && self.is_called_by(&["wrlock"]) { -12 } else { -8 };
        Some(self.at(start, Wait::RwLock, if is_behind_writer { self.int(start + 24)? } else { 0 }))
    }

    /// glibc waits for the kernel to clear the thread's id. musl waits on a state that lies two fields after the id.
    fn join(&self, threads: &[Snapshot]) -> Option<Object> {
        const MUSL_JOINABLE: u32 = 2;
        let is_sibling = |id: &u32| threads.iter().any(|thread| thread.own_id as u32 == *id);
        let of_glibc = Some(self.expected).filter(|_| !self.is_private && !self.is_raw()).filter(is_sibling);
        // musl's description of a thread starts with its own address.
        let has_musl_layout =
            || self.expected == MUSL_JOINABLE && self.int(-56) == Some((self.address as u32).wrapping_sub(56));
        let joined = of_glibc.or_else(|| self.int(-8).filter(|id| is_sibling(id) && has_musl_layout()));
        let is_join = joined.is_some() || self.is_called_by(&["pthread_join", "pthread_clockjoin"]);
        is_join.then(|| self.at(0, Wait::Join, joined.unwrap_or(0)))
    }

    fn ownerless(&self) -> Wait {
        // glibc counts a semaphore's waiters beside its value.
        let has_waiters = self.expected == 0 && self.int(4).is_some_and(|waiters| (1..MAX_USERS).contains(&waiters));
        if self.is_called_by(&["pthread_cond_"]) {
            Wait::Condition
        } else if self.is_internal_lock() || self.is_called_by(&["pthread_mutex_lock", "lock_contended"]) {
            Wait::Lock
        } else if self.is_called_by(&["sem_wait", "sem_timedwait", "sem_clockwait"])
            || has_waiters && self.command == libc::FUTEX_WAIT_BITSET && !self.is_raw()
        {
            Wait::Semaphore
        } else {
            Wait::Futex
        }
    }
}
