//! Handles as integers, which are also their values in Fortran.

use crate::abi::Abi;
use crate::handle::{Handle, Kind, from_integer, to_integer};

pub use self::{
    comm_fromint as comm_f2c, comm_fromint as errhandler_f2c, comm_fromint as errhandler_fromint,
    comm_fromint as file_f2c, comm_fromint as file_fromint, comm_fromint as group_f2c, comm_fromint as group_fromint,
    comm_fromint as info_f2c, comm_fromint as info_fromint, comm_fromint as message_f2c,
    comm_fromint as message_fromint, comm_fromint as op_f2c, comm_fromint as op_fromint, comm_fromint as request_f2c,
    comm_fromint as request_fromint, comm_fromint as session_f2c, comm_fromint as session_fromint,
    comm_fromint as type_f2c, comm_fromint as type_fromint, comm_fromint as win_f2c, comm_fromint as win_fromint,
};
pub use self::{
    comm_toint as comm_c2f, comm_toint as errhandler_c2f, comm_toint as errhandler_toint, comm_toint as file_c2f,
    comm_toint as file_toint, comm_toint as group_c2f, comm_toint as group_toint, comm_toint as info_c2f,
    comm_toint as info_toint, comm_toint as message_c2f, comm_toint as message_toint, comm_toint as op_c2f,
    comm_toint as op_toint, comm_toint as request_c2f, comm_toint as request_toint, comm_toint as session_c2f,
    comm_toint as session_toint, comm_toint as type_c2f, comm_toint as type_toint, comm_toint as win_c2f,
    comm_toint as win_toint,
};

/// It serves every kind of handle, as the next does.
pub fn comm_fromint<K: Kind>(integer: i32, abi: Abi) -> Handle<K> {
    from_integer(integer, abi)
}

pub fn comm_toint<K: Kind>(handle: Handle<K>, abi: Abi) -> i32 {
    to_integer(handle, abi)
}
