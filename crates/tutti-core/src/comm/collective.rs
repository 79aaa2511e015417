//! Collectives in their three forms.

use std::sync::Arc;

use tutti_base::{Class, Instrument, Result};
use tutti_coll::{Call, Collective, Form, Occasion, Root};
use tutti_engine::{Outcome, until};

use super::request::Request;
use super::state::{Comm, Concern};
use crate::profile::Arrival;
use crate::tasks::TaskKind;

impl Comm {
    #[inline(always)]
    pub fn collective(self: &Arc<Self>, collective: Collective) -> Result {
        if !self.runtime.faults.needs_look()
            && let Some(result) = self.collectives.run_single_step(&collective, &|poll| self.block_on(until(poll)))
        {
            return result;
        }
        self.run_collective(collective)
    }

    /// It holds on to the communicator, which a user's operation or another thread may free meanwhile.
    #[inline(never)]
    fn run_collective(self: &Arc<Self>, collective: Collective) -> Result {
        let comm = self.clone();
        let arrival = Arrival::at(&comm.collectives, &collective);
        let _check = if Instrument::Check.is_on() { comm.check_collective(&collective) } else { None };
        if comm.collectives.needs_setup() {
            comm.set_up_collectives()?;
        }
        let call = comm.collectives.call(&collective, Form::Blocking);
        let result = comm.block_on_collective(&collective, comm.collectives.run(call, &collective));
        if let Some(arrival) = arrival {
            arrival.note_return(&comm.collectives);
        }
        result
    }

    #[inline(always)]
    fn block_on_collective<T>(&self, collective: &Collective, future: impl Future<Output = Result<T>>) -> Result<T> {
        self.block_on_described(|| self.describe_collective(collective), future)
    }

    #[cold]
    pub(super) fn describe_collective(&self, collective: &Collective) -> String {
        let place = self.describe(Concern::Everybody);
        if let Some(Root::Rank(root)) = collective.root() { format!("with root {root} {place}") } else { place }
    }

    #[cold]
    fn set_up_collectives(&self) -> Result {
        self.block_on(self.collectives.set_up())
    }

    #[inline]
    pub fn start_collective(self: &Arc<Self>, collective: Collective) -> Result<Request> {
        let call = self.collectives.call(&collective, Form::Immediate);
        if Instrument::Check.is_on() {
            return self.start_checked_collective(collective, call, Form::Immediate);
        }
        self.start_call(call, collective)
    }

    /// Gives what starts the collective, any number of times.
    #[inline(never)]
    pub fn persistent_collective(self: &Arc<Self>, collective: Collective) -> impl Fn() -> Result<Request> + use<> {
        let comm = self.clone();
        let call = self.collectives.call(&collective, Form::Persistent);
        if Instrument::Check.is_on() {
            self.check_persistent_collective(&collective);
        }
        move || {
            if Instrument::Check.is_on() {
                return comm.start_checked_collective(collective.clone(), call, Form::Persistent);
            }
            comm.start_call(call, collective.clone())
        }
    }

    #[inline(never)]
    pub(super) fn start_call(self: &Arc<Self>, call: Call, collective: Collective) -> Result<Request> {
        self.check(Concern::Everybody)?;
        if let Some(arrival) = Arrival::at(&self.collectives, &collective)
            && let Some(number) = call.immediate_number()
        {
            arrival.note_start(&self.collectives, number);
        }
        let group = self.collectives.clone();
        let kind = if collective.runs_user_code() { TaskKind::WithUserCode } else { TaskKind::Operation };
        let future = async move { group.run(call, &collective).await.map(|()| Outcome::default()) };
        Ok(Request::task(self, Concern::Collective(call), kind, future))
    }

    /// As [`Comm::block_on`], in the background. The future must not hold a communicator.
    #[inline]
    pub fn start(
        self: &Arc<Self>,
        runs_user_code: bool,
        future: impl Future<Output = Result<Outcome>> + Send + 'static,
    ) -> Request {
        let kind = if runs_user_code { TaskKind::WithUserCode } else { TaskKind::Operation };
        Request::task(self, Concern::Everybody, kind, future)
    }

    /// As [`Comm::start`], for a future that needs only one other rank.
    pub fn start_with_peer(
        self: &Arc<Self>,
        rank: u32,
        future: impl Future<Output = Result<Outcome>> + Send + 'static,
    ) -> Request {
        Request::task(self, Concern::Peer(rank), TaskKind::Operation, future)
    }

    /// As [`Comm::start`], for a future that serves other ranks until its request is dropped.
    pub fn start_service(self: &Arc<Self>, future: impl Future<Output = Result<Outcome>> + Send + 'static) -> Request {
        Request::task(self, Concern::Nobody, TaskKind::Service, future)
    }

    /// The barrier within a constructor. A failure ends it on some ranks only, so it is left to the next call to report.
    pub(crate) fn synchronize(self: &Arc<Self>, occasion: Occasion) -> Result {
        match self.collective(Collective::Synchronize(occasion)) {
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
