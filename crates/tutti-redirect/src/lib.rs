//! An `LD_AUDIT` module, by which `mpiexec` makes a program load Tutti in place of the MPI that it was built against.
//!
//! It lives beside Tutti's libraries, and finds them by its own path in that variable. It uses no libc, since the loader
//! would map a second one for it.
#![cfg(not(test))]
#![no_std]

use core::ffi::{c_char, c_uint};

const FILE_NAME: &[u8] = b"libtutti_redirect.so";
const LONGEST_PATH: usize = 4096;
/// The name is as the program gave it, before any search.
const ORIGINAL_NAME: c_uint = 1;

/// A pair of names for each library: what programs ask for, and what they get.
const NAMES: &[u8] = b"\
    libmpi_abi.so.1 libmpi_abi.so.1 libmpi_abi.so.0 libmpi_abi.so.1 libmpifort_abi.so.1 libmpi_abi.so.1 \
    libmpi.so libmpi.so.12 libmpi.so.12 libmpi.so.12 libmpich.so.12 libmpi.so.12 \
    libmpifort.so.12 libmpi.so.12 libmpichfort.so.12 libmpi.so.12 libmpicxx.so.12 libmpi.so.12 \
    libmpichcxx.so.12 libmpi.so.12 libmpi.so.40 libmpi.so.40 libmpi_mpifh.so.40 libmpi.so.40 \
    libmpi_usempif08.so.40 libmpi.so.40 libmpi_usempi_ignore_tkr.so.40 libmpi.so.40 libmpi_cxx.so.40 libmpi.so.40";

/// The folder of the libraries, and after it the last name that was given out. The loader's lock guards it.
static mut PATH: [u8; LONGEST_PATH + 64] = [0; LONGEST_PATH + 64];
static mut FOLDER_LEN: usize = 0;

#[used]
#[unsafe(link_section = ".init_array")]
static START: unsafe extern "C" fn(i32, usize, *const *const c_char) = find_folder;

/// The bytes of a C string. The reads are volatile, or the compiler would call libc for this and for what follows.
unsafe fn bytes<'a>(text: *const c_char) -> &'a [u8] {
    let mut len = 0;
    // SAFETY: the caller passes a C string.
    unsafe {
        while text.add(len).read_volatile() != 0 {
            len += 1;
        }
        core::slice::from_raw_parts(text.cast(), len)
    }
}

fn is_same(left: &[u8], right: &[u8]) -> bool {
    left.len() == right.len() && left.iter().zip(right).all(|(a, b)| core::hint::black_box(a) == b)
}

unsafe fn write_path(offset: usize, text: &[u8]) {
    for (index, byte) in text.iter().chain(&[0]).enumerate() {
        // SAFETY: the caller keeps within the array.
        unsafe { (&raw mut PATH).cast::<u8>().add(offset + index).write_volatile(*byte) };
    }
}

unsafe extern "C" fn find_folder(_: i32, _: usize, mut environment: *const *const c_char) {
    // SAFETY: the loader passes the environment, which ends with a null pointer.
    unsafe {
        while !environment.read().is_null() {
            let (name, list) = bytes(environment.read()).split_at_checked(9).unwrap_or_default();
            for module in
                list.split(|byte| *byte == b':').filter(|it| is_same(name, b"LD_AUDIT=") && it.len() < LONGEST_PATH)
            {
                let (folder, file) =
                    module.split_at_checked(module.len().wrapping_sub(FILE_NAME.len())).unwrap_or_default();
                if is_same(file, FILE_NAME) {
                    FOLDER_LEN = folder.len();
                    return write_path(0, folder);
                }
            }
            environment = environment.add(1);
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn la_version(_: c_uint) -> c_uint {
    1
}

#[unsafe(no_mangle)]
unsafe extern "C" fn la_objsearch(name: *const c_char, _: usize, stage: c_uint) -> *const c_char {
    // SAFETY: the loader passes a C string, and copies the answer before it asks again.
    unsafe {
        let wanted = bytes(name).rsplit(|byte| *byte == b'/').next().unwrap_or_default();
        let mut names = NAMES.split(|byte| *byte == b' ');
        while let (Some(theirs), Some(ours), ORIGINAL_NAME, 1..) = (names.next(), names.next(), stage, FOLDER_LEN) {
            if is_same(theirs, wanted) {
                write_path(FOLDER_LEN, ours);
                return (&raw const PATH).cast();
            }
        }
        name
    }
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {
        core::hint::spin_loop();
    }
}
