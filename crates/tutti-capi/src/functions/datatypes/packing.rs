//! Packing and unpacking, in memory's representation and in `external32`.

use tutti_base::{Result, ensure};
use tutti_datatype::{Basic, Buffer, Datatype};

use crate::argument::{Count, InOut, Out, Size, UntypedBuffer};
use crate::objects::{CommObject, DatatypeObject, TypedBuffer};

pub unsafe fn pack(
    data: TypedBuffer,
    packed: UntypedBuffer,
    size: Count,
    position: InOut<usize>,
    _: &CommObject,
) -> Result {
    let data = data.get()?;
    with_next_bytes(packed, size, position, data.len(), &data, |part| part.copy_from(&data))
}

pub unsafe fn unpack(
    packed: UntypedBuffer,
    size: Count,
    position: InOut<usize>,
    data: TypedBuffer,
    _: &CommObject,
) -> Result {
    let data = data.get()?;
    with_next_bytes(packed, size, position, data.len(), &data, |part| data.copy_from(part))
}

pub fn pack_size(Count(count): Count, object: &DatatypeObject, _: &CommObject, size: Out<Size>) -> Result {
    size.set(Size(object.datatype.size_of(count)?))
}

pub unsafe fn pack_external(
    representation: &str,
    data: TypedBuffer,
    packed: UntypedBuffer,
    size: Count,
    position: InOut<usize>,
) -> Result {
    let datatype = data.datatype();
    let len = external_size(representation, data.count(), &datatype)?;
    let data = data.get()?;
    with_next_bytes(packed, size, position, len, &data, |part| {
        let bytes = part.packed();
        datatype.pack_external32(&data, bytes.span());
        if part.contiguous().is_none() {
            part.unpack(0, bytes.view());
        }
    })
}

pub unsafe fn unpack_external(
    representation: &str,
    packed: UntypedBuffer,
    size: Count,
    position: InOut<usize>,
    data: TypedBuffer,
) -> Result {
    let datatype = data.datatype();
    let len = external_size(representation, data.count(), &datatype)?;
    let data = data.get()?;
    with_next_bytes(packed, size, position, len, &data, |part| {
        datatype.unpack_external32(part.packed().view(), &data);
    })
}

pub fn pack_external_size(representation: &str, count: Count, object: &DatatypeObject, size: Out<usize>) -> Result {
    size.set(external_size(representation, count, &object.datatype)?)
}

fn external_size(representation: &str, Count(count): Count, datatype: &Datatype) -> Result<usize> {
    ensure!(representation == "external32", UnsupportedDatarep, "datarep is {representation:?}, not \"external32\"");
    // This refuses a count that is too large.
    datatype.size_of(count)?;
    Ok(count * datatype.external32_size())
}

/// Gives `work` the `len` bytes at `position` in a buffer of `size`, to copy to or from `data`, and moves the position past them.
unsafe fn with_next_bytes(
    packed: UntypedBuffer,
    Count(size): Count,
    position: InOut<usize>,
    len: usize,
    data: &Buffer,
    work: impl FnOnce(&Buffer),
) -> Result {
    let start = position.get()?;
    ensure!(start <= size, Arg, "the position {start} is past the end of the buffer, which has {size} bytes");
    ensure!(len <= size - start, Truncate, "the data has {len} bytes, but the buffer has {} left", size - start);
    if len > 0 {
        ensure!(packed.address() != 0, Buffer, "the packed buffer is a null pointer");
        let part = packed.typed_at(start as isize, Count(len), &Basic::Byte.into())?;
        work(&part);
        part.device_status().and(data.device_status())?;
    }
    position.set(start + len)
}
