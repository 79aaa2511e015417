//! What a lane cannot do under its lock: ask the launcher, or reach another lane. Whoever sweeps the lanes does it.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use tutti_base::ProcessId;

pub(crate) enum Mail {
    /// A lane needs the RDMA address that a peer has published.
    Lookup { lane: usize, peer: ProcessId },
    /// The first lane has received the first packet of a connection that is for another.
    Hello { lane: usize, packet: Vec<u8> },
}

#[derive(Default)]
pub(crate) struct Mailbox {
    has_mail: AtomicBool,
    mail: Mutex<Vec<Mail>>,
}

impl Mailbox {
    pub(crate) fn post(&self, mail: Mail) {
        let mut all = self.mail.lock().unwrap_or_else(PoisonError::into_inner);
        all.push(mail);
        self.has_mail.store(true, Relaxed);
    }

    #[inline(always)]
    pub(crate) fn has_mail(&self) -> bool {
        self.has_mail.load(Relaxed)
    }

    pub(crate) fn take(&self) -> Vec<Mail> {
        let mut all = self.mail.lock().unwrap_or_else(PoisonError::into_inner);
        self.has_mail.store(false, Relaxed);
        std::mem::take(&mut all)
    }
}
