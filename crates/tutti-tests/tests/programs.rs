//! The C programs in `programs/`.

include!(concat!(env!("OUT_DIR"), "/programs.rs"));
