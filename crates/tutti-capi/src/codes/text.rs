//! The texts of error codes.

use std::cell::RefCell;
use std::collections::BTreeMap;

use tutti_base::Result;
use tutti_sys::Lock;

use super::added;
use super::code::Code;
use super::predefined::{Description, predefined};

/// For each code that has been returned: the message of all its errors, or `None` if they have differed.
static MESSAGES: Lock<BTreeMap<Code, Option<String>>> = Lock::new(BTreeMap::new());

thread_local! {
    /// The message of this thread's latest error.
    static LATEST: RefCell<String> = const { RefCell::new(String::new()) };
}

/// Notes an error for which the program is given `code`.
pub fn remember(code: Code, message: &str) {
    if code.is_success() {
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

pub fn text(code: Code) -> Result<Vec<u8>> {
    let message = MESSAGES.lock().get(&code).cloned().flatten();
    text_with(code, message)
}

/// The text of the error that this thread has just been given `code` for.
pub fn latest_text(code: Code) -> Result<Vec<u8>> {
    text_with(code, Some(LATEST.with_borrow(String::clone)))
}

fn text_with(code: Code, message: Option<String>) -> Result<Vec<u8>> {
    let Some(Description { name, meaning }) = predefined(code) else { return added::text(code) };
    let text = match message {
        Some(message) => format!("{name}: {meaning}, in {message}"),
        None => format!("{name}: {meaning}"),
    };
    Ok(text.into())
}
