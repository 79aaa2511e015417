//! UCX's declarations, as of version 1.13. Later versions add to the ends of structures, and a mask says what is set.
#![allow(non_camel_case_types)]

use std::ffi::{c_char, c_int, c_uint, c_ulong, c_void};

use tutti_sys::library_functions;

use crate::header::{Undeclared, c_declarations};

/// The enumeration is packed.
pub type ucs_status_t = i8;
/// Null for an operation that has ended, a small negative number for a failure, or else a request.
pub type ucs_status_ptr_t = *mut c_void;
pub type ucp_config_h = *mut c_void;
pub type ucp_context_h = *mut c_void;
pub type ucp_worker_h = *mut c_void;
pub type ucp_ep_h = *mut c_void;
pub type ucp_mem_h = *mut c_void;
pub type ucp_rkey_h = *mut c_void;

pub type ucs_log_func_t = unsafe extern "C" fn(
    file: *const c_char,
    line: c_uint,
    function: *const c_char,
    level: c_uint,
    component: Undeclared,
    format: *const c_char,
    arguments: Undeclared,
) -> c_uint;

library_functions! {
    pub struct Functions {
        ucs_status_string(ucs_status_t) -> *const c_char;
        ucs_log_push_handler(ucs_log_func_t);
        ucs_log_pop_handler();
        ucp_get_version_string() -> *const c_char;
        ucp_config_read(*const c_char, *const c_char, *mut ucp_config_h) -> ucs_status_t;
        ucp_config_modify(ucp_config_h, *const c_char, *const c_char) -> ucs_status_t;
        ucp_config_release(ucp_config_h);
        ucp_init_version(c_uint, c_uint, *const ucp_params_t, ucp_config_h, *mut ucp_context_h) -> ucs_status_t;
        ucp_context_print_info(ucp_context_h, *mut libc::FILE);
        ucp_cleanup(ucp_context_h);
        ucp_mem_map(ucp_context_h, *const ucp_mem_map_params_t, *mut ucp_mem_h) -> ucs_status_t;
        ucp_mem_unmap(ucp_context_h, ucp_mem_h) -> ucs_status_t;
        ucp_rkey_pack(ucp_context_h, ucp_mem_h, *mut *mut c_void, *mut usize) -> ucs_status_t;
        ucp_rkey_buffer_release(*mut c_void);
        ucp_ep_rkey_unpack(ucp_ep_h, *const c_void, *mut ucp_rkey_h) -> ucs_status_t;
        ucp_rkey_destroy(ucp_rkey_h);
        ucp_worker_create(ucp_context_h, *const ucp_worker_params_t, *mut ucp_worker_h) -> ucs_status_t;
        ucp_worker_get_address(ucp_worker_h, *mut *mut c_void, *mut usize) -> ucs_status_t;
        ucp_worker_release_address(ucp_worker_h, *mut c_void);
        ucp_worker_set_am_recv_handler(ucp_worker_h, *const ucp_am_handler_param_t) -> ucs_status_t;
        ucp_worker_progress(ucp_worker_h) -> c_uint;
        ucp_worker_destroy(ucp_worker_h);
        ucp_ep_create(ucp_worker_h, *const ucp_ep_params_t, *mut ucp_ep_h) -> ucs_status_t;
        ucp_ep_flush_nbx(ucp_ep_h, *const ucp_request_param_t) -> ucs_status_ptr_t;
        ucp_ep_close_nbx(ucp_ep_h, *const ucp_request_param_t) -> ucs_status_ptr_t;
        ucp_am_send_nbx(ucp_ep_h, c_uint, *const c_void, usize, *const c_void, usize, *const ucp_request_param_t)
            -> ucs_status_ptr_t;
        ucp_get_nbx(ucp_ep_h, *mut c_void, usize, u64, ucp_rkey_h, *const ucp_request_param_t) -> ucs_status_ptr_t;
        ucp_put_nbx(ucp_ep_h, *const c_void, usize, u64, ucp_rkey_h, *const ucp_request_param_t) -> ucs_status_ptr_t;
        ucp_atomic_op_nbx(ucp_ep_h, c_uint, *const c_void, usize, u64, ucp_rkey_h, *const ucp_request_param_t)
            -> ucs_status_ptr_t;
        ucp_request_free(*mut c_void);
    }
}

