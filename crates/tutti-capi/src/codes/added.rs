//! The classes and codes that the program adds.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use tutti_base::{Error, Result, ensure, error};
use tutti_sys::Lock;

use super::code::Code;
use super::predefined::predefined;
use crate::abi::Abi;

/// By their offsets from `MPI_ERR_LASTCODE`.
type Codes = BTreeMap<i32, Added>;

static ADDED: Lock<Codes> = Lock::new(BTreeMap::new());
/// In each ABI.
static LAST_CLASS: [AtomicI32; 3] = [const { AtomicI32::new(0) }; 3];

/// A class that the program added is a code whose class is itself.
struct Added {
    class: Code,
    text: Option<Vec<u8>>,
}

impl Added {
    fn is_of(&self, class: Code) -> bool {
        self.class.offset() == class.offset()
    }
}

/// The class of any code, in the code's ABI.
pub fn class(code: Code) -> Result<i32> {
    if predefined(code).is_some() {
        return Ok(code.number);
    }
    ADDED.lock().get(&code.offset()).map(|added| added.class.number_in(code.abi)).ok_or_else(|| unknown(code))
}

/// It is empty until the program sets it.
pub fn text(code: Code) -> Result<Vec<u8>> {
    let codes = ADDED.lock();
    let added = codes.get(&code.offset()).ok_or_else(|| unknown(code))?;
    Ok(added.text.clone().unwrap_or_default())
}

fn unknown(code: Code) -> Error {
    error!(Arg, "{code} is not an error code")
}

pub fn add_class(abi: Abi) -> Code {
    add(None, abi)
}

pub fn add_code(class: Code) -> Result<Code> {
    ensure!(!class.is_success() && self::class(class)? == class.number, Arg, "{class} is not an error class");
    Ok(add(Some(class), class.abi))
}

fn add(class: Option<Code>, abi: Abi) -> Code {
    let mut codes = ADDED.lock();
    let offset = codes.keys().next_back().unwrap_or(&0) + 1;
    let code = Code::at_offset(offset, abi);
    codes.insert(offset, Added { class: class.unwrap_or(code), text: None });
    update_last_class(&codes);
    code
}

pub fn remove_class(class: Code) -> Result {
    let mut codes = ADDED.lock();
    ensure!(entry(&mut codes, class)?.is_of(class), Arg, "{class} is not an error class");
    remove(&mut codes, class)
}

pub fn remove_code(code: Code) -> Result {
    let mut codes = ADDED.lock();
    ensure!(!entry(&mut codes, code)?.is_of(code), Arg, "{code} is not an error code");
    remove(&mut codes, code)
}

fn remove(codes: &mut Codes, code: Code) -> Result {
    ensure!(entry(codes, code)?.text.is_none(), Other, "remove the string of {code} first");
    let members = codes.iter().filter(|(member, added)| added.is_of(code) && **member != code.offset()).count();
    ensure!(members == 0, Other, "remove the {members} codes of class {code} first");
    codes.remove(&code.offset());
    update_last_class(codes);
    Ok(())
}

pub fn set_text(code: Code, text: &[u8]) -> Result {
    entry(&mut ADDED.lock(), code)?.text = Some(text.into());
    Ok(())
}

pub fn remove_text(code: Code) -> Result {
    let removed = entry(&mut ADDED.lock(), code)?.text.take();
    ensure!(removed.is_some(), Arg, "error code {code} has no string");
    Ok(())
}

fn entry(codes: &mut Codes, code: Code) -> Result<&mut Added> {
    codes.get_mut(&code.offset()).ok_or_else(|| error!(Arg, "{code} is not an error code that the program has added"))
}

/// The variable that the attribute `MPI_LASTUSEDCODE` points to.
pub fn last_class(abi: Abi) -> &'static AtomicI32 {
    update_last_class(&ADDED.lock());
    &LAST_CLASS[abi as usize]
}

fn update_last_class(codes: &Codes) {
    let offset = codes.values().map(|added| added.class.offset()).fold(0, i32::max);
    for abi in Abi::ALL {
        LAST_CLASS[abi as usize].store(Code::at_offset(offset, abi).number, Relaxed);
    }
}
