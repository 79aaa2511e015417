//! Under `--check`, the members compare each collective call, and none returns from it before all have entered.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use tutti_base::Result;
use tutti_boot::stack::printable;
use tutti_check::collective::Call;
use tutti_check::findings::{Mistake, report_once};
use tutti_check::{Site, ordering};
use tutti_coll::{Collective, CollectiveGroup, Form, Reduction};
use tutti_datatype::{Basic, Op, Reducer};
use tutti_engine::{Outcome, poll_once};
use tutti_mem::Region;
use tutti_replay::journal;

use crate::check_state::{Hold, Release, Shadow};
use crate::comm::state::Comm;
use crate::internal_messages;
use crate::runtime::Runtime;
use crate::tasks::{Task, TaskKind};

/// No other context is derived with it.
const SHADOW_SALT: u64 = u64::from_be_bytes(*b"\x01 shadow");

/// The comparison of one call. It goes on in the background if it is dropped.
pub(super) struct Comparison {
    /// `None` once it has ended.
    task: Option<Arc<Task>>,
    hold: Hold,
    release: Option<Release>,
}

impl Comparison {
    /// Says whether the call may return.
    pub fn poll(&mut self, runtime: &Runtime) -> bool {
        if !self.has_ended(runtime) && self.release.is_none() {
            // A replay forces matches that may have needed an early return.
            let is_free = journal::is_replaying().then_some(Release::Harmless);
            self.release = is_free.or_else(|| self.hold.poll(&runtime.check, &runtime.watch));
        }
        self.task.is_none() || self.release.is_some()
    }

    fn has_ended(&mut self, runtime: &Runtime) -> bool {
        self.task.take_if(|task| task.poll(runtime.engine()).is_some());
        self.task.is_none()
    }

    /// Follows a call that has done its work, and that need not wait for all members in a plain run.
    pub fn report_early_return(&mut self, comm: &Comm) {
        if self.release == Some(Release::Standstill) && !self.has_ended(comm.runtime()) {
            let message = || {
                format!(
                    "the program goes on only if this call returns before all ranks of {} have entered it",
                    comm.title()
                )
            };
            report_once(&self.hold.site, Mistake::ReliesOnBuffering, message);
        }
    }
}

impl Comm {
    /// Whether all members are checked as this process is, and none may fail.
    pub fn can_compare_calls(&self) -> bool {
        let job = self.runtime.launch.job();
        let is_one_job = self.group().processes().chain(self.peers().processes()).all(|process| process.job() == job);
        is_one_job && !self.runtime.process.settings().mpi_ft_enable && !self.is_serving()
    }

    pub(super) fn shadow(&self) -> Option<&Arc<Shadow>> {
        self.shadow.get_or_init(|| self.can_compare_calls().then(|| Arc::new(self.new_shadow()))).as_ref()
    }

    fn new_shadow(&self) -> Shadow {
        let everybody = self.everybody();
        let name = self.name();
        let first_of = |group: &tutti_engine::Group| everybody.rank_of(group.process(0)).unwrap_or(0);
        Shadow {
            members: everybody.processes().collect(),
            first_own: first_of(self.group()),
            first_peer: first_of(self.peers()),
            group: CollectiveGroup::new(
                self.runtime.process.clone(),
                self.context().derive(SHADOW_SALT),
                everybody,
                None,
            ),
            calls: 0.into(),
            threads_in_calls: 0.into(),
            title: if name.is_empty() { "its communicator".into() } else { printable(&name) },
        }
    }

    pub(super) fn start_comparison(&self, shadow: &Arc<Shadow>, site: &Arc<Site>, call: Call) -> Comparison {
        let under_way = self.runtime.check.comparisons.clone();
        let comparing = compare(shadow.clone(), site.clone(), Call { site: site.number, ..call });
        let mut work = Box::pin(async move {
            let _under_way = under_way;
            comparing.await.map(|()| Outcome::default())
        });
        let task = poll_once(work.as_mut()).is_none().then(|| self.runtime.tasks.add(work, TaskKind::Operation));
        Comparison { task, hold: Hold::new(site.clone()), release: None }
    }

    /// Waits until the members have compared a blocking call, or until it is released.
    pub(super) fn compare_call(
        &self,
        shadow: &Arc<Shadow>,
        site: &Arc<Site>,
        call: Call,
        describe: impl Fn() -> String,
    ) -> Comparison {
        if shadow.threads_in_calls.fetch_add(1, Relaxed) > 0 {
            let message = || {
                format!("another thread is in a collective call on {}, so their order is left to chance", shadow.title)
            };
            report_once(site, Mistake::ThreadLevel, message);
        }
        let mut comparison = self.start_comparison(shadow, site, call);
        self.runtime.wait(describe, || comparison.poll(&self.runtime).then_some(()));
        shadow.threads_in_calls.fetch_sub(1, Relaxed);
        if comparison.task.is_some() {
            ordering::note_unseen_order();
        }
        ordering::note_collective(shadow.members);
        self.poll_check();
        comparison
    }
}

/// It takes its place in the order of calls at its first poll.
async fn compare(shadow: Arc<Shadow>, site: Arc<Site>, call: Call) -> Result {
    let group = &shadow.group;
    let number = shadow.calls.fetch_add(1, Relaxed);
    let sum = Region::copy_of(&call.checksum(group.rank(), group.size()).to_ne_bytes()[..]);
    let reducer = Reducer::new(Op::Sum, &Basic::Uint64.into())?;
    let addition = Collective::Allreduce(Reduction { send: None, receive: sum.clone().into(), reducer });
    group.run(group.call(&addition, Form::Immediate), &addition).await?;
    if sum.view().to_vec() == [0; 8] {
        return Ok(());
    }
    // Later comparisons may have begun, so these steps have an order of their own.
    let meeting = group.duplicate(group.context().derive(SHADOW_SALT + number));
    let letters = (0..group.size()).map(|peer| Region::copy_of(&call.letter_to(peer)[..])).collect();
    let letters = internal_messages::alltoall(&meeting, letters).await?;
    call.compare(
        &site,
        &shadow.title,
        group.group().processes().zip(letters.iter().map(|bytes| bytes.view().to_vec())),
    );
    // The call itself may end the job, so all must have reported before it.
    meeting.perform(Collective::Barrier).await
}
