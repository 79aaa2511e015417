//! UCC's declarations, as of version 1.8.
#![allow(non_camel_case_types)]

use std::ffi::{c_char, c_int, c_uint, c_void};

use tutti_sys::library_functions;

use crate::header::{Undeclared, c_declarations};

pub type ucc_status_t = c_int;
pub type ucc_datatype_t = u64;
pub type ucc_lib_config_h = *mut c_void;
pub type ucc_lib_h = *mut c_void;
pub type ucc_context_config_h = *mut c_void;
pub type ucc_context_h = *mut c_void;
pub type ucc_team_h = *mut c_void;
pub type ucc_coll_req_h = *mut ucc_coll_req;

library_functions! {
    pub struct Functions {
        ucc_lib_config_read(*const c_char, *const c_char, *mut ucc_lib_config_h) -> ucc_status_t;
        ucc_lib_config_release(ucc_lib_config_h);
        ucc_init_version(c_uint, c_uint, *const ucc_lib_params, ucc_lib_config_h, *mut ucc_lib_h) -> ucc_status_t;
        ucc_finalize(ucc_lib_h) -> ucc_status_t;
        ucc_context_config_read(ucc_lib_h, *const c_char, *mut ucc_context_config_h) -> ucc_status_t;
        ucc_context_config_release(ucc_context_config_h);
        ucc_context_create(ucc_lib_h, *const ucc_context_params, ucc_context_config_h, *mut ucc_context_h)
            -> ucc_status_t;
        ucc_context_progress(ucc_context_h) -> ucc_status_t;
        ucc_context_destroy(ucc_context_h) -> ucc_status_t;
        ucc_team_create_post(*mut ucc_context_h, u32, *const ucc_team_params, *mut ucc_team_h) -> ucc_status_t;
        ucc_team_create_test(ucc_team_h) -> ucc_status_t;
        ucc_team_destroy(ucc_team_h) -> ucc_status_t;
        ucc_collective_init(*mut ucc_coll_args, *mut ucc_coll_req_h, ucc_team_h) -> ucc_status_t;
        ucc_collective_post(ucc_coll_req_h) -> ucc_status_t;
        ucc_collective_finalize(ucc_coll_req_h) -> ucc_status_t;
    }
}

/// The macro `UCC_PREDEFINED_DT`.
const fn predefined_datatype(id: u64) -> ucc_datatype_t {
    id << UCC_DATATYPE_SHIFT
}

/// The type of `src` and `dst` in `ucc_coll_args`, which has no name in C.
#[repr(C)]
#[derive(Clone, Copy)]
pub union BufferInfo {
    pub info: ucc_coll_buffer_info,
    pub info_v: ucc_coll_buffer_info_v,
}

/// The type of `active_set` in `ucc_coll_args`, which has no name in C.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ActiveSet {
    pub start: u64,
    pub stride: i64,
    pub size: u64,
}

