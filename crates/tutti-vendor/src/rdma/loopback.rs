//! A library may open an adapter that it cannot drive. Between two ranks, that would look like a peer that is busy.

use std::time::{Duration, Instant};

use super::interface::{Endpoint, Event, Posted};

/// A connection takes some tens of milliseconds, and far longer on a host that is overloaded.
const TIME_LIMIT: Duration = Duration::from_secs(10);
const PACKET: &[u8] = b"loopback";

/// Has a new endpoint send a packet to itself.
pub fn check_loopback(endpoint: &mut dyn Endpoint) -> Result<(), String> {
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
    Ok(())
}
