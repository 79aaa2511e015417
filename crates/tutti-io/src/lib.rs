//! MPI-IO. A file is an ordinary file, with nothing in it but the program's bytes, and no other file beside it.
//!
//! An access goes down through these modules, each of which uses only those below it:
//!
//! | Module | Job |
//! |---|---|
//! | `access` | Reads and writes: finds the position, and chooses between independent and two-phase I/O |
//! | `file` | The open file, and all calls that move no data |
//! | `shared` | The shared file pointer, and the lock of atomic mode |
//! | `two_phase` | Collective buffering: ranks send their data to aggregators, which write long runs |
//! | `hints` | What the program has asked for in an info object |
//! | `view`, `representation` | Which bytes of the file an access touches, and what they hold |
//! | `storage` | One rank's descriptor, and what its file system needs for consistency |
//! | `mode`, `run` | The access mode; a contiguous range of a file |
#![forbid(unsafe_code)]

mod access;
mod file;
mod hints;
mod mode;
mod representation;
mod run;
mod shared;
mod storage;
mod two_phase;
mod view;

pub use access::Position;
pub use file::{File, Whence};
pub use mode::{Direction, Mode};
pub use representation::{Conversion, Data, Representation};
pub use storage::delete;
pub use view::View;
