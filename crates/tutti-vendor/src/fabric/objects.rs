//! Opens and closes the objects that one endpoint of libfabric needs.

use std::ffi::{CStr, c_int};
use std::ptr::{null, null_mut};

use tutti_sys::{Library, keeping_signals};

use super::sys::{self, Functions};
use crate::header::Extensible;

const API_VERSION: u32 = sys::fi_version(1, 9);

pub fn open_library() -> Result<Library, String> {
    // SAFETY: this is the system's libfabric, which may be loaded at any time.
    keeping_signals(|| unsafe { Library::open("libfabric.so.1") })
}

/// An enabled endpoint for reliable datagrams, and what it is bound to.
pub struct Objects {
    functions: Functions,
    pub completion_queue: *mut sys::fid_cq,
    pub address_vector: *mut sys::fid_av,
    pub endpoint: *mut sys::fid_ep,
    /// Every open object, in the order of opening.
    opened: Vec<*mut sys::fid>,
}

impl Objects {
    pub fn open() -> Result<Objects, String> {
        let mut objects = Objects {
            functions: Functions::load(&open_library()?)?,
            completion_queue: null_mut(),
            address_vector: null_mut(),
            endpoint: null_mut(),
            opened: Vec::new(),
        };
        keeping_signals(|| {
            let providers = objects.find_providers()?;
            // SAFETY: the list comes from the library, and is freed once, after its last use.
            unsafe {
                let outcome = objects.open_all(providers);
                (objects.functions.fi_freeinfo)(providers);
                outcome
            }
        })?;
        Ok(objects)
    }

    /// Turns a negative status into the library's words for it.
    pub fn check(&self, call: &str, status: isize) -> Result<usize, String> {
        if status >= 0 {
            return Ok(status as usize);
        }
        // SAFETY: it gives a static string for any number.
        let text = unsafe { CStr::from_ptr((self.functions.fi_strerror)(-status as c_int)) };
        Err(format!("{call}: {}", text.to_string_lossy()))
    }

    /// A list of the providers that suit Tutti, the best first.
    fn find_providers(&self) -> Result<*mut sys::fi_info, String> {
        let mut providers = null_mut();
        // SAFETY: the library makes the hints with all their parts, and they are freed once.
        let status = unsafe {
            let hints = (self.functions.fi_dupinfo)(null());
            if hints.is_null() {
                return Err("it is out of memory".into());
            }
            (*hints).caps = sys::FI_MSG;
            (*hints).mode = sys::FI_CONTEXT | sys::FI_CONTEXT2;
            (*(*hints).ep_attr).r#type = sys::FI_EP_RDM;
            let domain = (*hints).domain_attr;
            (*domain).threading = sys::FI_THREAD_DOMAIN;
            (*domain).resource_mgmt = sys::FI_RM_ENABLED;
            // These modes of registration ask nothing of plain messages.
            (*domain).mr_mode = sys::FI_MR_VIRT_ADDR | sys::FI_MR_ALLOCATED | sys::FI_MR_PROV_KEY | sys::FI_MR_ENDPOINT;
            let status = (self.functions.fi_getinfo)(API_VERSION, null(), null(), 0, hints, &mut providers);
            (self.functions.fi_freeinfo)(hints);
            status
        };
        self.check("fi_getinfo", status as isize)?;
        Ok(providers)
    }

    /// # Safety
    /// `provider` comes from `fi_getinfo`.
    unsafe fn open_all(&mut self, provider: *mut sys::fi_info) -> Result<(), String> {
        // SAFETY: each call is on an object that is open. Attributes of zero leave the choice to the provider.
        unsafe {
            let fi_fabric = self.functions.fi_fabric;
            let fabric = self.open_one("fi_fabric", |fabric| fi_fabric((*provider).fabric_attr, fabric, null_mut()))?;
            let domain =
                self.open_one("fi_domain", |domain| ((*(*fabric).ops).domain)(fabric, provider, domain, null_mut()))?;
            let domain_ops = (*domain).ops;

            let mut queue_attributes = Extensible::<sys::fi_cq_attr>::zeroed();
            queue_attributes.fields.format = sys::FI_CQ_FORMAT_MSG;
            self.completion_queue = self.open_one("fi_cq_open", |queue| {
                ((*domain_ops).cq_open)(domain, queue_attributes.as_mut_ptr(), queue, null_mut())
            })?;
            let mut vector_attributes = Extensible::<sys::fi_av_attr>::zeroed();
            self.address_vector = self.open_one("fi_av_open", |vector| {
                ((*domain_ops).av_open)(domain, vector_attributes.as_mut_ptr(), vector, null_mut())
            })?;
            self.endpoint = self
                .open_one("fi_endpoint", |endpoint| ((*domain_ops).endpoint)(domain, provider, endpoint, null_mut()))?;

            let endpoint = self.endpoint.cast::<sys::fid>();
            let bind = (*(*endpoint).ops).bind;
            let status = bind(endpoint, self.completion_queue.cast(), sys::FI_TRANSMIT | sys::FI_RECV);
            self.check("fi_ep_bind", status as isize)?;
            let status = bind(endpoint, self.address_vector.cast(), 0);
            self.check("fi_ep_bind", status as isize)?;
            let status = ((*(*endpoint).ops).control)(endpoint, sys::FI_ENABLE, null_mut());
            self.check("fi_enable", status as isize)?;
        }
        Ok(())
    }

    /// # Safety
    /// If `open` succeeds, it has stored a new object, which begins with a `fid`.
    unsafe fn open_one<T>(&mut self, call: &str, open: impl FnOnce(*mut *mut T) -> c_int) -> Result<*mut T, String> {
        let mut object = null_mut();
        let status = open(&mut object);
        self.check(call, status as isize)?;
        self.opened.push(object.cast());
        Ok(object)
    }
}

impl Drop for Objects {
    fn drop(&mut self) {
        while let Some(object) = self.opened.pop() {
            // SAFETY: each is closed once, after all that were made from it.
            unsafe { ((*(*object).ops).close)(object) };
        }
    }
}
