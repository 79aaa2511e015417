//! C's handle types, as markers.

use tutti_base::Class;

pub trait Kind: Copy + Eq + Send + Sync + 'static {
    const NAME: &str;
    /// The class of error for a bad handle.
    const CLASS: Class;
    /// The number of the null handle. Those of the other predefined handles follow, up to `END`.
    const NULL: u32;
    const END: u32;
}

macro_rules! kinds {
    ($($kind:ident: $name:literal, $class:ident, $null:literal..$end:literal;)*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum $kind {}

        impl Kind for $kind {
            const NAME: &str = $name;
            const CLASS: Class = Class::$class;
            const NULL: u32 = $null;
            const END: u32 = $end;
        }
    )*};
}

kinds! {
    Keyval: "attribute key", Keyval, 0x001..0x002;
    Op: "operation", Op, 0x020..0x100;
    Comm: "communicator", Comm, 0x100..0x108;
    Group: "group", Group, 0x108..0x110;
    Win: "window", Win, 0x110..0x118;
    File: "file", File, 0x118..0x120;
    Session: "session", Session, 0x120..0x128;
    Message: "message", Request, 0x128..0x130;
    Info: "info object", Info, 0x130..0x140;
    Errhandler: "error handler", Errhandler, 0x140..0x180;
    Request: "request", Request, 0x180..0x200;
    Datatype: "datatype", Type, 0x200..0x300;
}
