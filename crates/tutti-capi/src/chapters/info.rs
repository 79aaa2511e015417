//! Info objects, which work at any time, also before MPI starts.

use std::env;
use std::ffi::CStr;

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
    let entries = [
        ("command", words.first().cloned()),
        ("argv", words.get(1..).map(|arguments| arguments.join(" "))),
        ("maxprocs", Launch::get().ok().map(|launch| launch.size().to_string())),
        ("host", Some(host_name())),
        ("arch", Some(env::consts::ARCH.into())),
        ("wdir", env::current_dir().ok().map(|directory| directory.display().to_string())),
    ];
    let fits = |value: &String| (1..constant::MAX_INFO_VAL.unsigned()).contains(&value.len());
    entries.into_iter().filter_map(|(key, value)| Some((key, value.filter(fits)?))).collect()
}

pub fn info_dup(info: &InfoObject, copy: Out<Info>) -> Result {
    let info = info.0.lock().clone();
    copy.set(info)
}

pub fn info_free(info: InOut<Handle<kind::Info>>) -> Result {
    info.take::<InfoObject>().map(drop)
}

fn check(key: Option<&str>) -> Result<&str> {
    let (key, longest) = (key.unwrap_or_default(), constant::MAX_INFO_KEY.unsigned() - 1);
    ensure!((1..=longest).contains(&key.len()), InfoKey, "the key {key:?} does not have 1 to {longest} bytes");
    Ok(key)
}

fn value_of(info: &InfoObject, key: Option<&str>, found: Out<bool>) -> Result<Option<String>> {
    let value = info.0.lock().get(check(key)?).map(String::from);
    found.set(value.is_some()).map(|()| value)
}

pub fn info_set(info: &InfoObject, key: Option<&str>, value: Option<&str>) -> Result {
    let (key, longest) = (check(key)?, constant::MAX_INFO_VAL.unsigned());
    let value = value.ok_or_else(|| error!(InfoValue, "the value of {key} is a null pointer"))?;
    ensure!(value.len() <= longest, InfoValue, "the value of {key} is longer than {longest} bytes");
    info.0.lock().set(key, value);
    Ok(())
}

pub fn info_delete(info: &InfoObject, key: Option<&str>) -> Result {
    let key = check(key)?;
    info.0.lock().remove(key).map(drop).ok_or_else(|| error!(InfoNokey, "the key {key:?} is not set"))
}

pub fn info_get(info: &InfoObject, key: Option<&str>, longest: usize, text: OutString, found: Out<bool>) -> Result {
    value_of(info, key, found)?.map_or(Ok(()), |value| text.write(&value, longest + 1).map(drop))
}

pub fn info_get_string(
    info: &InfoObject,
    key: Option<&str>,
    room: InOut<usize>,
    text: OutString,
    found: Out<bool>,
) -> Result {
    let Some(value) = value_of(info, key, found)? else { return Ok(()) };
    text.write(&value, room.get()?)?;
    room.set(value.len() + 1)
}

pub fn info_get_valuelen(info: &InfoObject, key: Option<&str>, length: Out<usize>, found: Out<bool>) -> Result {
    value_of(info, key, found)?.map_or(Ok(()), |value| length.set(value.len()))
}

pub fn info_get_nkeys(info: &InfoObject, count: Out<usize>) -> Result {
    count.set(info.0.lock().iter().len())
}

pub fn info_get_nthkey(info: &InfoObject, index: usize, text: OutString) -> Result {
    let info = info.0.lock();
    let (key, _) = info.iter().nth(index).ok_or_else(|| error!(Arg, "n is {index}, but there are fewer keys"))?;
    text.write(key, constant::MAX_INFO_KEY.unsigned()).map(drop)
}
