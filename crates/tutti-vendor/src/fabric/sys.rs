//! libfabric's declarations, as of version 1.17. Later versions add to the ends of structures.
//!
//! Most of its calls are inline functions that go through tables in its objects: `fi_send(ep, ...)` is
//! `ep->msg->send(ep, ...)`. An older library has shorter tables, so read one entry and never a whole table.
#![allow(non_camel_case_types)]

use std::ffi::{c_char, c_int, c_uint, c_void};

use tutti_sys::library_functions;

use crate::header::{Undeclared, c_declarations};

pub type fi_addr_t = u64;

/// The macro `FI_VERSION`.
pub const fn fi_version(major: u32, minor: u32) -> u32 {
    major << 16 | minor
}

library_functions! {
    pub struct Functions {
        fi_dupinfo(*const fi_info) -> *mut fi_info;
        fi_getinfo(u32, *const c_char, *const c_char, u64, *const fi_info, *mut *mut fi_info) -> c_int;
        fi_freeinfo(*mut fi_info);
        fi_fabric(*mut fi_fabric_attr, *mut *mut fid_fabric, *mut c_void) -> c_int;
        fi_version() -> u32;
        fi_strerror(c_int) -> *const c_char;
    }
}

c_declarations! {
    headers: ["rdma/fabric.h", "rdma/fi_atomic.h", "rdma/fi_cm.h", "rdma/fi_endpoint.h", "rdma/fi_errno.h", "rdma/fi_rma.h"];

    pub const FI_MSG: u64 = 1 << 1;
    pub const FI_RMA: u64 = 1 << 2;
    pub const FI_ATOMIC: u64 = 1 << 4;
    pub const FI_RECV: u64 = 1 << 10;
    pub const FI_TRANSMIT: u64 = 1 << 11;
    pub const FI_REMOTE_READ: u64 = 1 << 12;
    pub const FI_REMOTE_WRITE: u64 = 1 << 13;
    pub const FI_COMPLETION: u64 = 1 << 24;
    pub const FI_DELIVERY_COMPLETE: u64 = 1 << 28;
    pub const FI_LOCAL_COMM: u64 = 1 << 51;
    pub const FI_REMOTE_COMM: u64 = 1 << 52;

    pub const FI_CONTEXT2: u64 = 1 << 52;
    pub const FI_CONTEXT: u64 = 1 << 59;

    pub const FI_MR_VIRT_ADDR: c_int = 1 << 4;
    pub const FI_MR_ALLOCATED: c_int = 1 << 5;
    pub const FI_MR_PROV_KEY: c_int = 1 << 6;
    pub const FI_MR_ENDPOINT: c_int = 1 << 9;

    pub const FI_EP_RDM: c_uint = 3;
    pub const FI_THREAD_DOMAIN: c_uint = 3;
    pub const FI_PROGRESS_MANUAL: c_uint = 2;
    pub const FI_RM_ENABLED: c_uint = 2;
    pub const FI_CQ_FORMAT_MSG: c_uint = 2;
    pub const FI_UINT64: c_uint = 7;
    pub const FI_SUM: c_uint = 2;
    pub const FI_ENABLE: c_int = 6;
    pub const FI_ADDR_UNSPEC: fi_addr_t = u64::MAX;

    pub const FI_EAGAIN: isize = libc::EAGAIN as isize;
    pub const FI_ENODATA: isize = libc::ENODATA as isize;
    pub const FI_EAVAIL: isize = 259;

    structs {
        pub struct fi_info {
            pub next: *mut fi_info,
            pub caps: u64,
            pub mode: u64,
            pub addr_format: u32,
            pub src_addrlen: usize,
            pub dest_addrlen: usize,
            pub src_addr: *mut c_void,
            pub dest_addr: *mut c_void,
            pub handle: *mut fid,
            pub tx_attr: *mut fi_tx_attr,
            pub rx_attr: Undeclared,
            pub ep_attr: *mut fi_ep_attr,
            pub domain_attr: *mut fi_domain_attr,
            pub fabric_attr: *mut fi_fabric_attr,
            pub nic: Undeclared,
        }

        pub struct fi_tx_attr {
            pub caps: u64,
            pub mode: u64,
            pub op_flags: u64,
            pub msg_order: u64,
            pub comp_order: u64,
            pub inject_size: usize,
            pub size: usize,
            pub iov_limit: usize,
            pub rma_iov_limit: usize,
            pub tclass: u32,
        }

        pub struct fi_ep_attr {
            pub r#type: c_uint,
            pub protocol: u32,
            pub protocol_version: u32,
            pub max_msg_size: usize,
            pub msg_prefix_size: usize,
            pub max_order_raw_size: usize,
            pub max_order_war_size: usize,
            pub max_order_waw_size: usize,
            pub mem_tag_format: u64,
            pub tx_ctx_cnt: usize,
            pub rx_ctx_cnt: usize,
            pub auth_key_size: usize,
            pub auth_key: *mut u8,
        }

        pub struct fi_domain_attr {
            pub domain: *mut fid_domain,
            pub name: *mut c_char,
            pub threading: c_uint,
            pub control_progress: c_uint,
            pub data_progress: c_uint,
            pub resource_mgmt: c_uint,
            pub av_type: c_uint,
            pub mr_mode: c_int,
            pub mr_key_size: usize,
            pub cq_data_size: usize,
            pub cq_cnt: usize,
            pub ep_cnt: usize,
            pub tx_ctx_cnt: usize,
            pub rx_ctx_cnt: usize,
            pub max_ep_tx_ctx: usize,
            pub max_ep_rx_ctx: usize,
            pub max_ep_stx_ctx: usize,
            pub max_ep_srx_ctx: usize,
            pub cntr_cnt: usize,
            pub mr_iov_limit: usize,
            pub caps: u64,
            pub mode: u64,
            pub auth_key: *mut u8,
            pub auth_key_size: usize,
            pub max_err_data: usize,
            pub mr_cnt: usize,
            pub tclass: u32,
        }

        pub struct fi_fabric_attr {
            pub fabric: *mut fid_fabric,
            pub name: *mut c_char,
            pub prov_name: *mut c_char,
            pub prov_version: u32,
            pub api_version: u32,
        }

        pub struct fid {
            pub fclass: usize,
            pub context: *mut c_void,
            pub ops: *mut fi_ops,
        }

        pub struct fi_ops {
            pub size: usize,
            pub close: unsafe extern "C" fn(fid: *mut fid) -> c_int,
            pub bind: unsafe extern "C" fn(fid: *mut fid, bfid: *mut fid, flags: u64) -> c_int,
            pub control: unsafe extern "C" fn(fid: *mut fid, command: c_int, arg: *mut c_void) -> c_int,
            pub ops_open: Undeclared,
            pub tostr: Undeclared,
            pub ops_set: Undeclared,
        }

        pub struct fid_fabric {
            pub fid: fid,
            pub ops: *mut fi_ops_fabric,
            pub api_version: u32,
        }

        pub struct fi_ops_fabric {
            pub size: usize,
            pub domain: unsafe extern "C" fn(
                fabric: *mut fid_fabric,
                info: *mut fi_info,
                dom: *mut *mut fid_domain,
                context: *mut c_void,
            ) -> c_int,
            pub passive_ep: Undeclared,
            pub eq_open: Undeclared,
            pub wait_open: Undeclared,
            pub trywait: Undeclared,
            pub domain2: Undeclared,
        }

        pub struct fid_domain {
            pub fid: fid,
            pub ops: *mut fi_ops_domain,
            pub mr: *mut fi_ops_mr,
        }

        pub struct fi_ops_mr {
            pub size: usize,
            pub reg: unsafe extern "C" fn(
                fid: *mut fid,
                buf: *const c_void,
                len: usize,
                access: u64,
                offset: u64,
                requested_key: u64,
                flags: u64,
                mr: *mut *mut fid_mr,
                context: *mut c_void,
            ) -> c_int,
            pub regv: Undeclared,
            pub regattr: Undeclared,
        }

        pub struct fid_mr {
            pub fid: fid,
            pub mem_desc: *mut c_void,
            pub key: u64,
        }

        pub struct fi_ops_domain {
            pub size: usize,
            pub av_open: unsafe extern "C" fn(
                domain: *mut fid_domain,
                attr: *mut fi_av_attr,
                av: *mut *mut fid_av,
                context: *mut c_void,
            ) -> c_int,
            pub cq_open: unsafe extern "C" fn(
                domain: *mut fid_domain,
                attr: *mut fi_cq_attr,
                cq: *mut *mut fid_cq,
                context: *mut c_void,
            ) -> c_int,
            pub endpoint: unsafe extern "C" fn(
                domain: *mut fid_domain,
                info: *mut fi_info,
                ep: *mut *mut fid_ep,
                context: *mut c_void,
            ) -> c_int,
            pub scalable_ep: Undeclared,
            pub cntr_open: Undeclared,
            pub poll_open: Undeclared,
            pub stx_ctx: Undeclared,
            pub srx_ctx: Undeclared,
            pub query_atomic: Undeclared,
            pub query_collective: Undeclared,
            pub endpoint2: Undeclared,
        }

        pub struct fid_ep {
            pub fid: fid,
            pub ops: Undeclared,
            pub cm: *mut fi_ops_cm,
            pub msg: *mut fi_ops_msg,
            pub rma: *mut fi_ops_rma,
            pub tagged: Undeclared,
            pub atomic: *mut fi_ops_atomic,
            pub collective: Undeclared,
        }

        pub struct fi_ops_cm {
            pub size: usize,
            pub setname: Undeclared,
            pub getname: unsafe extern "C" fn(fid: *mut fid, addr: *mut c_void, addrlen: *mut usize) -> c_int,
            pub getpeer: Undeclared,
            pub connect: Undeclared,
            pub listen: Undeclared,
            pub accept: Undeclared,
            pub reject: Undeclared,
            pub shutdown: Undeclared,
            pub join: Undeclared,
        }

        pub struct fi_ops_msg {
            pub size: usize,
            pub recv: unsafe extern "C" fn(
                ep: *mut fid_ep,
                buf: *mut c_void,
                len: usize,
                desc: *mut c_void,
                src_addr: fi_addr_t,
                context: *mut c_void,
            ) -> isize,
            pub recvv: Undeclared,
            pub recvmsg: Undeclared,
            pub send: unsafe extern "C" fn(
                ep: *mut fid_ep,
                buf: *const c_void,
                len: usize,
                desc: *mut c_void,
                dest_addr: fi_addr_t,
                context: *mut c_void,
            ) -> isize,
            pub sendv: Undeclared,
            pub sendmsg: Undeclared,
            pub inject:
                unsafe extern "C" fn(ep: *mut fid_ep, buf: *const c_void, len: usize, dest_addr: fi_addr_t) -> isize,
            pub senddata: Undeclared,
            pub injectdata: Undeclared,
        }

        pub struct fi_ops_rma {
            pub size: usize,
            pub read: Undeclared,
            pub readv: Undeclared,
            pub readmsg: unsafe extern "C" fn(ep: *mut fid_ep, msg: *const fi_msg_rma, flags: u64) -> isize,
            pub write: Undeclared,
            pub writev: Undeclared,
            pub writemsg: unsafe extern "C" fn(ep: *mut fid_ep, msg: *const fi_msg_rma, flags: u64) -> isize,
            pub inject: Undeclared,
            pub writedata: Undeclared,
            pub injectdata: Undeclared,
        }

        pub struct fi_ops_atomic {
            pub size: usize,
            pub write: Undeclared,
            pub writev: Undeclared,
            pub writemsg: Undeclared,
            pub inject: Undeclared,
            pub readwrite: unsafe extern "C" fn(
                ep: *mut fid_ep,
                buf: *const c_void,
                count: usize,
                desc: *mut c_void,
                result: *mut c_void,
                result_desc: *mut c_void,
                dest_addr: fi_addr_t,
                addr: u64,
                key: u64,
                datatype: c_uint,
                op: c_uint,
                context: *mut c_void,
            ) -> isize,
            pub readwritev: Undeclared,
            pub readwritemsg: Undeclared,
            pub compwrite: Undeclared,
            pub compwritev: Undeclared,
            pub compwritemsg: Undeclared,
            pub writevalid: Undeclared,
            pub readwritevalid: Undeclared,
            pub compwritevalid: Undeclared,
        }

        pub struct fi_msg_rma {
            pub msg_iov: *const libc::iovec,
            pub desc: *mut *mut c_void,
            pub iov_count: usize,
            pub addr: fi_addr_t,
            pub rma_iov: *const fi_rma_iov,
            pub rma_iov_count: usize,
            pub context: *mut c_void,
            pub data: u64,
        }

        pub struct fi_rma_iov {
            pub addr: u64,
            pub len: usize,
            pub key: u64,
        }

        pub struct fid_av {
            pub fid: fid,
            pub ops: *mut fi_ops_av,
        }

        pub struct fi_ops_av {
            pub size: usize,
            pub insert: unsafe extern "C" fn(
                av: *mut fid_av,
                addr: *const c_void,
                count: usize,
                fi_addr: *mut fi_addr_t,
                flags: u64,
                context: *mut c_void,
            ) -> c_int,
            pub insertsvc: Undeclared,
            pub insertsym: Undeclared,
            pub remove: Undeclared,
            pub lookup: Undeclared,
            pub straddr: Undeclared,
            pub av_set: Undeclared,
        }

        pub struct fi_av_attr {
            pub r#type: c_uint,
            pub rx_ctx_bits: c_int,
            pub count: usize,
            pub ep_per_node: usize,
            pub name: *const c_char,
            pub map_addr: *mut c_void,
            pub flags: u64,
        }

        pub struct fid_cq {
            pub fid: fid,
            pub ops: *mut fi_ops_cq,
        }

        pub struct fi_ops_cq {
            pub size: usize,
            pub read: unsafe extern "C" fn(cq: *mut fid_cq, buf: *mut c_void, count: usize) -> isize,
            pub readfrom: Undeclared,
            pub readerr: unsafe extern "C" fn(cq: *mut fid_cq, buf: *mut fi_cq_err_entry, flags: u64) -> isize,
            pub sread: Undeclared,
            pub sreadfrom: Undeclared,
            pub signal: Undeclared,
            pub strerror: Undeclared,
        }

        pub struct fi_cq_attr {
            pub size: usize,
            pub flags: u64,
            pub format: c_uint,
            pub wait_obj: c_uint,
            pub signaling_vector: c_int,
            pub wait_cond: c_uint,
            pub wait_set: Undeclared,
        }

        pub struct fi_cq_msg_entry {
            pub op_context: *mut c_void,
            pub flags: u64,
            pub len: usize,
        }

        pub struct fi_cq_err_entry {
            pub op_context: *mut c_void,
            pub flags: u64,
            pub len: usize,
            pub buf: *mut c_void,
            pub data: u64,
            pub tag: u64,
            pub olen: usize,
            pub err: c_int,
            pub prov_errno: c_int,
            pub err_data: *mut c_void,
            pub err_data_size: usize,
        }

        pub struct fi_context2 {
            pub internal: [*mut c_void; 8],
        }
    }
}
