//! Gives the RDMA transport whatever addresses, remote keys and packets a fuzzer chooses.

use tutti_mem::Region;
use zerocopy::IntoBytes;

use super::simulated_job::Job;
use super::wire::{Hello, PacketHeader, RdmaAddress, RemoteRange};
use crate::Delivery;
use crate::fuzz_input::Input;

/// Panics unless what a parser accepts is written back the same.
pub fn rdma_addresses(bytes: &[u8]) {
    if let Some(address) = RdmaAddress::parse(bytes) {
        assert_eq!(address.encode(), bytes);
    }
    if let Some(range) = RemoteRange::parse(bytes) {
        assert_eq!(range.encode(), bytes);
    }
    if let Some(hello) = Hello::parse(bytes) {
        assert_eq!(Hello::parse(&hello.encode()), Some(hello));
    }
    if let Some((header, body)) = PacketHeader::split(bytes.into()) {
        assert_eq!([header.as_bytes(), &body.to_vec()].concat(), bytes);
    }
}

/// Changes the packets of a job on their way. Panics if a byte outside the buffers of the receives changes.
pub fn rdma_packets(bytes: &[u8]) {
    const LENGTHS: [usize; 3] = [8, 5000, 60_000];
    const GUARD: usize = 64;
    let mut input = Input(bytes);
    let mut job = Job::new(input.byte().into());
    let mut guards = Vec::new();
    for len in LENGTHS {
        let memory = Region::try_zeroed(len + 2 * GUARD).expect("it is small");
        let data = Region::copy_of(&vec![1; len][..]);
        let _unwatched = job.send((0, 1, 0), &data, Delivery::Synchronous);
        let _unwatched = job.receive((0, 1, 0), &memory.slice(GUARD, len));
        guards.extend([memory.slice(0, GUARD), memory.slice(GUARD + len, GUARD)]);
    }
    // Most inputs should get past the handshake, whose pauses are in real time.
    if input.byte() > 16 {
        job.run_until(|job| (job.engines[1].statistics().rdma.received > 0).then_some(()));
    }
    for _ in 0..150 {
        for packet in job.fabric.wires().inboxes.iter_mut().flatten().flatten().filter(|packet| packet.len() > 1) {
            let place = usize::from(input.byte()) % packet.len();
            match input.byte() % 24 {
                1 | 2 => packet[place] ^= input.byte(),
                3 => packet.resize(place + usize::from(input.byte()), 0),
                _ => {}
            }
        }
        job.step();
    }
    assert!(guards.iter().all(|guard| guard.view().to_vec() == [0; GUARD]));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fuzz_input::noise;
    use crate::transport::rdma::wire::HELLO;

    #[test]
    fn noise_upsets_no_parser() {
        for seed in 0..5000 {
            rdma_addresses(&noise(seed));
            rdma_addresses(&[&[HELLO, 0, 0, 0, 1, 0, 0, 0], &noise(seed)[..]].concat());
        }
    }

    #[test]
    fn garbled_packets_write_nothing_outside_a_receive() {
        for seed in 0..500 {
            rdma_packets(&noise(seed));
        }
    }
}
