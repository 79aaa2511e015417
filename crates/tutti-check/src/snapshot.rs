//! Notices that the program has changed a buffer while an operation was using it.

use std::ops::Range;

use tutti_datatype::Buffer;
use tutti_mem::Region;

use crate::claims::Role;
use crate::findings::{Mistake, report_once};
use crate::site::Site;

/// A buffer, and what it held when the operation began.
pub struct Snapshot {
    buffer: Buffer,
    role: Role,
    before: Region,
    /// Packed bytes that are no part of the operation.
    unused: Range<usize>,
    /// What the operation writes to, so that any change of the buffer is the program's.
    stand_in: Option<Region>,
}

impl Snapshot {
    pub fn new(buffer: &Buffer, role: Role) -> Snapshot {
        Snapshot { buffer: buffer.clone(), role, before: buffer.snapshot(), unused: 0..0, stand_in: None }
    }

    pub fn except(self, unused: Range<usize>) -> Snapshot {
        Snapshot { unused, ..self }
    }

    /// A copy, which the operation must use in place of the buffer.
    pub fn stand_in(&mut self) -> Buffer {
        if !self.role.is_written() {
            return self.before.clone().into();
        }
        self.stand_in.get_or_insert_with(|| Region::copy_of(self.before.view())).clone().into()
    }

    /// Reports a change. The operation must not have been complete at any earlier call.
    pub fn compare(&self, site: &Site) {
        let change = if self.before.len() <= 256 { self.first_change::<64>() } else { self.first_change::<1024>() };
        let Some(offset) = change else { return };
        let mistake = if self.role.is_written() { Mistake::OutputChanged } else { Mistake::InputChanged };
        let message = || format!("{} changed, at byte {offset} of its data, before this call was complete", self.role);
        report_once(site, mistake, message);
    }

    fn first_change<const STEP: usize>(&self) -> Option<usize> {
        let packed = self.buffer.packed();
        let mut now = [0; STEP];
        let mut before = [0; STEP];
        for start in (0..packed.len()).step_by(STEP) {
            let len = STEP.min(packed.len() - start);
            packed.view().read(start, &mut now[..len]);
            self.before.view().read(start, &mut before[..len]);
            let has_changed = |index: &usize| now[*index] != before[*index] && !self.unused.contains(&(start + index));
            if now[..len] != before[..len]
                && let Some(index) = (0..len).find(has_changed)
            {
                return Some(start + index);
            }
        }
        None
    }

    /// Gives the program the first `len` bytes that the operation has left in the stand-in.
    pub fn deliver(&self, len: usize) {
        if let Some(stand_in) = &self.stand_in {
            self.buffer.unpack(0, stand_in.view().slice(0, len.min(stand_in.len())));
        }
    }
}
