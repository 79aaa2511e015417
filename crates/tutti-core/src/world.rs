//! `MPI_Init` and `MPI_Finalize`, apart from what they share with sessions.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use tutti_base::{Result, error};
use tutti_coll::{Collective, CollectiveGroup};
use tutti_engine::{ContextId, poll_once};

use crate::meeting::compare_networks;
use crate::profile::{self, Arrival, ProfiledCall};
use crate::{Comm, Runtime};

/// What `MPI_Init` makes.
pub struct World {
    pub all: Arc<Comm>,
    pub myself: Arc<Comm>,
    /// The way to the job that spawned this one, until somebody takes it.
    pub parent: Option<Arc<Comm>>,
}

impl World {
    pub fn start(runtime: &Arc<Runtime>) -> Result<World> {
        let context = ContextId::from_seed(runtime.launch.job().to_bits());
        runtime.directory.notes_origins.store(false, Relaxed);
        let launcher = runtime.launch.native().inspect(|launcher| launcher.join_world());
        let has_network_lanes = match meet(runtime, context.derive(u64::MAX - 1)) {
            Err(error) if !runtime.process.settings().mpi_ft_enable => return Err(error),
            outcome => outcome.unwrap_or(false),
        };
        let all = Comm::root(runtime, context.with_network_lanes(has_network_lanes), runtime.job_group());
        let myself = Comm::root(runtime, context.derive(!runtime.process.me().to_bits()), runtime.own_group());
        runtime.directory.notes_origins.store(true, Relaxed);
        all.set_name("MPI_COMM_WORLD");
        myself.set_name("MPI_COMM_SELF");
        if runtime.process.settings().mpi_profile && !runtime.process.settings().mpi_ft_enable {
            profile::watch_collectives(&runtime.process);
        }
        let parent =
            launcher.and_then(|launcher| launcher.parent.as_ref()).map(|port| all.greet_parent(port)).transpose()?;
        Ok(World { all, myself, parent })
    }

    /// Waits for all ranks that live. The runtime must still be released.
    pub fn finish(self) -> Result {
        let runtime = self.all.runtime();
        let _call = ProfiledCall::begin(None);
        let arrival = Arrival::at(self.all.collectives(), &Collective::Barrier);
        runtime.launch.end_world();
        if runtime.has_one_user() {
            runtime.end_journal();
        }
        let settings = runtime.process.settings();
        // The messages of an instrument may be received only after the barrier.
        let is_instrumented = settings.mpi_check || settings.mpi_profile;
        if !runtime.allows_unreceived_sends.load(Relaxed) && (settings.mpi_ft_enable || !is_instrumented) {
            runtime.drain();
        }
        if settings.mpi_ft_enable {
            return meet_at_end(runtime, "for the other ranks", self.all.survivors()).map(drop);
        }
        // A context of its own keeps a rank that has skipped a collective from taking the barrier for that.
        let closing = self.all.collectives().duplicate(self.all.context().derive(u64::MAX));
        meet_at_end(runtime, "for the other ranks to finalize", closing.perform(Collective::Barrier))?;
        closing.close_ucc();
        runtime.progress();
        if settings.mpi_check {
            runtime.settle_check();
            // A message that is discarded must not pass for one that has been received.
            runtime.block_on("for the other ranks to finalize", closing.perform(Collective::Barrier))?;
            let is_last = runtime.has_one_user();
            runtime.report_unreceived(|context| is_last || context == self.all.context());
        }
        self.all.collectives().check_for_strays()?;
        if let Some(arrival) = arrival {
            arrival.note_return(self.all.collectives());
            let describe = || "for the other ranks' profiles; all must set mpi_profile".into();
            let wait = |is_over: &mut dyn FnMut() -> bool| runtime.wait(describe, || is_over().then_some(()));
            profile::finish_together(runtime.launch, self.all.collectives(), &wait);
        }
        Ok(())
    }
}

/// Waits for all ranks, as other MPIs do: programs prepare files before `MPI_Init` and use them after it. Says whether
/// the networks can serve all lanes.
fn meet(runtime: &Arc<Runtime>, context: ContextId) -> Result<bool> {
    let members = CollectiveGroup::for_first_contact(runtime.process.clone(), context, runtime.job_group());
    let meeting = Comm::of(runtime, members, None);
    meeting.set_name("MPI_COMM_WORLD");
    let mut has_network_lanes = false;
    if runtime.resolver.network.is_some() {
        runtime.engine().expect_answers(true);
        let compared = meeting.block_on(compare_networks(runtime, meeting.collectives()));
        runtime.engine().expect_answers(false);
        has_network_lanes = compared?;
    } else {
        meeting.block_on(meeting.collectives().perform(Collective::Barrier))?;
    }
    if runtime.process.uses_ucc() {
        meeting.block_on(Box::pin(meeting.collectives().open_ucc()))?;
    }
    Ok(has_network_lanes)
}

/// Runs the last collective of a job.
fn meet_at_end<T>(runtime: &Runtime, text: &str, collective: impl Future<Output = Result<T>>) -> Result<T> {
    let mut collective = pin!(collective);
    let releases = runtime.releases().proven;
    let poll = || {
        if runtime.watch.would_leave.load(Relaxed) && runtime.releases().proven != releases {
            let rank = runtime.launch.rank();
            return Some(Err(error!(Pending, "rank {rank} ends MPI while other ranks still wait")));
        }
        poll_once(collective.as_mut())
    };
    runtime.wait(|| text.into(), poll)
}
