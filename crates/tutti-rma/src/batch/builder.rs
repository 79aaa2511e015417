//! Collects operations for one target.

use tutti_base::Result;
use tutti_datatype::{Basic, Buffer, Op};
use tutti_mem::{Region, Span, View};
use zerocopy::IntoBytes;

use super::record::{ALIGNMENT, FETCHES, Header, OPERANDS_FOLLOW, SeriesEntry, encode_action};
use crate::op::{Action, Operation};

const SMALLEST_BUFFER: usize = 256;
/// A record's series may take one part in so many of the room that is left.
const SHARE_OF_SERIES: usize = 4;

pub(crate) struct Batch {
    /// It grows on need. The records are at its start.
    buffer: Region,
    len: usize,
    results_len: usize,
    fetches: Vec<Fetch>,
    runs: usize,
    is_atomic: bool,
}

/// Where the next `len` bytes of a batch's results go.
pub(crate) struct Fetch {
    pub into: Buffer,
    pub offset: usize,
    pub len: usize,
}

/// The packed bytes of an operation that one record acts on.
#[derive(Clone, Copy)]
struct Piece {
    action: Action,
    basic: Basic,
    start: usize,
    len: usize,
}

impl Default for Batch {
    fn default() -> Batch {
        Batch::within(Region::EMPTY)
    }
}

impl Batch {
    /// Of its records and results together. It is as much as a network sends eagerly.
    pub const CAPACITY: usize = 64 << 10;

    pub fn within(buffer: Region) -> Batch {
        Batch { buffer, len: 0, results_len: 0, fetches: Vec::new(), runs: 0, is_atomic: false }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn is_atomic(&self) -> bool {
        self.is_atomic
    }

    /// How many runs of the target's memory it touches.
    pub fn runs(&self) -> usize {
        self.runs
    }

    #[inline]
    pub fn records(&self) -> View<'_> {
        self.buffer.view().slice(0, self.len)
    }

    pub fn records_as_buffer(&self) -> Buffer {
        self.buffer.slice(0, self.len).into()
    }

    #[inline]
    pub fn results_len(&self) -> usize {
        self.results_len
    }

    /// The room for the results is right after the records.
    #[inline]
    pub fn records_and_results(&mut self) -> (View<'_>, Span<'_>) {
        self.reserve(self.len + self.results_len);
        (self.records(), self.buffer.span().slice(self.len, self.results_len))
    }

    pub fn take_fetches(&mut self) -> Vec<Fetch> {
        std::mem::take(&mut self.fetches)
    }

    /// Stores the results where they belong, and empties the batch. Only a device can make that fail.
    #[inline]
    pub fn finish(&mut self) -> Result {
        let mut outcome = Ok(());
        if self.results_len > 0 {
            outcome = deliver(&self.fetches, self.buffer.view().slice(self.len, self.results_len));
        }
        self.clear();
        outcome
    }

    /// As [`Batch::finish`], for all but the last `remaining` bytes of records. The others have `fetched` so many bytes.
    pub fn finish_all_but(&mut self, remaining: usize, fetched: usize) -> Result {
        let mut count = 0;
        let mut len = 0;
        while len < fetched {
            len += self.fetches[count].len;
            count += 1;
        }
        deliver(&self.fetches[..count], self.buffer.view().slice(self.len, fetched))?;
        self.fetches.drain(..count);
        self.buffer.span().copy_from(self.buffer.view().slice(self.len - remaining, remaining));
        self.len = remaining;
        self.results_len -= fetched;
        Ok(())
    }

    #[inline]
    pub fn clear(&mut self) {
        self.fetches.clear();
        self.len = 0;
        self.results_len = 0;
        self.runs = 0;
        self.is_atomic = false;
    }

    /// Takes as much as fits of an operation's packed bytes from `start` on, and says how far it has come. An empty
    /// batch always takes some. The operands are copied.
    #[inline]
    pub fn add(&mut self, operation: &Operation, mut start: usize) -> Result<usize> {
        while start < operation.len {
            let taken = self.add_record(operation, start)?;
            if taken == 0 {
                break;
            }
            start += taken;
        }
        Ok(start)
    }

    /// Makes an empty batch one put or get of a run at `offset`, however long. A put's data is left out.
    pub fn add_in_place(&mut self, operation: &Operation, offset: isize) {
        let piece = Piece { action: operation.action, basic: Basic::Byte, start: 0, len: operation.len };
        let flags = if operation.action == Action::Put { OPERANDS_FOLLOW } else { 0 };
        self.write_record(operation, piece, offset, 0, flags);
    }

