//! Starting and ending the tool interface, and the conventions that all its functions share.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use tutti_base::{Result, error};
use tutti_sys::Lock;

use crate::abi::{Abi, Constant};
use crate::argument::{InOut, Out, OutString, Pointer, Unused};
use crate::codes::Code;
use crate::constant;
use crate::failure::Failure;
use crate::objects::ThreadLevel;

pub(super) type ToolResult<T = ()> = Result<T, Failure>;

/// No handle of the tool interface is as low as a constant of any ABI.
pub(super) const FIRST_HANDLE: usize = 4096;

/// The calls of `MPI_T_init_thread`, less those of `MPI_T_finalize`.
static USERS: AtomicUsize = AtomicUsize::new(0);

pub fn t_init_thread(required: ThreadLevel, provided: Out<ThreadLevel>) -> Result {
    USERS.fetch_add(1, Relaxed);
    provided.set(required)
}

pub fn t_finalize() -> ToolResult {
    match USERS.fetch_update(Relaxed, Relaxed, |users| users.checked_sub(1)) {
        Ok(_) => Ok(()),
        Err(_) => Err(tool_error(constant::T_ERR_NOT_INITIALIZED)),
    }
}

/// No variable has an enumeration, so no handle can be valid.
pub fn t_enum_get_info(_enumeration: Pointer, _num: Unused, _name: Unused, _name_len: Unused) -> ToolResult {
    check_initialized()?;
    Err(tool_error(constant::T_ERR_INVALID_HANDLE))
}

pub fn t_enum_get_item(
    enumeration: Pointer,
    _index: Unused,
    value: Unused,
    name: Unused,
    name_len: Unused,
) -> ToolResult {
    t_enum_get_info(enumeration, value, name, name_len)
}

pub(super) fn tool_error(code: Constant) -> Failure {
    Failure::from(error!(Other, "the tool interface refused the call"))
        .with_code(Code::new(code.standard(), Abi::Standard))
}

pub(super) fn is_initialized() -> bool {
    USERS.load(Relaxed) > 0
}

pub(super) fn check_initialized() -> ToolResult {
    if is_initialized() { Ok(()) } else { Err(tool_error(constant::T_ERR_NOT_INITIALIZED)) }
}

pub(super) fn item_at<T>(items: &[T], index: i32) -> ToolResult<&T> {
    check_initialized()?;
    items.get(index as usize).ok_or_else(|| tool_error(constant::T_ERR_INVALID_INDEX))
}

/// The body of `MPI_T_cvar_get_index` and its like.
pub(super) fn give_index<T>(items: &[T], is_wanted: impl Fn(&T) -> bool, index: Out<usize>) -> ToolResult {
    check_initialized()?;
    let found = items.iter().position(is_wanted).ok_or_else(|| tool_error(constant::T_ERR_INVALID_NAME))?;
    Ok(index.set(found)?)
}

/// The body of `MPI_T_cvar_get_num` and its like.
pub(super) fn give_number(number: usize, out: Out<usize>) -> ToolResult {
    check_initialized()?;
    Ok(out.set(number)?)
}

/// Stores a result that the tool may not want.
pub(super) fn set_if_wanted<T>(out: Option<Out<T>>, value: T) -> Result {
    match out {
        Some(out) => out.set(value),
        None => Ok(()),
    }
}

/// Returns a string, or only its length if there is no room. Both lengths include the terminator.
pub(super) fn give_string(text: &str, out: OutString, length: Option<InOut<usize>>) -> Result {
    let Some(length) = length else { return Ok(()) };
    let len = if out.is_null() || length.get()? == 0 { text.len() } else { out.write(text)? };
    length.set(len + 1)
}

/// The objects behind one of the tool interface's kinds of handle.
pub(super) struct ToolHandles<T> {
    pub objects: Lock<BTreeMap<usize, T>>,
    /// The error code for a handle that is not among them.
    invalid: Constant,
}

impl<T> ToolHandles<T> {
    pub const fn new(invalid: Constant) -> ToolHandles<T> {
        ToolHandles { objects: Lock::new(BTreeMap::new()), invalid }
    }

    pub fn insert(&self, object: T) -> Pointer {
        static NEXT: AtomicUsize = AtomicUsize::new(FIRST_HANDLE);
        let number = NEXT.fetch_add(1, Relaxed);
        self.objects.lock().insert(number, object);
        Pointer(number)
    }

    pub fn with<R>(&self, handle: Pointer, work: impl FnOnce(&mut T) -> ToolResult<R>) -> ToolResult<R> {
        check_initialized()?;
        work(self.objects.lock().get_mut(&handle.0).ok_or_else(|| tool_error(self.invalid))?)
    }

    pub fn remove(&self, handle: Pointer) -> ToolResult<T> {
        check_initialized()?;
        self.objects.lock().remove(&handle.0).ok_or_else(|| tool_error(self.invalid))
    }

    pub fn free(&self, variable: InOut<Pointer>) -> ToolResult {
        self.remove(variable.get()?)?;
        Ok(variable.set(Pointer::NULL)?)
    }
}
