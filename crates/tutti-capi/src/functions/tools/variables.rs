//! Control variables: the parameters. They can be written while MPI is not running.

use tutti_base::Result;
use tutti_settings::{PARAMETERS, Parameter, Settings};

use super::common::{
    ToolHandles, ToolResult, give_index, give_number, give_string, item_at, set_if_wanted, tool_error,
};
use crate::abi::Constant;
use crate::argument::{InOut, Out, OutString, Pointer, UntypedBuffer, Unused};
use crate::constant;
use crate::handle::{Handle, kind};
use crate::objects::{initial_settings, runtime, set_initial_settings};

/// The room for a value that is text.
const TEXT_BYTES: usize = 1024;

static HANDLES: ToolHandles<&Parameter> = ToolHandles::new(constant::T_ERR_INVALID_HANDLE);

fn is_number(parameter: &Parameter) -> bool {
    parameter.number(&Settings::default()).is_some()
}

pub fn t_cvar_get_num(number: Out<usize>) -> ToolResult {
    give_number(PARAMETERS.len(), number)
}

pub fn t_cvar_get_index(name: &str, index: Out<usize>) -> ToolResult {
    give_index(PARAMETERS, |parameter| parameter.name == name, index)
}

pub fn t_cvar_get_info(
    index: i32,
    name: OutString,
    name_len: Option<InOut<usize>>,
    verbosity: Option<Out<Constant>>,
    datatype: Option<Out<Handle<kind::Datatype>>>,
    enumeration: Option<Out<Pointer>>,
    help: OutString,
    help_len: Option<InOut<usize>>,
    bind: Option<Out<Constant>>,
    scope: Option<Out<Constant>>,
) -> ToolResult {
    let parameter = item_at(PARAMETERS, index)?;
    give_string(parameter.name, name, name_len)?;
    set_if_wanted(verbosity, constant::T_VERBOSITY_USER_BASIC)?;
    set_if_wanted(datatype, if is_number(parameter) { constant::INT } else { constant::CHAR })?;
    set_if_wanted(enumeration, Pointer::NULL)?;
    give_string(parameter.help(), help, help_len)?;
    set_if_wanted(bind, constant::T_BIND_NO_OBJECT)?;
    // The scope must never change, and tools expect to write a variable of any other scope while MPI runs.
    set_if_wanted(scope, constant::T_SCOPE_READONLY)?;
    Ok(())
}

pub fn t_cvar_handle_alloc(index: i32, _object: Unused, handle: Out<Pointer>, count: Out<usize>) -> ToolResult {
    let parameter = item_at(PARAMETERS, index)?;
    count.set(if is_number(parameter) { 1 } else { TEXT_BYTES })?;
    Ok(handle.set(HANDLES.insert(parameter))?)
}

pub fn t_cvar_handle_free(handle: InOut<Pointer>) -> ToolResult {
    HANDLES.free(handle)
}

pub unsafe fn t_cvar_read(handle: Pointer, buffer: UntypedBuffer) -> ToolResult {
    let parameter = HANDLES.with(handle, |parameter| Ok(*parameter))?;
    let settings = match runtime() {
        Ok(runtime) => runtime.process.settings().clone(),
        Err(_) => initial_settings()?,
    };
    if let Some(number) = parameter.number(&settings) {
        return Ok(buffer.write(&(number as i32).to_ne_bytes())?);
    }
    let mut text = parameter.get(&settings).into_bytes();
    text.truncate(TEXT_BYTES - 1);
    text.push(0);
    Ok(buffer.write(&text)?)
}

pub unsafe fn t_cvar_write(handle: Pointer, buffer: UntypedBuffer) -> ToolResult {
    let parameter = HANDLES.with(handle, |parameter| Ok(*parameter))?;
    let mut settings = initial_settings()?;
    let value =
        if is_number(parameter) { i32::from_ne_bytes(buffer.read_at(0)?).to_string() } else { read_text(buffer)? };
    parameter.set(&mut settings, &value).map_err(|_| tool_error(constant::T_ERR_INVALID))?;
    if runtime().is_ok_and(|runtime| *runtime.process.settings() != settings) {
        return Err(tool_error(constant::T_ERR_CVAR_SET_NOT_NOW));
    }
    set_initial_settings(settings);
    Ok(())
}

/// The buffer may end at the terminator, so it is read a byte at a time.
unsafe fn read_text(buffer: UntypedBuffer) -> Result<String> {
    let mut text = Vec::new();
    while text.len() < TEXT_BYTES {
        match buffer.read_at(text.len())? {
            [0] => break,
            [byte] => text.push(byte),
        }
    }
    Ok(String::from_utf8_lossy(&text).into())
}
