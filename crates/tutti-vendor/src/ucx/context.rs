//! The process's context of UCX, which has the devices and the cache of registrations.

use std::ffi::{CStr, CString, c_uint};
use std::ptr::{null, null_mut};
use std::sync::Arc;

use tutti_mem::Region;
use tutti_sys::Library;

use super::log::{capture, quietly};
use super::sys::{self, Functions};
use crate::header::Extensible;

/// The oldest interface that has all that Tutti uses.
const API_MAJOR: c_uint = 1;
const API_MINOR: c_uint = 13;

pub(super) struct Context {
    pub functions: Functions,
    pub handle: sys::ucp_context_h,
}

// SAFETY: the context is made for workers on several threads, and so locks itself.
unsafe impl Send for Context {}
// SAFETY: as for `Send`.
unsafe impl Sync for Context {}

/// Registered memory. Dropping it leaves the registration in UCX's cache.
pub(super) struct Mapped {
    context: Arc<Context>,
    pub handle: sys::ucp_mem_h,
    _memory: Region,
}

impl Context {
    /// `defaults` are UCX's parameters. Each gives way to its variable in the environment.
    pub fn open(defaults: &[(&str, &str)], peers: u32, needs_atomics: bool) -> Result<Context, String> {
        // SAFETY: this is the system's UCX, which may be loaded at any time.
        let library = unsafe { Library::open("libucp.so.0") }?;
        let mut context = Context { functions: Functions::load(&library)?, handle: null_mut() };
        // SAFETY: the handler has the signature that the logger calls, and is removed with the context.
        unsafe { (context.functions.ucs_log_push_handler)(capture) };
        context.handle = quietly(|| context.init(defaults, peers, needs_atomics))?;
        Ok(context)
    }

    fn init(&self, defaults: &[(&str, &str)], peers: u32, needs_atomics: bool) -> Result<sys::ucp_context_h, String> {
        let functions = &self.functions;
        let mut config = null_mut();
        let mut handle = null_mut();
        // SAFETY: the parameters are integers and pointers, and the configuration is released after its last use.
        let status = unsafe {
            let mut parameters = Extensible::<sys::ucp_params_t>::zeroed();
            let fields = &mut parameters.fields;
            fields.field_mask = sys::UCP_PARAM_FIELD_FEATURES
                | sys::UCP_PARAM_FIELD_MT_WORKERS_SHARED
                | sys::UCP_PARAM_FIELD_ESTIMATED_NUM_EPS;
            fields.features =
                sys::UCP_FEATURE_AM | sys::UCP_FEATURE_RMA | if needs_atomics { sys::UCP_FEATURE_AMO64 } else { 0 };
            fields.mt_workers_shared = 1;
            fields.estimated_num_eps = peers as usize;
            self.check("ucp_config_read", (functions.ucp_config_read)(null(), null(), &mut config))?;
            for (name, value) in defaults.iter().filter(|(name, _)| std::env::var_os(format!("UCX_{name}")).is_none()) {
                let [name, value] = [name, value].map(|text| CString::new(*text).unwrap_or_default());
                (functions.ucp_config_modify)(config, name.as_ptr(), value.as_ptr()); // not every version has each
            }
            let status =
                (functions.ucp_init_version)(API_MAJOR, API_MINOR, parameters.as_mut_ptr(), config, &mut handle);
            (functions.ucp_config_release)(config);
            status
        };
        self.check("ucp_init", status)?;
        Ok(handle)
    }

    pub fn check(&self, call: &str, status: sys::ucs_status_t) -> Result<(), String> {
        if status == sys::UCS_OK { Ok(()) } else { Err(self.explain(call, status)) }
    }

    #[cold]
    pub fn explain(&self, call: &str, status: sys::ucs_status_t) -> String {
        // SAFETY: it gives a string for any number.
        let text = unsafe { CStr::from_ptr((self.functions.ucs_status_string)(status)) };
        format!("{call}: {}", text.to_string_lossy())
    }

    pub fn version(&self) -> String {
        // SAFETY: it gives a static string.
        unsafe { CStr::from_ptr((self.functions.ucp_get_version_string)()) }.to_string_lossy().into()
    }

    /// Each is a transport and a device, such as `rc_mlx5/mlx5_0:1`. UCX has no other way to list them than to print.
    pub fn resources(&self) -> Vec<String> {
        let mut start = null_mut();
        let mut len = 0;
        // SAFETY: closing the stream leaves a string in `start`, which is ours to free.
        let report = unsafe {
            let stream = libc::open_memstream(&mut start, &mut len);
            if stream.is_null() {
                return Vec::new();
            }
            (self.functions.ucp_context_print_info)(self.handle, stream);
            libc::fclose(stream);
            let report = CStr::from_ptr(start).to_string_lossy().into_owned();
            libc::free(start.cast());
            report
        };
        let lines = report.lines().filter(|line| line.contains(" resource "));
        lines.filter_map(|line| line.split_whitespace().last()).map(String::from).collect()
    }

    pub fn map(self: &Arc<Context>, memory: &Region) -> Result<Mapped, String> {
        let mut handle = null_mut();
        // SAFETY: the parameters are integers and pointers, and the memory is kept until it is unmapped.
        quietly(|| unsafe {
            let mut parameters = Extensible::<sys::ucp_mem_map_params_t>::zeroed();
            let fields = &mut parameters.fields;
            fields.field_mask = sys::UCP_MEM_MAP_PARAM_FIELD_ADDRESS
                | sys::UCP_MEM_MAP_PARAM_FIELD_LENGTH
                | sys::UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE;
            fields.address = memory.span().as_ptr().cast();
            fields.length = memory.len();
            fields.memory_type = sys::UCS_MEMORY_TYPE_HOST;
            self.check("ucp_mem_map", (self.functions.ucp_mem_map)(self.handle, parameters.as_mut_ptr(), &mut handle))
        })?;
        Ok(Mapped { context: self.clone(), handle, _memory: memory.clone() })
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: every worker and registration keeps the context, so none is left. The handler is the last pushed.
        unsafe {
            if !self.handle.is_null() {
                let _ = quietly(|| {
                    (self.functions.ucp_cleanup)(self.handle);
                    Ok(())
                });
            }
            (self.functions.ucs_log_pop_handler)();
        }
    }
}

impl Mapped {
    pub fn key(&self) -> Result<Vec<u8>, String> {
        let Context { functions, handle: context } = &*self.context;
        let mut start = null_mut();
        let mut len = 0;
        // SAFETY: the call gives a buffer of that length, which is released after it has been copied.
        unsafe {
            self.context
                .check("ucp_rkey_pack", (functions.ucp_rkey_pack)(*context, self.handle, &mut start, &mut len))?;
            let key = std::slice::from_raw_parts(start.cast::<u8>(), len).to_vec();
            (functions.ucp_rkey_buffer_release)(start);
            Ok(key)
        }
    }
}

impl Drop for Mapped {
    fn drop(&mut self) {
        // SAFETY: it is unmapped once, and no operation uses it any more.
        unsafe { (self.context.functions.ucp_mem_unmap)(self.context.handle, self.handle) };
    }
}
