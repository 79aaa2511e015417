//! Executes a record of which some bytes may be on a device: on a packed copy in host memory.

use tutti_base::Error;
use tutti_datatype::{Buffer, Datatype, Reducer};
use tutti_engine::say;
use tutti_mem::{Region, Span};

use super::record::{Record, Refusal};
use crate::memory::Exposed;
use crate::op::Action;

/// Some consecutive runs of a record, which lie in one piece of the window.
struct Group {
    piece: Buffer,
    start: usize,
    /// The length of each, and its offset in the piece.
    runs: Vec<(usize, isize)>,
}

#[cold]
pub(super) fn execute(
    record: &Record,
    results: Span,
    memory: &Exposed,
    reducer: Option<&Reducer>,
) -> Result<(), Refusal> {
    let targets = targets_of(record, memory)?;
    let packed = Region::scratch(record.len);
    let for_each_target = |copy: &dyn Fn(&Buffer, Span)| {
        let mut position = 0;
        for target in &targets {
            copy(target, packed.span().slice(position, target.len()));
            target.device_status().map_err(|error| device_failure(&error))?;
            position += target.len();
        }
        Ok(())
    };
    if record.action != Action::Put || record.fetches {
        for_each_target(&|target, bytes| target.pack(0, bytes))?;
    }
    record.apply(0, packed.span(), results, reducer);
    if record.action.operands() > 0 {
        for_each_target(&|target, bytes| target.unpack(0, bytes.view()))?;
    }
    Ok(())
}

/// An origin learns only that its access has failed, so the target says why.
pub(crate) fn device_failure(error: &Error) -> Refusal {
    say(&format!("an access to the GPU memory of a window has failed: {}", error.message()));
    Refusal::DeviceFailed
}

/// The record's bytes, in their order.
fn targets_of(record: &Record, memory: &Exposed) -> Result<Vec<Buffer>, Refusal> {
    let mut groups: Vec<Group> = Vec::new();
    let mut left = record.len;
    for series in record.series() {
        let len = series.len.checked_mul(series.count).filter(|len| *len > 0);
        left = len.and_then(|len| left.checked_sub(len)).ok_or(Refusal::Malformed)?;
        for offset in series.offsets() {
            add_run(&mut groups, offset as usize, series.len, memory)?;
        }
    }
    if left > 0 {
        return Err(Refusal::Malformed);
    }
    let target_of = |group: &Group| group.piece.items(0, 1, &Datatype::BYTE.hindexed(&group.runs).ok()?);
    groups.iter().map(|group| target_of(group).ok_or(Refusal::OutOfRange)).collect()
}

/// A run may span pieces that touch.
fn add_run(groups: &mut Vec<Group>, mut offset: usize, mut len: usize, memory: &Exposed) -> Result<(), Refusal> {
    while len > 0 {
        if groups.last().is_none_or(|group| offset.wrapping_sub(group.start) >= group.piece.len()) {
            let (start, piece) = memory.piece_at(offset).ok_or(Refusal::OutOfRange)?;
            groups.push(Group { piece, start, runs: Vec::new() });
        }
        let group = groups.last_mut().expect("there is one for this offset");
        let skip = offset - group.start;
        let taken = len.min(group.piece.len() - skip);
        group.runs.push((taken, skip as isize));
        offset += taken;
        len -= taken;
    }
    Ok(())
}
