//! The types of items, and the conversions between items and their packed bytes.

use tutti_base::{Result, ensure, error};
use tutti_check::label_items;
use tutti_mem::Region;

use crate::plain::Plain;

/// Items that must be packed pass through a buffer of about this size, which stays in the first cache.
const STAGE_BYTES: usize = 8 << 10;

/// The type of an item in a message, a file or a window: a [`Plain`] type, `bool`, a tuple, or a struct that derives this.
///
/// An item travels as its fields, in their order and without padding. It is copied for that, unless it lies so in memory
/// already. Any byte but 0 arrives as `true`.
///
/// ```
/// #[derive(Clone, Copy, Debug, PartialEq, tutti::Element)]
/// struct Cell<T> {
///     is_alive: bool,
///     value: T,
/// }
///
/// # tutti::run(2, |world| {
/// let cells = world.allgather(&Cell { is_alive: world.rank() == 1, value: 0.5 })?;
/// assert_eq!(cells, [false, true].map(|is_alive| Cell { is_alive, value: 0.5 }));
/// # Ok(()) }).unwrap();
/// ```
///
/// A peer could send any bytes, so enums, `char` and references are no elements. Send those with serde.
///
/// ```compile_fail,E0277
/// #[derive(Clone, Copy, tutti::Element)]
/// struct Letter(char);
/// ```
///
/// # Safety
/// Only the derive may implement it.
pub unsafe trait Element: Copy + Send + Sync + 'static {
    #[doc(hidden)]
    const PACKED_SIZE: usize;
    /// Whether its memory is its packed bytes, and any bytes are a value. Zeroes are a value of every element.
    #[doc(hidden)]
    const IS_PACKED: bool;
    /// Whether its packed bytes have the order in which its fields are declared.
    #[doc(hidden)]
    const IS_PACKED_IN_ORDER: bool;

    #[doc(hidden)]
    fn pack_item(item: &Self, bytes: &mut [u8]);
    #[doc(hidden)]
    fn unpack_item(item: &mut Self, bytes: &[u8]);
}

// SAFETY: that is what `Plain` promises.
unsafe impl<T: Plain> Element for T {
    const PACKED_SIZE: usize = size_of::<T>();
    const IS_PACKED: bool = true;
    const IS_PACKED_IN_ORDER: bool = T::HAS_FIELDS_IN_ORDER;

    #[inline]
    fn pack_item(item: &T, bytes: &mut [u8]) {
        bytes.copy_from_slice(bytes_of(std::slice::from_ref(item)));
    }

    #[inline]
    fn unpack_item(item: &mut T, bytes: &[u8]) {
        bytes_of_mut(std::slice::from_mut(item)).copy_from_slice(bytes);
    }
}

// SAFETY: zero is `false`.
unsafe impl Element for bool {
    const PACKED_SIZE: usize = 1;
    const IS_PACKED: bool = false;
    const IS_PACKED_IN_ORDER: bool = true;

    #[inline]
    fn pack_item(item: &bool, bytes: &mut [u8]) {
        bytes[0] = u8::from(*item);
    }

    #[inline]
    fn unpack_item(item: &mut bool, bytes: &[u8]) {
        *item = bytes[0] != 0;
    }
}

// SAFETY: as for one.
unsafe impl<const N: usize> Element for [bool; N] {
    const PACKED_SIZE: usize = N;
    const IS_PACKED: bool = false;
    const IS_PACKED_IN_ORDER: bool = true;

    fn pack_item(item: &Self, mut bytes: &mut [u8]) {
        pack_next(item, &mut bytes);
    }

    fn unpack_item(item: &mut Self, mut bytes: &[u8]) {
        unpack_next(item, &mut bytes);
    }
}

macro_rules! tuples {
    ($(($($index:tt $member:ident),*))*) => {$(
        // SAFETY: zeroes are a value of each member.
        unsafe impl<$($member: Element),*> Element for ($($member,)*) {
            const PACKED_SIZE: usize = 0 $(+ $member::PACKED_SIZE)*;
            const IS_PACKED: bool = false;
            const IS_PACKED_IN_ORDER: bool = true $(&& $member::IS_PACKED_IN_ORDER)*;

            #[inline]
            fn pack_item(item: &Self, mut bytes: &mut [u8]) {
                $(pack_next(std::slice::from_ref(&item.$index), &mut bytes);)*
            }

            #[inline]
            fn unpack_item(item: &mut Self, mut bytes: &[u8]) {
                $(unpack_next(std::slice::from_mut(&mut item.$index), &mut bytes);)*
            }
        }
    )*};
}

tuples! {
    (0 A, 1 B)
    (0 A, 1 B, 2 C)
    (0 A, 1 B, 2 C, 3 D)
}

