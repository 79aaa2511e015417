//! Writes events into mapped chunks of the file. That needs no system call, and what a killed rank has noted is kept.

use std::fs::{File, OpenOptions};
use std::io;
use std::mem::offset_of;
use std::os::unix::fs::FileExt;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::{Arc, Mutex, PoisonError};

use tutti_mem::{Mapping, Shared, overlay};
use zerocopy::{FromZeros, IntoBytes};

use crate::event::Event;
use crate::format::{BLOCK, ChunkHeader, EMPTY_CHECKSUM, Header, MAGIC, VERSION, checksum};

/// A thread's chunks double in length up to this.
const LONGEST_CHUNK: usize = 1 << 20;

/// One rank's way into the file, which all ranks share.
pub(crate) struct Recorder {
    file: Mutex<File>,
    rank: u32,
}

/// The events of one thread.
pub(crate) struct Stream {
    thread: u32,
    chunk: Chunk,
    /// See [`ChunkHeader::idle`].
    pub idle: &'static AtomicU64,
    encoded: Vec<u8>,
}

struct Chunk {
    mapping: Arc<Mapping>,
    /// Its place in the mapping, if pages are longer than blocks.
    start: usize,
    len: usize,
    used: usize,
    checksum: u32,
}

impl Recorder {
    /// The first rank of a job to come empties the file.
    pub fn open(path: &str, job: u64, rank: u32, ranks: u32) -> io::Result<Recorder> {
        let file = OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path)?;
        let recorder = Recorder { file: Mutex::new(file), rank };
        recorder.change_header(|file, header| {
            if header.magic != MAGIC || header.job != job || header.writers.get() >= ranks {
                file.set_len(0)?;
                file.set_len(BLOCK as u64)?;
                let len = (BLOCK as u64).into();
                *header = Header {
                    magic: MAGIC,
                    version: VERSION.into(),
                    ranks: ranks.into(),
                    job: job.into(),
                    len,
                    ..Header::new_zeroed()
                };
            }
            header.writers += 1;
            Ok(())
        })?;
        Ok(recorder)
    }

    pub fn start_stream(&self, thread: u32) -> io::Result<Stream> {
        let chunk = self.add_chunk(thread, BLOCK)?;
        // The page stays mapped for good, so that the fastest calls can count with one store.
        let idle =
            Box::leak(Box::new(Shared::<AtomicU64>::at(&chunk.mapping, chunk.start + offset_of!(ChunkHeader, idle))));
        idle.store(1, Relaxed);
        Ok(Stream { thread, chunk, idle, encoded: Vec::new() })
    }

    fn add_chunk(&self, thread: u32, len: usize) -> io::Result<Chunk> {
        self.change_header(|file, header| {
            let offset = header.len.get();
            let mut chunk = ChunkHeader {
                rank: self.rank.into(),
                thread: thread.into(),
                len: u32::try_from(len).map_err(io::Error::other)?.into(),
                state: (u64::from(EMPTY_CHECKSUM) << 32).into(),
                ..ChunkHeader::new_zeroed()
            };
            chunk.checksum = chunk.right_checksum(offset).into();
            // All of it is written, so that a full disk is an error here and not a signal later.
            let mut bytes = vec![0; len];
            bytes[..size_of::<ChunkHeader>()].copy_from_slice(chunk.as_bytes());
            file.write_all_at(&bytes, offset)?;
            header.len += len as u64;
            let start = offset as usize % rustix::param::page_size();
            let mapping = Arc::new(Mapping::new(file, offset - start as u64, start + len)?);
            Ok(Chunk { mapping, start, len, used: 0, checksum: EMPTY_CHECKSUM })
        })
    }

    fn change_header<T>(&self, change: impl FnOnce(&File, &mut Header) -> io::Result<T>) -> io::Result<T> {
        let file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        rustix::io::retry_on_intr(|| rustix::fs::flock(&*file, rustix::fs::FlockOperation::LockExclusive))?;
        let mut header = Header::new_zeroed();
        let result =
            file.read_at(header.as_mut_bytes(), 0).and_then(|_| change(&file, &mut header)).and_then(|value| {
                header.checksum = header.right_checksum().into();
                file.write_all_at(header.as_bytes(), 0).map(|()| value)
            });
        rustix::fs::flock(&*file, rustix::fs::FlockOperation::Unlock)?;
        result
    }
}

impl Stream {
    pub fn append(&mut self, recorder: &Recorder, event: &Event) -> io::Result<()> {
        if let Event::Outcome(..) = event
            && let count @ 2.. = self.idle.load(Relaxed)
        {
            self.append(recorder, &Event::Idle(count - 1))?;
            self.idle.store(1, Relaxed);
        }
        self.encoded.clear();
        self.encoded = postcard::to_extend(event, std::mem::take(&mut self.encoded)).map_err(io::Error::other)?;
        let needed = size_of::<ChunkHeader>() + self.encoded.len();
        if self.chunk.used + needed > self.chunk.len {
            let len = (2 * self.chunk.len).min(LONGEST_CHUNK).max(needed.next_multiple_of(BLOCK));
            self.chunk = recorder.add_chunk(self.thread, len)?;
        }
        self.chunk.append(&self.encoded);
        Ok(())
    }
}

impl Chunk {
    fn append(&mut self, bytes: &[u8]) {
        let chunk = self.mapping.span().slice(self.start, self.len);
        chunk.write(size_of::<ChunkHeader>() + self.used, bytes);
        self.used += bytes.len();
        self.checksum = checksum(self.checksum, bytes);
        let state: &AtomicU64 = overlay(chunk.slice(offset_of!(ChunkHeader, state), size_of::<u64>()));
        state.store(u64::from(self.checksum) << 32 | self.used as u64, Release); // a reader comes after the job
    }
}
