//! The unit of an opaque load or store.

/// What registers can hold. An address is given in two parts, since the instruction adds them for nothing.
pub trait Word: Copy {
    /// # Safety
    /// The bytes must be readable, and the processor must have registers of this type.
    unsafe fn load(from: *const u8, offset: usize) -> Self;

    /// # Safety
    /// The bytes must be writable, and the processor must have registers of this type.
    unsafe fn store(self, to: *mut u8, offset: usize);
}
