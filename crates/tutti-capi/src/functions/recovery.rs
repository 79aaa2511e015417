//! Fault tolerance: the `MPIX_` calls of the ULFM proposal.

use tutti_base::Result;
use tutti_core::Request;

use crate::argument::{InOut, Out};
use crate::handle::WithHandle;
use crate::objects::{CommObject, NewGroup, RequestObject, report_outcome};

pub fn comm_revoke(comm: &CommObject) -> Result {
    comm.revoke();
    Ok(())
}

pub fn comm_is_revoked(comm: &CommObject, flag: Out<bool>) -> Result {
    comm.runtime().idle();
    flag.set(comm.is_revoked())
}

pub fn comm_get_failed(comm: &CommObject, failed: Out<NewGroup>) -> Result {
    comm.runtime().progress();
    failed.set(NewGroup::new(comm.failed(), comm.session))
}

pub fn comm_ack_failed(comm: &CommObject, count: usize, acknowledged: Out<u32>) -> Result {
    comm.runtime().progress();
    acknowledged.set(comm.acknowledge(count as u32).size())
}

pub fn comm_failure_ack(comm: &CommObject) -> Result {
    comm.runtime().progress();
    comm.acknowledge(u32::MAX);
    Ok(())
}

pub fn comm_failure_get_acked(comm: &CommObject, acknowledged: Out<NewGroup>) -> Result {
    acknowledged.set(NewGroup::new(comm.acknowledge(0), comm.session))
}

pub fn comm_agree(comm: &CommObject, flag: InOut<'static, i32>) -> Result {
    report_outcome(start_agreement(comm, flag)?.wait(), None)
}

pub fn comm_iagree(comm: WithHandle<CommObject>, flag: InOut<'static, i32>, request: Out<RequestObject>) -> Result {
    request.set(RequestObject::new(start_agreement(&comm, flag)?, comm.handle()).uncancellable())
}

fn start_agreement(comm: &CommObject, flag: InOut<'static, i32>) -> Result<Request> {
    Ok(comm.start_agree(flag.get()? as u32, move |agreed| flag.set(agreed as i32)))
}

pub fn comm_shrink(comm: &CommObject, new: Out<'static, CommObject>) -> Result {
    report_outcome(start_shrinking(comm, new).wait(), None)
}

pub fn comm_ishrink(
    comm: WithHandle<CommObject>,
    new: Out<'static, CommObject>,
    request: Out<RequestObject>,
) -> Result {
    request.set(RequestObject::new(start_shrinking(&comm, new), comm.handle()).uncancellable())
}

fn start_shrinking(comm: &CommObject, new: Out<'static, CommObject>) -> Request {
    let handler = comm.handler.clone();
    let session = comm.session;
    comm.start_shrink(move |survivors| new.set(CommObject::new(survivors, handler, session)))
}
