//! `MPI_Alloc_mem`.

use std::collections::BTreeMap;

use tutti_base::{Instrument, Result, ensure};
use tutti_core::Info;
use tutti_mem::Region;
use tutti_sys::Lock;

use crate::argument::{Out, Pointer};
use crate::instrument::origins;
use crate::objects::allocate;

/// By their addresses. They outlive MPI, since programs use and even free them after they have finalized.
static BLOCKS: Lock<BTreeMap<usize, Region>> = Lock::new(BTreeMap::new());

pub fn alloc_mem(len: usize, info: Info, base: Out<Pointer>) -> Result {
    let block = allocate(len, &info)?;
    let address = Pointer::to(block.view().as_ptr());
    BLOCKS.lock().insert(address.0, block);
    if Instrument::Check.is_on() {
        origins::record(origins::BLOCK, address.0);
    }
    base.set(address)
}

pub fn free_mem(Pointer(address): Pointer) -> Result {
    let block = BLOCKS.lock().remove(&address);
    ensure!(block.is_some() || address == 0, Base, "{address:#x} is not from MPI_Alloc_mem, or has been freed");
    origins::forget(origins::BLOCK, address);
    Ok(())
}
