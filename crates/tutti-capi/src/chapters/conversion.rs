//! Handles as integers, which are also their values in Fortran.

pub use crate::handle::{
    from_integer as comm_f2c, from_integer as comm_fromint, from_integer as errhandler_f2c,
    from_integer as errhandler_fromint, from_integer as file_f2c, from_integer as file_fromint,
    from_integer as group_f2c, from_integer as group_fromint, from_integer as info_f2c, from_integer as info_fromint,
    from_integer as message_f2c, from_integer as message_fromint, from_integer as op_f2c, from_integer as op_fromint,
    from_integer as request_f2c, from_integer as request_fromint, from_integer as session_f2c,
    from_integer as session_fromint, from_integer as type_f2c, from_integer as type_fromint, from_integer as win_f2c,
    from_integer as win_fromint,
};
pub use crate::handle::{
    to_integer as comm_c2f, to_integer as comm_toint, to_integer as errhandler_c2f, to_integer as errhandler_toint,
    to_integer as file_c2f, to_integer as file_toint, to_integer as group_c2f, to_integer as group_toint,
    to_integer as info_c2f, to_integer as info_toint, to_integer as message_c2f, to_integer as message_toint,
    to_integer as op_c2f, to_integer as op_toint, to_integer as request_c2f, to_integer as request_toint,
    to_integer as session_c2f, to_integer as session_toint, to_integer as type_c2f, to_integer as type_toint,
    to_integer as win_c2f, to_integer as win_toint,
};
