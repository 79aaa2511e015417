//! Buffers on a mock device, whose addresses fault if the processor touches them.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use fastrand::Rng;
use tutti_base::{Class, Result, ensure};
use tutti_datatype::{Basic, Buffer, Datatype, Order};
use tutti_mem::{Copy2d, Device, DeviceId, MemoryKind, Pitched, Region, Span};

use crate::model::Model;
use crate::{for_seeds, noise, region};

/// No process can map this address.
const BASE: usize = 0x4000_0000_0000_0000;

struct MockDevice {
    id: DeviceId,
    memory: Region,
    copies: AtomicUsize,
    is_broken: AtomicBool,
}

impl MockDevice {
    fn holding(id: u32, bytes: &[u8]) -> Arc<MockDevice> {
        Arc::new(MockDevice { id: DeviceId(id), memory: region(bytes), copies: 0.into(), is_broken: false.into() })
    }

    fn buffer(self: &Arc<Self>, origin: isize, count: usize, datatype: &Datatype) -> Buffer {
        let origin = std::ptr::without_provenance_mut(BASE.wrapping_add_signed(origin));
        // SAFETY: the mock checks each row against its memory.
        unsafe { Buffer::on_device(self.clone(), origin, count, datatype) }.unwrap()
    }

    fn copies_since_last_asked(&self) -> usize {
        self.copies.swap(0, Relaxed)
    }

    unsafe fn row(&self, side: Pitched, index: usize, len: usize) -> Span<'_> {
        assert!(side.pitch >= len && side.pitch <= isize::MAX as usize, "{side:?} for rows of {len} bytes");
        let start = side.start.wrapping_add(index * side.pitch);
        if side.kind == MemoryKind::Host {
            // SAFETY: the promise of the caller of `copy`.
            return unsafe { Span::from_raw(start, len) };
        }
        assert_eq!(side.kind, MemoryKind::Device(self.id));
        self.memory.span().slice(start.addr() - BASE, len)
    }
}

impl Device for MockDevice {
    fn id(&self) -> DeviceId {
        self.id
    }

    unsafe fn copy(&self, copy: &Copy2d) -> Result {
        assert!(copy.rows > 0 && copy.row_len > 0, "{copy:?}");
        self.copies.fetch_add(1, Relaxed);
        ensure!(!self.is_broken.load(Relaxed), Other, "the device has fallen off the bus");
        for index in 0..copy.rows {
            // SAFETY: the caller's promise.
            unsafe {
                let source = self.row(copy.source, index, copy.row_len);
                self.row(copy.target, index, copy.row_len).copy_from(source.view());
            }
        }
        Ok(())
    }
}

/// The same random items twice: on a device, and in host memory.
struct Twins {
    device: Arc<MockDevice>,
    on_device: Buffer,
    host: Region,
    on_host: Buffer,
    has_overlaps: bool,
}

impl Twins {
    fn random(rng: &mut Rng) -> Twins {
        let depth = rng.usize(0..4);
        let model = Model::random(rng, depth);
        let count = rng.usize(0..if model.elements.len() < 20 { 100 } else { 4 });
        let footprint = model.datatype.footprint(count).unwrap();
        let bytes = noise(rng, footprint.len());
        let device = MockDevice::holding(rng.u32(..), &bytes);
        let host = region(&bytes);
        let mut displacements = model.bytes(count);
        displacements.sort_unstable();
        Twins {
            on_device: device.buffer(-footprint.start, count, &model.datatype),
            on_host: Buffer::within(&host, -footprint.start, count, &model.datatype).unwrap(),
            has_overlaps: displacements.windows(2).any(|pair| pair[0] == pair[1]),
            device,
            host,
        }
    }

    fn are_alike(&self) -> bool {
        self.device.memory.view().has_bytes_of(self.host.view())
    }
}

#[test]
fn any_range_of_any_layout_moves_as_it_does_on_the_host() {
    for_seeds(1500, |rng| {
        let twins = Twins::random(rng);
        let expected = twins.on_host.snapshot().view().to_vec();
        assert_eq!(twins.on_device.packed().view().to_vec(), expected);

        let offset = rng.usize(0..=expected.len());
        let len = rng.usize(0..=expected.len() - offset);
        let mut packed = vec![0; len];
        twins.on_device.pack(offset, packed.as_mut_slice().into());
        assert_eq!(packed, expected[offset..offset + len]);

        if !twins.has_overlaps {
            let fresh = noise(rng, len);
            twins.on_device.unpack(offset, fresh.as_slice().into());
            twins.on_host.unpack(offset, fresh.as_slice().into());
            assert!(twins.are_alike());
        }
    });
}

