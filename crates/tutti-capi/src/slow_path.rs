//! A hint for the compiler.

/// Keeps the code of an unusual case out of its caller, and so out of the way of the usual one.
#[cold]
#[inline(never)]
pub fn slow_path<T>(work: impl FnOnce() -> T) -> T {
    work()
}