/// Whether fields, each given as its offset and its size, lie one after the other from 0 on.
pub const fn lie_in_order(mut fields: &[(usize, usize)]) -> bool {
    let mut end = 0;
    while let [(offset, size), later @ ..] = fields {
        if *size > 0 && *offset != end {
            return false;
        }
        end += *size;
        fields = later;
    }
    true
}

/// Packs items at the start of `bytes`, and leaves the rest there.
#[inline]
pub fn pack_next<T: Element>(items: &[T], bytes: &mut &mut [u8]) {
    for item in items {
        T::pack_item(item, bytes.split_off_mut(..T::PACKED_SIZE).expect("there is room for each item"));
    }
}

/// The reverse of [`pack_next`].
#[inline]
pub fn unpack_next<T: Element>(items: &mut [T], bytes: &mut &[u8]) {
    for item in items {
        T::unpack_item(item, bytes.split_off(..T::PACKED_SIZE).expect("there are bytes for each item"));
    }
}

#[inline]
fn bytes_of<T: Element>(items: &[T]) -> &[u8] {
    assert!(T::IS_PACKED);
    // SAFETY: a packed type has no padding.
    unsafe { std::slice::from_raw_parts(items.as_ptr().cast(), size_of_val(items)) }
}

#[inline]
fn bytes_of_mut<T: Element>(items: &mut [T]) -> &mut [u8] {
    assert!(T::IS_PACKED);
    // SAFETY: as above, and any bytes are a value.
    unsafe { std::slice::from_raw_parts_mut(items.as_mut_ptr().cast(), size_of_val(items)) }
}

#[inline]
pub(crate) fn zero<T: Element>() -> T {
    // SAFETY: zeroes are a value of every element.
    unsafe { std::mem::zeroed() }
}

pub(crate) fn zeros<T: Element>(count: usize) -> Vec<T> {
    vec![zero(); count]
}

/// The number of items in `len` packed bytes.
pub(crate) fn count_in<T: Element>(len: usize) -> Result<usize> {
    let name = std::any::type_name::<T>();
    ensure!(len.is_multiple_of(T::PACKED_SIZE), Type, "{len} bytes have come, which are no whole number of {name}");
    Ok(len.checked_div(T::PACKED_SIZE).unwrap_or(0))
}

/// A region for `count` items. It is zeroed, since a collective whose members disagree may leave some as it was.
pub(crate) fn region_for<T: Element>(count: usize) -> Result<Region> {
    let region = count.checked_mul(T::PACKED_SIZE).and_then(Region::try_zeroed);
    region.map(label_items::<T>).ok_or_else(|| error!(NoMem, "no memory for {count} items"))
}

/// A packed copy of items.
pub(crate) fn region_of<T: Element>(items: &[T]) -> Region {
    if T::IS_PACKED {
        return label_items::<T>(Region::copy_of(bytes_of(items)));
    }
    let region = Region::scratch(items.len() * T::PACKED_SIZE);
    Packer::new(&region).pack(items);
    region
}

/// A copy of packed bytes as items.
pub(crate) fn items_of<T: Element>(region: &Region) -> Result<Vec<T>> {
    let mut items = zeros(count_in::<T>(region.len())?);
    if T::IS_PACKED {
        region.view().read(0, bytes_of_mut(&mut items));
    } else {
        Packer::new(region).unpack(&mut items);
    }
    Ok(items)
}

/// Moves runs of items to or from a region, one after the other.
pub(crate) struct Packer<'a> {
    region: &'a Region,
    offset: usize,
    stage: Vec<u8>,
}

impl Packer<'_> {
    pub fn new(region: &Region) -> Packer<'_> {
        Packer { region, offset: 0, stage: Vec::new() }
    }

    pub fn pack<T: Element>(&mut self, items: &[T]) {
        for chunk in items.chunks(STAGE_BYTES.div_ceil(T::PACKED_SIZE.max(1))) {
            self.stage.resize(chunk.len() * T::PACKED_SIZE, 0);
            pack_next(chunk, &mut &mut self.stage[..]);
            self.region.span().write(self.offset, &self.stage);
            self.offset += self.stage.len();
        }
    }

    pub fn unpack<T: Element>(&mut self, items: &mut [T]) {
        for chunk in items.chunks_mut(STAGE_BYTES.div_ceil(T::PACKED_SIZE.max(1))) {
            self.stage.resize(chunk.len() * T::PACKED_SIZE, 0);
            self.region.view().read(self.offset, &mut self.stage);
            unpack_next(chunk, &mut &self.stage[..]);
            self.offset += self.stage.len();
        }
    }
}