c_declarations! {
    headers: ["ucp/api/ucp.h", "ucs/debug/log_def.h"];

    pub const UCS_OK: ucs_status_t = 0;
    pub const UCS_ERR_NO_RESOURCE: ucs_status_t = -2;
    pub const UCS_ERR_LAST: ucs_status_t = -100;

    pub const UCS_LOG_LEVEL_ERROR: c_uint = 1;
    pub const UCS_LOG_LEVEL_WARN: c_uint = 2;
    pub const UCS_LOG_FUNC_RC_STOP: c_uint = 0;
    pub const UCS_LOG_FUNC_RC_CONTINUE: c_uint = 1;

    pub const UCS_THREAD_MODE_SERIALIZED: c_uint = 1;
    pub const UCS_MEMORY_TYPE_HOST: c_uint = 0;

    pub const UCP_PARAM_FIELD_FEATURES: u64 = 1 << 0;
    pub const UCP_PARAM_FIELD_MT_WORKERS_SHARED: u64 = 1 << 5;
    pub const UCP_PARAM_FIELD_ESTIMATED_NUM_EPS: u64 = 1 << 6;
    pub const UCP_FEATURE_RMA: u64 = 1 << 1;
    pub const UCP_FEATURE_AMO64: u64 = 1 << 3;
    pub const UCP_FEATURE_AM: u64 = 1 << 6;

    pub const UCP_WORKER_PARAM_FIELD_THREAD_MODE: u64 = 1 << 0;

    pub const UCP_AM_HANDLER_PARAM_FIELD_ID: u64 = 1 << 0;
    pub const UCP_AM_HANDLER_PARAM_FIELD_FLAGS: u64 = 1 << 1;
    pub const UCP_AM_HANDLER_PARAM_FIELD_CB: u64 = 1 << 2;
    pub const UCP_AM_HANDLER_PARAM_FIELD_ARG: u64 = 1 << 3;
    pub const UCP_AM_FLAG_WHOLE_MSG: u32 = 1 << 0;
    pub const UCP_AM_SEND_FLAG_EAGER: u32 = 1 << 1;
    pub const UCP_AM_RECV_ATTR_FLAG_RNDV: u64 = 1 << 17;

    pub const UCP_EP_PARAM_FIELD_REMOTE_ADDRESS: u64 = 1 << 0;
    pub const UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE: u64 = 1 << 1;
    pub const UCP_EP_PARAM_FIELD_ERR_HANDLER: u64 = 1 << 2;
    pub const UCP_ERR_HANDLING_MODE_PEER: c_uint = 1;
    pub const UCP_EP_CLOSE_FLAG_FORCE: u32 = 1 << 0;

    pub const UCP_MEM_MAP_PARAM_FIELD_ADDRESS: u64 = 1 << 0;
    pub const UCP_MEM_MAP_PARAM_FIELD_LENGTH: u64 = 1 << 1;
    pub const UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE: u64 = 1 << 4;

    pub const UCP_OP_ATTR_FIELD_CALLBACK: u32 = 1 << 1;
    pub const UCP_OP_ATTR_FIELD_USER_DATA: u32 = 1 << 2;
    pub const UCP_OP_ATTR_FIELD_DATATYPE: u32 = 1 << 3;
    pub const UCP_OP_ATTR_FIELD_FLAGS: u32 = 1 << 4;
    pub const UCP_OP_ATTR_FIELD_REPLY_BUFFER: u32 = 1 << 5;
    pub const UCP_OP_ATTR_FIELD_MEMORY_TYPE: u32 = 1 << 6;
    pub const UCP_OP_ATTR_FIELD_MEMH: u32 = 1 << 8;
    pub const UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL: u32 = 1 << 18;

    pub const UCP_ATOMIC_OP_ADD: c_uint = 0;
    pub const UCP_DATATYPE_CONTIG: u64 = 0;
    pub const UCP_DATATYPE_SHIFT: u64 = 3;

    structs {
        pub struct ucp_params_t {
            pub field_mask: u64,
            pub features: u64,
            pub request_size: usize,
            pub request_init: Undeclared,
            pub request_cleanup: Undeclared,
            pub tag_sender_mask: u64,
            pub mt_workers_shared: c_int,
            pub estimated_num_eps: usize,
            pub estimated_num_ppn: usize,
            pub name: *const c_char,
        }

        pub struct ucp_worker_params_t {
            pub field_mask: u64,
            pub thread_mode: c_uint,
            pub cpu_mask: [c_ulong; 16],
            pub events: c_uint,
            pub user_data: *mut c_void,
            pub event_fd: c_int,
            pub flags: u64,
            pub name: *const c_char,
            pub am_alignment: usize,
            pub client_id: u64,
        }

        pub struct ucp_am_recv_param_t {
            pub recv_attr: u64,
            pub reply_ep: ucp_ep_h,
        }

        pub struct ucp_am_handler_param_t {
            pub field_mask: u64,
            pub id: c_uint,
            pub flags: u32,
            pub cb: Option<
                unsafe extern "C" fn(
                    arg: *mut c_void,
                    header: *const c_void,
                    header_length: usize,
                    data: *mut c_void,
                    length: usize,
                    param: *const ucp_am_recv_param_t,
                ) -> ucs_status_t,
            >,
            pub arg: *mut c_void,
        }

        pub struct ucp_err_handler_t {
            pub cb: Option<unsafe extern "C" fn(arg: *mut c_void, ep: ucp_ep_h, status: ucs_status_t)>,
            pub arg: *mut c_void,
        }

        pub struct ucs_sock_addr_t {
            pub addr: Undeclared,
            pub addrlen: libc::socklen_t,
        }

        pub struct ucp_ep_params_t {
            pub field_mask: u64,
            pub address: *const c_void,
            pub err_mode: c_uint,
            pub err_handler: ucp_err_handler_t,
            pub user_data: *mut c_void,
            pub flags: c_uint,
            pub sockaddr: ucs_sock_addr_t,
            pub conn_request: Undeclared,
            pub name: *const c_char,
            pub local_sockaddr: ucs_sock_addr_t,
        }

        pub struct ucp_mem_map_params_t {
            pub field_mask: u64,
            pub address: *mut c_void,
            pub length: usize,
            pub flags: c_uint,
            pub prot: c_uint,
            pub memory_type: c_uint,
        }

        /// In C, `cb` and `recv_info` are unions of pointers.
        pub struct ucp_request_param_t {
            pub op_attr_mask: u32,
            pub flags: u32,
            pub request: *mut c_void,
            pub cb: Option<unsafe extern "C" fn(request: *mut c_void, status: ucs_status_t, user_data: *mut c_void)>,
            pub datatype: u64,
            pub user_data: *mut c_void,
            pub reply_buffer: *mut c_void,
            pub memory_type: c_uint,
            pub recv_info: Undeclared,
            pub memh: ucp_mem_h,
        }
    }
}
