//! The three binary interfaces.

/// A binary interface, numbered as the columns of the table of constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abi {
    Standard,
    Mpich,
    Ompi,
}

impl Abi {
    pub const ALL: [Abi; 3] = [Abi::Standard, Abi::Mpich, Abi::Ompi];

    /// The end of its crate's name.
    pub fn name(self) -> &'static str {
        match self {
            Abi::Standard => "standard",
            Abi::Mpich => "mpich",
            Abi::Ompi => "ompi",
        }
    }

    pub fn soname(self) -> &'static str {
        match self {
            Abi::Standard => "libmpi_abi.so.1",
            Abi::Mpich => "libmpi.so.12",
            Abi::Ompi => "libmpi.so.40",
        }
    }
}
