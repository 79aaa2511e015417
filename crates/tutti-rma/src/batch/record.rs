//! The format of a batch, which is a row of records. Nothing that is read from one is trusted.
//!
//! A record is a header, the series of runs that it acts on unless there is only one run, and its operands. What the
//! records fetch is joined, in their order, into the batch's results.

use tutti_base::{Error, error};
use tutti_datatype::{Basic, Op, Reducer, Series};
use tutti_mem::{Span, View};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes};

use crate::op::Action;

/// Records start at multiples of this.
pub(super) const ALIGNMENT: usize = 8;

// The bits of `Header::flags`.
/// The target's bytes go into the results, as they were.
pub(super) const FETCHES: u8 = 1;
/// The operands are not in the record, but in the next message.
pub(super) const OPERANDS_FOLLOW: u8 = 2;

// The values of `Header::action`. That of an accumulate is the number of its operation, which is larger.
const PUT: u8 = 0;
const GET: u8 = 1;
const COMPARE_AND_SWAP: u8 = 2;

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(super) struct Header {
    /// Of the only run, or else what the offsets of the series count from.
    pub offset: isize,
    /// The bytes of all runs.
    pub len: usize,
    pub series: u32,
    pub basic: u16,
    pub action: u8,
    pub flags: u8,
}

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(super) struct SeriesEntry {
    pub offset: isize,
    pub stride: isize,
    pub len: u32,
    pub count: u32,
}

pub(crate) struct Record<'a> {
    pub action: Action,
    pub basic: Basic,
    pub offset: isize,
    pub len: usize,
    pub fetches: bool,
    pub operands_follow: bool,
    series: View<'a>,
    operands: View<'a>,
}

/// The records of a batch. It ends after the first that is malformed.
#[derive(Clone)]
pub(crate) struct Records<'a>(View<'a>);

/// Why a target has not executed a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    OutOfRange = 1,
    Malformed = 2,
    DeviceFailed = 3,
}

impl Refusal {
    /// The number that stands for an outcome between processes.
    pub fn encode(outcome: Result<(), Refusal>) -> u32 {
        outcome.map_or_else(|refusal| refusal as u32, |()| 0)
    }

    pub fn decode(status: u32) -> Result<(), Refusal> {
        match status {
            0 => Ok(()),
            1 => Err(Refusal::OutOfRange),
            3 => Err(Refusal::DeviceFailed),
            _ => Err(Refusal::Malformed),
        }
    }

    #[cold]
    pub fn explain(self, rank: u32) -> Error {
        match self {
            Refusal::OutOfRange => error!(RmaRange, "an access is outside the memory that rank {rank} has attached"),
            Refusal::DeviceFailed => error!(Other, "the GPU of rank {rank} has failed an access; that rank says why"),
            Refusal::Malformed => error!(Intern, "rank {rank} has refused a malformed one-sided request"),
        }
    }
}

pub(super) fn encode_action(action: Action) -> u8 {
    match action {
        Action::Put => PUT,
        Action::Get => GET,
        Action::CompareAndSwap => COMPARE_AND_SWAP,
        Action::Accumulate(op) => op as u8,
    }
}

#[inline]
fn decode_action(number: u8) -> Option<Action> {
    match number {
        PUT => Some(Action::Put),
        GET => Some(Action::Get),
        COMPARE_AND_SWAP => Some(Action::CompareAndSwap),
        _ => Op::from_number(number.into()).map(Action::Accumulate),
    }
}

impl<'a> Records<'a> {
    #[inline]
    pub fn new(batch: View<'a>) -> Records<'a> {
        Records(batch)
    }

    /// The bytes of the records that are yet to come.
    pub fn remaining(&self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    fn parse(&mut self) -> Option<Record<'a>> {
        let header: Header = read(self.take(size_of::<Header>())?, 0);
        let action = decode_action(header.action)?;
        let operands_follow = header.flags & OPERANDS_FOLLOW != 0;
        let series = self.take(header.series as usize * size_of::<SeriesEntry>())?;
        let operands = self.take(if operands_follow { 0 } else { header.len.checked_mul(action.operands())? })?;
        let fetches = header.flags & FETCHES != 0;
        // The batch or its results then hold all `len` bytes, which bounds the work.
        let has_effect = fetches || action.operands() > 0;
        let basic = Basic::from_number(header.basic.into()).filter(|_| has_effect)?;
        Some(Record {
            action,
            basic,
            offset: header.offset,
            len: header.len,
            fetches,
            operands_follow,
            series,
            operands,
        })
    }

    #[inline(always)]
    fn take(&mut self, len: usize) -> Option<View<'a>> {
        let padded = len.checked_next_multiple_of(ALIGNMENT)?;
        let rest = self.0.len().checked_sub(padded)?;
        let taken = self.0.slice(0, len);
        self.0 = self.0.slice(padded, rest);
        Some(taken)
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Result<Record<'a>, Refusal>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.0.is_empty() {
            return None;
        }
        let record = self.parse();
        if record.is_none() {
            self.0 = self.0.slice(0, 0);
        }
        Some(record.ok_or(Refusal::Malformed))
    }
}

impl<'a> Record<'a> {
    #[inline]
    pub fn is_contiguous(&self) -> bool {
        self.series.is_empty()
    }

    #[inline]
    pub fn results_len(&self) -> usize {
        if self.fetches { self.len } else { 0 }
    }

    /// Its runs. In a malformed record they need not add up to its length.
    pub fn series(&self) -> impl Iterator<Item = Series> + use<'a> {
        let Record { offset, len, series, .. } = *self;
        let only_run = self.is_contiguous().then_some(Series { offset, len, count: 1, stride: 0 });
        let listed = (0..series.len()).step_by(size_of::<SeriesEntry>()).map(move |position| {
            let entry: SeriesEntry = read(series, position);
            let offset = offset.wrapping_add(entry.offset);
            Series { offset, len: entry.len as usize, count: entry.count as usize, stride: entry.stride }
        });
        only_run.into_iter().chain(listed)
    }

    #[inline(always)]
    pub fn reducer(&self) -> Result<Option<Reducer>, Refusal> {
        self.action.reducer(&self.basic.into()).map_err(|_| Refusal::Malformed)
    }

    /// Acts on `target`, which has the record's packed bytes from `position` on. `results` are those of this record.
    #[inline(always)]
    pub fn apply(&self, position: usize, target: Span, results: Span, reducer: Option<&Reducer>) {
        if self.fetches {
            results.slice(position, target.len()).copy_from(target.view());
        }
        let operands = self.action.operands();
        if operands > 0 {
            self.action.apply(self.operands.slice(operands * position, operands * target.len()), target, reducer);
        }
    }
}

#[inline(always)]
fn read<T: FromBytes + FromZeros + IntoBytes>(bytes: View, position: usize) -> T {
    let mut value = T::new_zeroed();
    bytes.read(position, value.as_mut_bytes());
    value
}
