//! Collectives in which only the two ends of a block know its length. Blocks go straight to their places.

use tutti_base::Result;
use tutti_datatype::Buffer;

use crate::args::{Blocks, Collective};
use crate::dispatch::GroupPort;
use crate::exchange::Exchange;
use crate::hierarchy;
use crate::port::Port;

pub(crate) async fn run(port: GroupPort<'_>, collective: &Collective) -> Result {
    if let Some(levels) = port.levels().filter(|levels| levels.layout.spans_hosts)
        && let Some(task) = hierarchy::start_irregular(levels, collective)
    {
        return task.await;
    }
    let mut exchange = Exchange::new(port);
    start(&mut exchange, collective, port.rank(), port.size())?;
    exchange.finish().await
}

fn start(exchange: &mut Exchange<GroupPort>, collective: &Collective, me: u32, size: u32) -> Result {
    let root = collective.root_rank();
    // Each rank starts with its right neighbour, so that no rank is everybody's first.
    let others = || (me + 1..size).chain(0..me);
    match collective {
        Collective::Gather { mine: Some(mine), .. } if me != root => exchange.send_unless_empty(root, mine),
        Collective::Scatter { mine: Some(mine), .. } if me != root => {
            exchange.receive_unless_empty(root, mine);
            Ok(())
        }
        Collective::Gather { mine, all: Blocks::Listed(all), .. }
        | Collective::Allgather { mine, all: Blocks::Listed(all) } => {
            let own = &all[me as usize];
            if matches!(collective, Collective::Allgather { .. }) {
                others().try_for_each(|to| exchange.send_unless_empty(to, mine.as_ref().unwrap_or(own)))?;
            }
            for from in others() {
                exchange.receive_unless_empty(from, &all[from as usize]);
            }
            mine.as_ref().map_or(Ok(()), |mine| to_self(exchange, me, mine, own))
        }
        Collective::Scatter { all: Blocks::Listed(all), mine, .. } => {
            others().try_for_each(|to| exchange.send_unless_empty(to, &all[to as usize]))?;
            mine.as_ref().map_or(Ok(()), |mine| to_self(exchange, me, &all[me as usize], mine))
        }
        Collective::Alltoall { send, receive: Blocks::Listed(receive) } => {
            for to in others() {
                match send {
                    Some(Blocks::Listed(send)) => exchange.send_unless_empty(to, &send[to as usize])?,
                    _ => exchange.send_unless_empty(to, &receive[to as usize].snapshot().into())?,
                }
            }
            for from in others().rev() {
                exchange.receive_unless_empty(from, &receive[from as usize]);
            }
            match send {
                Some(Blocks::Listed(send)) => to_self(exchange, me, &send[me as usize], &receive[me as usize]),
                _ => Ok(()),
            }
        }
        Collective::Neighbors { sends, receives } => neighbors(exchange, me, sends, receives),
        _ => unreachable!("the others are staged"),
    }
}

fn neighbors(
    exchange: &mut Exchange<GroupPort>,
    me: u32,
    sends: &[(u32, Buffer)],
    receives: &[(u32, Buffer)],
) -> Result {
    for (to, data) in sends.iter().filter(|(to, _)| *to != me) {
        exchange.send_unless_empty(*to, data)?;
    }
    let mut own_sends = sends.iter().filter(|(to, data)| *to == me && !data.is_empty());
    for (from, into) in receives.iter().filter(|(_, into)| !into.is_empty()) {
        match if *from == me { own_sends.next() } else { None } {
            Some((_, data)) => to_self(exchange, me, data, into)?,
            None => exchange.receive(*from, into.clone()),
        }
    }
    Ok(())
}

/// A block that does not fit goes as a message, which has the error for that.
fn to_self(exchange: &mut Exchange<GroupPort>, me: u32, from: &Buffer, to: &Buffer) -> Result {
    if from.len() <= to.len() {
        to.copy_from(from);
        return Ok(());
    }
    exchange.receive(me, to.clone());
    exchange.send(me, from)
}
