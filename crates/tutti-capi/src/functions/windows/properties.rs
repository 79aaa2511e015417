//! The properties of windows.

use tutti_base::{Result, ensure};
use tutti_core::Info;

use crate::argument::Rank;
use crate::argument::{Out, Pointer};
use crate::codes::Code;
use crate::failure::Owner;
use crate::handle::{Handle, WithHandle, kind};
use crate::objects::{Errhandler, Flavor, NewGroup, WinObject, call_handler};

pub fn win_shared_query(
    window: &WinObject,
    rank: Rank,
    size: Out<usize>,
    unit: Out<usize>,
    base: Out<Pointer>,
) -> Result {
    ensure!(window.flavor != Flavor::Dynamic, RmaFlavor, "a dynamic window has no memory to ask about");
    let first_with_memory = || (0..window.comm().size()).find(|rank| window.part(*rank).len > 0).unwrap_or(0);
    let rank = window.peer(rank)?.unwrap_or_else(first_with_memory);
    unit.set(window.part(rank).unit)?;
    match window.memory_of(rank)? {
        Some(memory) if window.is_contiguous() || !memory.is_empty() => {
            size.set(memory.len())?;
            base.set(Pointer::to(memory.view().as_ptr()))
        }
        _ => {
            size.set(0)?;
            base.set(Pointer::NULL)
        }
    }
}

pub fn win_get_group(window: &WinObject, group: Out<NewGroup>) -> Result {
    group.set(NewGroup::new(window.comm().group().clone(), Handle::NULL))
}

pub fn win_set_info(window: &WinObject, info: Info) -> Result {
    window.set_hints(&info);
    Ok(())
}

pub fn win_get_info(window: &WinObject, info: Out<Info>) -> Result {
    info.set(window.hints())
}

pub fn win_set_errhandler(window: &WinObject, handler: WithHandle<Errhandler>) -> Result {
    window.handler.set::<kind::Win>(handler)
}

pub fn win_get_errhandler(window: &WinObject, handler: Out<Handle<kind::Errhandler>>) -> Result {
    window.handler.get(handler)
}

pub fn win_call_errhandler(window: WithHandle<WinObject>, code: Code) -> Result {
    call_handler(Owner::Win(window.handle()), code)
}
