//! The three ABIs, and how they differ.

/// A handle's number has this many bits. Predefined handles have the standard ABI's numbers.
pub(crate) const ID_BITS: u32 = 30;
pub(crate) const PREDEFINED_BITS: u32 = 10;
pub(crate) const PREDEFINED_IDS: usize = 1 << PREDEFINED_BITS;
/// The number of a value that is no handle at all.
pub(crate) const NO_ID: u32 = PREDEFINED_IDS as u32 - 1;

/// A binary interface of MPI, which is what `mpicc --abi` chooses.
#[repr(u8)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Abi {
    /// That of MPI 5.0, in `libmpi_abi.so.1`. Handles are pointers.
    Standard,
    /// That of MPICH and Intel MPI, in `libmpi.so.12`. Handles are `int`s.
    Mpich,
    /// That of Open MPI 4 and 5, in `libmpi.so.40`. Handles are pointers.
    OpenMpi,
}

pub(crate) struct Description {
    pub name: &'static str,
    /// Its version, if it is the standard's.
    pub version: Option<(i32, i32)>,
    /// Whether handles other than files are `int`s, and not pointers.
    pub int_handles: bool,
    /// The bits that are added to the number of an object that the program made.
    pub dynamic_tag: usize,
    /// Whether programs get away with one buffer on both sides of a collective.
    pub allows_aliased_buffers: bool,
    /// Whether operations such as `MPI_SUM` are defined for `MPI_BYTE`.
    pub allows_byte_arithmetic: bool,
    /// Whether programs have a name for `MPI_ERR_ERRHANDLER`.
    pub has_errhandler_class: bool,
    /// What Fortran adds to the key of a predefined attribute.
    pub fortran_key_offset: i32,
    pub status: StatusLayout,
}

/// Where an `MPI_Status` keeps its private fields, counted in `int`s.
pub(crate) struct StatusLayout {
    /// The low half of the number of bytes. The high half follows.
    pub count: usize,
    /// Without a field of its own, the flag is the lowest bit of the high half.
    pub cancelled: Option<usize>,
}

const STANDARD: Description = Description {
    name: "standard",
    version: Some((1, 0)),
    int_handles: false,
    dynamic_tag: 0,
    allows_aliased_buffers: false,
    allows_byte_arithmetic: false,
    has_errhandler_class: true,
    fortran_key_offset: 0,
    status: StatusLayout { count: 4, cancelled: Some(3) },
};

const MPICH: Description = Description {
    name: "MPICH",
    version: None,
    int_handles: true,
    // No predefined handle has both top bits set.
    dynamic_tag: 0b11 << 30,
    allows_aliased_buffers: false,
    allows_byte_arithmetic: false,
    has_errhandler_class: true,
    fortran_key_offset: 1,
    status: StatusLayout { count: 0, cancelled: None },
};

const OPEN_MPI: Description = Description {
    name: "Open MPI",
    version: None,
    int_handles: false,
    // Above every address.
    dynamic_tag: 1 << 60,
    allows_aliased_buffers: true,
    allows_byte_arithmetic: true,
    has_errhandler_class: false,
    fortran_key_offset: 0,
    status: StatusLayout { count: 4, cancelled: Some(3) },
};

impl Abi {
    /// In the order of the columns in the table of constants.
    pub(crate) const ALL: [Abi; 3] = [Abi::Standard, Abi::Mpich, Abi::OpenMpi];

    #[inline(always)]
    pub(crate) const fn description(self) -> &'static Description {
        &[STANDARD, MPICH, OPEN_MPI][self as usize]
    }

    /// Makes a copy of `work` for each ABI, in which that is a constant. It pays where many questions are asked.
    #[inline(always)]
    pub(crate) fn specialize<T>(self, work: impl FnOnce(Abi) -> T) -> T {
        match self {
            Abi::Standard => work(Abi::Standard),
            Abi::Mpich => work(Abi::Mpich),
            Abi::OpenMpi => work(Abi::OpenMpi),
        }
    }
}

/// A number of `mpi.h`, in each ABI.
#[derive(Clone, Copy)]
pub(crate) struct Constant(pub [i64; 3]);

impl Constant {
    #[inline(always)]
    pub fn wide(self, abi: Abi) -> i64 {
        let [standard, mpich, open_mpi] = self.0;
        match abi {
            Abi::Standard => standard,
            Abi::Mpich => mpich,
            Abi::OpenMpi => open_mpi,
        }
    }

    #[inline(always)]
    pub fn get(self, abi: Abi) -> i32 {
        self.wide(abi) as i32
    }

    /// For a sentinel address or a length.
    #[inline(always)]
    pub fn unsigned(self, abi: Abi) -> usize {
        self.wide(abi) as usize
    }

    /// Its value in the standard ABI, which the other crates use.
    pub fn standard(self) -> i32 {
        self.get(Abi::Standard)
    }

    /// The value in `to` of the one of `constants` that is `number` in `from`. Any other number stays as it is.
    pub fn translate(number: i32, constants: &[Constant], from: Abi, to: Abi) -> i32 {
        match constants.iter().find(|constant| constant.get(from) == number) {
            Some(constant) => constant.get(to),
            None => number,
        }
    }
}
