//! Fault tolerance: the `MPIX_` calls of the ULFM proposal.

use tutti_core::Request;

use crate::prelude::*;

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
    failed.set(NewGroup(comm.failed(), comm.session))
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
    acknowledged.set(NewGroup(comm.acknowledge(0), comm.session))
}

fn agreement(comm: &CommObject, flag: InOut<i32>) -> Result<Request> {
    Ok(comm.start_agree(flag.get()? as u32, move |agreed| flag.set(agreed as i32)))
}

pub fn comm_agree(comm: &CommObject, flag: InOut<i32>) -> Result {
    report(agreement(comm, flag)?.wait(), None)
}

pub fn comm_iagree(comm: Live<CommObject>, flag: InOut<i32>, request: Out<RequestObject>) -> Result {
    request.set(RequestObject::new(agreement(&comm, flag)?, comm.handle).collective())
}

fn shrinking(comm: &CommObject, new: Out<CommObject>) -> Request {
    let (handler, session) = (comm.handler.clone(), comm.session);
    comm.start_shrink(move |survivors| new.set(CommObject::new(survivors, handler, session)))
}

pub fn comm_shrink(comm: &CommObject, new: Out<CommObject>) -> Result {
    report(shrinking(comm, new).wait(), None)
}

pub fn comm_ishrink(comm: Live<CommObject>, new: Out<CommObject>, request: Out<RequestObject>) -> Result {
    request.set(RequestObject::new(shrinking(&comm, new), comm.handle).collective())
}
