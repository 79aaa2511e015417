//! The portable representation `external32` (MPI 5.0, section 15.5.2): big-endian, IEEE, and with fixed sizes.

use std::ops::ControlFlow;

use rustc_apfloat::ieee::{Quad, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};
use tutti_mem::{Span, View};

use crate::basic::{Basic, Format, Kind};
use crate::buffer::Buffer;
use crate::datatype::Datatype;

/// Bytes converted at a time: a multiple of the size of every element.
const STAGE_BYTES: usize = 4096;

impl Basic {
    /// Bytes in `external32`.
    pub const fn external32_size(self) -> usize {
        match (self, self.members()) {
            (_, Some((value, index))) => value.external32_size() + index.external32_size(),
            (Basic::Long | Basic::UnsignedLong | Basic::Wchar, _) => self.size() / 2,
            _ => self.size(),
        }
    }
}

impl Datatype {
    /// Bytes of one item in `external32`. It never exceeds [`Datatype::size`].
    pub fn external32_size(&self) -> usize {
        self.summary().external32_size
    }

    /// Converts the items of this type in `source` to the start of `into`. Panics if there is too little room.
    pub fn pack_external32(&self, source: &Buffer, into: Span) {
        self.convert(source.len(), usize::MAX, |basic, at, native, external| {
            source.pack(at.0, native.into());
            scalars(basic, native, external, |native, external| {
                if is_extended(basic) {
                    let wide: Quad =
                        X87DoubleExtended::from_bits(bits(native) & ((1 << 80) - 1)).convert(&mut false).value;
                    native.copy_from_slice(&wide.to_bits().to_le_bytes());
                }
                external.copy_from_slice(&native[..external.len()]);
                external.reverse();
            });
            into.write(at.1, external);
        });
    }

    /// Converts as many whole elements as `from` holds and `target` takes. Gives the packed bytes that it stored.
    pub fn unpack_external32(&self, from: View, target: &Buffer) -> usize {
        self.convert(target.len(), from.len(), |basic, at, native, external| {
            from.read(at.1, external);
            scalars(basic, native, external, |native, external| {
                native.fill(if basic.kind() == Kind::Signed && external[0] >= 0x80 { 0xff } else { 0 });
                external.reverse();
                native[..external.len()].copy_from_slice(external);
                if is_extended(basic) {
                    let narrow: X87DoubleExtended = Quad::from_bits(bits(native)).convert(&mut false).value;
                    native.copy_from_slice(&narrow.to_bits().to_le_bytes());
                }
            });
            target.unpack(at.0, (&*native).into());
        })
    }

    /// Walks both forms in step until either ends. `step` gets the positions of some elements of one type in the two
    /// forms, and room for them in each. Gives the native bytes walked.
    fn convert(
        &self,
        native_len: usize,
        external_len: usize,
        mut step: impl FnMut(Basic, (usize, usize), &mut [u8], &mut [u8]),
    ) -> usize {
        let (mut native, mut external, mut at) = ([0; STAGE_BYTES], [0; STAGE_BYTES], (0, 0));
        let _ = self.for_each_run(native_len / self.size().max(1), &mut |basic, mut count| {
            while count > 0 {
                let (wide, narrow) = (basic.size(), basic.external32_size());
                let batch = count.min(STAGE_BYTES / wide).min((external_len - at.1) / narrow);
                if batch == 0 {
                    return ControlFlow::Break(());
                }
                step(basic, at, &mut native[..batch * wide], &mut external[..batch * narrow]);
                (at, count) = ((at.0 + batch * wide, at.1 + batch * narrow), count - batch);
            }
            ControlFlow::Continue(())
        });
        at.0
    }
}

const _: () = assert!(cfg!(target_endian = "little"), "the conversions assume little-endian memory");

/// Visits each number in both forms. A complex element is two numbers.
fn scalars(basic: Basic, native: &mut [u8], external: &mut [u8], visit: impl Fn(&mut [u8], &mut [u8])) {
    let parts = if matches!(basic.kind(), Kind::Complex(_)) { 2 } else { 1 };
    let external = external.chunks_exact_mut(basic.external32_size() / parts);
    native.chunks_exact_mut(basic.size() / parts).zip(external).for_each(|(native, external)| visit(native, external));
}

fn is_extended(basic: Basic) -> bool {
    matches!(basic.kind(), Kind::Real(Format::Extended) | Kind::Complex(Format::Extended))
}

fn bits(bytes: &[u8]) -> u128 {
    u128::from_le_bytes(bytes.try_into().expect("a long double has 16 bytes"))
}
