//! Copying straight between the memory of two processes, through the kernel (cross-memory attach).
//!
//! A process never reaches itself this way, so these calls change no memory of this process but the caller's buffers.

use std::io;
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use rustix::process::{PTracer, Pid, set_ptracer};
use tutti_mem::{Span, View};

use crate::control_block::SeenIdentity;
use crate::peer_heap::PeerHeap;

/// One system call moves less than 2 GiB.
const MOST_BYTES: usize = 1 << 30;

static REACHES_ITSELF: AtomicBool = AtomicBool::new(false);

/// The address space of another process.
///
/// ```
/// let heap = tutti_shm::Heap::new(tutti_shm::Segment::create(1).unwrap(), 0);
/// assert!(tutti_shm::PeerMemory::open(heap.peer(0)).is_none());
/// ```
#[derive(Clone)]
pub struct PeerMemory {
    pid: libc::pid_t,
    heap: Arc<PeerHeap>,
}

/// Bytes in the peer's address space.
#[derive(Clone, Copy)]
pub struct PeerRun {
    pub address: u64,
    pub len: usize,
}

#[derive(Clone, Copy)]
enum Direction {
    Read,
    Write,
}

/// Where Yama restricts copies from this process, allows them to `ancestor` and its descendants.
pub fn allow_peer_copies(ancestor: u32) {
    if let Some(ancestor) = Pid::from_raw(ancestor as i32) {
        let _ = set_ptracer(PTracer::ProcessID(ancestor)); // fails without Yama, where it is not needed
    }
}

/// Lets a simulation run several ranks in one process.
///
/// # Safety
/// From now on, [`PeerMemory`] may be given only addresses of memory that is open to such copies.
pub unsafe fn allow_copies_within_process() {
    REACHES_ITSELF.store(true, Relaxed);
}

impl PeerMemory {
    /// Gives `None` if a container forbids such copies, or hides the process behind another number.
    pub fn open(heap: Arc<PeerHeap>) -> Option<PeerMemory> {
        let SeenIdentity { pid, token: expected, token_address } = heap.control_block().identity.read();
        if pid == std::process::id() && !REACHES_ITSELF.load(Relaxed) {
            return None;
        }
        let peer = PeerMemory { pid: pid as libc::pid_t, heap };
        if expected == 0 || peer.heap.verified_token.load(Relaxed) != expected {
            let mut token = [0; 8];
            peer.read(token_address, token[..].as_mut().into()).ok()?;
            if token != expected.to_ne_bytes() {
                return None;
            }
            peer.heap.verified_token.store(expected, Relaxed);
        }
        Some(peer)
    }

    pub fn heap(&self) -> &PeerHeap {
        &self.heap
    }

    pub fn read(&self, address: u64, into: Span) -> io::Result<()> {
        if let Some(mapped) = self.heap.attach(address, into.len()) {
            into.copy_from(mapped.view());
            return Ok(());
        }
        self.transfer::<1>(Direction::Read, [PeerRun { address, len: into.len() }], into.view())
    }

    /// The peer should have offered the bytes at `address` for this purpose.
    pub fn write(&self, address: u64, from: View) -> io::Result<()> {
        if let Some(mapped) = self.heap.attach(address, from.len()) {
            mapped.span().copy_from(from);
            return Ok(());
        }
        self.transfer::<1>(Direction::Write, [PeerRun { address, len: from.len() }], from)
    }

    pub fn gather(&self, runs: impl IntoIterator<Item = PeerRun>, into: Span) -> io::Result<()> {
        self.transfer::<256>(Direction::Read, runs, into.view())
    }

    pub fn scatter(&self, runs: impl IntoIterator<Item = PeerRun>, from: View) -> io::Result<()> {
        self.transfer::<256>(Direction::Write, runs, from)
    }

    /// Takes up to `BATCH` runs in one system call. For a read, `local` comes from a span.
    fn transfer<const BATCH: usize>(
        &self,
        direction: Direction,
        runs: impl IntoIterator<Item = PeerRun>,
        local: View,
    ) -> io::Result<()> {
        let call = match direction {
            Direction::Read => libc::process_vm_readv,
            Direction::Write => libc::process_vm_writev,
        };
        let mut runs = runs.into_iter().flat_map(PeerRun::pieces).peekable();
        let mut done = 0;
        while runs.peek().is_some() {
            let mut remote = [const { MaybeUninit::uninit() }; BATCH];
            let mut count = 0;
            let mut len = 0;
            while let Some(run) = runs.next_if(|run| count < BATCH && len + run.len <= MOST_BYTES) {
                remote[count].write(libc::iovec { iov_base: run.address as *mut _, iov_len: run.len });
                count += 1;
                len += run.len;
            }
            let here = libc::iovec { iov_base: local.slice(done, len).as_ptr().cast_mut().cast(), iov_len: len };
            // SAFETY: `here` is valid, and writable for a read. The first `count` remote vectors have been written, and
            // the kernel checks them against the other process.
            match unsafe { call(self.pid, &here, 1, remote.as_ptr().cast(), count as _, 0) } {
                ..0 => return Err(io::Error::last_os_error()),
                copied if copied as usize == len => done += len,
                _ => return Err(io::Error::from_raw_os_error(libc::EFAULT)),
            }
        }
        Ok(())
    }
}

impl PeerRun {
    fn pieces(self) -> impl Iterator<Item = PeerRun> {
        (0..self.len).step_by(MOST_BYTES).map(move |start| PeerRun {
            address: self.address.wrapping_add(start as u64),
            len: MOST_BYTES.min(self.len - start),
        })
    }
}
