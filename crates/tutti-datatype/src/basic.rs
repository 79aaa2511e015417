//! The predefined datatypes, as 64-bit Linux and gfortran lay them out.

use Format::{Bfloat16, Double, Extended, Half, Quad, Single};
use Kind::{Complex, Logical, Marker, Pair, Real, Signed, Unsigned};

/// What the bytes of a predefined datatype mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Signed,
    Unsigned,
    Logical,
    Real(Format),
    Complex(Format),
    /// A value and its index.
    Pair(Basic, Basic),
    /// A bound, which holds no data.
    Marker,
}

/// A floating-point format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Half,
    /// The upper half of a `Single`.
    Bfloat16,
    Single,
    Double,
    /// The 80 bits of the x87, padded to 16 bytes.
    Extended,
    Quad,
}

const LONG_DOUBLE: Format = if cfg!(target_arch = "x86_64") { Extended } else { Quad };
const CHAR: Kind = if std::ffi::c_char::MIN == 0 { Unsigned } else { Signed };

macro_rules! basics {
    ($($variant:ident = $number:literal, $name:literal, $size:literal, $kind:expr;)*) => {
        /// A predefined datatype. Its discriminant is its handle in the standard ABI.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u16)]
        pub enum Basic {
            $(#[doc = concat!("`", $name, "`")] $variant = $number,)*
        }

        impl Basic {
            /// Every predefined datatype.
            pub const ALL: &[Basic] = &[$(Basic::$variant),*];

            /// The name that C programs use, such as `MPI_INT`.
            pub const fn name(self) -> &'static str {
                match self { $(Basic::$variant => $name,)* }
            }

            /// The type that `basic as usize` turns into `number`.
            #[inline]
            pub const fn from_number(number: usize) -> Option<Basic> {
                match number { $($number => Some(Basic::$variant),)* _ => None }
            }

            /// Bytes of data, without padding.
            #[inline]
            pub const fn size(self) -> usize {
                const SIZES: [u8; 1024] = {
                    let mut sizes = [0; 1024];
                    $(sizes[Basic::$variant as usize] = $size;)*
                    sizes
                };
                SIZES[self as usize] as usize
            }

            #[inline]
            pub(crate) const fn kind(self) -> Kind {
                match self { $(Basic::$variant => $kind,)* }
            }
        }
    };
}

