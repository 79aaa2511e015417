//! Collectives with the neighbours in a topology.

use tutti_datatype::Buffer;

use super::{Many, Single};
use crate::prelude::*;

/// `send` gives the blocks for a number of neighbours.
fn exchange(
    send: impl FnOnce(usize) -> Result<Vec<Buffer>>,
    receive: Many,
    comm: Live<CommObject>,
    form: Form,
) -> Result {
    let [sources, destinations] = comm.neighbors()?.each_ref().map(Vec::len);
    form.run(comm, comm.neighbor_exchange(send(destinations)?, receive.list(sources)?)?)
}

fn repeated(block: Single) -> impl FnOnce(usize) -> Result<Vec<Buffer>> {
    move |count| (0..count).map(|_| block.get()).collect()
}

pub fn neighbor_allgather(
    send: Buf,
    count: Lazy<Count>,
    datatype: Lazy<&Datatype>,
    receive: Buf,
    room: Lazy<Count>,
    wanted: Lazy<&Datatype>,
    comm: Live<CommObject>,
    form: Form,
) -> Result {
    exchange(repeated(Single(send, count, datatype)), Many::Even(Single(receive, room, wanted)), comm, form)
}

pub fn neighbor_allgatherv(
    send: Buf,
    count: Lazy<Count>,
    datatype: Lazy<&Datatype>,
    receive: Buf,
    rooms: Array<Count>,
    places: Array<isize>,
    wanted: Lazy<&Datatype>,
    comm: Live<CommObject>,
    form: Form,
) -> Result {
    exchange(repeated(Single(send, count, datatype)), Many::Varying(receive, rooms, places, wanted), comm, form)
}

pub fn neighbor_alltoall(
    send: Buf,
    count: Lazy<Count>,
    datatype: Lazy<&Datatype>,
    receive: Buf,
    room: Lazy<Count>,
    wanted: Lazy<&Datatype>,
    comm: Live<CommObject>,
    form: Form,
) -> Result {
    exchange(
        |len| Many::Even(Single(send, count, datatype)).list(len),
        Many::Even(Single(receive, room, wanted)),
        comm,
        form,
    )
}

pub fn neighbor_alltoallv(
    send: Buf,
    counts: Array<Count>,
    origins: Array<isize>,
    datatype: Lazy<&Datatype>,
    receive: Buf,
    rooms: Array<Count>,
    places: Array<isize>,
    wanted: Lazy<&Datatype>,
    comm: Live<CommObject>,
    form: Form,
) -> Result {
    exchange(
        |len| Many::Varying(send, counts, origins, datatype).list(len),
        Many::Varying(receive, rooms, places, wanted),
        comm,
        form,
    )
}

pub fn neighbor_alltoallw(
    send: Buf,
    counts: Array<Count>,
    origins: Array<isize>,
    datatypes: Array<Lazy<&Datatype>>,
    receive: Buf,
    rooms: Array<Count>,
    places: Array<isize>,
    wanted: Array<Lazy<&Datatype>>,
    comm: Live<CommObject>,
    form: Form,
) -> Result {
    exchange(
        |len| Many::Mixed(send, counts, origins, datatypes).list(len),
        Many::Mixed(receive, rooms, places, wanted),
        comm,
        form,
    )
}
