//! The regions of a dynamic window.
//!
//! An origin that copies to and from the target by itself must know them, or a wrong address would write outside the
//! window. So the target keeps a log of its changes, of which such an origin reads what it has not seen.

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::Ordering::Relaxed;

use tutti_base::{Result, ensure, error};
use tutti_datatype::Buffer;
use tutti_mem::{Region, Span};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::control::Control;

const SHORTEST_LOG: usize = 16;

#[derive(Default)]
pub(crate) struct Attachments {
    /// By their addresses. Each is one run.
    regions: BTreeMap<usize, Buffer>,
    /// How many regions of no bytes there are at each address.
    empty: BTreeMap<usize, usize>,
    log: Option<Region>,
    pub has_had_device_memory: bool,
}

#[derive(Clone, Copy, Default, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct LogEntry {
    address: usize,
    /// Zero for a detach.
    len: usize,
    /// Not zero if peer copies cannot reach it.
    on_device: usize,
}

/// What an origin knows of one target's regions.
#[derive(Default)]
pub(crate) struct AttachmentCache {
    lens: BTreeMap<usize, usize>,
    changes: u64,
    generation: u64,
    entries: u64,
}

impl Attachments {
    /// The caller holds the atomics lock of `control`.
    pub fn attach(&mut self, region: Buffer, control: &Control) -> Result {
        let address = region.address();
        let len = region.len();
        if len == 0 {
            *self.empty.entry(address).or_default() += 1;
            return Ok(());
        }
        let last_before_end = self.regions.range(..address.saturating_add(len)).next_back();
        let overlaps = last_before_end.is_some_and(|(start, other)| start.saturating_add(other.len()) > address);
        ensure!(!overlaps, RmaAttach, "the memory overlaps some that is attached already");
        let entry = LogEntry::of(&region);
        self.has_had_device_memory |= region.is_on_device();
        self.regions.insert(address, region);
        self.record(entry, control);
        Ok(())
    }

    /// The caller holds the atomics lock of `control`.
    pub fn detach(&mut self, address: usize, control: &Control) -> Result {
        if let Some(count) = self.empty.remove(&address) {
            if count > 1 {
                self.empty.insert(address, count - 1);
            }
            return Ok(());
        }
        self.regions.remove(&address).ok_or_else(|| error!(Base, "no memory is attached at {address:#x}"))?;
        self.record(LogEntry { address, ..LogEntry::default() }, control);
        Ok(())
    }

    /// The last region that starts at an address or below it, and where.
    pub fn last_from(&self, address: usize) -> Option<(usize, Buffer)> {
        self.regions.range(..=address).next_back().map(|(start, region)| (*start, region.clone()))
    }

    /// The bytes at an address of the host, which may span regions that touch.
    pub fn find(&self, address: usize, len: usize) -> Option<Region> {
        let (start, first) = self.regions.range(..=address).next_back()?;
        let end = (address - start).checked_add(len)?;
        let mut joined = first.contiguous()?.clone();
        while joined.len() < end {
            let next = self.regions.get(&start.checked_add(joined.len())?)?;
            joined = joined.join(next.contiguous()?)?;
        }
        Some(joined.slice(address - start, len))
    }

    /// A full log is written anew, with only the present regions and room for as many changes.
    fn record(&mut self, change: LogEntry, control: &Control) {
        let words = control.log_words();
        let offset = words.entries.load(Relaxed) as usize * size_of::<LogEntry>();
        match &self.log {
            Some(log) if offset < log.len() => {
                log.span().write(offset, change.as_bytes());
                words.entries.fetch_add(1, Relaxed);
            }
            _ => {
                let log = Region::scratch(SHORTEST_LOG.max(2 * self.regions.len()) * size_of::<LogEntry>());
                for (index, region) in self.regions.values().enumerate() {
                    log.span().write(index * size_of::<LogEntry>(), LogEntry::of(region).as_bytes());
                }
                words.generation.fetch_add(1, Relaxed);
                words.address.store(log.view().as_ptr().expose_provenance() as u64, Relaxed);
                words.entries.store(self.regions.len() as u64, Relaxed);
                self.log = Some(log);
            }
        }
        words.changes.publish(words.changes.read() + 1);
    }
}

impl LogEntry {
    fn of(region: &Buffer) -> LogEntry {
        LogEntry { address: region.address(), len: region.len(), on_device: region.is_on_device().into() }
    }
}

impl AttachmentCache {
    pub fn is_current(&self, control: &Control) -> bool {
        control.log_words().changes.read() == self.changes
    }

