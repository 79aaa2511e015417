use std::ffi::c_char;
use std::ptr;

use fastrand::Rng;
use tutti_base::{Class, Result};
use tutti_datatype::{Basic, Datatype};

use super::array::{Array, Bounded, OutArray, UnboundedArray};
use super::buffer::UntypedBuffer;
use super::caller::Scope;
use super::convert::FromC;
use super::element::Pointer;
use super::handle_array::HandleArray;
use super::lazy::Lazy;
use super::numbers::{Count, Size};
use super::section::Section;
use super::status::{RawStatus, Status, Statuses};
use super::strings::OutString;
use super::variable::Out;
use crate::abi::Abi;
use crate::constant;
use crate::handle::{Handle, RawHandle, kind};

/// Its constants and layouts differ most from the standard's.
const ABI: Abi = Abi::Mpich;

/// Converts as an entry does.
macro_rules! convert {
    ($raw:expr => $target:ty) => {{
        let raw = $raw;
        // SAFETY: each test passes null, or its own variables with their true lengths.
        unsafe { <$target as FromC<_>>::from_c(raw, "argument", ABI) }
    }};
}

fn class_of<T>(result: Result<T>) -> Option<Class> {
    result.err().map(|error| error.class())
}

/// Numbers of every magnitude, and the edges of `int`.
fn numbers() -> Vec<i64> {
    let mut random = Rng::with_seed(1);
    let mut numbers: Vec<i64> = (0..1000).map(|_| random.i64(..) >> random.u32(..64)).collect();
    numbers.extend([i32::MIN, -1, 0, i32::MAX].into_iter().flat_map(|edge| [-1, 0, 1].map(|by| i64::from(edge) + by)));
    numbers
}

#[test]
fn a_negative_number_is_refused_with_the_class_of_its_kind() {
    for number in numbers() {
        if number >= 0 {
            assert_eq!(convert!(number => Count).unwrap().0, number as usize);
            assert_eq!(convert!(number => usize), Ok(number as usize));
        } else {
            assert_eq!(class_of(convert!(number => Count)), Some(Class::Count));
            assert_eq!(class_of(convert!(number => usize)), Some(Class::Arg));
        }
    }
}

#[test]
fn a_result_that_does_not_fit_is_an_error_or_undefined_and_never_cut() {
    for number in numbers() {
        let mut variable = 7i32;
        let stored = convert!(&raw mut variable => Out<i64>).unwrap().set(number);
        match i32::try_from(number) {
            Ok(narrow) => assert_eq!((stored, variable), (Ok(()), narrow)),
            Err(_) => assert_eq!((class_of(stored), variable), (Some(Class::ValueTooLarge), 7)),
        }
        let size = number.unsigned_abs() as usize;
        convert!(&raw mut variable => Out<Size>).unwrap().set(Size(size)).unwrap();
        assert_eq!(variable, i32::try_from(size).unwrap_or(constant::UNDEFINED.get(ABI)));
    }
}

#[test]
fn a_null_pointer_is_an_error_only_where_it_is_needed() {
    let null = ptr::null_mut::<i32>();
    assert_eq!(class_of(convert!(null => Out<i32>)), Some(Class::Arg));
    assert!(convert!(null => Option<Out<i32>>).unwrap().is_none());
    for len in [-1, 0, 1] {
        let expected = if len > 0 { Some(Class::Arg) } else { None };
        assert_eq!(class_of(convert!(Bounded::new(null.cast_const(), len) => Array<i32>).unwrap().to_vec()), expected);
        assert_eq!(class_of(convert!(Bounded::new(null, len) => OutArray<i32>).unwrap().fill_with(1)), expected);
        assert_eq!(
            class_of(convert!(Bounded::new(null.cast::<c_char>(), len) => OutString).unwrap().write("a")),
            expected
        );
    }
}

#[test]
fn an_ignored_argument_is_not_looked_at() {
    let count = convert!(-1i32 => Lazy<Count>).unwrap();
    // SAFETY: it is only a number.
    assert_eq!(class_of(unsafe { count.get() }), Some(Class::Count));
    assert!(convert!(ptr::dangling::<c_char>() => Lazy<&str>).is_ok());
    assert!(convert!(ptr::dangling::<i32>() => UnboundedArray<Count>).is_ok());
}

#[test]
fn arrays_of_both_widths_give_the_same_elements() {
    let narrow = [3i32, 0, -5, i32::MAX];
    let wide = narrow.map(i64::from);
    let expected = narrow.map(|number| number as isize);
    assert_eq!(convert!(Bounded::new(narrow.as_ptr(), 4) => Array<isize>).unwrap().to_vec().unwrap(), expected);
    assert_eq!(convert!(Bounded::new(wide.as_ptr(), 4) => Array<isize>).unwrap().to_vec().unwrap(), expected);
    let counts = convert!(Bounded::new(narrow.as_ptr(), 4) => Array<Count>).unwrap();
    assert_eq!(counts.get(3).unwrap().0, i32::MAX as usize);
    assert_eq!(class_of(counts.get(2)), Some(Class::Count));
}

#[test]
#[should_panic(expected = "index < self.len")]
fn an_array_cannot_be_read_past_its_end() {
    let numbers = [1, 2, 3];
    let _ = convert!(Bounded::new(numbers.as_ptr(), 2) => Array<i32>).unwrap().get(2);
}

