//! Reads a record, and refuses a damaged one.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::unix::fs::FileExt;

use zerocopy::{FromBytes, FromZeros, IntoBytes};

use crate::event::{Call, Event};
use crate::format::{BLOCK, ChunkHeader, EMPTY_CHECKSUM, Header, MAGIC, VERSION, checksum};

/// The events of each thread of a rank.
pub(crate) type Streams = BTreeMap<u32, Vec<Event>>;

/// Checks all of a record, and gives its number of ranks.
pub fn verify(path: &str) -> Result<u32, String> {
    let record = Record::open(path)?;
    let mut has_all_ended = record.header.writers == record.header.ranks;
    for chunks in record.chunks_by_rank.values() {
        let streams = record.read_streams(chunks)?;
        has_all_ended &= streams.values().any(|events| has_ended(events));
    }
    // A rank that is killed may leave a chunk that the header does not count yet.
    if has_all_ended && record.file_len > record.header.len.get() {
        return Err(record.damage("it has bytes after its end"));
    }
    Ok(record.header.ranks.get())
}

pub(crate) fn read(path: &str, rank: u32, ranks: u32) -> Result<Streams, String> {
    let record = Record::open(path)?;
    if record.header.ranks != ranks {
        return Err(format!(
            "the record {path} is of a job of {} ranks, but this one has {ranks}",
            record.header.ranks
        ));
    }
    let chunks =
        record.chunks_by_rank.get(&rank).ok_or_else(|| format!("the record {path} has nothing of rank {rank}"))?;
    record.read_streams(chunks)
}

pub(crate) fn has_ended(events: &[Event]) -> bool {
    matches!(events.last(), Some(Event::Outcome(Call::Finalize, _)))
}

struct Record<'a> {
    path: &'a str,
    file: File,
    file_len: u64,
    header: Header,
    /// With their offsets.
    chunks_by_rank: BTreeMap<u32, Vec<(u64, ChunkHeader)>>,
}

impl<'a> Record<'a> {
    fn open(path: &'a str) -> Result<Record<'a>, String> {
        let cannot_read = |cause| format!("cannot read the record {path}: {cause}");
        // Opening a pipe would wait for its writer.
        let metadata = std::fs::metadata(path).map_err(cannot_read)?;
        if !metadata.is_file() {
            return Err(format!("{path} is no record of Tutti's, as it is no regular file"));
        }
        let file = File::open(path).map_err(cannot_read)?;
        let mut first = vec![0; BLOCK];
        file.read_exact_at(&mut first[..metadata.len().min(BLOCK as u64) as usize], 0).map_err(cannot_read)?;
        let (header, padding) = Header::read_from_prefix(&first).expect("a header fits into a block");
        if header.magic != MAGIC {
            return Err(format!("{path} is no record of Tutti's, or its start is damaged"));
        }
        let mut record = Record { path, file, file_len: metadata.len(), header, chunks_by_rank: BTreeMap::new() };
        if record.file_len < BLOCK as u64 {
            return Err(record.damage("it has been cut short"));
        }
        if header.version != VERSION {
            return Err(format!(
                "the record {path} has format version {}, but this Tutti reads version {VERSION}",
                header.version
            ));
        }
        if header.checksum != header.right_checksum() || !is_zero(padding) {
            return Err(record.damage("its header has changed"));
        }
        if record.file_len < header.len.get() {
            return Err(
                record.damage(&format!("it has been cut short, from {} bytes to {}", header.len, record.file_len))
            );
        }
        record.find_chunks()?;
        Ok(record)
    }

    fn find_chunks(&mut self) -> Result<(), String> {
        let mut offset = BLOCK as u64;
        while offset < self.header.len.get() {
            let mut chunk = ChunkHeader::new_zeroed();
            self.read_at(chunk.as_mut_bytes(), offset)?;
            let len = u64::from(chunk.len.get());
            let fits = len >= BLOCK as u64 && len <= self.header.len.get() - offset && chunk.rank < self.header.ranks;
            if chunk.checksum != chunk.right_checksum(offset) || !fits {
                return Err(self.damage(&format!("the chunk at byte {offset} has changed")));
            }
            self.chunks_by_rank.entry(chunk.rank.get()).or_default().push((offset, chunk));
            offset += len;
        }
        Ok(())
    }

    fn read_streams(&self, chunks: &[(u64, ChunkHeader)]) -> Result<Streams, String> {
        let mut by_thread: BTreeMap<u32, Vec<(u64, ChunkHeader)>> = BTreeMap::new();
        for (offset, chunk) in chunks {
            by_thread.entry(chunk.thread.get()).or_default().push((*offset, *chunk));
        }
        by_thread.into_iter().map(|(thread, chunks)| Ok((thread, self.read_stream(&chunks)?))).collect()
    }

    fn read_stream(&self, chunks: &[(u64, ChunkHeader)]) -> Result<Vec<Event>, String> {
        let changed = |offset: &u64| self.damage(&format!("the chunk at byte {offset} has changed"));
        let mut events = Vec::new();
        for (index, (offset, chunk)) in chunks.iter().enumerate() {
            let mut bytes = vec![0; chunk.len.get() as usize - size_of::<ChunkHeader>()];
            self.read_at(&mut bytes, offset + size_of::<ChunkHeader>() as u64)?;
            let state = chunk.state.get();
            let (mut used, unused) = bytes.split_at_checked(state as u32 as usize).ok_or_else(|| changed(offset))?;
            if checksum(EMPTY_CHECKSUM, used) != (state >> 32) as u32 || index > 0 && chunk.idle != 0 {
                return Err(changed(offset));
            }
            while !used.is_empty() {
                let (event, rest) = postcard::take_from_bytes(used).map_err(|_| changed(offset))?;
                events.push(event);
                used = rest;
            }
            let may_be_torn = index + 1 == chunks.len() && !has_ended(&events);
            if !may_be_torn && !is_zero(unused) {
                return Err(changed(offset));
            }
        }
        let (offset, first) = &chunks[0];
        match first.idle.get() {
            1 => {}
            _ if has_ended(&events) => return Err(changed(offset)),
            0 => {}
            count => events.push(Event::Idle(count - 1)),
        }
        Ok(events)
    }

    fn read_at(&self, bytes: &mut [u8], offset: u64) -> Result<(), String> {
        self.file.read_exact_at(bytes, offset).map_err(|cause| format!("cannot read the record {}: {cause}", self.path))
    }

    fn damage(&self, how: &str) -> String {
        format!("the record {} is damaged: {how}", self.path)
    }
}

fn is_zero(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| *byte == 0)
}