    /// `read` copies from an address of the target's. The caller holds the atomics lock of `control`. Memory of a device
    /// makes it fail as a forbidden copy does.
    pub fn update(&mut self, control: &Control, read: impl FnOnce(u64, Span) -> io::Result<()>) -> io::Result<()> {
        let words = control.log_words();
        let generation = words.generation.load(Relaxed);
        if generation != self.generation {
            *self = AttachmentCache { generation, ..AttachmentCache::default() };
        }
        let entries = words.entries.load(Relaxed);
        let mut unseen = vec![LogEntry::default(); (entries - self.entries) as usize];
        let address = words.address.load(Relaxed) + self.entries * size_of::<LogEntry>() as u64;
        read(address, unseen.as_mut_bytes().into())?;
        for LogEntry { address, len, on_device } in unseen {
            if on_device != 0 {
                return Err(io::ErrorKind::Unsupported.into());
            }
            if len == 0 {
                self.lens.remove(&address);
            } else {
                self.lens.insert(address, len);
            }
        }
        self.entries = entries;
        self.changes = words.changes.read();
        Ok(())
    }

    /// Whether [`Attachments::find`] would find these bytes.
    pub fn covers(&self, address: usize, len: usize) -> bool {
        let Some((start, first_len)) = self.lens.range(..=address).next_back() else { return false };
        let mut end = start.saturating_add(*first_len);
        while end < address.saturating_add(len) {
            let Some(next_len) = self.lens.get(&end) else { return false };
            end = end.saturating_add(*next_len);
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn control() -> Control {
        Control::new(Region::try_zeroed(Control::BYTES).unwrap())
    }

    /// Gives how many bytes it has read.
    fn update(cache: &mut AttachmentCache, attachments: &Attachments, control: &Control) -> usize {
        let mut read = 0;
        if !cache.is_current(control) {
            let log = attachments.log.as_ref().unwrap().view();
            let copy = |address: u64, into: Span| {
                into.copy_from(log.slice(address as usize - log.as_ptr().addr(), into.len()));
                read = into.len();
                Ok(())
            };
            cache.update(control, copy).unwrap();
        }
        read
    }

    #[test]
    fn target_and_origin_know_exactly_the_attached_bytes() {
        let memory = Region::scratch(400);
        let base = memory.view().as_ptr().addr();
        for seed in 0..30 {
            let mut random = fastrand::Rng::with_seed(seed);
            let control = control();
            let mut attachments = Attachments::default();
            let mut cache = AttachmentCache::default();
            let mut model: Vec<std::ops::Range<usize>> = Vec::new();
            for _ in 0..400 {
                let start = random.usize(..380);
                let range = start..start + random.usize(1..20);
                match random.u8(..4) {
                    0 | 1 => {
                        let is_free = model.iter().all(|other| other.end <= range.start || range.end <= other.start);
                        let attached = attachments.attach(memory.slice(start, range.len()).into(), &control);
                        assert_eq!(attached.is_ok(), is_free, "seed {seed}");
                        model.extend(is_free.then_some(range));
                    }
                    2 if !model.is_empty() => {
                        let gone = model.swap_remove(random.usize(..model.len()));
                        attachments.detach(base + gone.start, &control).unwrap();
                        assert!(attachments.detach(base + gone.start, &control).is_err());
                    }
                    _ => {
                        update(&mut cache, &attachments, &control);
                        let is_covered = range.clone().all(|byte| model.iter().any(|other| other.contains(&byte)));
                        assert_eq!(cache.covers(base + start, range.len()), is_covered, "seed {seed}");
                        // Only the program's own regions can be joined, which these are not.
                        let is_inside = model.iter().any(|other| other.start <= start && range.end <= other.end);
                        assert_eq!(attachments.find(base + start, range.len()).is_some(), is_inside, "seed {seed}");
                    }
                }
            }
        }
    }

    #[test]
    fn an_origin_reads_a_few_entries_for_each_change() {
        const REGIONS: usize = 50_000;
        let memory = Region::scratch(REGIONS);
        let control = control();
        let mut attachments = Attachments::default();
        let mut cache = AttachmentCache::default();
        let mut read = 0;
        for index in 0..REGIONS {
            attachments.attach(memory.slice(index, 1).into(), &control).unwrap();
            read += update(&mut cache, &attachments, &control);
        }
        assert!(cache.covers(memory.view().as_ptr().addr(), REGIONS));
        assert!(read <= 4 * REGIONS * size_of::<LogEntry>());
    }
}
