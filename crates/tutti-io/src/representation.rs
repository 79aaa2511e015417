//! Data representations: how the program's data becomes the bytes of a file, and back.

use std::sync::Arc;

use tutti_base::{Result, error};
use tutti_datatype::{Basic, Buffer, Datatype};
use tutti_mem::{Region, Span};

use crate::mode::Direction;

/// The program's side of an access.
pub struct Data {
    pub buffer: Buffer,
    pub datatype: Datatype,
    /// The buffer and the datatype as the program gave them, which a [`Conversion`] hands back to it.
    pub raw_buffer: usize,
    pub raw_datatype: usize,
}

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
    fn convert(&self, data: &Data, elements: usize, bytes: Span, direction: Direction) -> Result<bool>;
}

impl Representation {
    /// A type of bytes with the layout that `datatype` has in the file.
    pub fn in_file(&self, datatype: &Datatype) -> Result<Datatype> {
        match self {
            Representation::Native => Ok(datatype.clone()),
            Representation::External32 => as_bytes(datatype, |basic| Ok(basic.external32_size())),
            Representation::User(conversion) => as_bytes(datatype, |basic| conversion.extent(basic)),
        }
    }

    /// The bytes that the data takes in the file.
    pub(crate) fn len_in_file(&self, data: &Data) -> Result<usize> {
        let count = data.buffer.len() / data.datatype.size().max(1);
        self.in_file(&data.datatype)?.size_of(count)
    }

    /// The bytes to write.
    pub(crate) fn encode(&self, data: &Data) -> Result<Region> {
        match self {
            Representation::Native => pack(&data.buffer),
            Representation::External32 => {
                let bytes = allocate(self.len_in_file(data)?)?;
                data.datatype.pack_external32(&data.buffer, bytes.span());
                Ok(bytes)
            }
            Representation::User(conversion) => {
                let bytes = allocate(self.len_in_file(data)?)?;
                let elements = data.datatype.elements_in(data.buffer.len()).unwrap_or(0);
                let is_converted = conversion.convert(data, elements, bytes.span(), Direction::Write)?;
                if is_converted { Ok(bytes) } else { pack(&data.buffer) }
            }
        }
    }

    /// Has `read` fetch the file's bytes and say how many there were. Gives how many bytes of the buffer they fill.
    pub(crate) fn decode(&self, data: &Data, read: impl FnOnce(Span) -> Result<usize>) -> Result<usize> {
        if let (Representation::Native, Some(memory)) = (self, data.buffer.contiguous()) {
            return read(memory.span());
        }
        let room = allocate(self.len_in_file(data)?)?;
        let bytes = room.span().slice(0, read(room.span())?);
        match self {
            Representation::Native => Ok(unpack(bytes, &data.buffer)),
            Representation::External32 => Ok(data.datatype.unpack_external32(bytes.view(), &data.buffer)),
            Representation::User(conversion) => {
                let count = bytes.len() / self.in_file(&data.datatype)?.size().max(1);
                let len = count * data.datatype.size();
                let elements = data.datatype.elements_in(len).unwrap_or(0);
                let is_converted = conversion.convert(data, elements, bytes, Direction::Read)?;
                Ok(if is_converted { len } else { unpack(bytes, &data.buffer) })
            }
        }
    }
}

/// Replaces each predefined type within `datatype` by so many bytes.
fn as_bytes(datatype: &Datatype, len_of: impl Fn(&Datatype) -> Result<usize>) -> Result<Datatype> {
    datatype.substitute(&mut |basic| {
        if basic.size() == 0 { Ok(basic.clone()) } else { Datatype::from(Basic::Byte).contiguous(len_of(basic)?) }
    })
}

fn allocate(len: usize) -> Result<Region> {
    Region::try_scratch(len).ok_or_else(|| error!(NoMem, "no memory to convert {len} bytes of a file"))
}

fn pack(buffer: &Buffer) -> Result<Region> {
    if let Some(memory) = buffer.contiguous() {
        return Ok(memory.clone());
    }
    let bytes = allocate(buffer.len())?;
    buffer.pack(0, bytes.span());
    Ok(bytes)
}

fn unpack(bytes: Span, buffer: &Buffer) -> usize {
    let len = bytes.len().min(buffer.len());
    buffer.unpack(0, bytes.view().slice(0, len));
    len
}
