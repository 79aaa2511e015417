//! Opens and closes the objects that one endpoint of libfabric needs.

use std::ffi::c_int;
use std::hash::{BuildHasher, RandomState};
use std::ptr::null_mut;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tutti_mem::Region;

use super::info::Info;
use super::sys;
use crate::header::Extensible;
use crate::rdma::{Exported, Limits, Registration, Usage};

/// An enabled endpoint for reliable datagrams, in a domain of its own, and what it is bound to.
pub(super) struct Objects {
    pub info: Arc<Info>,
    domain: *mut sys::fid_domain,
    pub completion_queue: *mut sys::fid_cq,
    pub address_vector: *mut sys::fid_av,
    pub endpoint: *mut sys::fid_ep,
    /// These and the fabric, in the order of opening.
    opened: Vec<*mut sys::fid>,
    regions: FxHashMap<u64, (*mut sys::fid_mr, Region)>,
    /// It starts at random, as it makes the keys of a provider that has none of its own.
    last_region: u64,
}

impl Objects {
    pub fn open(info: Arc<Info>) -> Result<Objects, String> {
        let mut objects = Objects {
            info,
            domain: null_mut(),
            completion_queue: null_mut(),
            address_vector: null_mut(),
            endpoint: null_mut(),
            opened: Vec::new(),
            regions: FxHashMap::default(),
            last_region: RandomState::new().hash_one(0) >> 1,
        };
        objects.open_all()?;
        Ok(objects)
    }

    #[inline]
    pub fn check(&self, call: &str, status: isize) -> Result<usize, String> {
        self.info.functions.check(call, status)
    }

    pub fn address(&self) -> Result<Vec<u8>, String> {
        let mut name = vec![0; Limits::MAX_NAME];
        let mut len = name.len();
        // SAFETY: it stores at most `len` bytes.
        let status =
            unsafe { ((*(*self.endpoint).cm).getname)(self.endpoint.cast(), name.as_mut_ptr().cast(), &mut len) };
        self.check("fi_getname", status as isize)?;
        name.truncate(len);
        Ok(name)
    }

    pub fn register(&mut self, memory: &Region, usage: Usage) -> Result<(Registration, Exported), String> {
        let attributes = *self.info.domain();
        self.last_region += 1;
        let unused_bits = 64 - 8 * attributes.mr_key_size.clamp(1, 8);
        let wanted_key = self.last_region << unused_bits >> unused_bits;
        let access = match usage {
            Usage::Read => sys::FI_REMOTE_READ,
            Usage::ReadAndWrite => sys::FI_REMOTE_READ | sys::FI_REMOTE_WRITE,
        };
        let start = memory.view().as_ptr();
        let mut region = null_mut();
        // SAFETY: the memory is kept until the region is closed.
        let status = unsafe {
            let reg = (*(*self.domain).mr).reg;
            reg(self.domain.cast(), start.cast(), memory.len(), access, 0, wanted_key, 0, &mut region, null_mut())
        };
        self.check("fi_mr_reg", status as isize)?;
        let registration = Registration(self.last_region);
        self.regions.insert(registration.0, (region, memory.clone()));
        if attributes.mr_mode & sys::FI_MR_ENDPOINT != 0 {
            // SAFETY: both are open.
            let bound = unsafe { self.bind_and_enable(region.cast(), &[(self.endpoint.cast(), 0)]) };
            bound.inspect_err(|_| self.deregister(registration))?;
        }
        let address = if attributes.mr_mode & sys::FI_MR_VIRT_ADDR != 0 { start.addr() as u64 } else { 0 };
        // SAFETY: it is open. This is the inline function `fi_mr_key`.
        let key = unsafe { (*region).key };
        Ok((registration, Exported { address, key: key.to_le_bytes().into() }))
    }

    pub fn deregister(&mut self, registration: Registration) {
        if let Some((region, _memory)) = self.regions.remove(&registration.0) {
            // SAFETY: it is open, and is not used again.
            unsafe { close(region.cast()) };
        }
    }

    fn open_all(&mut self) -> Result<(), String> {
        let info = self.info.as_ptr();
        let fi_fabric = self.info.functions.fi_fabric;
        // SAFETY: each call is on an object that is open. Attributes of zero leave the choice to the provider.
        unsafe {
            let fabric = self.open_one("fi_fabric", |fabric| fi_fabric((*info).fabric_attr, fabric, null_mut()))?;
            let domain =
                self.open_one("fi_domain", |domain| ((*(*fabric).ops).domain)(fabric, info, domain, null_mut()))?;
            self.domain = domain;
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
            self.endpoint =
                self.open_one("fi_endpoint", |endpoint| ((*domain_ops).endpoint)(domain, info, endpoint, null_mut()))?;
            let parts =
                [(self.completion_queue.cast(), sys::FI_TRANSMIT | sys::FI_RECV), (self.address_vector.cast(), 0)];
            self.bind_and_enable(self.endpoint.cast(), &parts)
        }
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

    /// # Safety
    /// All the objects are open.
    unsafe fn bind_and_enable(&self, object: *mut sys::fid, parts: &[(*mut sys::fid, u64)]) -> Result<(), String> {
        // SAFETY: the caller's promise.
        unsafe {
            for &(part, flags) in parts {
                self.check("fi_bind", ((*(*object).ops).bind)(object, part, flags) as isize)?;
            }
            self.check("fi_enable", ((*(*object).ops).control)(object, sys::FI_ENABLE, null_mut()) as isize)?;
        }
        Ok(())
    }
}

/// # Safety
/// The object is open, and is not used again.
unsafe fn close(object: *mut sys::fid) {
    // SAFETY: the caller's promise.
    unsafe { ((*(*object).ops).close)(object) };
}

impl Drop for Objects {
    fn drop(&mut self) {
        let regions = self.regions.values().map(|(region, _)| region.cast());
        for object in regions.chain(self.opened.iter().rev().copied()) {
            // SAFETY: each is closed once, after all that were made from it or bound to it.
            unsafe { close(object) };
        }
    }
}
