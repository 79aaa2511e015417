//! The arguments of one collective, and the check that UCC will stay within their regions.

use std::ffi::c_uint;

use tutti_mem::Region;

use super::sys;
use crate::header::Extensible;

/// A collective, in the numbers below. A buffer is a region and a count of items. A broadcast uses only `source`.
pub struct UccCall {
    pub kind: usize,
    pub source: (Region, usize),
    pub destination: (Region, usize),
    pub datatype: usize,
    pub op: usize,
    pub root: u32,
    pub in_place: bool,
}

impl UccCall {
    pub const ALLGATHER: usize = sys::UCC_COLL_TYPE_ALLGATHER as usize;
    pub const ALLREDUCE: usize = sys::UCC_COLL_TYPE_ALLREDUCE as usize;
    pub const ALLTOALL: usize = sys::UCC_COLL_TYPE_ALLTOALL as usize;
    pub const BARRIER: usize = sys::UCC_COLL_TYPE_BARRIER as usize;
    pub const BCAST: usize = sys::UCC_COLL_TYPE_BCAST as usize;
    pub const REDUCE: usize = sys::UCC_COLL_TYPE_REDUCE as usize;

    pub const INT8: usize = sys::UCC_DT_INT8 as usize;
    pub const INT32: usize = sys::UCC_DT_INT32 as usize;
    pub const INT64: usize = sys::UCC_DT_INT64 as usize;
    pub const UINT32: usize = sys::UCC_DT_UINT32 as usize;
    pub const UINT64: usize = sys::UCC_DT_UINT64 as usize;
    pub const FLOAT32: usize = sys::UCC_DT_FLOAT32 as usize;
    pub const FLOAT64: usize = sys::UCC_DT_FLOAT64 as usize;

    pub const SUM: usize = sys::UCC_OP_SUM as usize;
    pub const PROD: usize = sys::UCC_OP_PROD as usize;
    pub const MAX: usize = sys::UCC_OP_MAX as usize;
    pub const MIN: usize = sys::UCC_OP_MIN as usize;

    /// What to pass to UCC on member `rank` of `size`. It points into the call's regions.
    pub(super) fn arguments(&self, rank: u32, size: u32) -> Result<Extensible<sys::ucc_coll_args>, String> {
        self.check(rank, size)?;
        // SAFETY: the structure is integers and pointers.
        let mut arguments = unsafe { Extensible::<sys::ucc_coll_args>::zeroed() };
        let fields = &mut arguments.fields;
        fields.mask = sys::UCC_COLL_ARGS_FIELD_FLAGS;
        fields.flags = if self.in_place { sys::UCC_COLL_ARGS_FLAG_IN_PLACE } else { 0 };
        fields.coll_type = self.kind as c_uint;
        fields.src.info = self.buffer_info(&self.source);
        fields.dst.info = self.buffer_info(&self.destination);
        fields.op = self.op as c_uint;
        fields.root = self.root.into();
        Ok(arguments)
    }

    fn buffer_info(&self, (region, count): &(Region, usize)) -> sys::ucc_coll_buffer_info {
        sys::ucc_coll_buffer_info {
            buffer: region.span().as_ptr().cast(),
            count: *count as u64,
            datatype: self.datatype as sys::ucc_datatype_t,
            mem_type: sys::UCC_MEMORY_TYPE_HOST,
        }
    }