#[test]
fn buffers_copy_in_any_mix_of_memory_kinds() {
    for_seeds(600, |rng| {
        let mut both = [Twins::random(rng), Twins::random(rng)];
        both.sort_by_key(|twins| twins.on_host.len());
        let [source, target] = both;
        if !target.has_overlaps {
            target.on_host.copy_from(if rng.bool() { &source.on_device } else { &source.on_host });
            target.on_device.copy_from(if rng.bool() { &source.on_device } else { &source.on_host });
            assert!(target.are_alike());
            let copied = target.on_host.snapshot().slice(0, source.on_host.len());
            assert!(copied.view().has_bytes_of(source.on_host.snapshot().view()));
        }
    });
}

#[test]
fn regular_layouts_take_few_copies() {
    let double = Datatype::from(Basic::Double);
    let particle = Datatype::structure(&[(1, 0, Basic::Int.into()), (2, 8, double.clone())]).unwrap();
    let column = double.vector(100, 1, 20).unwrap().resized(0, 8).unwrap();
    let face = double.subarray(&[10, 100, 8], &[5, 90, 1], &[1, 1, 1], Order::C).unwrap();
    let device = MockDevice::holding(0, &[0; 200_000]);
    for (name, datatype, count, copies) in [
        ("an array", double.clone(), 1000, 1),
        ("a vector", double.vector(1000, 1, 2).unwrap(), 1, 1),
        ("a vector that runs backwards", double.vector(1000, 1, -2).unwrap(), 1, 1),
        ("an array of structures", particle, 1000, 2),
        ("a transposed matrix", column, 20, 20),
        ("a face of a box", face, 1, 5),
        ("many short vectors", double.vector(10, 1, 2).unwrap(), 500, 10),
    ] {
        let buffer = device.buffer(100_000, count, &datatype);
        let packed = buffer.snapshot();
        assert_eq!(device.copies_since_last_asked(), copies, "packing {name}");
        buffer.unpack(0, packed.view());
        assert_eq!(device.copies_since_last_asked(), copies, "unpacking {name}");
    }
}

#[test]
fn a_long_copy_stays_within_one_device_and_passes_between_two_in_large_stages() {
    let len = 3 << 20;
    let bytes = noise(&mut Rng::with_seed(0), 2 * len);
    let first = MockDevice::holding(0, &bytes);
    let second = MockDevice::holding(1, &vec![0; len]);
    let source = first.buffer(0, len, &Datatype::BYTE);

    first.buffer(len as isize, len, &Datatype::BYTE).copy_from(&source);
    assert_eq!(first.copies_since_last_asked(), 1);
    assert!(first.memory.view().to_vec() == bytes[..len].repeat(2));

    second.buffer(0, len, &Datatype::BYTE).copy_from(&source);
    assert_eq!([first.copies_since_last_asked(), second.copies_since_last_asked()], [3, 3]);
    assert!(second.memory.view().to_vec() == bytes[..len]);
}

#[test]
fn a_device_buffer_never_shows_its_memory() {
    let buffer = MockDevice::holding(7, &[0; 8]).buffer(0, 8, &Datatype::BYTE);
    assert_eq!(buffer.memory_kind(), MemoryKind::Device(DeviceId(7)));
    assert!(buffer.contiguous().is_none() && buffer.into_contiguous().is_err());
    assert_eq!(Buffer::from(region(&[0])).memory_kind(), MemoryKind::Host);
}

#[test]
fn a_failure_of_the_device_is_kept_for_whoever_completes_the_operation() {
    let device = MockDevice::holding(0, &[1; 64]);
    let buffer = device.buffer(0, 64, &Datatype::BYTE);
    assert_eq!(buffer.device_status(), Ok(()));
    device.is_broken.store(true, Relaxed);
    assert_eq!(buffer.clone().snapshot().view().to_vec(), [0; 64]);
    let error = buffer.device_status().unwrap_err();
    assert_eq!((error.class(), error.message()), (Class::Other, "the device has fallen off the bus"));
}
