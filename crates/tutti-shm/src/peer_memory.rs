//! Copying straight between the memory of two processes, through the kernel.

use std::io;
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

use rustix::process::{PTracer, Pid, getpid, set_ptracer};

use crate::ControlBlock;
use crate::heap::PeerHeap;
use tutti_base::random_bytes;
use tutti_mem::{Region, Span, View};

/// Lets peers find a process, and make sure that its number means the same to them.
#[repr(C)]
pub struct Identity {
    pid: AtomicU32,
    token: AtomicU64,
    /// Where a copy of `token` lies in the process's private memory. Any peer might have shared memory at that address.
    token_address: AtomicU64,
    /// The offset of its heap in the segment, or zero, and the address that it has mapped that at.
    pub(crate) heap: [AtomicU64; 2],
}

/// The address space of another process.
#[derive(Clone)]
pub struct PeerMemory(libc::pid_t, Arc<PeerHeap>);

type Transfer = unsafe extern "C" fn(
    libc::pid_t,
    *const libc::iovec,
    libc::c_ulong,
    *const libc::iovec,
    libc::c_ulong,
    libc::c_ulong,
) -> isize;

impl Identity {
    /// Describes this process, for as long as the result is kept.
    pub(crate) fn publish(&self) -> Box<u64> {
        let token = Box::new(u64::from_ne_bytes(random_bytes()));
        self.token.store(*token, Relaxed);
        self.token_address.store(std::ptr::from_ref(&*token).expose_provenance() as u64, Relaxed);
        self.pid.store(getpid().as_raw_nonzero().get() as u32, Release);
        token
    }
}

/// Where Yama restricts copies from this process, allows them to `ancestor` and its descendants.
pub fn allow_peer_copies(ancestor: u32) {
    if let Some(ancestor) = Pid::from_raw(ancestor as i32) {
        let _ = set_ptracer(PTracer::ProcessID(ancestor)); // fails without Yama, where it is not needed
    }
}

impl PeerMemory {
    /// Gives `None` if a container forbids such copies, or hides the process behind another number.
    pub(crate) fn reach(heap: Arc<PeerHeap>) -> Option<PeerMemory> {
        let (identity, mut token) = (heap.station.part(|station| &station.identity), [0; 8]);
        let peer = PeerMemory(identity.pid.load(Acquire) as libc::pid_t, heap);
        peer.read(identity.token_address.load(Relaxed), Span::from(&mut token[..])).ok()?;
        (u64::from_ne_bytes(token) == identity.token.load(Relaxed)).then_some(peer)
    }

    pub fn station(&self) -> &ControlBlock {
        &self.1.station
    }

    /// The bytes at an address, if they are in the peer's heap, which this process can map.
    pub fn map(&self, address: u64, len: usize) -> Option<Region> {
        self.1.find(address, len)
    }

    pub fn read(&self, address: u64, into: Span) -> io::Result<()> {
        if let Some(mapped) = self.map(address, into.len()) {
            into.copy_from(mapped.view());
            return Ok(());
        }
        self.transfer::<1>(libc::process_vm_readv, [(address, into.len())], into.view())
    }

    /// The peer must have offered the bytes at `address` for this purpose.
    pub fn write(&self, address: u64, from: View) -> io::Result<()> {
        if let Some(mapped) = self.map(address, from.len()) {
            mapped.span().copy_from(from);
            return Ok(());
        }
        self.transfer::<1>(libc::process_vm_writev, [(address, from.len())], from)
    }

    /// Fills `into` from runs of bytes, each an address and a length.
    pub fn gather(&self, runs: impl IntoIterator<Item = (u64, usize)>, into: Span) -> io::Result<()> {
        self.transfer::<256>(libc::process_vm_readv, runs, into.view())
    }

    /// The reverse of [`PeerMemory::gather`], under the condition of [`PeerMemory::write`].
    pub fn scatter(&self, runs: impl IntoIterator<Item = (u64, usize)>, from: View) -> io::Result<()> {
        self.transfer::<256>(libc::process_vm_writev, runs, from)
    }

    fn transfer<const BATCH: usize>(
        &self,
        call: Transfer,
        runs: impl IntoIterator<Item = (u64, usize)>,
        local: View,
    ) -> io::Result<()> {
        /// One call moves less than 2 GiB.
        const PIECE: usize = 1 << 30;
        let pieces = |(address, len): (u64, usize)| {
            (0..len).step_by(PIECE).map(move |at| (address.wrapping_add(at as u64), PIECE.min(len - at)))
        };
        let (mut runs, mut done) = (runs.into_iter().flat_map(pieces).peekable(), 0);
        while runs.peek().is_some() {
            let (mut there, mut count, mut len) = ([const { MaybeUninit::uninit() }; BATCH], 0, 0);
            while let Some((address, iov_len)) = runs.next_if(|run| count < BATCH && len + run.1 <= PIECE) {
                there[count].write(libc::iovec { iov_base: address as *mut _, iov_len });
                (count, len) = (count + 1, len + iov_len);
            }
            let here = libc::iovec { iov_base: local.slice(done, len).as_ptr().cast_mut().cast(), iov_len: len };
            // SAFETY: `here` is valid, and writable for the callers that read. The kernel checks the `count` others.
            match unsafe { call(self.0, &here, 1, there.as_ptr().cast(), count as _, 0) } {
                ..0 => return Err(io::Error::last_os_error()),
                copied if copied as usize == len => done += len,
                _ => return Err(io::Error::from_raw_os_error(libc::EFAULT)),
            }
        }
        Ok(())
    }
}
