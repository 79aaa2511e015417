//! Recursive doubling: log p rounds of n bytes. It keeps rank order, so every rank gets the same bits.

use tutti_base::Result;
use tutti_mem::Region;

use super::doublings;
use crate::call::Operands;
use crate::collective::Kind;
use crate::port::{Port, place};

/// Ranks beyond a power of two pair up first, and one of each pair sits out.
pub(super) async fn allreduce(port: Port<'_>, it @ Operands { send, receive, .. }: &Operands) -> Result {
    let (me, size) = port.place();
    let pairs = crate::tree::pairs(size);
    if me < 2 * pairs && me % 2 == 0 {
        port.send(me + 1, send).await?;
        return port.receive(me + 1, receive).await;
    }
    let (theirs, mut partial) = (Region::scratch(send.len()), send);
    if me < 2 * pairs {
        port.receive(me - 1, &theirs).await?;
        it.reducer().apply(theirs.view(), partial.view(), receive.span());
        partial = receive;
    }
    let seat = if me < 2 * pairs { me / 2 } else { me - pairs };
    for other in doublings(size - pairs).map(|bit| seat ^ bit) {
        let peer = if other < pairs { 2 * other + 1 } else { other + pairs };
        port.swap(peer, partial, peer, &theirs).await?;
        let (left, right) = if peer < me { (&theirs, partial) } else { (partial, &theirs) };
        it.reducer().apply(left.view(), right.view(), receive.span());
        partial = receive;
    }
    place(partial, receive);
    if me < 2 * pairs { port.send(me - 1, receive).await } else { Ok(()) }
}

/// In each round, a rank's running sum comes to cover twice as many ranks, ending with its own.
pub(super) async fn scan(port: Port<'_>, it @ Operands { send, receive, .. }: &Operands) -> Result {
    let (me, size) = port.place();
    let (exclusive, theirs) = (it.kind == Kind::Exscan, Region::scratch(send.len()));
    let sum = if exclusive { Region::scratch(send.len()) } else { receive.clone() };
    place(send, &sum);
    for distance in doublings(size) {
        let sent = (me + distance < size).then(|| port.start_send(me + distance, &sum.clone().into())).transpose()?;
        let received = (me >= distance).then(|| port.start_receive(me - distance, theirs.clone().into()));
        port.finish_all([received, sent].into_iter().flatten()).await?;
        if me >= distance {
            it.reducer().apply(theirs.view(), sum.view(), sum.span());
            match (exclusive, distance) {
                (false, _) => {}
                (true, 1) => place(&theirs, receive),
                (true, _) => it.reducer().apply(theirs.view(), receive.view(), receive.span()),
            }
        }
    }
    Ok(())
}