basics! {
    Aint = 0x201, "MPI_AINT", 8, Signed;
    Count = 0x202, "MPI_COUNT", 8, Signed;
    Offset = 0x203, "MPI_OFFSET", 8, Signed;
    Lb = 0x204, "MPI_LB", 0, Marker;
    Ub = 0x205, "MPI_UB", 0, Marker;
    Packed = 0x207, "MPI_PACKED", 1, Unsigned;
    Short = 0x208, "MPI_SHORT", 2, Signed;
    Int = 0x209, "MPI_INT", 4, Signed;
    Long = 0x20a, "MPI_LONG", 8, Signed;
    LongLong = 0x20b, "MPI_LONG_LONG", 8, Signed;
    UnsignedShort = 0x20c, "MPI_UNSIGNED_SHORT", 2, Unsigned;
    Unsigned = 0x20d, "MPI_UNSIGNED", 4, Unsigned;
    UnsignedLong = 0x20e, "MPI_UNSIGNED_LONG", 8, Unsigned;
    UnsignedLongLong = 0x20f, "MPI_UNSIGNED_LONG_LONG", 8, Unsigned;
    Float = 0x210, "MPI_FLOAT", 4, Real(Single);
    CFloatComplex = 0x212, "MPI_C_FLOAT_COMPLEX", 8, Complex(Single);
    CxxFloatComplex = 0x213, "MPI_CXX_FLOAT_COMPLEX", 8, Complex(Single);
    Double = 0x214, "MPI_DOUBLE", 8, Real(Double);
    CDoubleComplex = 0x216, "MPI_C_DOUBLE_COMPLEX", 16, Complex(Double);
    CxxDoubleComplex = 0x217, "MPI_CXX_DOUBLE_COMPLEX", 16, Complex(Double);
    Logical = 0x218, "MPI_LOGICAL", 4, Logical;
    Integer = 0x219, "MPI_INTEGER", 4, Signed;
    Real = 0x21a, "MPI_REAL", 4, Real(Single);
    Complex = 0x21b, "MPI_COMPLEX", 8, Complex(Single);
    DoublePrecision = 0x21c, "MPI_DOUBLE_PRECISION", 8, Real(Double);
    DoubleComplex = 0x21d, "MPI_DOUBLE_COMPLEX", 16, Complex(Double);
    Character = 0x21e, "MPI_CHARACTER", 1, Unsigned;
    LongDouble = 0x220, "MPI_LONG_DOUBLE", 16, Real(LONG_DOUBLE);
    CLongDoubleComplex = 0x224, "MPI_C_LONG_DOUBLE_COMPLEX", 32, Complex(LONG_DOUBLE);
    CxxLongDoubleComplex = 0x225, "MPI_CXX_LONG_DOUBLE_COMPLEX", 32, Complex(LONG_DOUBLE);
    FloatInt = 0x228, "MPI_FLOAT_INT", 8, Pair(Basic::Float, Basic::Int);
    DoubleInt = 0x229, "MPI_DOUBLE_INT", 12, Pair(Basic::Double, Basic::Int);
    LongInt = 0x22a, "MPI_LONG_INT", 12, Pair(Basic::Long, Basic::Int);
    TwoInt = 0x22b, "MPI_2INT", 8, Pair(Basic::Int, Basic::Int);
    ShortInt = 0x22c, "MPI_SHORT_INT", 6, Pair(Basic::Short, Basic::Int);
    LongDoubleInt = 0x22d, "MPI_LONG_DOUBLE_INT", 20, Pair(Basic::LongDouble, Basic::Int);
    TwoReal = 0x230, "MPI_2REAL", 8, Pair(Basic::Real, Basic::Real);
    TwoDoublePrecision = 0x231, "MPI_2DOUBLE_PRECISION", 16, Pair(Basic::DoublePrecision, Basic::DoublePrecision);
    TwoInteger = 0x232, "MPI_2INTEGER", 8, Pair(Basic::Integer, Basic::Integer);
    TwoComplex = 0x233, "MPI_2COMPLEX", 16, Pair(Basic::Complex, Basic::Complex);
    TwoDoubleComplex = 0x234, "MPI_2DOUBLE_COMPLEX", 32, Pair(Basic::DoubleComplex, Basic::DoubleComplex);
    CBool = 0x238, "MPI_C_BOOL", 1, Logical;
    CxxBool = 0x239, "MPI_CXX_BOOL", 1, Logical;
    Wchar = 0x23c, "MPI_WCHAR", 4, Unsigned;
    Int8 = 0x240, "MPI_INT8_T", 1, Signed;
    Uint8 = 0x241, "MPI_UINT8_T", 1, Unsigned;
    Char = 0x243, "MPI_CHAR", 1, CHAR;
    SignedChar = 0x244, "MPI_SIGNED_CHAR", 1, Signed;
    UnsignedChar = 0x245, "MPI_UNSIGNED_CHAR", 1, Unsigned;
    Byte = 0x247, "MPI_BYTE", 1, Unsigned;
    Int16 = 0x248, "MPI_INT16_T", 2, Signed;
    Uint16 = 0x249, "MPI_UINT16_T", 2, Unsigned;
    Float16 = 0x24a, "MPIX_C_FLOAT16", 2, Real(Half);
    Bfloat16 = 0x24b, "MPIX_BFLOAT16", 2, Real(Bfloat16);
    Int32 = 0x250, "MPI_INT32_T", 4, Signed;
    Uint32 = 0x251, "MPI_UINT32_T", 4, Unsigned;
    Int64 = 0x258, "MPI_INT64_T", 8, Signed;
    Uint64 = 0x259, "MPI_UINT64_T", 8, Unsigned;
    Logical1 = 0x2c0, "MPI_LOGICAL1", 1, Logical;
    Integer1 = 0x2c1, "MPI_INTEGER1", 1, Signed;
    Logical2 = 0x2c8, "MPI_LOGICAL2", 2, Logical;
    Integer2 = 0x2c9, "MPI_INTEGER2", 2, Signed;
    Real2 = 0x2ca, "MPI_REAL2", 2, Real(Half);
    Logical4 = 0x2d0, "MPI_LOGICAL4", 4, Logical;
    Integer4 = 0x2d1, "MPI_INTEGER4", 4, Signed;
    Real4 = 0x2d2, "MPI_REAL4", 4, Real(Single);
    Complex4 = 0x2d3, "MPI_COMPLEX4", 4, Complex(Half);
    Logical8 = 0x2d8, "MPI_LOGICAL8", 8, Logical;
    Integer8 = 0x2d9, "MPI_INTEGER8", 8, Signed;
    Real8 = 0x2da, "MPI_REAL8", 8, Real(Double);
    Complex8 = 0x2db, "MPI_COMPLEX8", 8, Complex(Single);
    Logical16 = 0x2e0, "MPI_LOGICAL16", 16, Logical;
    Integer16 = 0x2e1, "MPI_INTEGER16", 16, Signed;
    Real16 = 0x2e2, "MPI_REAL16", 16, Real(Quad);
    Complex16 = 0x2e3, "MPI_COMPLEX16", 16, Complex(Double);
    Complex32 = 0x2eb, "MPI_COMPLEX32", 32, Complex(Quad);
    CBf16 = 0x2f9, "MPIX_C_BF16", 2, Real(Bfloat16);
}

