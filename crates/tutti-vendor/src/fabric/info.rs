//! Asks libfabric which providers and devices suit Tutti.

use std::ffi::{CStr, c_char, c_int};
use std::ptr::{NonNull, null, null_mut};
use std::sync::Arc;

use super::sys::{self, Functions};
use crate::rdma::Wishes;

/// The oldest interface that has all that Tutti uses.
const API_VERSION: u32 = sys::fi_version(1, 9);

/// One `fi_info`, which names a provider and a device and has their attributes.
pub(super) struct Info {
    pub functions: Arc<Functions>,
    raw: NonNull<sys::fi_info>,
}

// SAFETY: it is plain data, which changes only through `&mut self`.
unsafe impl Send for Info {}
// SAFETY: as for `Send`.
unsafe impl Sync for Info {}

impl Functions {
    /// Turns a negative status into the library's words for it.
    #[inline]
    pub(super) fn check(&self, call: &str, status: isize) -> Result<usize, String> {
        if status >= 0 { Ok(status as usize) } else { Err(self.explain(call, status)) }
    }

    #[cold]
    pub(super) fn explain(&self, call: &str, status: isize) -> String {
        // SAFETY: it gives a static string for any number.
        let text = unsafe { CStr::from_ptr((self.fi_strerror)(status.unsigned_abs() as c_int)) };
        format!("{call}: {}", text.to_string_lossy())
    }
}

impl Info {
    /// Those that also have the capabilities `more`. The best comes first.
    pub fn find_all(functions: &Arc<Functions>, wishes: &Wishes, more: u64) -> Result<Vec<Info>, String> {
        let hints = Info::hints(functions, wishes, more)?;
        let mut list = null_mut();
        // SAFETY: the hints are whole.
        let status = unsafe { (functions.fi_getinfo)(API_VERSION, null(), null(), 0, hints.as_ptr(), &mut list) };
        if status as isize != -sys::FI_ENODATA {
            functions.check("fi_getinfo", status as isize)?;
        }
        let mut found = Vec::new();
        while let Some(raw) = NonNull::new(list) {
            // SAFETY: the list is ours, and each entry can be freed by itself once it is unlinked.
            list = unsafe { std::mem::replace(&mut (*raw.as_ptr()).next, null_mut()) };
            found.push(Info { functions: functions.clone(), raw });
        }
        Ok(found)
    }

    fn hints(functions: &Arc<Functions>, wishes: &Wishes, more: u64) -> Result<Info, String> {
        // SAFETY: with no original, it makes an empty one with all its parts.
        let raw = NonNull::new(unsafe { (functions.fi_dupinfo)(null()) }).ok_or("it is out of memory")?;
        // SAFETY: nothing else points to it or to its parts.
        unsafe {
            let hints = raw.as_ptr();
            (*hints).caps = sys::FI_MSG | sys::FI_RMA | more;
            // With neither, every provider will do for peers on this host.
            if wishes.has_remote_peers {
                (*hints).caps |= sys::FI_REMOTE_COMM | if wishes.has_local_peers { sys::FI_LOCAL_COMM } else { 0 };
            }
            (*hints).mode = sys::FI_CONTEXT | sys::FI_CONTEXT2;
            (*(*hints).ep_attr).r#type = sys::FI_EP_RDM;
            (*(*hints).tx_attr).op_flags = sys::FI_COMPLETION;
            let domain = (*hints).domain_attr;
            (*domain).threading = sys::FI_THREAD_DOMAIN;
            (*domain).data_progress = sys::FI_PROGRESS_MANUAL;
            (*domain).resource_mgmt = sys::FI_RM_ENABLED;
            // Without `FI_MR_LOCAL`, a provider registers local buffers itself, through its cache.
            (*domain).mr_mode = sys::FI_MR_VIRT_ADDR | sys::FI_MR_ALLOCATED | sys::FI_MR_PROV_KEY | sys::FI_MR_ENDPOINT;
        }
        Ok(Info { functions: functions.clone(), raw })
    }

    /// For calls that only read it.
    pub fn as_ptr(&self) -> *mut sys::fi_info {
        self.raw.as_ptr()
    }

    /// The core provider, and after a semicolon the one that is layered on it.
    pub fn provider(&self) -> &str {
        // SAFETY: every part is there, and its strings live as long as it does.
        unsafe { text((*(*self.as_ptr()).fabric_attr).prov_name) }
    }

    pub fn device(&self) -> &str {
        // SAFETY: as above.
        unsafe { text(self.domain().name) }
    }

    pub fn has_atomics(&self) -> bool {
        // SAFETY: it is whole.
        unsafe { (*self.as_ptr()).caps & sys::FI_ATOMIC != 0 }
    }

    pub fn domain(&self) -> &sys::fi_domain_attr {
        // SAFETY: every part is there, and lives as long as it does.
        unsafe { &*(*self.as_ptr()).domain_attr }
    }

    pub fn endpoint(&self) -> &sys::fi_ep_attr {
        // SAFETY: as above.
        unsafe { &*(*self.as_ptr()).ep_attr }
    }

    pub fn transmit(&self) -> &sys::fi_tx_attr {
        // SAFETY: as above.
        unsafe { &*(*self.as_ptr()).tx_attr }
    }

    /// Keeps the endpoints of this job apart from those of others, for the providers that take a UUID for that.
    pub fn set_job_key(&mut self, key: [u8; 16]) {
        // SAFETY: `fi_freeinfo` frees the key with `free`, and it has that many bytes.
        unsafe {
            let endpoint = (*self.as_ptr()).ep_attr;
            let copy = libc::malloc(key.len()).cast::<[u8; 16]>();
            if !copy.is_null() {
                copy.write(key);
                libc::free(std::mem::replace(&mut (*endpoint).auth_key, copy.cast()).cast());
                (*endpoint).auth_key_size = key.len();
            }
        }
    }
}

impl Drop for Info {
    fn drop(&mut self) {
        // SAFETY: the library has made it, and it is freed once.
        unsafe { (self.functions.fi_freeinfo)(self.as_ptr()) }
    }
}

/// # Safety
/// `name` is null, or a string that lives for `'a`.
unsafe fn text<'a>(name: *const c_char) -> &'a str {
    // SAFETY: the caller's promise.
    if name.is_null() { "" } else { unsafe { CStr::from_ptr(name) }.to_str().unwrap_or_default() }
}
