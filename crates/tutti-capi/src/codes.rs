//! Error codes: the predefined classes in the present ABI's numbers, and those that the program adds.
//!
//! A call returns the bare class, since programs compare codes with classes. So a code does not say which error it
//! came from, and its text gives an error's details only for as long as no other error has had that class.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use tutti_sys::Lock;

use crate::prelude::*;

/// For each code that has been returned: the message of all its errors, or `None` if they have differed.
static MESSAGES: Lock<BTreeMap<i32, Option<String>>> = Lock::new(BTreeMap::new());
static ADDED: Lock<BTreeMap<i32, Added>> = Lock::new(BTreeMap::new());
static LAST_CLASS: AtomicI32 = AtomicI32::new(0);

thread_local! {
    /// The message of this thread's latest error.
    static LATEST: RefCell<String> = const { RefCell::new(String::new()) };
}

/// A class that the program added is a code whose class is itself.
struct Added {
    class: i32,
    text: Option<Vec<u8>>,
}

/// The code of a class.
pub fn of(class: Class) -> i32 {
    let class = if class == Class::Errhandler && !crate::abi::abi().has_errhandler_class { Class::Arg } else { class };
    let found = constant::ERROR_CLASSES.iter().find(|(_, constant)| constant.standard() == class as i32);
    found.map_or(constant::ERR_UNKNOWN, |(_, constant)| *constant).get()
}

/// The name and the meaning of a predefined code.
pub fn predefined(code: i32) -> Option<(&'static str, &'static str)> {
    match constant::ERROR_CLASSES.iter().find(|(_, constant)| constant.get() == code) {
        Some((name, constant)) => {
            Some((name, Class::from_number(constant.standard()).map_or("error in the tool interface", Class::text)))
        }
        None if code == 0 => Some(("MPI_SUCCESS", "no error")),
        None if code == constant::ERR_LASTCODE.get() => Some(("MPI_ERR_LASTCODE", "last predefined error code")),
        None => None,
    }
}

pub fn remember(code: i32, message: &str) {
    if code == 0 {
        return;
    }
    let mut messages = MESSAGES.lock();
    let known = messages.entry(code).or_insert_with(|| Some(message.into()));
    if known.as_deref() != Some(message) {
        *known = None;
    }
    // A thread's destructors may call MPI after this variable has gone.
    let _ = LATEST.try_with(|latest| latest.replace(message.into()));
}

/// The text of the error that this thread has just been given `code` for.
pub fn latest_text(code: i32) -> Result<Vec<u8>> {
    match predefined(code) {
        Some((name, meaning)) => Ok(LATEST.with_borrow(|message| format!("{name}: {meaning}, in {message}")).into()),
        None => text(code),
    }
}

pub fn class(code: i32) -> Result<i32> {
    let added = || ADDED.lock().get(&code).map(|added| added.class);
    predefined(code).map(|_| code).or_else(added).ok_or_else(|| unknown(code))
}

pub fn text(code: i32) -> Result<Vec<u8>> {
    let Some((name, meaning)) = predefined(code) else {
        return ADDED
            .lock()
            .get(&code)
            .map(|added| added.text.clone().unwrap_or_default())
            .ok_or_else(|| unknown(code));
    };
    let text = match MESSAGES.lock().get(&code) {
        Some(Some(message)) => format!("{name}: {meaning}, in {message}"),
        _ => format!("{name}: {meaning}"),
    };
    Ok(text.into())
}

fn unknown(code: i32) -> Error {
    error!(Arg, "{code} is not an error code")
}

/// Adds a code to a class, or else a new class.
pub fn add(class: Option<i32>) -> Result<i32> {
    if let Some(class) = class {
        ensure!(class != 0 && self::class(class)? == class, Arg, "{class} is not an error class");
    }
    edit(|added| {
        let code = added.keys().next_back().map_or(constant::ERR_LASTCODE.get(), |&last| last) + 1;
        added.insert(code, Added { class: class.unwrap_or(code), text: None });
        Ok(code)
    })
}

pub fn remove(code: i32, is_class: bool) -> Result {
    edit(|added| {
        let entry = own(added, code)?;
        ensure!(
            (entry.class == code) == is_class,
            Arg,
            "{code} is not an error {}",
            ["code", "class"][is_class as usize]
        );
        ensure!(entry.text.is_none(), Other, "remove the string of {code} first");
        let members = added.iter().filter(|(member, entry)| entry.class == code && **member != code).count();
        ensure!(members == 0, Other, "remove the {members} codes of class {code} first");
        added.remove(&code);
        Ok(())
    })
}

/// Gives the earlier text.
pub fn replace_text(code: i32, text: Option<&[u8]>) -> Result<Option<Vec<u8>>> {
    edit(|added| Ok(std::mem::replace(&mut own(added, code)?.text, text.map(Into::into))))
}

fn own(added: &mut BTreeMap<i32, Added>, code: i32) -> Result<&mut Added> {
    added.get_mut(&code).ok_or_else(|| error!(Arg, "{code} is not an error code that the program has added"))
}

fn edit<T>(change: impl FnOnce(&mut BTreeMap<i32, Added>) -> T) -> T {
    let mut added = ADDED.lock();
    let result = change(&mut added);
    LAST_CLASS.store(added.values().map(|entry| entry.class).fold(constant::ERR_LASTCODE.get(), i32::max), Relaxed);
    result
}

/// The value of the attribute `MPI_LASTUSEDCODE`.
pub fn last_class() -> &'static AtomicI32 {
    edit(|_| &LAST_CLASS)
}
