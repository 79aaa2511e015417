//! A ring: p - 1 rounds of n/p bytes, to spread parts that have been scattered or reduced pairwise.

use tutti_base::Result;
use tutti_mem::Region;

use super::pairwise::reduce_scatter;
use crate::call::{Operands, Parts};
use crate::collective::Kind;
use crate::port::{Port, place};

pub(super) async fn run(port: Port<'_>, it @ Operands { send, receive, root, .. }: &Operands) -> Result {
    let (me, size) = port.place();
    let spread = || Parts::spread(send.len(), it.reducer.as_ref().map_or(1, |reducer| reducer.unit()), size);
    let direct = |kind, send, receive, parts| Operands { root: *root, ..Operands::new(kind, send, receive, parts) };
    match it.kind {
        Kind::ReduceScatter => reduce_scatter(port, it, &it.parts, receive).await,
        Kind::Allreduce => {
            let parts = spread();
            reduce_scatter(port, it, &parts, &parts.part(receive, me)).await?;
            allgather(port, receive, &parts).await
        }
        Kind::Reduce => {
            let parts = spread();
            let mine = if me == *root { parts.part(receive, me) } else { Region::scratch(parts.len(me..me + 1)) };
            reduce_scatter(port, it, &parts, &mine).await?;
            super::direct::run(port, &direct(Kind::Gather, mine, receive.clone(), parts)).await
        }
        Kind::Bcast => {
            let parts = spread();
            super::direct::run(port, &direct(Kind::Scatter, send.clone(), parts.part(send, me), parts.clone())).await?;
            // The root's buffer may be read-only, so what comes back to it goes elsewhere.
            let whole = if me == *root { Region::copy_of(send.view()) } else { receive.clone() };
            allgather(port, &whole, &parts).await
        }
        _ => {
            place(send, &it.parts.part(receive, me));
            allgather(port, receive, &it.parts).await
        }
    }
}

/// Each rank starts with its own part of `whole`.
async fn allgather(port: Port<'_>, whole: &Region, parts: &Parts) -> Result {
    let (me, size) = port.place();
    let part = |behind: u32| parts.part(whole, (me + size - behind) % size);
    for round in 1..size {
        port.swap((me + 1) % size, &part(round - 1), (me + size - 1) % size, &part(round)).await?;
    }
    Ok(())
}
