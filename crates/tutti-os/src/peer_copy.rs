//! Copying straight between the memory of two processes, through the kernel.

use std::io;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

use rustix::process::{PTracer, Pid, getpid, set_ptracer};

use crate::{Span, View, random_bytes};

/// Lets peers find a process, and make sure that its number means the same to them.
#[repr(C)]
pub struct Identity {
    pid: AtomicU32,
    token: AtomicU64,
    /// Where `token` lies in the process's own address space.
    token_address: AtomicU64,
}

/// The address space of another process.
#[derive(Clone, Copy, Debug)]
pub struct PeerMemory(libc::pid_t);

type Transfer = unsafe extern "C" fn(
    libc::pid_t,
    *const libc::iovec,
    libc::c_ulong,
    *const libc::iovec,
    libc::c_ulong,
    libc::c_ulong,
) -> isize;

impl Identity {
    /// Describes this process. Where Yama restricts copies, they are allowed to `ancestor` and its descendants.
    pub fn publish(&self, ancestor: Option<u32>) {
        if let Some(ancestor) = ancestor.and_then(|pid| Pid::from_raw(pid as i32)) {
            let _ = set_ptracer(PTracer::ProcessID(ancestor)); // fails without Yama, where it is not needed
        }
        self.token.store(u64::from_ne_bytes(random_bytes()), Relaxed);
        self.token_address.store(self.token.as_ptr() as u64, Relaxed);
        self.pid.store(getpid().as_raw_nonzero().get() as u32, Release);
    }

    /// Gives `None` if a container forbids such copies, or hides the process behind another number.
    pub fn reach(&self) -> Option<PeerMemory> {
        let peer = PeerMemory(self.pid.load(Acquire) as libc::pid_t);
        let mut token = [0; 8];
        peer.read(self.token_address.load(Relaxed), Span::from(&mut token[..])).ok()?;
        (u64::from_ne_bytes(token) == self.token.load(Relaxed)).then_some(peer)
    }
}

impl PeerMemory {
    pub fn read(self, address: u64, into: Span) -> io::Result<()> {
        self.transfer(libc::process_vm_readv, address, into.view())
    }

    /// The peer must have offered the bytes at `address` for this purpose.
    pub fn write(self, address: u64, from: View) -> io::Result<()> {
        self.transfer(libc::process_vm_writev, address, from)
    }

    fn transfer(self, call: Transfer, address: u64, local: View) -> io::Result<()> {
        let mut done = 0;
        while done < local.len() {
            let iov_len = local.len() - done;
            let here = libc::iovec { iov_base: local.slice(done, iov_len).as_ptr().cast_mut().cast(), iov_len };
            let there = libc::iovec { iov_base: address.wrapping_add(done as u64) as *mut _, iov_len };
            // SAFETY: `here` is valid, and writable when `read` is the caller. The kernel checks `there`.
            match unsafe { call(self.0, &here, 1, &there, 1, 0) } {
                ..0 => return Err(io::Error::last_os_error()),
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                copied => done += copied as usize,
            }
        }
        Ok(())
    }
}

/// Divides the chunks of one message between its receiver and, if it has time to help, its sender.
#[repr(C)]
pub struct SharedCopy {
    /// The round in the upper half, so that a late helper finds nothing; chunks left to claim in the lower.
    claims: AtomicU64,
    helped: AtomicU32,
    /// One more than the chunk that the helper claimed but could not copy.
    returned: AtomicU32,
}

impl SharedCopy {
    /// Starts a round, whose number is returned. The receiver calls this, once the last round is over.
    pub fn open(&self, chunks: u32) -> u32 {
        let round = ((self.claims.load(Relaxed) >> 32) as u32).wrapping_add(1);
        self.helped.store(0, Relaxed);
        self.returned.store(0, Relaxed);
        self.claims.store(u64::from(round) << 32 | u64::from(chunks), Release);
        round
    }

    /// The index of a chunk that nobody else will copy.
    pub fn claim(&self, round: u32) -> Option<u32> {
        let take = |claims: u64| ((claims >> 32) as u32 == round && claims as u32 > 0).then(|| claims - 1);
        self.claims.fetch_update(AcqRel, Acquire, take).ok().map(|claims| claims as u32 - 1)
    }

    /// The helper's report on a chunk. After a failure it must claim no more.
    pub fn report(&self, chunk: u32, copied: bool) {
        match copied {
            true => _ = self.helped.fetch_add(1, Release),
            false => self.returned.store(chunk + 1, Release),
        }
    }

    /// How many chunks the helper has copied.
    pub fn helped(&self) -> u32 {
        self.helped.load(Acquire) // pairs with the release in `report`
    }

    /// The chunk that the helper gave up on, once.
    pub fn take_returned(&self) -> Option<u32> {
        let chunk = self.returned.load(Acquire).checked_sub(1)?;
        self.returned.store(0, Relaxed);
        Some(chunk)
    }
}
