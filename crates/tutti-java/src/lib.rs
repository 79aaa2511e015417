//! The native half of the Java bindings: memory, callbacks, and a way to call the C interface by name.
//!
//! `Native.java` declares these functions, and its package keeps their contracts. No other class can reach them.
#![allow(non_snake_case, unsafe_op_in_unsafe_fn)]

/// Calls a function of JNI's table.
macro_rules! jni {
    ($object:expr, $function:ident $(, $argument:expr)*) => {
        (**$object).$function.expect("every JVM has it")($object $(, $argument)*)
    };
}

mod callbacks;
mod library;
mod memory;
