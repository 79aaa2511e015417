//! The predefined operations.

macro_rules! ops {
    ($($variant:ident = $number:literal, $name:literal;)*) => {
        /// A predefined operation. Its discriminant is its handle in the standard ABI.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op {
            $(#[doc = concat!("`", $name, "`")] $variant = $number,)*
        }

        impl Op {
            /// Every predefined operation.
            pub const ALL: &[Op] = &[$(Op::$variant),*];

            /// The name that C programs use, such as `MPI_SUM`.
            pub const fn name(self) -> &'static str {
                match self { $(Op::$variant => $name,)* }
            }

            /// The operation that `op as usize` turns into `number`.
            #[inline]
            pub const fn from_number(number: usize) -> Option<Op> {
                match number { $($number => Some(Op::$variant),)* _ => None }
            }
        }
    };
}

ops! {
    Sum = 0x21, "MPI_SUM";
    Min = 0x22, "MPI_MIN";
    Max = 0x23, "MPI_MAX";
    Prod = 0x24, "MPI_PROD";
    Band = 0x28, "MPI_BAND";
    Bor = 0x29, "MPI_BOR";
    Bxor = 0x2a, "MPI_BXOR";
    Land = 0x30, "MPI_LAND";
    Lor = 0x31, "MPI_LOR";
    Lxor = 0x32, "MPI_LXOR";
    Minloc = 0x38, "MPI_MINLOC";
    Maxloc = 0x39, "MPI_MAXLOC";
    Replace = 0x3c, "MPI_REPLACE";
    NoOp = 0x3d, "MPI_NO_OP";
}

impl Op {
    /// Whether the operands may change places. That fails only for the two that are meant for windows alone.
    #[inline]
    pub const fn commutative(self) -> bool {
        !matches!(self, Op::Replace | Op::NoOp)
    }
}
