//! File views: which bytes of a file a rank sees.

use tutti_base::{Result, ensure, error};
use tutti_datatype::{Basic, Datatype};

use crate::representation::Representation;
use crate::run::{MAX_OFFSET, Run};

/// Copies of the filetype tile the file from the displacement on. Offsets count the etypes within them.
pub struct View {
    pub displacement: u64,
    pub etype: Datatype,
    pub filetype: Datatype,
    pub representation: Representation,
    /// The size of an etype in the file.
    pub(crate) etype_size: usize,
    /// The filetype as it lies in the file.
    tile: Datatype,
}

impl View {
    pub(crate) fn new(
        displacement: u64,
        etype: Datatype,
        filetype: Datatype,
        representation: Representation,
    ) -> Result<View> {
        let etype_size = representation.in_file(&etype)?.size();
        let tile = representation.in_file(&filetype)?;
        ensure!(etype_size > 0, Type, "the etype is empty");
        ensure!(tile.size().is_multiple_of(etype_size), Type, "the filetype does not consist of etypes");
        let mut previous_start = 0;
        for (start, _) in tile.cursor(0, tile.size())? {
            ensure!(
                start >= previous_start,
                Io,
                "the displacements in a filetype must not be negative, and must not fall"
            );
            previous_start = start;
        }
        Ok(View { displacement, etype, filetype, representation, etype_size, tile })
    }

    /// The view that a file has when it is opened.
    pub(crate) fn of_all_bytes() -> Result<View> {
        View::new(0, Basic::Byte.into(), Basic::Byte.into(), Representation::Native)
    }

    /// Only a view for reading may have a byte of the file twice.
    pub(crate) fn check_writable(&self) -> Result {
        let mut previous_end = 0;
        for (start, len) in self.tile.cursor(0, self.tile.size())? {
            ensure!(start >= previous_end, Io, "the filetype has overlapping parts, but the file is open for writing");
            previous_end = start + len as isize;
        }
        Ok(())
    }

    /// The runs of the file that hold `len` bytes from an offset on. They rise within a tile, but tiles may interleave.
    pub(crate) fn runs(&self, offset: u64, len: usize) -> Result<impl Iterator<Item = Run> + Clone + use<>> {
        ensure!(len == 0 || self.tile.size() > 0, Io, "the view of this rank is empty");
        let outside = || error!(Arg, "an access of {len} bytes at offset {offset} is outside the range of any file");
        let first = (offset as usize).checked_mul(self.etype_size).ok_or_else(outside)?;
        let end = first.checked_add(len).ok_or_else(outside)?;
        let displacement = self.displacement;
        if len > 0 {
            let reach = self.tile.footprint(end.div_ceil(self.tile.size())).map_err(|_| outside())?;
            for bound in [reach.start, reach.end] {
                displacement.checked_add_signed(bound as i64).filter(|byte| *byte <= MAX_OFFSET).ok_or_else(outside)?;
            }
        }
        let cursor = self.tile.cursor(first, len)?;
        Ok(cursor.map(move |(start, len)| Run { offset: displacement.wrapping_add_signed(start as i64), len }))
    }

    /// Where in the file the etype at an offset starts.
    pub fn byte_offset(&self, offset: u64) -> Result<u64> {
        if self.tile.size() == 0 {
            return Ok(self.displacement);
        }
        Ok(self.runs(offset, 1)?.next().map_or(self.displacement, |run| run.offset))
    }

    /// The offset of the first etype that starts at or after a byte of the file.
    pub(crate) fn offset_at(&self, byte: u64) -> u64 {
        let mut low = 0;
        let mut high = if self.tile.size() == 0 { 0 } else { byte };
        while low < high {
            let middle = u64::midpoint(low, high);
            if self.byte_offset(middle).is_ok_and(|start| start < byte) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        low
    }
}

#[cfg(test)]
mod tests {
    use tutti_base::Class;

    use super::*;

    fn native(displacement: u64, etype: Basic, filetype: Result<Datatype>) -> Result<View> {
        View::new(displacement, etype.into(), filetype?, Representation::Native)
    }

    #[test]
    fn views_agree_with_a_list_of_their_bytes() {
        for seed in 0..500 {
            let mut random = fastrand::Rng::with_seed(seed);
            // A long has 8 bytes in memory, and 4 in external32.
            let (representation, size) =
                if random.bool() { (Representation::Native, 8) } else { (Representation::External32, 4) };
            let mut blocks = Vec::new();
            let mut slots = Vec::new();
            let mut next_slot = 0;
            for _ in 0..random.usize(1..5) {
                let start = next_slot + random.u64(..3);
                next_slot = start + random.u64(1..4);
                blocks.push(((next_slot - start) as usize, start as isize));
                slots.extend(start..next_slot);
            }
            let extent = next_slot - slots[0];
            let displacement = random.u64(..100);
            let etype = Datatype::from(Basic::Long);
            let view = View::new(displacement, etype.clone(), etype.indexed(&blocks).unwrap(), representation).unwrap();
            view.check_writable().unwrap();

            let mut bytes = Vec::new();
            for tile in 0..40 {
                for slot in &slots {
                    let start = displacement + (tile * extent + slot) * size as u64;
                    bytes.extend(start..start + size as u64);
                }
            }
            let offset = random.usize(..20);
            let len = random.usize(..20) * size;
            let runs = view.runs(offset as u64, len).unwrap();
            let touched: Vec<u64> = runs.flat_map(|run| run.offset..run.end()).collect();
            assert_eq!(touched, bytes[offset * size..][..len], "seed {seed}");
            assert_eq!(view.byte_offset(offset as u64), Ok(bytes[offset * size]), "seed {seed}");
            let file_size = random.u64(..bytes[bytes.len() / 2]);
            let etypes_before = bytes.iter().step_by(size).filter(|start| **start < file_size).count();
            assert_eq!(view.offset_at(file_size), etypes_before as u64, "seed {seed}");
        }
    }

    #[test]
    fn an_access_cannot_wrap_around_the_range_of_offsets() {
        let int = Datatype::from(Basic::Int);
        let far = native(MAX_OFFSET - 7, Basic::Int, Ok(int.clone())).unwrap();
        let backwards = native(4, Basic::Int, int.resized(0, -4)).unwrap();
        for (view, offset, len) in [(&far, 0, 8), (&far, 1 << 61, 4), (&far, 1 << 62, 4), (&backwards, 0, 12)] {
            assert_eq!(view.runs(offset, len).err().map(|error| error.class()), Some(Class::Arg));
        }
        assert!(far.runs(0, 4).is_ok() && backwards.runs(0, 8).is_ok());
    }

    #[test]
    fn filetypes_must_rise_and_may_overlap_only_for_reading() {
        let int = Datatype::from(Basic::Int);
        assert!(native(0, Basic::Int, int.indexed(&[(1, 3), (1, 0)])).is_err());
        assert!(native(0, Basic::Int, int.indexed(&[(1, -1)])).is_err());
        assert!(native(0, Basic::Int, int.indexed(&[(2, 0), (2, 1)])).unwrap().check_writable().is_err());
    }
}
