//! This process's memory in a window.

use tutti_base::{Result, error};
use tutti_mem::Region;
use tutti_sys::Lock;

use super::attachments::Attachments;

pub(crate) enum Exposed {
    Fixed(Region),
    Dynamic(Lock<Attachments>),
}

impl Exposed {
    pub fn fixed(&self) -> Option<&Region> {
        match self {
            Exposed::Fixed(region) => Some(region),
            Exposed::Dynamic(_) => None,
        }
    }

    pub fn attachments(&self) -> Result<&Lock<Attachments>> {
        match self {
            Exposed::Fixed(_) => Err(error!(RmaFlavor, "the window is not dynamic")),
            Exposed::Dynamic(attachments) => Ok(attachments),
        }
    }

    /// `len` bytes at an offset, or at an address in a dynamic window, if they are all in the window. Every access that
    /// this process makes for another goes through here.
    #[inline]
    pub fn find(&self, offset: isize, len: usize) -> Option<Region> {
        let offset = offset as usize;
        match self {
            Exposed::Fixed(region) => (offset.checked_add(len)? <= region.len()).then(|| region.slice(offset, len)),
            Exposed::Dynamic(attachments) => attachments.lock().find(offset, len),
        }
    }
}