impl Basic {
    /// The distance between the items of an array.
    #[inline]
    pub const fn extent(self) -> usize {
        // Only some pairs have padding, and it always brings them to a power of two.
        if self.is_padded() { self.size().next_power_of_two() } else { self.size() }
    }

    /// Its size, or 0 if it is padded. One look at a table gives both.
    #[inline]
    pub(crate) const fn plain_size(self) -> usize {
        const SIZES: [u8; 1024] = {
            let mut sizes = [0; 1024];
            let mut index = 0;
            while index < Basic::ALL.len() {
                let basic = Basic::ALL[index];
                sizes[basic as usize] = if basic.is_padded() { 0 } else { basic.size() as u8 };
                index += 1;
            }
            sizes
        };
        SIZES[self as usize] as usize
    }

    #[inline]
    pub(crate) const fn is_padded(self) -> bool {
        matches!(self, Basic::DoubleInt | Basic::LongInt | Basic::ShortInt | Basic::LongDoubleInt)
    }

    /// Whether it is an integer, a logical value or a byte.
    pub const fn is_integral(self) -> bool {
        matches!(self.kind(), Signed | Unsigned | Logical)
    }

    /// Whether the same bytes mean the same in both.
    pub fn is_stored_like(self, other: Basic) -> bool {
        self.size() == other.size() && self.kind() == other.kind()
    }

    /// The types of the value and of the index, if this is a pair.
    pub const fn members(self) -> Option<(Basic, Basic)> {
        match self.kind() {
            Pair(value, index) => Some((value, index)),
            _ => None,
        }
    }

    /// Whether arithmetic on it is exact.
    pub const fn is_integer(self) -> bool {
        matches!(self.kind(), Signed | Unsigned | Logical)
    }

    /// The pair of `value` and `index`, if MPI names one (`MPI_Type_get_value_index`).
    pub fn value_index(value: Basic, index: Basic) -> Option<Basic> {
        Basic::ALL.iter().copied().find(|pair| pair.members() == Some((value, index)))
    }

    /// Bytes in `external32`.
    pub const fn external32_size(self) -> usize {
        match (self, self.members()) {
            (_, Some((value, index))) => value.external32_size() + index.external32_size(),
            (Basic::Long | Basic::UnsignedLong | Basic::Wchar, _) => self.size() / 2,
            _ => self.size(),
        }
    }

    /// Where a C structure has a field of this type, after a first one of the type `first`.
    pub(crate) const fn offset_after(self, first: Basic) -> usize {
        first.size().next_multiple_of(self.alignment())
    }

    pub(crate) const fn alignment(self) -> usize {
        match self.kind() {
            Marker => 1,
            Complex(_) => self.size() / 2,
            Pair(value, _) if value.alignment() > 4 => value.alignment(),
            Pair(_, index) => index.alignment(),
            _ => self.size(),
        }
    }
}
