//! Buffers on a mock device, whose addresses fault if the processor touches them.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use fastrand::Rng;
use tutti_base::{Class, ProcessId, Result, ensure};
use tutti_datatype::{Basic, Buffer, Datatype, Order};
use tutti_mem::{
    Copy2d, Device, DeviceId, DeviceLimits, Driver, Event, Export, IpcHandle, MemoryKind, Pitched, Region, Span,
};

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
        unsafe { Buffer::on_device(self.device(), origin, count, datatype) }.unwrap()
    }

    fn device(self: &Arc<Self>) -> Arc<Device> {
        Arc::new(Device::new(self.id, self.clone(), DeviceLimits { pinned_bytes: 1 << 20, imports: 1 }))
    }

    fn copies_since_last_asked(&self) -> usize {
        self.copies.swap(0, Relaxed)
    }

    unsafe fn row(&self, side: Pitched, index: usize, len: usize) -> Span<'_> {
        assert!(side.pitch >= len && side.pitch <= isize::MAX as usize, "{side:?} for rows of {len} bytes");
        let start = side.start.wrapping_add(index * side.pitch);
        if side.kind == MemoryKind::Host {
            // SAFETY: the promise of the caller of `start`.
            return unsafe { Span::from_raw(std::ptr::with_exposed_provenance_mut(start), len) };
        }
        assert_eq!(side.kind, MemoryKind::Device(self.id));
        self.memory.span().slice(start - BASE, len)
    }
}

/// All of its memory is one allocation, which it imports from itself.
impl Driver for MockDevice {
    unsafe fn start(&self, copies: &[Copy2d]) -> Result<Event> {
        ensure!(!self.is_broken.load(Relaxed), Other, "the device has fallen off the bus");
        self.copies.fetch_add(copies.len(), Relaxed);
        for copy in copies {
            assert!(copy.rows > 0 && copy.row_len > 0, "{copy:?}");
            for index in 0..copy.rows {
                // SAFETY: the caller's promise.
                unsafe {
                    let source = self.row(copy.source, index, copy.row_len);
                    self.row(copy.target, index, copy.row_len).copy_from(source.view());
                }
            }
        }
        Ok(Event(0))
    }

    fn is_over(&self, _: &Event) -> bool {
        true
    }

    fn wait(&self, _: Event) -> Result {
        Ok(())
    }

    unsafe fn pin(&self, _: Span) -> Result {
        Ok(())
    }

    fn unpin(&self, _: Span) {}

    fn allocation(&self, _: usize) -> Option<Range<usize>> {
        Some(BASE..BASE + self.memory.len())
    }

    fn export(&self, _: usize) -> Option<Export> {
        Some(Export { handle: [0; 64], id: 1, start: BASE, len: self.memory.len() })
    }

    fn open(&self, _: &IpcHandle) -> Result<usize> {
        Ok(BASE)
    }

    unsafe fn close(&self, _: usize) {}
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
    let pattern: Vec<(usize, isize)> = (0..900).map(|index| (1 + index as usize % 3, 40 * index)).collect();
    let device = MockDevice::holding(0, &[0; 200_000]);
    for (name, datatype, count, reads, writes) in [
        ("an array", double.clone(), 1000, 1, 1),
        ("a vector", double.vector(1000, 1, 2).unwrap(), 1, 1, 1),
        ("a vector that runs backwards", double.vector(1000, 1, -2).unwrap(), 1, 1, 1),
        ("an array of structures", particle, 1000, 2, 2),
        ("a transposed matrix", column, 20, 1, 20),
        ("a face of a box", face, 1, 5, 5),
        ("many short vectors", double.vector(10, 1, 2).unwrap(), 500, 1, 10),
        ("a list with a pattern", double.hindexed(&pattern).unwrap(), 1, 3, 3),
    ] {
        let buffer = device.buffer(100_000, count, &datatype);
        let packed = buffer.snapshot();
        assert_eq!(device.copies_since_last_asked(), reads, "packing {name}");
        buffer.unpack(0, packed.view());
        assert_eq!(device.copies_since_last_asked(), writes, "unpacking {name}");
    }
}

#[test]
fn a_random_list_is_read_in_few_copies() {
    let mut rng = Rng::with_seed(0);
    let bytes = noise(&mut rng, 2 << 20);
    let blocks: Vec<(usize, isize)> = (0..20_000).map(|_| (rng.usize(1..9), rng.isize(0..(2 << 20) - 8))).collect();
    let list = Datatype::BYTE.hindexed(&blocks).unwrap();
    let device = MockDevice::holding(0, &bytes);
    let packed = device.buffer(0, 1, &list).snapshot();
    assert!(packed.view().has_bytes_of(Buffer::within(&region(&bytes), 0, 1, &list).unwrap().snapshot().view()));
    assert!(device.copies_since_last_asked() <= 5);
}

#[test]
fn a_pipeline_makes_long_copies_of_short_parts_in_any_order() {
    let len = 2 << 20;
    let part = 16 << 10;
    let mut rng = Rng::with_seed(0);
    for is_in_order in [true, false] {
        let bytes = noise(&mut rng, len);
        let mut offsets: Vec<usize> = (0..len).step_by(part).collect();
        if !is_in_order {
            rng.shuffle(&mut offsets);
        }
        let device = MockDevice::holding(0, &vec![0; len]);
        let mut buffer = device.buffer(0, len, &Datatype::BYTE);
        buffer.start_pipeline();
        for &offset in &offsets {
            buffer.unpack(offset, bytes[offset..][..part].into());
        }
        buffer.device_status().unwrap();
        assert!(device.memory.view().to_vec() == bytes);
        let mut read = vec![0; len];
        for &offset in &offsets {
            buffer.pack(offset, (&mut read[offset..][..part]).into());
        }
        assert!(read == bytes);
        assert!(!is_in_order || device.copies_since_last_asked() == 8);
    }
}

#[test]
fn an_import_moves_what_packing_would_or_declines() {
    let imports = AtomicUsize::new(0);
    for_seeds(1000, |rng| {
        let depth = rng.usize(0..3);
        let model = Model::random(rng, depth);
        let footprint = model.datatype.footprint(3).unwrap();
        let len = 3 * model.datatype.size();
        let half = footprint.len().max(len);
        let device = MockDevice::holding(0, &noise(rng, 2 * half));
        let mut displacements = model.bytes(3);
        displacements.sort_unstable();
        let has_overlaps = displacements.windows(2).any(|pair| pair[0] == pair[1]);
        let side = |start: isize, is_typed| match is_typed {
            true => device.buffer(start - footprint.start, 3, &model.datatype),
            false => device.buffer(start, len, &Datatype::BYTE),
        };
        let source = side(0, rng.bool());
        let target = side(half as isize, rng.bool() && !has_overlaps);
        let Some(description) = source.export(Region::try_scratch) else { return };
        let description = description.view().to_vec();
        let owner = ProcessId::from_bits(1);
        assert!(target.start_import(owner, &description, len - 1).is_none());
        if let Some(mut copy) = target.start_import(owner, &description, len) {
            assert_eq!(copy.poll(), Some(Ok(())));
            assert!(target.snapshot().view().has_bytes_of(source.snapshot().view()));
            imports.fetch_add(1, Relaxed);
        }
    });
    assert!(imports.into_inner() > 300);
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
    assert_eq!([first.copies_since_last_asked(), second.copies_since_last_asked()], [6, 6]);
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
    assert_eq!(buffer.device_status(), Ok(()));
}
