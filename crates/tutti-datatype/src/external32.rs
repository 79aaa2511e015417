//! The portable representation `external32` (MPI 5.0, section 15.5.2): big-endian, IEEE, and with fixed sizes.

use std::ops::ControlFlow;

use rustc_apfloat::ieee::{Quad, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};
use tutti_mem::{Region, Span, View};

use crate::basic::{Basic, Format, Kind};
use crate::buffer::Buffer;
use crate::datatype::Datatype;

/// Bytes converted at a time: a multiple of the size of every element.
const STAGE_BYTES: usize = 4096;

impl Datatype {
    /// Bytes of one item in `external32`. It never exceeds [`Datatype::size`].
    pub fn external32_size(&self) -> usize {
        self.summary().external32_size
    }

    /// Converts the items of this type in `source` to the start of `into`. Panics if there is too little room.
    pub fn pack_external32(&self, source: &Buffer, into: Span) {
        // A device would be asked for each batch.
        let source = if source.is_on_device() { &source.snapshot().into() } else { source };
        self.for_each_batch(source.len(), usize::MAX, |batch| {
            source.pack(batch.native_position, batch.native.into());
            let basic = batch.basic;
            for (native, external) in batch.numbers() {
                to_external(basic, native, external);
            }
            into.write(batch.external_position, batch.external);
        });
    }

    /// Converts as many whole elements as `from` holds and `target` takes. Gives the packed bytes that it stored.
    pub fn unpack_external32(&self, from: View, target: &Buffer) -> usize {
        if target.is_on_device() {
            let native = Region::scratch(target.len());
            let len = self.unpack_external32(from, &native.clone().into());
            target.unpack(0, native.view().slice(0, len));
            return len;
        }
        self.for_each_batch(target.len(), from.len(), |batch| {
            from.read(batch.external_position, batch.external);
            let basic = batch.basic;
            for (native, external) in batch.numbers() {
                to_native(basic, external, native);
            }
            target.unpack(batch.native_position, (&*batch.native).into());
        })
    }

    /// Walks both forms in step until either ends. Gives the native bytes walked.
    fn for_each_batch(&self, native_len: usize, external_len: usize, mut convert: impl FnMut(&mut Batch)) -> usize {
        let mut native = [0; STAGE_BYTES];
        let mut external = [0; STAGE_BYTES];
        let mut native_position = 0;
        let mut external_position = 0;
        let items = native_len / self.size().max(1);
        let _ = self.for_each_run(items, &mut |basic, mut left| {
            while left > 0 {
                let room = (external_len - external_position) / basic.external32_size();
                let count = left.min(room).min(STAGE_BYTES / basic.size());
                if count == 0 {
                    return ControlFlow::Break(());
                }
                let native = &mut native[..count * basic.size()];
                let external = &mut external[..count * basic.external32_size()];
                convert(&mut Batch { basic, native_position, external_position, native, external });
                native_position += native.len();
                external_position += external.len();
                left -= count;
            }
            ControlFlow::Continue(())
        });
        native_position
    }
}

/// Some elements of one type: where they are in each form, and room for them in each.
struct Batch<'a> {
    basic: Basic,
    native_position: usize,
    external_position: usize,
    native: &'a mut [u8],
    external: &'a mut [u8],
}

impl Batch<'_> {
    /// Each number in the native and the external form. A complex element is two numbers.
    fn numbers(&mut self) -> impl Iterator<Item = (&mut [u8], &mut [u8])> {
        let parts = if matches!(self.basic.kind(), Kind::Complex(_)) { 2 } else { 1 };
        let native = self.native.chunks_exact_mut(self.basic.size() / parts);
        let external = self.external.chunks_exact_mut(self.basic.external32_size() / parts);
        native.zip(external)
    }
}

const _: () = assert!(cfg!(target_endian = "little"), "the conversions assume little-endian memory");

fn to_external(basic: Basic, native: &[u8], external: &mut [u8]) {
    if is_extended(basic) {
        let extended = X87DoubleExtended::from_bits(bits(native) & ((1 << 80) - 1));
        let quad: Quad = extended.convert(&mut false).value;
        external.copy_from_slice(&quad.to_bits().to_be_bytes());
    } else {
        external.copy_from_slice(&native[..external.len()]);
        external.reverse();
    }
}

fn to_native(basic: Basic, external: &[u8], native: &mut [u8]) {
    let is_negative = basic.kind() == Kind::Signed && external[0] >= 0x80;
    let (low_bytes, high_bytes) = native.split_at_mut(external.len());
    low_bytes.copy_from_slice(external);
    low_bytes.reverse();
    high_bytes.fill(if is_negative { 0xff } else { 0 });
    if is_extended(basic) {
        let extended: X87DoubleExtended = Quad::from_bits(bits(native)).convert(&mut false).value;
        native.copy_from_slice(&extended.to_bits().to_le_bytes());
    }
}

fn is_extended(basic: Basic) -> bool {
    matches!(basic.kind(), Kind::Real(Format::Extended) | Kind::Complex(Format::Extended))
}

fn bits(bytes: &[u8]) -> u128 {
    u128::from_le_bytes(bytes.try_into().expect("a long double has 16 bytes"))
}
