//! What handles stand for, and the parts that several kinds of object share.

mod attributes;
mod comm;
mod counted;
mod datatype;
mod errhandler;
mod file;
mod info;
mod memory_kinds;
mod name;
mod op;
mod request;
mod session;
mod window;

pub use attributes::{Attributed, Attributes, Keyval, Value};
pub use comm::{CommObject, GroupObject, NewGroup, Tag, peer_of};
pub use counted::{Counted, Hold, References};
pub use datatype::{Committed, DatatypeObject, unless_empty};
pub use errhandler::{Errhandler, HandlerSlot, abort};
pub use file::FileObject;
pub use info::{Info, InfoObject};
pub use memory_kinds::{MEMORY_KINDS, accept_memory_assertion, granted_memory_kinds};
pub use name::Name;
pub use op::OpObject;
pub use request::*;
pub use session::*;
pub use window::{Flavor, WinObject};

use crate::prelude::*;

/// Declares which kind of handle an object has, and gives it a table.
macro_rules! table_of {
    ($object:ty, $kind:ident) => {
        type Kind = kind::$kind;

        #[inline(always)]
        fn table() -> &'static Table<$object> {
            static TABLE: Table<$object> = Table::new();
            &TABLE
        }
    };
}
pub(crate) use table_of;

/// Drops what the program left behind at the last finalize. Info objects and error handlers do not end with MPI.
fn release_all() {
    RequestObject::table().clear();
    MessageObject::table().clear();
    FileObject::table().clear();
    WinObject::table().clear();
    GroupObject::table().clear();
    CommObject::table().clear();
    DatatypeObject::release_all();
    OpObject::table().clear();
    Keyval::table().clear();
}
