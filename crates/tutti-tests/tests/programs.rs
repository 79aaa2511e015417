//! The C programs in `programs/`.

macro_rules! program {
    ($module:ident, $name:literal) => {
        mod $module {
            program!($name: standard Standard, mpich Mpich, ompi Ompi);
        }
    };
    ($name:literal: $($test:ident $abi:ident),*) => {
        $(#[test]
        fn $test() {
            tutti_tests::check_program($name, tutti_tests::Abi::$abi);
        })*
    };
}

include!(concat!(env!("OUT_DIR"), "/programs.rs"));
