//! A library may open an adapter that it cannot drive. Between two ranks, that would look like a peer that is busy.

use std::time::{Duration, Instant};

use tutti_mem::Region;

use super::interface::{Access, Endpoint, Event, Link, Posted, RemoteKey, Usage};

/// A connection takes some tens of milliseconds, and far longer on a host that is overloaded.
const TIME_LIMIT: Duration = Duration::from_secs(10);
const PACKET: &[u8] = b"loopback";

/// Has a new endpoint send a packet to itself, and gives the link of that.
pub fn check_loopback(endpoint: &mut dyn Endpoint) -> Result<Link, String> {
    let address = endpoint.address().to_vec();
    let link = endpoint.connect(&address)?;
    let began = Instant::now();
    let mut sending = Posted::Busy;
    let mut has_arrived = false;
    let mut outcome = Ok(());
    while !has_arrived || sending != Posted::Done {
        if sending == Posted::Busy {
            sending = endpoint.send(link, PACKET.len(), &mut |into| into.write(0, PACKET), 0)?;
        }
        endpoint.poll(&mut |event| match event {
            Event::Packet(packet) => has_arrived |= packet.has_bytes_of(PACKET.into()),
            Event::Sent { result: Ok(()), .. } => sending = Posted::Done,
            Event::Sent { result: Err(cause), .. } | Event::Broken { cause, .. } => outcome = Err(cause),
            Event::Accessed { .. } => {}
        });
        if began.elapsed() > TIME_LIMIT && !has_arrived {
            outcome = Err(format!("it has not arrived after {} s", TIME_LIMIT.as_secs()));
        }
        outcome.clone().map_err(|cause| format!("a message from the adapter to itself failed: {cause}"))?;
        std::thread::yield_now();
    }
    // The link stays, as closing it would look like a fault to its other end.
    Ok(link)
}

/// Tries an atomic addition on a link to the endpoint itself. A library may offer atomics, and then refuse each one.
pub fn check_atomics(endpoint: &mut dyn Endpoint, link: Link) -> Result<(), String> {
    let word = Region::copy_of(&1u64.to_ne_bytes()[..]);
    let (registration, exported) = endpoint.register(&word, Usage::ReadAndWrite)?;
    let added = endpoint.attach(link, &exported.key).and_then(|key| {
        let added = add(endpoint, key, exported.address, 2);
        endpoint.detach(key);
        added
    });
    endpoint.deregister(registration);
    let is_right = added? == 1u64.to_ne_bytes() && word.view().to_vec() == 3u64.to_ne_bytes();
    if is_right { Ok(()) } else { Err("an addition has given a wrong sum".into()) }
}

/// Gives the old value.
fn add(endpoint: &mut dyn Endpoint, key: RemoteKey, address: u64, operand: u64) -> Result<Vec<u8>, String> {
    let words = Region::copy_of(&[operand, 0].map(u64::to_ne_bytes).concat()[..]);
    let began = Instant::now();
    let mut adding = Ok(Posted::Busy);
    while adding.clone()? != Posted::Done {
        if began.elapsed() > TIME_LIMIT {
            return Err(format!("an addition has not ended after {} s", TIME_LIMIT.as_secs()));
        }
        if adding == Ok(Posted::Busy) {
            adding = endpoint.access(key, address, Access::Add { words: words.clone() }, 0);
        }
        endpoint.poll(&mut |event| {
            if let Event::Accessed { result, .. } = event {
                adding = result.map(|()| Posted::Done);
            }
        });
        std::thread::yield_now();
    }
    Ok(words.slice(8, 8).view().to_vec())
}
