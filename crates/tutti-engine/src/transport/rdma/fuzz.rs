//! Gives the RDMA transport whatever addresses, remote keys and packets a fuzzer chooses.

use tutti_mem::Region;
use zerocopy::IntoBytes;

use super::simulated_job::{Job, context, process};
use super::wire::{Hello, PacketHeader, RdmaAddress, RemoteRange};
use crate::fuzz_input::Input;
use crate::{Attempt, Delivery, RemoteAccess};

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

/// Changes the key of a window, and accesses that at any offset. Panics if a byte outside the window changes.
pub fn rdma_keys(bytes: &[u8]) {
    const LEN: usize = 200;
    let mut input = Input(bytes);
    let mut job = Job::new(input.byte().into());
    job.exchange((0, 1, 0), 8);
    let memory = Region::try_zeroed(3 * LEN).expect("it is small");
    let registered = job.engines[1].register(context(0), &memory.slice(LEN, LEN)).expect("none fails");
    let origin = &job.engines[0];
    for _ in 0..20 {
        let mut key = registered.key.clone();
        for _ in 0..input.byte() % 8 {
            key[usize::from(input.byte()) % registered.key.len()] ^= input.byte();
        }
        key.resize(key.len() ^ usize::from(input.byte().saturating_sub(200)), 0);
        let Some(attached) = origin.attach(context(0), process(1), &key) else { continue };
        let offset = usize::from(input.byte()) << (input.byte().saturating_sub(192));
        let from = Region::copy_of(&vec![1; input.byte().into()][..]);
        if let Attempt::Started(Some(handle)) = origin.access(attached, offset, RemoteAccess::Write { from }) {
            while origin.poll(handle).is_none() {}
        }
        origin.detach_memory(attached);
    }
    assert!([0, 2 * LEN].iter().all(|start| memory.slice(*start, LEN).view().to_vec() == [0; LEN]));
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
    fn garbled_keys_write_nothing_outside_a_window() {
        for seed in 0..200 {
            rdma_keys(&noise(seed));
        }
    }

    #[test]
    fn garbled_packets_write_nothing_outside_a_receive() {
        for seed in 0..500 {
            rdma_packets(&noise(seed));
        }
    }
}
