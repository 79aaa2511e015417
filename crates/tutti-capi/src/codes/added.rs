//! The classes and codes that the program adds.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use tutti_base::{Error, Result, ensure, error};
use tutti_sys::Lock;

use super::predefined::predefined;
use crate::constant;

type Codes = BTreeMap<i32, Added>;

static ADDED: Lock<Codes> = Lock::new(BTreeMap::new());
static LAST_CLASS: AtomicI32 = AtomicI32::new(0);

/// A class that the program added is a code whose class is itself.
struct Added {
    class: i32,
    text: Option<Vec<u8>>,
}

/// The class of any code.
pub fn class(code: i32) -> Result<i32> {
    if predefined(code).is_some() {
        return Ok(code);
    }
    ADDED.lock().get(&code).map(|added| added.class).ok_or_else(|| unknown(code))
}

/// It is empty until the program sets it.
pub fn text(code: i32) -> Result<Vec<u8>> {
    let codes = ADDED.lock();
    let added = codes.get(&code).ok_or_else(|| unknown(code))?;
    Ok(added.text.clone().unwrap_or_default())
}

fn unknown(code: i32) -> Error {
    error!(Arg, "{code} is not an error code")
}

pub fn add_class() -> i32 {
    add(None)
}

pub fn add_code(class: i32) -> Result<i32> {
    ensure!(class != 0 && self::class(class)? == class, Arg, "{class} is not an error class");
    Ok(add(Some(class)))
}

fn add(class: Option<i32>) -> i32 {
    let mut codes = ADDED.lock();
    let code = codes.keys().next_back().copied().unwrap_or(constant::ERR_LASTCODE.get()) + 1;
    codes.insert(code, Added { class: class.unwrap_or(code), text: None });
    update_last_class(&codes);
    code
}

pub fn remove_class(class: i32) -> Result {
    let mut codes = ADDED.lock();
    ensure!(entry(&mut codes, class)?.class == class, Arg, "{class} is not an error class");
    remove(&mut codes, class)
}

pub fn remove_code(code: i32) -> Result {
    let mut codes = ADDED.lock();
    ensure!(entry(&mut codes, code)?.class != code, Arg, "{code} is not an error code");
    remove(&mut codes, code)
}

fn remove(codes: &mut Codes, code: i32) -> Result {
    ensure!(entry(codes, code)?.text.is_none(), Other, "remove the string of {code} first");
    let members = codes.iter().filter(|(member, added)| added.class == code && **member != code).count();
    ensure!(members == 0, Other, "remove the {members} codes of class {code} first");
    codes.remove(&code);
    update_last_class(codes);
    Ok(())
}

pub fn set_text(code: i32, text: &[u8]) -> Result {
    entry(&mut ADDED.lock(), code)?.text = Some(text.into());
    Ok(())
}

pub fn remove_text(code: i32) -> Result {
    let removed = entry(&mut ADDED.lock(), code)?.text.take();
    ensure!(removed.is_some(), Arg, "error code {code} has no string");
    Ok(())
}

fn entry(codes: &mut Codes, code: i32) -> Result<&mut Added> {
    codes.get_mut(&code).ok_or_else(|| error!(Arg, "{code} is not an error code that the program has added"))
}

/// The variable that the attribute `MPI_LASTUSEDCODE` points to.
pub fn last_class() -> &'static AtomicI32 {
    update_last_class(&ADDED.lock());
    &LAST_CLASS
}

fn update_last_class(codes: &Codes) {
    let classes = codes.values().map(|added| added.class);
    LAST_CLASS.store(classes.fold(constant::ERR_LASTCODE.get(), i32::max), Relaxed);
}
