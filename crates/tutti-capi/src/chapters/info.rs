//! Info objects, which work at any time, also before MPI starts.

use std::env;

use tutti_boot::Launch;

use super::environment::host_name;
use crate::prelude::*;

pub fn info_create(info: Out<Info>) -> Result {
    info.set(Info::default())
}

pub fn info_create_env(count: usize, words: Array<&CStr>, info: Out<Info>) -> Result {
    let words = (count > 0 && words.address() != 0).then(|| words.read(count)).transpose()?;
    info.set(environment(words.map(|words| words.iter().map(|word| word.to_string_lossy().into()).collect())))
}

/// The content of `MPI_INFO_ENV`, for the given command line or else the real one.
pub(crate) fn environment(words: Option<Vec<String>>) -> Info {
    let words = words.unwrap_or_else(|| env::args_os().map(|word| word.to_string_lossy().into()).collect());
    let launch = Launch::get().ok();
    let program = launch.map(|launch| launch.program().clone()).unwrap_or_default();
    let entries = [
        ("command", words.first().cloned()),
        ("argv", words.get(1..).map(|arguments| arguments.join(" "))),
        ("maxprocs", program.ranks.or(launch.map(Launch::size)).map(|ranks| ranks.to_string())),
        ("host", Some(host_name())),
        ("arch", Some(env::consts::ARCH.into())),
        ("wdir", program.folder.map(|folder| folder.display().to_string())),
        ("mpi_initial_errhandler", program.errhandler),
    ];
    let fits = |value: &String| (1..constant::MAX_INFO_VAL.unsigned()).contains(&value.len());
    entries.into_iter().filter_map(|(key, value)| Some((key, value.filter(fits)?))).collect()
}

pub fn info_dup(info: &InfoObject, copy: Out<InfoObject>) -> Result {
    copy.set(info.clone())
}

pub fn info_free(info: InOut<Handle<kind::Info>>) -> Result {
    info.take::<InfoObject>().map(drop)
}

fn checked_key(key: Option<&CStr>) -> Result<&[u8]> {
    let key = key.unwrap_or_default();
    let longest = constant::MAX_INFO_KEY.unsigned() - 1;
    ensure!((1..=longest).contains(&key.count_bytes()), InfoKey, "the key {key:?} does not have 1 to {longest} bytes");
    Ok(key.to_bytes())
}

fn value_of(info: &InfoObject, key: Option<&CStr>, found: Out<bool>) -> Result<Option<Vec<u8>>> {
    let value = info.get(checked_key(key)?);
    found.set(value.is_some())?;
    Ok(value)
}

pub fn info_set(info: &InfoObject, key: Option<&CStr>, value: Option<&CStr>) -> Result {
    let key = checked_key(key)?;
    let shown = key.escape_ascii();
    let longest = constant::MAX_INFO_VAL.unsigned();
    let value = value.ok_or_else(|| error!(InfoValue, "the value of {shown} is a null pointer"))?;
    ensure!(value.count_bytes() <= longest, InfoValue, "the value of {shown} is longer than {longest} bytes");
    info.set(key, value.to_bytes());
    Ok(())
}

pub fn info_delete(info: &InfoObject, key: Option<&CStr>) -> Result {
    let key = checked_key(key)?;
    ensure!(info.remove(key).is_some(), InfoNokey, "the key \"{}\" is not set", key.escape_ascii());
    Ok(())
}

pub fn info_get(info: &InfoObject, key: Option<&CStr>, longest: usize, text: OutString, found: Out<bool>) -> Result {
    if let Some(value) = value_of(info, key, found)? {
        text.write(value, longest + 1)?;
    }
    Ok(())
}

pub fn info_get_string(
    info: &InfoObject,
    key: Option<&CStr>,
    room: InOut<usize>,
    text: OutString,
    found: Out<bool>,
) -> Result {
    let Some(value) = value_of(info, key, found)? else { return Ok(()) };
    text.write(&value, room.get()?)?;
    room.set(value.len() + 1)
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
    text.write(key, constant::MAX_INFO_KEY.unsigned())?;
    Ok(())
}
