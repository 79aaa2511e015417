//! Every block goes straight to where it is wanted: one round, of up to p messages a rank.

use smallvec::SmallVec;
use tutti_base::Result;
use tutti_datatype::Buffer;

use crate::call::Operands;
use crate::collective::Kind;
use crate::port::{Port, place};

type Few<T> = SmallVec<[T; 4]>;

pub(crate) async fn exchange(port: Port<'_>, sends: &[(u32, Buffer)], receives: &[(u32, Buffer)]) -> Result {
    let is_own = |(peer, _): &&(u32, Buffer)| *peer == port.team.rank() && !port.team.is_inter();
    let [own_sends, own_receives] = [sends, receives].map(|blocks| blocks.iter().filter(is_own).map(|it| &it.1));
    // Blocks that do not fit go as messages, which have the errors for that.
    let copies = own_sends.clone().map(Buffer::len).eq(own_receives.clone().map(Buffer::len));
    let travels = |block: &&(u32, Buffer)| !(copies && is_own(block));
    let mut transfers = Few::new();
    for (to, data) in sends.iter().filter(travels) {
        transfers.push(port.start_send(*to, data)?);
    }
    transfers.extend(receives.iter().filter(travels).map(|(from, into)| port.start_receive(*from, into.clone())));
    own_sends.zip(own_receives).filter(|_| copies).for_each(|(from, into)| into.copy_from(from));
    port.finish_all(transfers).await
}

pub(super) async fn run(port: Port<'_>, Operands { kind, send, receive, root, parts, .. }: &Operands) -> Result {
    let (me, size) = port.place();
    let scatters = matches!(kind, Kind::Scatter | Kind::Scatterv | Kind::Alltoall);
    let gathers = matches!(kind, Kind::Gather | Kind::Allgather | Kind::Allgatherv | Kind::Alltoall);
    let flows = |from: u32, to: u32| match kind {
        Kind::Bcast | Kind::Scatter | Kind::Scatterv => from == *root,
        Kind::Gather => to == *root,
        _ => true,
    };
    let outgoing = |to| if scatters { parts.part(send, to) } else { send.clone() };
    let incoming = |from| if gathers { parts.part(receive, from) } else { receive.clone() };
    let sources = (1..size).map(|distance| (me + size - distance) % size).filter(|from| flows(*from, me));
    let mut transfers: Few<_> = sources.map(|from| port.start_receive(from, incoming(from).into())).collect();
    for to in (1..size).map(|distance| (me + distance) % size).filter(|to| flows(me, *to)) {
        transfers.push(port.start_send(to, &outgoing(to).into())?);
    }
    if flows(me, me) {
        place(&outgoing(me), &incoming(me));
    }
    port.finish_all(transfers).await
}
