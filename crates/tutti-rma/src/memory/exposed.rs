//! This process's memory in a window.

use tutti_base::{Result, error};
use tutti_datatype::{Buffer, Datatype};
use tutti_mem::Region;
use tutti_sys::Lock;

use super::attachments::Attachments;

pub(crate) enum Exposed {
    Fixed(Region),
    OnDevice(Buffer),
    Dynamic(Lock<Attachments>),
}

impl Exposed {
    /// The memory, if it is fixed and on the host.
    pub fn fixed(&self) -> Option<&Region> {
        match self {
            Exposed::Fixed(region) => Some(region),
            Exposed::OnDevice(_) | Exposed::Dynamic(_) => None,
        }
    }

    pub fn attachments(&self) -> Result<&Lock<Attachments>> {
        match self {
            Exposed::Fixed(_) | Exposed::OnDevice(_) => Err(error!(RmaFlavor, "the window is not dynamic")),
            Exposed::Dynamic(attachments) => Ok(attachments),
        }
    }

    /// `len` bytes at an offset, or at an address in a dynamic window, if they are all in the window and on the host.
    /// Every access that this process makes for another goes through here, or through [`Exposed::piece_at`].
    #[inline]
    pub fn find(&self, offset: isize, len: usize) -> Option<Region> {
        let offset = offset as usize;
        match self {
            Exposed::Fixed(region) => (offset.checked_add(len)? <= region.len()).then(|| region.slice(offset, len)),
            Exposed::OnDevice(_) => None,
            Exposed::Dynamic(attachments) => attachments.lock().find(offset, len),
        }
    }

    /// As [`Exposed::find`], or else on a device.
    pub fn find_anywhere(&self, offset: isize, len: usize) -> Option<Buffer> {
        if let Some(region) = self.find(offset, len) {
            return Some(region.into());
        }
        let (start, piece) = self.piece_at(offset as usize)?;
        piece.items(offset.wrapping_sub_unsigned(start), len, &Datatype::BYTE)
    }

    /// The run of the window's memory that an offset or an address is in, with the offset or the address of its start.
    pub fn piece_at(&self, offset: usize) -> Option<(usize, Buffer)> {
        let (start, piece) = match self {
            Exposed::Fixed(region) => (0, region.clone().into()),
            Exposed::OnDevice(run) => (0, run.clone()),
            Exposed::Dynamic(attachments) => attachments.lock().last_from(offset)?,
        };
        (offset - start < piece.len()).then_some((start, piece))
    }

    pub fn may_be_on_device(&self) -> bool {
        match self {
            Exposed::Fixed(_) => false,
            Exposed::OnDevice(_) => true,
            Exposed::Dynamic(attachments) => attachments.lock().has_had_device_memory,
        }
    }
}
