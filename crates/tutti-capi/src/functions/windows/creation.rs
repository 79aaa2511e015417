//! Making and freeing windows, and giving them memory.

use tutti_base::{Result, ensure, error};
use tutti_core::Info;
use tutti_rma::{Memory, Window};

use crate::argument::{HandleVariable, Out, Pointer, UntypedBuffer};
use crate::failure::Failure;
use crate::objects::{CommObject, Flavor, WinObject, allocate_for_window, requested_alignment};

pub unsafe fn win_create(
    base: UntypedBuffer,
    size: i64,
    unit: i64,
    info: Info,
    comm: &CommObject,
    new: Out<WinObject>,
) -> Result {
    let memory = base.exposed(checked_size(size)?)?.into_contiguous().map_or_else(Memory::OnDevice, Memory::Given);
    new.set(create(comm, memory, unit, Flavor::Create, &info)?)
}

pub fn win_allocate(
    size: i64,
    unit: i64,
    info: Info,
    comm: &CommObject,
    base: Out<Pointer>,
    new: Out<WinObject>,
) -> Result {
    let len = checked_size(size)?;
    let memory = match allocate_for_window(len, &info)? {
        Some(block) => Memory::Given(block),
        None => Memory::Allocated { len },
    };
    let window = create(comm, memory, unit, Flavor::Allocate, &info)?;
    base.set(window.base())?;
    new.set(window)
}

pub fn win_allocate_shared(
    size: i64,
    unit: i64,
    info: Info,
    comm: &CommObject,
    base: Out<Pointer>,
    new: Out<WinObject>,
) -> Result {
    let memory = Memory::Shared {
        len: checked_size(size)?,
        contiguous: info.get("alloc_shared_noncontig") != Some("true"),
        alignment: requested_alignment(&info)?,
    };
    let window = create(comm, memory, unit, Flavor::Shared, &info)?;
    base.set(window.base())?;
    new.set(window)
}

pub fn win_create_dynamic(info: Info, comm: &CommObject, new: Out<WinObject>) -> Result {
    new.set(create(comm, Memory::Dynamic, 1, Flavor::Dynamic, &info)?)
}

pub unsafe fn win_attach(window: &WinObject, base: UntypedBuffer, size: i64) -> Result {
    window.attach(base.attached(checked_size(size)?)?)
}

pub fn win_detach(window: &WinObject, base: UntypedBuffer) -> Result {
    window.detach(base.address())
}

pub fn win_free(variable: HandleVariable<WinObject>) -> Result<(), Failure> {
    let window = variable.get()?;
    window.close()?;
    window.delete_attributes()?;
    variable.take()?;
    Ok(())
}

fn checked_size(size: i64) -> Result<usize> {
    size.try_into().map_err(|_| error!(Size, "size is {size}, but cannot be negative"))
}

fn create(comm: &CommObject, memory: Memory, unit: i64, flavor: Flavor, info: &Info) -> Result<WinObject> {
    ensure!(unit > 0, Disp, "disp_unit is {unit}, but must be positive");
    let window = WinObject::new(Window::new(comm, memory, unit as usize)?, flavor);
    window.set_hints(info);
    Ok(window)
}
