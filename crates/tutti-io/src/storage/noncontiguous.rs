//! Ways to access a batch of runs that lie close together with fewer system calls than one for each.

use std::iter::Peekable;
use std::os::fd::AsFd;

use tutti_base::Result;
use tutti_mem::{MappedWriter, Region, Span, View};

use super::descriptor::Descriptor;
use crate::run::{Run, total_len};

/// Which runs make a batch.
#[derive(Clone, Copy)]
pub(super) struct Batching {
    /// From the start of one run to the start of the next.
    max_stride: u64,
    /// From the start of the first run to the end of the last.
    max_span: u64,
}

impl Batching {
    pub const NONE: Batching = Batching { max_stride: 0, max_span: 0 };
    /// A system call takes about as long as copying this stride, and the span stays in a core's own cache.
    pub const LOCAL_SIEVE: Batching = Batching { max_stride: 16 << 10, max_span: 128 << 10 };
    /// A round trip to a server takes about as long as sending this stride.
    pub const REMOTE_SIEVE: Batching = Batching { max_stride: 128 << 10, max_span: 4 << 20 };
    /// Further apart, the page faults cost more than the system calls that they save.
    pub const MAPPING: Batching = Batching { max_stride: 2 << 10, max_span: 1 << 20 };

    /// Replaces `batch` by the next runs, which rise and do not overlap. Says false if there are no more.
    pub fn next_batch(self, runs: &mut Peekable<impl Iterator<Item = Run>>, batch: &mut Vec<Run>) -> bool {
        batch.clear();
        let Some(first) = runs.next() else { return false };
        batch.push(first);
        let mut last = first;
        while let Some(run) = runs.next_if(|run| {
            (last.end()..last.offset + self.max_stride).contains(&run.offset)
                && run.end() - first.offset <= self.max_span
        }) {
            batch.push(run);
            last = run;
        }
        true
    }
}

/// Fewer runs are written faster one by one.
const MIN_MAPPED_RUNS: usize = 8;
const CACHE_LINE: usize = 64;

/// The range from the start of a batch to its end.
pub(super) fn span_of(batch: &[Run]) -> Run {
    let offset = batch[0].offset;
    Run { offset, len: (batch[batch.len() - 1].end() - offset) as usize }
}

/// Data sieving: reads the whole span, and picks out the runs. Gives how many of their bytes are in the file.
pub(super) fn read_sieved(descriptor: &Descriptor, batch: &[Run], into: Span) -> Result<usize> {
    let span = span_of(batch);
    let sieve = sieve_buffer(span);
    let found = descriptor.read_at(span.offset, sieve.span())?;
    let mut done = 0;
    for run in batch {
        let start = found.min((run.offset - span.offset) as usize);
        let len = run.len.min(found - start);
        into.slice(done, len).copy_from(sieve.view().slice(start, len));
        done += len;
    }
    Ok(done)
}

/// Data sieving: reads the whole span, changes the runs, and writes it back. The caller must have locked the span.
pub(super) fn write_sieved(descriptor: &Descriptor, batch: &[Run], data: View) -> Result {
    let span = span_of(batch);
    let sieve = sieve_buffer(span);
    let found = descriptor.read_at(span.offset, sieve.span())?;
    // Past the end of the file, the gaps must read as holes do.
    sieve.span().write(found, &vec![0; span.len - found]);
    let mut done = 0;
    for run in batch {
        sieve.span().slice((run.offset - span.offset) as usize, run.len).copy_from(data.slice(done, run.len));
        done += run.len;
    }
    descriptor.write_at(span.offset, sieve.view())
}

/// Writes through a mapping of the page cache. That changes no byte of the gaps, and so needs no lock.
pub(super) fn write_mapped(descriptor: &Descriptor, writer: &MappedWriter, batch: &[Run], data: View) -> Result {
    let Some((last, others)) = batch.split_last().filter(|(_, others)| others.len() >= MIN_MAPPED_RUNS) else {
        return write_each(descriptor, batch, data);
    };
    let others_data = data.slice(0, total_len(others));
    // This makes the file long enough to map the others.
    descriptor.write_at(last.offset, data.slice(others_data.len(), last.len))?;
    let places: Vec<(u64, usize)> = others.iter().map(|run| (run.offset, run.len)).collect();
    // If the mapping fails, plain writes do the work, or say why they cannot.
    writer.write(descriptor.file.as_fd(), &places, others_data).or_else(|_| write_each(descriptor, others, others_data))
}

pub(super) fn write_each(descriptor: &Descriptor, batch: &[Run], data: View) -> Result {
    let mut done = 0;
    for run in batch {
        descriptor.write_at(run.offset, data.slice(done, run.len))?;
        done += run.len;
    }
    Ok(())
}

/// Room for a span, aligned as it is in the page cache. Otherwise the kernel can take five times as long to copy.
fn sieve_buffer(span: Run) -> Region {
    let room = Region::scratch(span.len + CACHE_LINE);
    let padding = (span.offset as usize).wrapping_sub(room.view().as_ptr().addr()) % CACHE_LINE;
    room.slice(padding, span.len)
}
