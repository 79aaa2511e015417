//! The memory that pending operations use. Any number may read a byte, unless one writes it.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;
use tutti_datatype::Buffer;
use tutti_sys::Lock;

use crate::findings::{Mistake, report_once};
use crate::footprint::Footprint;
use crate::index::{Index, Key};
use crate::site::{SHORT_BYTES, Site};
use crate::threads;

static PENDING: Lock<Pending> = Lock::new(Pending { read: Index::new(), written: Index::new(), operations: 0 });

struct Pending {
    read: Index<Holder>,
    written: Index<Holder>,
    operations: u64,
}

impl Pending {
    fn index_of(&mut self, is_written: bool) -> &mut Index<Holder> {
        if is_written { &mut self.written } else { &mut self.read }
    }
}

#[derive(Clone)]
struct Holder {
    site: Arc<Site>,
    role: Role,
    operation: u64,
}

/// What a buffer is to its call.
#[derive(Clone, Copy)]
pub enum Role {
    Send,
    Receive,
    /// Each with its place in the arrays of counts and displacements.
    SendBlock(usize),
    ReceiveBlock(usize),
    Origin,
    Result,
}

impl Role {
    pub fn is_written(self) -> bool {
        matches!(self, Role::Receive | Role::ReceiveBlock(_) | Role::Result)
    }
}

impl fmt::Display for Role {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Role::Send => out.write_str("the send buffer"),
            Role::Receive => out.write_str("the receive buffer"),
            Role::SendBlock(index) => write!(out, "block {index} of the send buffer"),
            Role::ReceiveBlock(index) => write!(out, "block {index} of the receive buffer"),
            Role::Origin => out.write_str("the origin buffer"),
            Role::Result => out.write_str("the buffer for the result"),
        }
    }
}

/// The memory of one operation, which is free again when this is dropped.
pub struct Claims {
    pub site: Arc<Site>,
    /// It is drawn with the first claim.
    operation: Option<u64>,
    keys: SmallVec<[(bool, Key); 1]>,
    only_looks: bool,
}

impl Claims {
    pub fn new(site: Arc<Site>) -> Claims {
        Claims { site, operation: None, keys: SmallVec::new(), only_looks: false }
    }

    /// For a blocking call with one buffer. Only another thread could run into that, so it is seldom worth a claim.
    pub fn of_blocking(site: Arc<Site>) -> Claims {
        Claims { site, operation: None, keys: SmallVec::new(), only_looks: !threads::are_several() }
    }

    /// Claims a buffer, and says whether its contents are to be watched too.
    pub fn add(&mut self, buffer: &Buffer, role: Role) -> bool {
        self.add_except(buffer, role, 0..0)
    }

    /// As [`Claims::add`], where the operation leaves some of the packed bytes alone.
    pub fn add_except(&mut self, buffer: &Buffer, role: Role, unused: Range<usize>) -> bool {
        if buffer.len() == unused.len() {
            return false;
        }
        let is_watched = self.site.takes_watch(buffer.len());
        let is_on_host = !buffer.is_on_device();
        let end = || buffer.runs(buffer.len() - 1..buffer.len()).next().map_or(0, |run| run.start);
        // A plain run never touches the part of a receive buffer that its message leaves empty.
        if is_watched && is_on_host && buffer.len() > SHORT_BYTES && !tutti_sys::is_mapped(end()) {
            let message =
                || format!("{role} is said to have {} bytes, but ends outside the memory of the process", buffer.len());
            report_once(&self.site, Mistake::Counts, message);
            return false;
        }
        if unused.is_empty() && buffer.contiguous().is_some() {
            self.claim(Footprint::of_run(buffer.address()..buffer.address().saturating_add(buffer.len())), role);
        } else if is_watched || buffer.contiguous().is_some() {
            self.claim(buffer.runs(0..unused.start).chain(buffer.runs(unused.end..buffer.len())).collect(), role);
        }
        is_watched && is_on_host
    }

    fn claim(&mut self, footprint: Footprint, role: Role) {
        let start = footprint.bounds().map_or(0, |bounds| bounds.start);
        if let Some(byte) = footprint.repeated.filter(|_| role.is_written()) {
            let message = || format!("the datatype of {role} names its byte {} twice", byte - start);
            report_once(&self.site, Mistake::OverlapInCall, message);
        }
        let mut pending = PENDING.lock();
        pending.operations += 1;
        let operation = *self.operation.get_or_insert(pending.operations);
        let mut conflict = pending.written.find(&footprint, |_| true);
        if conflict.is_none() && role.is_written() {
            conflict = pending.read.find(&footprint, |_| true);
        }
        let conflict = conflict.map(|(holder, shared)| (holder.clone(), shared.start - start));
        if !self.only_looks {
            let holder = Holder { site: self.site.clone(), role, operation };
            let key = pending.index_of(role.is_written()).insert(footprint, holder);
            self.keys.extend(key.map(|key| (role.is_written(), key)));
        }
        drop(pending);

        let Some((other, offset)) = conflict else { return };
        let overlap = format!("{role}, at its byte {offset}, overlaps {}", other.role);
        if other.operation == operation {
            report_once(&self.site, Mistake::OverlapInCall, || overlap);
        } else {
            let message = || format!("{overlap} of a pending operation ({})", other.site.mention());
            report_once(&self.site, Mistake::OverlapWithPending, message);
        }
    }
}

impl Drop for Claims {
    fn drop(&mut self) {
        if !self.keys.is_empty() {
            let mut pending = PENDING.lock();
            for (is_written, key) in &self.keys {
                pending.index_of(*is_written).remove(*key);
            }
        }
    }
}