c_declarations! {
    headers: ["ucc/api/ucc.h"];

    pub const UCC_OK: ucc_status_t = 0;
    pub const UCC_INPROGRESS: ucc_status_t = 1;
    pub const UCC_ERR_NOT_SUPPORTED: ucc_status_t = -1;
    pub const UCC_ERR_NO_MESSAGE: ucc_status_t = -6;

    pub const UCC_LIB_PARAM_FIELD_THREAD_MODE: u64 = 1 << 0;
    pub const UCC_THREAD_SINGLE: c_uint = 0;

    pub const UCC_CONTEXT_PARAM_FIELD_OOB: u64 = 1 << 2;

    pub const UCC_TEAM_PARAM_FIELD_EP: u64 = 1 << 2;
    pub const UCC_TEAM_PARAM_FIELD_EP_RANGE: u64 = 1 << 4;
    pub const UCC_TEAM_PARAM_FIELD_OOB: u64 = 1 << 7;
    pub const UCC_COLLECTIVE_EP_RANGE_CONTIG: c_uint = 0;

    pub const UCC_COLL_ARGS_FIELD_FLAGS: u64 = 1 << 0;
    pub const UCC_COLL_ARGS_FLAG_IN_PLACE: u64 = 1 << 0;
    pub const UCC_MEMORY_TYPE_HOST: c_uint = 0;

    pub const UCC_COLL_TYPE_ALLGATHER: c_uint = 1 << 0;
    pub const UCC_COLL_TYPE_ALLREDUCE: c_uint = 1 << 2;
    pub const UCC_COLL_TYPE_ALLTOALL: c_uint = 1 << 3;
    pub const UCC_COLL_TYPE_BARRIER: c_uint = 1 << 5;
    pub const UCC_COLL_TYPE_BCAST: c_uint = 1 << 6;
    pub const UCC_COLL_TYPE_REDUCE: c_uint = 1 << 11;

    pub const UCC_OP_SUM: c_uint = 0;
    pub const UCC_OP_PROD: c_uint = 1;
    pub const UCC_OP_MAX: c_uint = 2;
    pub const UCC_OP_MIN: c_uint = 3;

    pub const UCC_DATATYPE_SHIFT: c_uint = 3;
    pub const UCC_DT_INT8: ucc_datatype_t = predefined_datatype(0);
    pub const UCC_DT_INT32: ucc_datatype_t = predefined_datatype(2);
    pub const UCC_DT_INT64: ucc_datatype_t = predefined_datatype(3);
    pub const UCC_DT_UINT32: ucc_datatype_t = predefined_datatype(7);
    pub const UCC_DT_UINT64: ucc_datatype_t = predefined_datatype(8);
    pub const UCC_DT_FLOAT32: ucc_datatype_t = predefined_datatype(11);
    pub const UCC_DT_FLOAT64: ucc_datatype_t = predefined_datatype(12);

    structs {
        pub struct ucc_lib_params {
            pub mask: u64,
            pub thread_mode: c_uint,
            pub coll_types: u64,
            pub reduction_types: u64,
            pub sync_type: c_uint,
        }

        pub struct ucc_oob_coll {
            pub allgather: Option<
                unsafe extern "C" fn(
                    src_buf: *mut c_void,
                    recv_buf: *mut c_void,
                    size: usize,
                    coll_info: *mut c_void,
                    request: *mut *mut c_void,
                ) -> ucc_status_t,
            >,
            pub req_test: Option<unsafe extern "C" fn(request: *mut c_void) -> ucc_status_t>,
            pub req_free: Option<unsafe extern "C" fn(request: *mut c_void) -> ucc_status_t>,
            pub coll_info: *mut c_void,
            pub n_oob_eps: u32,
            pub oob_ep: u32,
        }

        pub struct ucc_mem_map_params {
            pub segments: Undeclared,
            pub n_segments: u64,
        }

        pub struct ucc_context_params {
            pub mask: u64,
            pub r#type: c_uint,
            pub sync_type: c_uint,
            pub oob: ucc_oob_coll,
            pub ctx_id: u64,
            pub mem_params: ucc_mem_map_params,
        }

        pub struct ucc_team_p2p_conn {
            pub conn_info_lookup: Undeclared,
            pub conn_info_release: Undeclared,
            pub conn_ctx: *mut c_void,
            pub req_test: Undeclared,
            pub req_free: Undeclared,
        }

        pub struct ucc_ep_map_strided {
            pub start: u64,
            pub stride: i64,
        }

        /// In C, `strided` is one member of a union.
        pub struct ucc_ep_map_t {
            pub r#type: c_uint,
            pub ep_num: u64,
            pub strided: ucc_ep_map_strided,
        }

        pub struct ucc_team_params {
            pub mask: u64,
            pub flags: u64,
            pub ordering: c_uint,
            pub outstanding_colls: u64,
            pub ep: u64,
            pub ep_list: *mut u64,
            pub ep_range: c_uint,
            pub team_size: u64,
            pub sync_type: c_uint,
            pub oob: ucc_oob_coll,
            pub p2p_conn: ucc_team_p2p_conn,
            pub mem_params: ucc_mem_map_params,
            pub ep_map: ucc_ep_map_t,
            pub id: u64,
        }

        pub struct ucc_coll_buffer_info {
            pub buffer: *mut c_void,
            pub count: u64,
            pub datatype: ucc_datatype_t,
            pub mem_type: c_uint,
        }

        pub struct ucc_coll_buffer_info_v {
            pub buffer: *mut c_void,
            pub counts: *mut u64,
            pub displacements: *mut u64,
            pub datatype: ucc_datatype_t,
            pub mem_type: c_uint,
        }

        pub struct ucc_coll_callback {
            pub cb: Undeclared,
            pub data: *mut c_void,
        }

        pub struct ucc_coll_args {
            pub mask: u64,
            pub coll_type: c_uint,
            pub src: BufferInfo,
            pub dst: BufferInfo,
            pub op: c_uint,
            pub flags: u64,
            pub root: u64,
            pub error_type: c_uint,
            pub tag: u16,
            pub global_work_buffer: *mut c_void,
            pub cb: ucc_coll_callback,
            pub timeout: f64,
            pub active_set: ActiveSet,
            pub src_memh: Undeclared,
            pub dst_memh: Undeclared,
        }

        pub struct ucc_coll_req {
            pub status: ucc_status_t,
        }
    }
}
