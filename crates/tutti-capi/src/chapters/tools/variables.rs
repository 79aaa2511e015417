//! Control variables: the parameters. They can be written while MPI is not running.

use tutti_settings::{PARAMETERS, Parameter, Settings};
use tutti_sys::Lock;

use super::{Answer, Handles, count, index_of, nth, offer, refusal, text};
use crate::prelude::*;

/// The room for a value that is text.
const TEXT_BYTES: usize = 1024;

static WRITTEN: Lock<Option<Settings>> = Lock::new(None);
static HANDLES: Handles<&Parameter> = Handles::new(constant::T_ERR_INVALID_HANDLE);

/// The settings with which MPI starts.
pub(crate) fn settings() -> Result<Settings> {
    WRITTEN.lock().clone().map_or_else(Settings::load, Ok)
}

fn is_number(parameter: &Parameter) -> bool {
    parameter.number(&Settings::default()).is_some()
}

pub fn t_cvar_get_num(out: Out<usize>) -> Answer {
    count(PARAMETERS.len(), out)
}

pub fn t_cvar_get_index(name: &str, index: Out<usize>) -> Answer {
    index_of(PARAMETERS.iter().map(|parameter| parameter.name), name, index)
}

pub fn t_cvar_get_info(
    index: i32,
    name: OutString,
    name_room: Option<InOut<usize>>,
    verbosity: Option<Out<i32>>,
    datatype: Option<Out<Handle<kind::Datatype>>>,
    enumeration: Option<Out<Pointer>>,
    help: OutString,
    help_room: Option<InOut<usize>>,
    bind: Option<Out<i32>>,
    scope: Option<Out<i32>>,
) -> Answer {
    let parameter = nth(PARAMETERS, index)?;
    text(parameter.name, name, name_room).and(text(parameter.help(), help, help_room))?;
    offer(datatype, if is_number(parameter) { constant::INT } else { constant::CHAR })
        .and(offer(enumeration, Pointer(0)))?;
    offer(verbosity, constant::T_VERBOSITY_USER_BASIC.get()).and(offer(bind, constant::T_BIND_NO_OBJECT.get()))?;
    Ok(offer(scope, constant::T_SCOPE_ALL_EQ.get())?)
}

pub fn t_cvar_handle_alloc(index: i32, _: Unused, handle: Out<Pointer>, count: Out<usize>) -> Answer {
    let parameter = nth(PARAMETERS, index)?;
    count.set(if is_number(parameter) { 1 } else { TEXT_BYTES })?;
    HANDLES.insert(parameter, handle)
}

pub fn t_cvar_handle_free(handle: InOut<Pointer>) -> Answer {
    HANDLES.free(handle)
}

pub fn t_cvar_read(handle: Pointer, buf: Buf) -> Answer {
    let (parameter, settings) = (
        HANDLES.with(handle, |it| Ok(*it))?,
        runtime().map_or_else(|_| settings(), |it| Ok(it.process.settings().clone()))?,
    );
    let bytes = match parameter.number(&settings) {
        Some(number) => (number as i32).to_ne_bytes().into(),
        None => parameter.get(&settings).bytes().take(TEXT_BYTES - 1).chain([0]).collect::<Vec<u8>>(),
    };
    buf.bytes(bytes.len())?.span().write(0, &bytes);
    Ok(())
}

pub fn t_cvar_write(handle: Pointer, buf: Buf) -> Answer {
    let (parameter, mut settings) = (HANDLES.with(handle, |it| Ok(*it))?, settings()?);
    let byte = |index: usize| buf.bytes(index + 1).map(|bytes| bytes.view().slice(index, 1).to_vec()[0]);
    let value = match is_number(parameter) {
        true => i32::from_ne_bytes([byte(0)?, byte(1)?, byte(2)?, byte(3)?]).to_string(),
        false => String::from_utf8_lossy(&Vec::from_iter(
            (0..TEXT_BYTES).map_while(|it| byte(it).ok().filter(|byte| *byte != 0)),
        ))
        .into(),
    };
    parameter.set(&mut settings, &value).map_err(|_| refusal(constant::T_ERR_INVALID))?;
    if runtime().is_ok_and(|runtime| *runtime.process.settings() != settings) {
        return Err(refusal(constant::T_ERR_CVAR_SET_NOT_NOW));
    }
    *WRITTEN.lock() = Some(settings);
    Ok(())
}
