//! Making windows, and their properties.

pub(crate) mod accesses;
pub(crate) mod synchronization;

use tutti_rma::{Memory, Window};

use crate::prelude::callback::{CopyAttribute, DeleteAttribute};
use crate::prelude::*;

fn length(size: i64) -> Result<usize> {
    size.try_into().map_err(|_| error!(Size, "size is {size}, but cannot be negative"))
}

/// Gives the window's base.
fn make(
    comm: &CommObject,
    memory: Memory,
    unit: i64,
    flavor: Flavor,
    info: Info,
    new: Out<WinObject>,
) -> Result<Pointer> {
    ensure!(unit > 0, Disp, "disp_unit is {unit}, but must be positive");
    let window = WinObject::new(Window::new(comm, memory, unit as usize)?, flavor);
    let base = window.base();
    win_set_info(&window, info).and_then(|()| new.set(window)).map(|()| base)
}

pub fn win_create(base: Buf, size: i64, unit: i64, info: Info, comm: &CommObject, new: Out<WinObject>) -> Result {
    make(comm, Memory::Given(base.exposed(length(size)?)?), unit, Flavor::Create, info, new).map(drop)
}

pub fn win_allocate(
    size: i64,
    unit: i64,
    info: Info,
    comm: &CommObject,
    base: Out<Pointer>,
    new: Out<WinObject>,
) -> Result {
    let len = length(size)?;
    let memory = super::memory::for_window(len, &info)?.map_or(Memory::Allocated { len }, Memory::Given);
    base.set(make(comm, memory, unit, Flavor::Allocate, info, new)?)
}

pub fn win_allocate_shared(
    size: i64,
    unit: i64,
    info: Info,
    comm: &CommObject,
    base: Out<Pointer>,
    new: Out<WinObject>,
) -> Result {
    let contiguous = info.get("alloc_shared_noncontig") != Some("true");
    let memory = Memory::Shared { len: length(size)?, contiguous, alignment: super::memory::alignment(&info)? };
    base.set(make(comm, memory, unit, Flavor::Shared, info, new)?)
}

pub fn win_create_dynamic(info: Info, comm: &CommObject, new: Out<WinObject>) -> Result {
    make(comm, Memory::Dynamic, 1, Flavor::Dynamic, info, new).map(drop)
}

pub fn win_attach(window: &WinObject, base: Buf, size: i64) -> Result {
    window.attach(base.bytes(length(size)?)?)
}

pub fn win_detach(window: &WinObject, base: Buf) -> Result {
    window.detach(base.address())
}

pub fn win_shared_query(
    window: &WinObject,
    rank: i32,
    size: Out<usize>,
    unit: Out<usize>,
    base: Out<Pointer>,
) -> Result {
    ensure!(window.flavor != Flavor::Dynamic, RmaFlavor, "a dynamic window has no memory to ask about");
    let first_with_memory = || (0..window.comm().size()).find(|rank| window.part(*rank).len > 0).unwrap_or(0);
    let rank = window.peer(rank)?.unwrap_or_else(first_with_memory);
    let (len, address) =
        window.memory_of(rank).map(|it| (it.len(), it.view().as_ptr().expose_provenance())).unwrap_or_default();
    let is_apart = window.hints.lock().get("alloc_shared_noncontig") == Some("true");
    let address = if len == 0 && is_apart { 0 } else { address };
    size.set(len).and(unit.set(window.part(rank).unit)).and(base.set(Pointer(address)))
}

pub fn win_free(variable: InOut<Handle<kind::Win>>) -> Result<(), Failure> {
    let window = Live::<WinObject>::new(variable.get()?)?;
    window.close()?;
    window.delete_attributes()?;
    Ok(variable.take::<WinObject>().map(drop)?)
}

pub fn win_get_group(window: &WinObject, group: Out<NewGroup>) -> Result {
    group.set(NewGroup(window.comm().group().clone(), Handle::NULL))
}

pub fn win_set_info(window: &WinObject, info: Info) -> Result {
    let mut hints = window.hints.lock();
    for (key, value) in info.iter() {
        if !key.ends_with("memory_alloc_kinds") && hints.get(key).is_some() {
            hints.set(key, value);
        }
    }
    accept_memory_assertion(&info, &mut hints);
    Ok(())
}

pub fn win_get_info(window: &WinObject, info: Out<Info>) -> Result {
    let hints = window.hints.lock().clone();
    info.set(hints)
}

pub fn win_set_name(window: &WinObject, name: &CStr) -> Result {
    window.name.set(name);
    Ok(())
}

pub fn win_get_name(window: Option<&WinObject>, name: OutString, length: Out<usize>) -> Result {
    window.map_or(&Name::new("MPI_WIN_NULL"), |window| &window.name).get(name, length)
}

pub fn win_set_errhandler(window: &WinObject, handler: Live<Errhandler>) -> Result {
    window.handler.set::<kind::Win>(handler)
}

pub fn win_get_errhandler(window: &WinObject, handler: Out<Handle<kind::Errhandler>>) -> Result {
    window.handler.get(handler)
}

pub fn win_call_errhandler(window: Live<WinObject>, code: i32) -> Result {
    Owner::Win(window.handle).call_handler(code)
}

pub fn win_create_keyval(
    copy: Option<CopyAttribute>,
    delete: Option<DeleteAttribute>,
    key: Out<u32>,
    state: Pointer,
) -> Result {
    Keyval::create::<kind::Win>(copy, delete, key, state)
}

pub fn win_free_keyval(key: InOut<i32>) -> Result {
    Keyval::free::<kind::Win>(key)
}

pub fn win_set_attr(window: Live<WinObject>, key: i32, value: Pointer) -> Result<(), Failure> {
    window.set_attribute(key, value)
}

pub fn win_get_attr(window: Live<WinObject>, key: i32, value: Out<Pointer>, found: Out<bool>) -> Result {
    window.get_attribute(key, value, found)
}

pub fn win_delete_attr(window: Live<WinObject>, key: i32) -> Result<(), Failure> {
    window.delete_attribute(key)
}
