//! Which bytes of a file a process sees, and how its data is represented there.

use std::sync::Arc;

use tutti_datatype::{Basic, Buffer, Datatype};
use tutti_error::{Result, ensure, error};
use tutti_os::{Region, Span};

use crate::Data;

#[derive(Clone)]
pub enum Representation {
    Native,
    External32,
    User(Arc<dyn Conversion>),
}

/// A representation of the program's own.
pub trait Conversion: Send + Sync {
    /// The bytes that a predefined type takes in the file.
    fn extent(&self, datatype: &Datatype) -> Result<usize>;

    /// Converts the first `elements` of the data to or from `bytes`. Says false if they need no conversion.
    fn convert(&self, data: &Data, elements: usize, bytes: Span, writing: bool) -> Result<bool>;
}

pub struct View {
    pub displacement: u64,
    pub etype: Datatype,
    pub filetype: Datatype,
    pub representation: Representation,
    /// The file's own forms of the etype's size and of the filetype.
    pub(crate) unit: usize,
    tiling: Datatype,
}

impl Representation {
    /// A type of bytes with the layout that `datatype` has in the file.
    pub fn in_file(&self, datatype: &Datatype) -> Result<Datatype> {
        let bytes = |len| Datatype::from(Basic::Byte).contiguous(len);
        match self {
            Representation::Native => Ok(datatype.clone()),
            Representation::External32 => datatype.substitute(&mut |leaf| {
                if leaf.size() == 0 { Ok(leaf.clone()) } else { bytes(leaf.external32_size()) }
            }),
            Representation::User(user) => datatype
                .substitute(&mut |leaf| if leaf.size() == 0 { Ok(leaf.clone()) } else { bytes(user.extent(leaf)?) }),
        }
    }

    /// The bytes that the data takes in the file.
    pub(crate) fn len_of(&self, data: &Data) -> Result<usize> {
        self.in_file(&data.datatype)?.size_of(data.buffer.len() / data.datatype.size().max(1))
    }

    pub(crate) fn encode(&self, data: &Data) -> Result<Region> {
        let scratch = || self.len_of(data).map(Region::scratch);
        Ok(match self {
            Representation::Native => data.buffer.packed(),
            Representation::External32 => {
                scratch().inspect(|it| data.datatype.pack_external32(&data.buffer, it.span()))?
            }
            Representation::User(user) => {
                let (bytes, elements) = (scratch()?, data.datatype.elements_in(data.buffer.len()).unwrap_or(0));
                if user.convert(data, elements, bytes.span(), true)? { bytes } else { data.buffer.packed() }
            }
        })
    }

    /// Has `read` fill the file's form of the data, and gives how many bytes of the buffer that has filled.
    pub(crate) fn decode(&self, data: &Data, read: impl FnOnce(Span) -> Result<usize>) -> Result<usize> {
        if let (Representation::Native, Some(memory)) = (self, data.buffer.contiguous()) {
            return read(memory.span());
        }
        let bytes = Region::scratch(self.len_of(data)?);
        let bytes = bytes.span().slice(0, read(bytes.span())?);
        let unpack = |buffer: &Buffer| {
            let len = bytes.len().min(buffer.len());
            buffer.unpack(0, bytes.view().slice(0, len));
            len
        };
        Ok(match self {
            Representation::Native => unpack(&data.buffer),
            Representation::External32 => data.datatype.unpack_external32(bytes.view(), &data.buffer),
            Representation::User(user) => {
                let len = bytes.len() / self.in_file(&data.datatype)?.size().max(1) * data.datatype.size();
                if user.convert(data, data.datatype.elements_in(len).unwrap_or(0), bytes, false)? {
                    len
                } else {
                    unpack(&data.buffer)
                }
            }
        })
    }
}

impl View {
    pub fn new(displacement: u64, etype: Datatype, filetype: Datatype, representation: Representation) -> Result<View> {
        let (unit, tiling) = (representation.in_file(&etype)?.size(), representation.in_file(&filetype)?);
        ensure!(unit > 0, Type, "the etype is empty");
        ensure!(tiling.size().is_multiple_of(unit), Type, "the filetype does not consist of etypes");
        let starts = tiling.cursor(0, tiling.size())?.map(|run| run.0);
        ensure!(
            tiling.size() == 0 || [0].into_iter().chain(starts).is_sorted(),
            Io,
            "the displacements in a filetype must not be negative, and must not fall"
        );
        Ok(View { displacement, etype, filetype, representation, unit, tiling })
    }

    /// Whether a byte of the file is in the view twice, which only a view for reading allows.
    pub(crate) fn overlaps(&self) -> bool {
        let runs = self.tiling.cursor(0, self.tiling.size()).into_iter().flatten();
        !runs.flat_map(|(start, len)| [start, start + len as isize]).is_sorted()
    }

    /// The runs of the file that hold `len` bytes from an offset in etypes on.
    pub(crate) fn runs(&self, offset: u64, len: usize) -> Result<impl Iterator<Item = (u64, usize)> + Clone + use<>> {
        ensure!(len == 0 || self.tiling.size() > 0, Io, "the view of this rank is empty");
        let start =
            (offset as usize).checked_mul(self.unit).ok_or_else(|| error!(Arg, "offset {offset} is past any file"))?;
        let displacement = self.displacement;
        Ok(self.tiling.cursor(start, len)?.map(move |(at, len)| (displacement.wrapping_add_signed(at as i64), len)))
    }

    pub fn byte_offset(&self, offset: u64) -> Result<u64> {
        Ok(self.runs(offset, self.tiling.size().min(1))?.next().map_or(self.displacement, |run| run.0))
    }

    /// The offset of the first etype that starts at or after a byte.
    pub(crate) fn offset_at(&self, byte: u64) -> u64 {
        let (mut low, mut high) = (0, if self.tiling.size() == 0 { 0 } else { byte });
        while low < high {
            let middle = low.midpoint(high);
            (low, high) = if self.byte_offset(middle).is_ok_and(|start| start < byte) {
                (middle + 1, high)
            } else {
                (low, middle)
            };
        }
        low
    }
}
