//! As much of `pmix.h` as Tutti uses, under the header's names. A test compares it with the header.
#![allow(non_camel_case_types)]

use std::ffi::{CStr, c_int};

pub const PMIX_SUCCESS: pmix_status_t = 0;
pub const PMIX_MAX_NSLEN: usize = 255;
pub const PMIX_MAX_KEYLEN: usize = 511;
pub const PMIX_RANK_WILDCARD: u32 = u32::MAX - 1;
pub const PMIX_GLOBAL: pmix_scope_t = 3;

pub const PMIX_BOOL: pmix_data_type_t = 1;
pub const PMIX_INT: pmix_data_type_t = 6;
pub const PMIX_UINT32: pmix_data_type_t = 14;
pub const PMIX_BYTE_OBJECT: pmix_data_type_t = 27;

pub const PMIX_APPNUM: &CStr = c"pmix.appnum";
pub const PMIX_COLLECT_DATA: &CStr = c"pmix.collect";
pub const PMIX_JOB_SIZE: &CStr = c"pmix.job.size";
pub const PMIX_UNIV_SIZE: &CStr = c"pmix.univ.size";

pub type pmix_status_t = c_int;
pub type pmix_scope_t = u8;
pub type pmix_data_type_t = u16;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct pmix_proc_t {
    pub nspace: [u8; PMIX_MAX_NSLEN + 1],
    pub rank: u32,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct pmix_byte_object_t {
    pub bytes: *mut u8,
    pub size: usize,
}

#[repr(C)]
pub struct pmix_value_t {
    pub r#type: pmix_data_type_t,
    pub data: ValueData,
}

#[repr(C)]
pub union ValueData {
    pub flag: bool,
    pub integer: c_int,
    pub uint32: u32,
    pub bo: pmix_byte_object_t,
    /// The largest of the header's other members.
    pub envar: [usize; 3],
}

#[repr(C)]
pub struct pmix_info_t {
    pub key: [u8; PMIX_MAX_KEYLEN + 1],
    pub flags: u32,
    pub value: pmix_value_t,
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::mem::offset_of;
    use std::process::{Command, Stdio};

    use super::*;

    macro_rules! numbers {
        ($($name:ident),*) => { [$(format!("{} == {}", stringify!($name), $name)),*] };
    }

    macro_rules! keys {
        ($($name:ident),*) => { [$(format!("__builtin_strcmp({}, {:?}) == 0", stringify!($name), $name)),*] };
    }

    macro_rules! sizes {
        ($($type:ident),*) => { [$(format!("sizeof({}) == {}", stringify!($type), size_of::<$type>())),*] };
    }

    macro_rules! offsets {
        ($($type:ident: $($field:ident).+),*) => {
            [$(format!("offsetof({}, {}) == {}", stringify!($type), stringify!($($field).+), offset_of!($type, $($field).+))),*]
        };
    }

    #[test]
    #[ignore = "needs PMIx's headers"]
    fn all_is_as_in_the_header() {
        let mut claims = Vec::new();
        claims.extend(numbers!(PMIX_SUCCESS, PMIX_MAX_NSLEN, PMIX_MAX_KEYLEN, PMIX_RANK_WILDCARD, PMIX_GLOBAL));
        claims.extend(numbers!(PMIX_BOOL, PMIX_INT, PMIX_UINT32, PMIX_BYTE_OBJECT));
        claims.extend(keys!(PMIX_APPNUM, PMIX_COLLECT_DATA, PMIX_JOB_SIZE, PMIX_UNIV_SIZE));
        claims.extend(sizes!(pmix_status_t, pmix_scope_t, pmix_data_type_t));
        claims.extend(sizes!(pmix_proc_t, pmix_byte_object_t, pmix_value_t, pmix_info_t));
        claims.extend(offsets!(pmix_proc_t: nspace, pmix_proc_t: rank));
        claims.extend(offsets!(pmix_info_t: key, pmix_info_t: flags, pmix_info_t: value));
        claims.extend(offsets!(pmix_value_t: r#type, pmix_value_t: data.flag, pmix_value_t: data.integer));
        claims.extend(offsets!(pmix_value_t: data.uint32, pmix_value_t: data.bo.bytes, pmix_value_t: data.bo.size));

        let mut source = String::from("#include <stddef.h>\n#include <pmix.h>\n");
        for claim in claims {
            source += &format!("_Static_assert({}, \"\");\n", claim.replace("r#", ""));
        }
        let script = "cc -fsyntax-only $(pkg-config --cflags pmix) -x c -";
        let mut compiler = Command::new("sh").args(["-c", script]).stdin(Stdio::piped()).spawn().unwrap();
        compiler.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
        assert!(compiler.wait().unwrap().success(), "{source}");
    }
}
