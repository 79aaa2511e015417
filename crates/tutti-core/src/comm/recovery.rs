//! Going on after a failure, as the ULFM proposal has it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use tutti_base::{Result, ensure};
use tutti_coll::{Ballot, CollectiveGroup, agree};
use tutti_engine::{Group, Membership, Outcome};

use super::request::Request;
use super::state::{Comm, Concern};
use crate::group;
use crate::tasks::TaskKind;

/// What the survivors agree on.
struct Verdict {
    /// The AND over the group that ranks refer to.
    flag: u32,
    failed: Group,
    is_acknowledged: bool,
}

impl Comm {
    pub fn revoke(&self) {
        self.runtime.faults.revoke(self.context());
        self.runtime.engine().note_progress(0);
        self.is_revoked();
    }

    /// Acknowledges the first `count` failures, and gives all that are acknowledged.
    pub fn acknowledge(&self, count: u32) -> Group {
        let failed = self.failed();
        let count = count.min(failed.size());
        let earlier = self.recovery.acknowledged.fetch_max(count, Relaxed);
        failed.processes().take(earlier.max(count) as usize).collect()
    }

    /// Hands `store` the AND of the survivors' flags. It fails on all alike if a failure is not acknowledged by all.
    pub fn start_agree(self: &Arc<Self>, flag: u32, store: impl FnOnce(u32) -> Result + Send + 'static) -> Request {
        let agreement = self.agreement(flag);
        Request::task(self, Concern::Nobody, TaskKind::Operation, async move {
            let verdict = agreement.await;
            store(verdict.flag)?;
            ensure!(verdict.is_acknowledged, ProcFailed, "a process has failed, and not all have acknowledged that");
            Ok(Outcome::default())
        })
    }

    /// Hands `store` a communicator of the survivors.
    pub fn start_shrink(self: &Arc<Self>, store: impl FnOnce(Arc<Comm>) -> Result + Send + 'static) -> Request {
        let survivors = self.survivors();
        let runtime = Arc::downgrade(&self.runtime);
        let contacts = self.contacts.clone();
        Request::task(self, Concern::Nobody, TaskKind::WithUserCode, async move {
            let survivors = survivors.await?;
            if let Some(runtime) = runtime.upgrade() {
                store(Arc::new(Comm::of(&runtime, survivors, contacts)))?;
            }
            Ok(Outcome::default())
        })
    }

    /// The survivors, once they have agreed on who they are.
    pub(crate) fn survivors(&self) -> impl Future<Output = Result<CollectiveGroup>> + Send + use<> {
        // The counts of children may differ after a failure.
        let context = self.context().derive(u64::from(self.recovery.agreements.load(Relaxed)) | 1 << 62);
        let process = self.runtime.process.clone();
        let members = self.membership.clone();
        let agreement = self.agreement(0);
        async move {
            let failed = agreement.await.failed;
            let remote = members.remote_group().map(|remote| group::difference(remote, &failed));
            let is_alone = remote.as_ref().is_some_and(|remote| remote.size() == 0);
            ensure!(!is_alone, ProcFailed, "the whole remote group has failed");
            Ok(CollectiveGroup::new(process, context, group::difference(&members.group, &failed), remote))
        }
    }

    fn agreement(&self, flag: u32) -> impl Future<Output = Verdict> + Send + use<> {
        let faults = self.runtime.faults.clone();
        let process = self.runtime.process.clone();
        let tag = self.recovery.agreements.fetch_add(1, Relaxed);
        let everybody = Membership::new(process.me(), self.context(), self.everybody(), None);
        // Each group of an intercommunicator has one half of the flags.
        let shift_of = |group: &Group| if group.process(0) == everybody.group.process(0) { 0 } else { u32::BITS };
        let our_shift = shift_of(self.group());
        let their_shift = shift_of(self.peers());
        let ranks_of = |group: Group| group.processes().filter_map(|member| everybody.group.rank_of(member)).collect();
        let acknowledged: BTreeSet<u32> = ranks_of(self.acknowledge(0));
        let ballot = Ballot { flags: !(u64::from(!flag) << our_shift), failed: ranks_of(self.failed()), acknowledged };
        async move {
            let decision = agree(&process.engine, &everybody, tag, ballot, || faults.failed()).await;
            let failed: Group = decision.failed.iter().map(|rank| everybody.group.process(*rank)).collect();
            for member in failed.processes() {
                faults.add(member, &process.engine);
            }
            let is_acknowledged = decision.failed.is_subset(&decision.acknowledged);
            Verdict { flag: (decision.flags >> their_shift) as u32, failed, is_acknowledged }
        }
    }
}