    /// UCC often works out the length of one buffer from the count of the other, so the two must agree.
    fn check(&self, rank: u32, size: u32) -> Result<(), String> {
        if self.root >= size {
            return Err(format!("root {} is not in a team of {size}", self.root));
        }
        if ![UccCall::SUM, UccCall::PROD, UccCall::MAX, UccCall::MIN].contains(&self.op) {
            return Err(format!("{} is not a known operation", self.op));
        }
        let total = self.destination.1;
        let source_count = match self.kind {
            UccCall::BARRIER => return Ok(()),
            UccCall::BCAST => return self.check_source_alone(),
            UccCall::REDUCE if rank != self.root => return self.check_source_alone(),
            UccCall::ALLGATHER | UccCall::ALLTOALL if !total.is_multiple_of(size as usize) => {
                return Err(format!("{total} items cannot be divided among {size} members"));
            }
            UccCall::ALLGATHER => total / size as usize,
            UccCall::ALLTOALL | UccCall::ALLREDUCE | UccCall::REDUCE => total,
            unknown => return Err(format!("{unknown} is not a known collective")),
        };
        if self.source.1 != source_count {
            return Err(format!("the source has {} items, where {source_count} are needed", self.source.1));
        }
        self.check_fit(&self.source)?;
        self.check_fit(&self.destination)
    }

    fn check_source_alone(&self) -> Result<(), String> {
        if self.in_place {
            return Err("a call without a destination cannot be in place".into());
        }
        self.check_fit(&self.source)
    }

    fn check_fit(&self, (region, count): &(Region, usize)) -> Result<(), String> {
        let item_size = match self.datatype {
            UccCall::INT8 => 1,
            UccCall::INT32 | UccCall::UINT32 | UccCall::FLOAT32 => 4,
            UccCall::INT64 | UccCall::UINT64 | UccCall::FLOAT64 => 8,
            // UCC would take some other numbers for pointers.
            unknown => return Err(format!("{unknown} is not a known datatype")),
        };
        if *count > region.len() / item_size {
            return Err(format!("{count} items of {item_size} bytes do not fit in {} bytes", region.len()));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ints(room: usize, count: usize) -> (Region, usize) {
        (Region::scratch(4 * room), count)
    }

    fn call(kind: usize, source: (Region, usize), destination: (Region, usize)) -> UccCall {
        UccCall { kind, source, destination, datatype: UccCall::INT32, op: UccCall::SUM, root: 0, in_place: false }
    }

    #[test]
    fn calls_within_their_regions_pass() {
        for call in [
            call(UccCall::ALLGATHER, ints(2, 2), ints(6, 6)),
            call(UccCall::ALLTOALL, ints(6, 6), ints(6, 6)),
            call(UccCall::BCAST, ints(5, 5), ints(0, 0)),
            call(UccCall::REDUCE, ints(5, 5), ints(0, 5)),
        ] {
            assert_eq!(call.check(1, 3), Ok(()));
        }
    }

    #[test]
    fn calls_that_would_leave_their_regions_are_refused() {
        let allreduce = || call(UccCall::ALLREDUCE, ints(5, 5), ints(5, 5));
        for (call, cause) in [
            (call(UccCall::ALLREDUCE, ints(4, 5), ints(5, 5)), "do not fit in 16 bytes"),
            (call(UccCall::ALLREDUCE, ints(4, 4), ints(5, 5)), "5 are needed"),
            (call(UccCall::ALLGATHER, ints(1, 1), ints(6, 6)), "2 are needed"),
            (call(UccCall::ALLTOALL, ints(7, 7), ints(7, 7)), "cannot be divided"),
            (call(UccCall::BCAST, ints(1, usize::MAX), ints(0, 0)), "do not fit"),
            (call(UccCall::REDUCE, ints(5, 5), ints(0, 5)), "do not fit in 0 bytes"),
            (UccCall { root: 1, in_place: true, ..call(UccCall::REDUCE, ints(5, 5), ints(0, 5)) }, "in place"),
            (UccCall { root: 3, ..allreduce() }, "root 3"),
            (UccCall { datatype: UccCall::INT64, ..allreduce() }, "items of 8 bytes"),
            (UccCall { datatype: 1, ..allreduce() }, "known datatype"),
            (UccCall { op: 99, ..allreduce() }, "known operation"),
            (UccCall { kind: 2, ..allreduce() }, "known collective"),
        ] {
            let message = call.check(0, 3).unwrap_err();
            assert!(message.contains(cause), "{message}");
        }
    }
}
