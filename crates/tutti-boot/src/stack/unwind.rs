//! The stack of the present thread, as bare addresses.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::Arc;

pub const MAX_FRAMES: usize = 64;
/// A thread remembers so many stacks of one height, and so many heights.
const MAX_REMEMBERED: usize = 256;

// What a step tells the unwinder.
const URC_NO_REASON: c_int = 0;
const URC_NORMAL_STOP: c_int = 4;

unsafe extern "C" {
    fn _Unwind_Backtrace(step: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int, walk: *mut c_void) -> c_int;
    fn _Unwind_GetIPInfo(context: *mut c_void, is_interrupted: &mut c_int) -> usize;
    fn _Unwind_GetCFA(context: *mut c_void) -> usize;
}

thread_local! {
    /// By the height of the stack.
    static REMEMBERED: RefCell<BTreeMap<usize, Vec<Remembered>>> = const { RefCell::new(BTreeMap::new()) };
}

struct Remembered {
    addresses: Arc<[usize]>,
    /// Where the stack holds each of them.
    slots: Vec<usize>,
}

pub(crate) struct Frame {
    /// Where the function goes on.
    pub address: usize,
    /// Whether a signal has stopped it there. Otherwise it has made a call just before.
    pub is_interrupted: bool,
    stack_pointer: usize,
}

struct Walk<'a> {
    visit: &'a mut dyn FnMut(Frame),
    depth: usize,
}

/// The return addresses of the caller's frame and of those around it, innermost first.
///
/// Unwinding takes microseconds. But a stack of a known height, with the same addresses in the same slots, is the same.
#[inline(never)]
pub(super) fn remembered_addresses() -> Arc<[usize]> {
    let marker = 0u8;
    let height = std::hint::black_box(&raw const marker).addr();
    let recall = |all: &RefCell<BTreeMap<usize, Vec<Remembered>>>| {
        Some(all.borrow().get(&height)?.iter().find(|stack| stack.is_present())?.addresses.clone())
    };
    if let Ok(Some(addresses)) = REMEMBERED.try_with(recall) {
        return addresses;
    }
    let mut addresses = Vec::new();
    let mut slots = Vec::new();
    walk(&mut |frame| {
        if frame.stack_pointer > height && frame.address != 0 {
            addresses.push(frame.address);
            slots.push(frame.stack_pointer - size_of::<usize>());
        }
    });
    let addresses: Arc<[usize]> = addresses.into();
    let stack = Remembered { addresses: addresses.clone(), slots };
    // Other processors than x86 keep the address elsewhere in the frame.
    if stack.is_present() {
        let _ = REMEMBERED.try_with(|all| remember(&mut all.borrow_mut(), height, stack));
    }
    addresses
}

fn remember(all: &mut BTreeMap<usize, Vec<Remembered>>, height: usize, stack: Remembered) {
    if all.len() >= MAX_REMEMBERED || all.get(&height).is_some_and(|stacks| stacks.len() >= MAX_REMEMBERED) {
        all.clear();
    }
    all.entry(height).or_default().push(stack);
}

impl Remembered {
    /// Only for a stack of the present thread and of the present height.
    fn is_present(&self) -> bool {
        // SAFETY: the slot is on this thread's stack. All slots before it have matched, so it is in a live frame.
        let read = |slot: usize| unsafe { ptr::with_exposed_provenance::<usize>(slot).read_volatile() };
        self.slots.iter().zip(&*self.addresses).all(|(slot, address)| read(*slot) == *address)
    }
}

/// Those of the present thread, innermost first.
pub fn return_addresses() -> Vec<usize> {
    let mut addresses = Vec::new();
    walk(&mut |frame| addresses.push(frame.address));
    addresses
}

/// Visits each frame, innermost first. It allocates nothing.
pub(crate) fn walk(visit: &mut dyn FnMut(Frame)) {
    let mut walk = Walk { visit, depth: 0 };
    // SAFETY: `step` gets the `Walk` that it expects, which outlives the call.
    unsafe { _Unwind_Backtrace(step, (&raw mut walk).cast()) };
}

unsafe extern "C" fn step(context: *mut c_void, walk: *mut c_void) -> c_int {
    let mut is_interrupted = 0;
    // SAFETY: the unwinder passes its own context.
    let address = unsafe { _Unwind_GetIPInfo(context, &mut is_interrupted) };
    // SAFETY: as above.
    let stack_pointer = unsafe { _Unwind_GetCFA(context) };
    // SAFETY: it passes on the pointer that it was given.
    let walk = unsafe { &mut *walk.cast::<Walk>() };
    (walk.visit)(Frame { address, is_interrupted: is_interrupted != 0, stack_pointer });
    walk.depth += 1;
    if walk.depth < MAX_FRAMES { URC_NO_REASON } else { URC_NORMAL_STOP }
}
