//! Going on after a failure, as the ULFM proposal has it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use tutti_base::{Class, Error, ProcessId, Result, ensure, error};
use tutti_coll::{CollectiveGroup, agree};
use tutti_engine::{Group, Outcome};

use super::{Comm, Concern};
use crate::faults::failure;
use crate::{Request, group};

#[derive(Default)]
pub(super) struct Recovery {
    /// How many of the failed members the program has acknowledged.
    acknowledged: AtomicU32,
    agreements: AtomicU32,
    /// Whether this process has told the others of the revocation.
    spread: AtomicBool,
}

/// What the survivors agree on.
struct Verdict {
    /// The AND over the group that ranks refer to.
    flag: u32,
    dead: Vec<ProcessId>,
    all_acknowledged: bool,
}

impl Comm {
    /// Fails if a known fault keeps an operation from completing.
    #[inline(always)]
    pub(crate) fn check(&self, concern: Concern) -> Result {
        if self.runtime.faults.any() { self.check_faults(concern) } else { Ok(()) }
    }

    /// As [`Comm::check`], for a call that leaves nothing pending.
    #[inline(always)]
    pub(crate) fn check_blocking(&self, concern: Concern) -> Result {
        let settle = |it: Error| {
            if it.class() == Class::ProcFailedPending { Error::new(Class::ProcFailed, it.message()) } else { it }
        };
        self.check(concern).map_err(settle)
    }

    #[cold]
    fn check_faults(&self, concern: Concern) -> Result {
        let if_failed = |rank| Some(self.team.peers().process(rank)).filter(|it| self.runtime.faults.has_failed(*it));
        let failed = match concern {
            Concern::Nobody => return Ok(()),
            _ if self.is_revoked() => return Err(error!(Revoked, "the communicator has been revoked")),
            Concern::Send { to, .. } => if_failed(to),
            Concern::Receive(pattern) if pattern.source().is_some() => pattern.source().and_then(if_failed),
            Concern::Receive(_) => {
                let is_clear = self.failed().size() == self.recovery.acknowledged.load(Relaxed);
                ensure!(is_clear, ProcFailedPending, "a possible sender has failed; see MPIX_Comm_ack_failed");
                None
            }
            Concern::Everybody => self.runtime.faults.failed().into_iter().find(|process| self.includes(*process)),
        };
        failed.map_or(Ok(()), |process| Err(failure(process)))
    }

    fn includes(&self, process: ProcessId) -> bool {
        self.team.group().rank_of(process).or(self.team.peers().rank_of(process)).is_some()
    }

    /// Both groups, in an order on which they agree.
    fn everybody(&self) -> Group {
        let (ours, theirs) = (self.team.group(), self.team.peers());
        if ours.process(0) <= theirs.process(0) { group::union(ours, theirs) } else { group::union(theirs, ours) }
    }

    pub fn revoke(&self) {
        self.runtime.faults.revoke(self.team.context());
        self.runtime.engine().note_progress(0);
        self.is_revoked();
    }

    /// Whoever notices a revocation tells all others, since its author may have died half way.
    pub fn is_revoked(&self) -> bool {
        let (faults, context) = (&self.runtime.faults, self.team.context());
        let revoked = faults.is_revoked(context);
        if revoked && !self.recovery.spread.swap(true, Relaxed) {
            let everybody = self.everybody();
            let others = everybody.processes().filter(|it| *it != self.runtime.process.me() && !faults.has_failed(*it));
            others.for_each(|process| self.runtime.engine().revoke(process, context));
        }
        revoked
    }

    /// The members that are known to have failed. Later ones are added at the end.
    pub fn failed(&self) -> Group {
        self.runtime.faults.failed().into_iter().filter(|process| self.includes(*process)).collect()
    }

    /// Acknowledges the first `count` failures, and gives all that are acknowledged.
    pub fn acknowledge(&self, count: u32) -> Group {
        let failed = self.failed();
        let count = count.min(failed.size());
        failed.processes().take(self.recovery.acknowledged.fetch_max(count, Relaxed).max(count) as usize).collect()
    }

    fn agreement(&self, flag: u32) -> impl Future<Output = Verdict> + Send + use<> {
        let (faults, everybody) = (self.runtime.faults.clone(), self.everybody());
        let (tag, acknowledged) = (self.recovery.agreements.fetch_add(1, Relaxed), self.acknowledge(0));
        let side = |group: &Group| 4 * usize::from(group.process(0) != everybody.process(0));
        let (ours, theirs) = (side(self.team.group()), side(self.team.peers()));
        // A flag for each group, and then for each rank whether it lives and whether its death is acknowledged.
        let state =
            |process| u8::from(!faults.has_failed(process)) | u8::from(acknowledged.rank_of(process).is_some()) << 1;
        let mut bits: Vec<u8> = [u8::MAX; 8].into_iter().chain(everybody.processes().map(state)).collect();
        bits[ours..][..4].copy_from_slice(&flag.to_le_bytes());
        let team = CollectiveGroup::new(self.runtime.process.clone(), self.team.context(), everybody, None);
        async move {
            let bits =
                agree(&team, tag, bits, |it| faults.has_failed(it), |bits, rank| bits[8 + rank as usize] &= !1).await;
            let dead = || team.group().processes().zip(&bits[8..]).filter(|(_, state)| *state & 1 == 0);
            dead().for_each(|(process, _)| faults.add(process, &team.process().engine));
            let flag = u32::from_le_bytes(std::array::from_fn(|index| bits[theirs + index]));
            Verdict { flag, dead: dead().map(|it| it.0).collect(), all_acknowledged: dead().all(|it| it.1 & 2 != 0) }
        }
    }

    /// Hands `store` the AND of the survivors' flags. It fails on all alike if a failure is not acknowledged by all.
    pub fn start_agree(self: &Arc<Self>, flag: u32, store: impl FnOnce(u32) -> Result + Send + 'static) -> Request {
        let agreement = self.agreement(flag);
        Request::task(self, Concern::Nobody, false, async move {
            let verdict = agreement.await;
            store(verdict.flag)?;
            ensure!(verdict.all_acknowledged, ProcFailed, "a process has failed, and not all have acknowledged that");
            Ok(Outcome::default())
        })
    }

    /// The survivors' team, once they have agreed on who they are.
    pub(crate) fn shrink_later(&self) -> impl Future<Output = Result<CollectiveGroup>> + Send + use<> {
        // The counts of children may differ after a failure.
        let context = self.team.context().derive(u64::from(self.recovery.agreements.load(Relaxed)) | 1 << 62);
        let (team, agreement) = (self.team.clone(), self.agreement(0));
        async move {
            let dead: Group = agreement.await.dead.into_iter().collect();
            let remote = team.remote().map(|remote| group::difference(remote, &dead));
            ensure!(remote.as_ref().is_none_or(|it| it.size() > 0), ProcFailed, "the whole remote group has failed");
            Ok(CollectiveGroup::new(team.process().clone(), context, group::difference(team.group(), &dead), remote))
        }
    }

    /// Hands `store` a communicator of the survivors.
    pub fn start_shrink(self: &Arc<Self>, store: impl FnOnce(Arc<Comm>) -> Result + Send + 'static) -> Request {
        let (team, runtime, contacts) = (self.shrink_later(), Arc::downgrade(&self.runtime), self.contacts.clone());
        Request::task(self, Concern::Nobody, true, async move {
            let team = team.await?;
            runtime
                .upgrade()
                .map_or(Ok(()), |it| store(Arc::new(Comm::of(&it, team, contacts))))
                .map(|()| Outcome::default())
        })
    }
}
