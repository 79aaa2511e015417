//! Hashes of type signatures, which travel with messages under `--check`.

use std::ops::ControlFlow;

use tutti_datatype::{Basic, Datatype};

/// The signature of a message that matches any other.
pub const ANY: u32 = 0;

/// Bytes of one predefined type in a row.
#[derive(Clone, Copy)]
struct Run {
    basic: u32,
    bytes: usize,
}

/// A hash of the type signature of the first `len` bytes.
#[cold]
pub fn of(datatype: &Datatype, len: usize) -> u32 {
    let mut hash = 0;
    let mut run = Run { basic: 0, bytes: 0 };
    let mut bytes_left = len;
    let mut is_packed = false;
    let items = len.div_ceil(datatype.size().max(1));
    let _ = datatype.for_each_run(items, &mut |basic: Basic, count: usize| {
        let bytes = bytes_left.min(count * basic.size());
        is_packed |= basic == Basic::Packed;
        // Datatypes with the same signature may cut it into different runs, so adjacent ones of a type are joined.
        if bytes > 0 && run.basic != basic as u32 {
            hash = mix(hash, run);
            run = Run { basic: basic as u32, bytes: 0 };
        }
        run.bytes += bytes;
        bytes_left -= bytes;
        if bytes_left == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    if is_packed || len == 0 { ANY } else { mix(hash, run) | 1 }
}

fn mix(hash: u32, run: Run) -> u32 {
    const FNV_PRIME: u32 = 0x0100_0193;
    (hash ^ run.basic).wrapping_mul(FNV_PRIME).wrapping_add(run.bytes as u32).rotate_left(13)
}