    /// Gives how many packed bytes it has taken.
    #[inline(always)]
    fn add_record(&mut self, operation: &Operation, start: usize) -> Result<usize> {
        let mut piece = Piece::rest_of(operation, start);
        let unit = if piece.action == Action::CompareAndSwap { piece.len } else { piece.basic.size().max(1) };
        let copies = piece.action.operands() + usize::from(!operation.result.is_empty());
        let room = Batch::CAPACITY.saturating_sub(self.len + self.results_len + size_of::<Header>() + ALIGNMENT);
        let fitting = |len: usize, room: usize| if len * copies <= room { len } else { room / copies / unit * unit };
        if let Some(offset) = operation.contiguous_offset() {
            if unit * copies <= room || !self.is_empty() {
                piece.len = fitting(piece.len, room);
            }
            if piece.len > 0 {
                self.runs += 1;
                self.write_record(operation, piece, offset.wrapping_add_unsigned(start), 0, 0);
            }
            return Ok(piece.len);
        }
        piece.len = fitting(piece.len, room - room / SHARE_OF_SERIES);
        self.add_scattered(operation, piece, unit, room / SHARE_OF_SERIES / size_of::<SeriesEntry>())
    }

    #[inline(never)]
    fn add_scattered(&mut self, operation: &Operation, piece: Piece, unit: usize, most_series: usize) -> Result<usize> {
        let mut cursor = operation.datatype.cursor(piece.start, piece.len)?;
        let mut written = 0;
        let mut len = 0;
        let mut runs = 0;
        while written < most_series
            && let Some(series) = cursor.next_series()
        {
            let position = self.len + size_of::<Header>() + written * size_of::<SeriesEntry>();
            let entry = SeriesEntry {
                offset: series.offset,
                stride: series.stride,
                len: series.len as u32,
                count: series.count as u32,
            };
            self.reserve(position + size_of::<SeriesEntry>());
            self.buffer.span().write(position, entry.as_bytes());
            written += 1;
            len += series.len * series.count;
            runs += series.count;
        }
        if len < piece.len && !len.is_multiple_of(unit) {
            return self.add_scattered(operation, Piece { len: len - len % unit, ..piece }, unit, most_series);
        }
        if len > 0 {
            self.runs += runs;
            self.write_record(operation, Piece { len, ..piece }, operation.offset, written, 0);
        }
        Ok(len)
    }

    /// Writes all of a record but its series.
    #[inline(always)]
    fn write_record(&mut self, operation: &Operation, piece: Piece, offset: isize, series: usize, mut flags: u8) {
        let operands = if flags & OPERANDS_FOLLOW == 0 { piece.action.operands() } else { 0 };
        let operands_start = self.len + size_of::<Header>() + series * size_of::<SeriesEntry>();
        let end = (operands_start + operands * piece.len).next_multiple_of(ALIGNMENT);
        self.reserve(end);
        if operands > 0 {
            let into = self.buffer.span().slice(operands_start, operands * piece.len);
            operation.origin.pack(operands * piece.start, into);
        }
        if !operation.result.is_empty() {
            flags |= FETCHES;
            self.fetches.push(Fetch { into: operation.result.clone(), offset: piece.start, len: piece.len });
            self.results_len += piece.len;
        }
        let action = encode_action(piece.action);
        let header = Header { offset, len: piece.len, series: series as u32, basic: piece.basic as u16, action, flags };
        self.buffer.span().write(self.len, header.as_bytes());
        self.len = end;
        self.is_atomic |= piece.action.is_atomic();
    }

    #[inline(always)]
    fn reserve(&mut self, len: usize) {
        if len > self.buffer.len() {
            self.grow(len);
        }
    }

    #[cold]
    fn grow(&mut self, len: usize) {
        let larger = Region::scratch(len.next_power_of_two().max(SMALLEST_BUFFER));
        larger.span().copy_from(self.buffer.view());
        self.buffer = larger;
    }
}

impl Piece {
    /// All that one record could take from `start` on. What lies beyond the origin's data is only fetched.
    #[inline(always)]
    fn rest_of(operation: &Operation, start: usize) -> Piece {
        let is_atomic = operation.action.is_atomic();
        let basic = if is_atomic { operation.datatype.uniform().unwrap_or(Basic::Byte) } else { Basic::Byte };
        if start < operation.written {
            return Piece { action: operation.action, basic, start, len: operation.written - start };
        }
        let action = if is_atomic { Action::Accumulate(Op::NoOp) } else { Action::Get };
        Piece { action, basic, start, len: operation.len - start }
    }
}

/// Stores a batch's results where they belong.
#[inline]
pub(crate) fn deliver(fetches: &[Fetch], results: View) -> Result {
    let mut position = 0;
    for fetch in fetches {
        fetch.into.unpack(fetch.offset, results.slice(position, fetch.len));
        fetch.into.device_status()?;
        position += fetch.len;
    }
    Ok(())
}
