//! Collectives in their three forms.

use std::sync::Arc;

use tutti_base::{Class, Result};
use tutti_coll::{Brief, Collective, Form, until};
use tutti_engine::Outcome;

use super::{Comm, Concern};
use crate::Request;

impl Comm {
    #[inline(always)]
    pub fn collective(self: &Arc<Self>, collective: Collective) -> Result {
        if let Some(brief) = Brief::new(&self.team, &collective)
            && !self.runtime.faults.any()
            && let Some(result) = brief.play(&|poll| self.block_on(until(poll)))
        {
            return result;
        }
        self.plan_and_run(collective)
    }

    #[inline(never)]
    fn plan_and_run(self: &Arc<Self>, collective: Collective) -> Result {
        let comm = self.clone();
        if comm.team.needs_equipping() {
            comm.equip()?;
        }
        comm.check(Concern::Everybody)?;
        comm.team.execute(collective, &|poll| comm.block_on(until(poll)))
    }

    #[cold]
    fn equip(&self) -> Result {
        self.block_on(self.team.equip())
    }

    #[inline]
    pub fn start_collective(self: &Arc<Self>, collective: Collective) -> Result<Request> {
        self.check(Concern::Everybody)?;
        let (team, call) = (self.team.clone(), self.team.prepare(collective, Form::Immediate));
        Ok(self.start(call.runs_user_code(), async move { team.run(&call).await.map(|()| Outcome::default()) }))
    }

    /// Gives what starts the collective, any number of times.
    #[inline(never)]
    pub fn persistent_collective(self: &Arc<Self>, collective: Collective) -> impl Fn() -> Result<Request> + use<> {
        let (comm, call) = (self.clone(), Arc::new(self.team.prepare(collective, Form::Persistent)));
        move || {
            comm.check(Concern::Everybody)?;
            let (team, call) = (comm.team.clone(), call.clone());
            Ok(comm.start(call.runs_user_code(), async move { team.run(&call).await.map(|()| Outcome::default()) }))
        }
    }

    /// The barrier within a constructor. A failure ends it on some ranks only, so it is left to the next call to report.
    pub(crate) fn synchronize(self: &Arc<Self>) -> Result {
        match self.collective(Collective::Synchronize) {
            Err(error) if matches!(error.class(), Class::ProcFailed | Class::Revoked) && self.runtime.faults.any() => {
                Ok(())
            }
            result => result,
        }
    }

    pub fn barrier(self: &Arc<Self>) -> Result {
        self.collective(Collective::Barrier)
    }
}
