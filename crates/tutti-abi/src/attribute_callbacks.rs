//! The predefined attribute callbacks of C.

/// Exports one of them, for an ABI in which those are real functions.
#[macro_export]
macro_rules! predefined_callback {
    (NULL_DELETE $name:ident) => {
        #[unsafe(no_mangle)]
        extern "C" fn $name(_object: usize, _key: i32, _value: usize, _state: usize) -> i32 {
            0
        }
    };
    (NULL_COPY $name:ident) => {
        #[unsafe(no_mangle)]
        extern "C" fn $name(_: usize, _key: i32, _state: usize, _value: usize, _copy: usize, keep: &mut i32) -> i32 {
            *keep = 0;
            0
        }
    };
    (DUP $name:ident) => {
        #[unsafe(no_mangle)]
        extern "C" fn $name(_: usize, _key: i32, _state: usize, value: usize, copy: &mut usize, keep: &mut i32) -> i32 {
            *copy = value;
            *keep = 1;
            0
        }
    };
}