#[test]
fn nothing_is_written_past_the_room_that_was_given() {
    const UNTOUCHED: u8 = b'#';
    for room in 0..8 {
        for len in 0..8 {
            let mut numbers = [-1; 8];
            let array = convert!(Bounded::new(numbers.as_mut_ptr(), room as i64) => OutArray<usize>).unwrap();
            array.fill(0..len).unwrap();
            let expected: Vec<i32> =
                (0..8).map(|index| if index < room.min(len) { index as i32 } else { -1 }).collect();
            assert_eq!(numbers[..], expected);

            let text = &b"abcdefg"[..len];
            let mut bytes = [UNTOUCHED; 8];
            let string = convert!(Bounded::new(bytes.as_mut_ptr().cast::<c_char>(), room as i64) => OutString).unwrap();
            let written = string.write(text).unwrap();
            assert_eq!(written, len.min(room.saturating_sub(1)));
            let mut expected = if room == 0 { Vec::new() } else { [&text[..written], &[0]].concat() };
            expected.resize(8, UNTOUCHED);
            assert_eq!(bytes[..], expected);
        }
    }
}

#[test]
fn an_array_of_handles_has_the_abis_element_size_and_respects_const() {
    type Requests<'a> = HandleArray<'a, kind::Request>;
    let handles = [1 << 22, 2 << 22, 3 << 22].map(Handle::<kind::Request>::new);
    let mut ints = handles.map(|handle| handle.raw(ABI).bits() as i32);
    let start = ints.as_mut_ptr().cast::<RawHandle<kind::Request>>();
    convert!(Bounded::new(start.cast_const(), 3) => Requests).unwrap().clear(0);
    let array = convert!(Bounded::new(start, 3) => Requests).unwrap();
    array.clear(1);
    assert!([0, 1, 2].map(|index| array.get(index).unwrap()) == [handles[0], Handle::NULL, handles[2]]);
    assert_eq!([0, 1, 2].map(|index| array.is_null_at(index)), [false, true, false]);
}

#[test]
fn a_status_keeps_what_is_stored_and_leaves_its_error_and_its_neighbours_alone() {
    let words = constant::F_STATUS_SIZE.unsigned(ABI);
    for number in numbers() {
        let bytes = number.unsigned_abs() as usize;
        let is_cancelled = number < 0;
        let mut memory = vec![-7i32; 3 * words];
        let statuses = convert!(Bounded::new(memory.as_mut_ptr().cast::<RawStatus>(), 3) => Statuses).unwrap();
        let status = statuses.at(1).unwrap();
        status.fill(1, 2, bytes, is_cancelled);
        assert_eq!((status.bytes(), status.is_cancelled()), (bytes, is_cancelled));
        assert_eq!(
            [constant::F_SOURCE, constant::F_TAG, constant::F_ERROR].map(|field| status.field(field)),
            [1, 2, -7]
        );
        assert!(memory[..words].iter().chain(&memory[2 * words..]).all(|word| *word == -7));
    }
    let ignored = ptr::without_provenance_mut::<RawStatus>(constant::STATUS_IGNORE.unsigned(ABI));
    assert!(convert!(ignored => Option<Status>).unwrap().is_none());
    assert_eq!(class_of(convert!(ignored => Status)), Some(Class::Arg));
}

#[test]
fn a_sentinel_is_a_buffer_only_for_no_data() {
    let int = Datatype::from(Basic::Int);
    for address in [0, constant::IN_PLACE.unsigned(ABI)] {
        let buffer = convert!(Pointer(address) => UntypedBuffer).unwrap();
        // SAFETY: no memory is accessed.
        unsafe {
            assert!(buffer.typed(Count(0), &int).is_ok());
            assert_eq!(class_of(buffer.typed(Count(1), &int)), Some(Class::Buffer));
        }
    }
}

#[test]
fn a_section_has_the_elements_that_fortran_would_copy() {
    const ROWS: isize = 7;
    let matrix: Vec<i32> = (0..ROWS as i32 * 6).collect();
    let int = Datatype::from(Basic::Int);
    let mut random = Rng::with_seed(1);
    for case in 0..500 {
        // Some of every second or third row, downwards or upwards, of some columns.
        let row_stride = [-3, -2, 2, 3][random.usize(..4)];
        let rows = random.isize(2..=3);
        let columns = random.isize(1..=6);
        let first = if row_stride > 0 { 0 } else { ROWS - 1 };
        let mut model = Vec::new();
        for column in 0..columns {
            model.extend((0..rows).map(|row| matrix[(first + row * row_stride + column * ROWS) as usize]));
        }
        let base = Pointer::to(matrix.as_ptr().wrapping_offset(first)).0 as isize;
        let version_and_rank = 2 << 32;
        let descriptor = [base, 0, 4, version_and_rank, 4, row_stride, 1, rows, ROWS, 1, columns];

        let skipped = random.usize(..model.len());
        let count = random.usize(1..=model.len() - skipped + 1);
        // SAFETY: the descriptor and the matrix outlive the buffer, which is only read.
        let buffer = unsafe {
            let _scope = Scope::with_section("argument", Section::new(Pointer::to(&descriptor).0));
            UntypedBuffer::from_c(Pointer::NULL, "argument", ABI).unwrap().typed_at(
                4 * skipped as isize,
                Count(count),
                &int,
            )
        };
        match model.get(skipped..skipped + count) {
            Some(expected) => {
                let expected: Vec<u8> = expected.iter().flat_map(|number| number.to_ne_bytes()).collect();
                assert_eq!(buffer.unwrap().packed().view().to_vec(), expected, "case {case}");
            }
            None => assert_eq!(class_of(buffer), Some(Class::Buffer), "case {case}"),
        }
    }
}
