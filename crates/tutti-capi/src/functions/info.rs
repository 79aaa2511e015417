//! Info objects, which work at any time, also before MPI starts.

use std::ffi::CStr;

use tutti_base::{Result, ensure, error};
use tutti_core::Info;

use crate::abi::Abi;
use crate::argument::{HandleVariable, InOut, Out, OutString, UnboundedArray};
use crate::constant;
use crate::objects::{InfoObject, environment_info};

pub fn info_create(info: Out<Info>) -> Result {
    info.set(Info::default())
}

pub unsafe fn info_create_env(argc: usize, argv: UnboundedArray<&CStr>, info: Out<Info>) -> Result {
    if argc == 0 || argv.is_null() {
        return info.set(environment_info(None));
    }
    let words = argv.to_vec(argc)?.iter().map(|word| word.to_string_lossy().into()).collect();
    info.set(environment_info(Some(words)))
}

pub fn info_dup(info: &InfoObject, copy: Out<InfoObject>) -> Result {
    copy.set(info.clone())
}

pub fn info_free(info: HandleVariable<InfoObject>) -> Result {
    info.take()?;
    Ok(())
}

fn checked_key(key: Option<&CStr>, abi: Abi) -> Result<&[u8]> {
    let key = key.unwrap_or_default();
    let longest = constant::MAX_INFO_KEY.unsigned(abi) - 1;
    ensure!((1..=longest).contains(&key.count_bytes()), InfoKey, "the key {key:?} does not have 1 to {longest} bytes");
    Ok(key.to_bytes())
}

fn value_of(info: &InfoObject, key: Option<&CStr>, found: Out<bool>) -> Result<Option<Vec<u8>>> {
    let value = info.get(checked_key(key, found.abi())?);
    found.set(value.is_some())?;
    Ok(value)
}

pub fn info_set(info: &InfoObject, key: Option<&CStr>, value: Option<&CStr>, abi: Abi) -> Result {
    let key = checked_key(key, abi)?;
    let shown = key.escape_ascii();
    let longest = constant::MAX_INFO_VAL.unsigned(abi);
    let value = value.ok_or_else(|| error!(InfoValue, "the value of {shown} is a null pointer"))?;
    ensure!(value.count_bytes() <= longest, InfoValue, "the value of {shown} is longer than {longest} bytes");
    info.set(key, value.to_bytes());
    Ok(())
}

pub fn info_delete(info: &InfoObject, key: Option<&CStr>, abi: Abi) -> Result {
    let key = checked_key(key, abi)?;
    ensure!(info.remove(key).is_some(), InfoNokey, "the key \"{}\" is not set", key.escape_ascii());
    Ok(())
}

pub fn info_get(info: &InfoObject, key: Option<&CStr>, _longest: usize, text: OutString, found: Out<bool>) -> Result {
    if let Some(value) = value_of(info, key, found)? {
        text.write(value)?;
    }
    Ok(())
}

pub fn info_get_string(
    info: &InfoObject,
    key: Option<&CStr>,
    capacity: InOut<usize>,
    text: OutString,
    found: Out<bool>,
) -> Result {
    let Some(value) = value_of(info, key, found)? else { return Ok(()) };
    text.write_and_measure(value, capacity)
}

pub fn info_get_valuelen(info: &InfoObject, key: Option<&CStr>, length: Out<usize>, found: Out<bool>) -> Result {
    let Some(value) = value_of(info, key, found)? else { return Ok(()) };
    length.set(value.len())
}

pub fn info_get_nkeys(info: &InfoObject, count: Out<usize>) -> Result {
    count.set(info.key_count())
}

pub fn info_get_nthkey(info: &InfoObject, index: usize, text: OutString) -> Result {
    let key = info.nth_key(index).ok_or_else(|| error!(Arg, "n is {index}, but there are fewer keys"))?;
    text.write(key)?;
    Ok(())
}
