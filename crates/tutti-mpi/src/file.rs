//! Files that ranks use together.

use std::marker::PhantomData;
use std::path::Path;

use tutti_base::Result;
use tutti_core::Info;
use tutti_core::profile::ProfiledCall;
use tutti_datatype::{Basic, Buffer as CoreBuffer, Datatype};
use tutti_io::{Data, Mode, Position, Representation};

use crate::borrow::{with_receive_buffer, with_send_buffer};
use crate::buffer::{Buffer, BufferMut};
use crate::comm::Comm;
use crate::element::{Element, count_in, zeros};
use crate::layout::Layout;

/// A file of items, each as its fields without padding. Offsets count items.
///
/// ```
/// # tutti::run(2, |world| {
/// # let mut id = std::process::id();
/// # world.broadcast(&mut id, 0)?;
/// # let path = std::env::temp_dir().join(format!("tutti-example-{id}"));
/// let mut file = world.create_file::<usize>(&path)?;
/// file.set_view(world.rank(), 1, 2)?;
/// file.write_together(0, &[world.rank(); 3])?;
/// file.close()?;
/// assert_eq!(world.open_file::<usize>(&path)?.read(0, 100)?, [0, 1, 0, 1, 0, 1]);
/// # world.barrier()?;
/// # let _ = std::fs::remove_file(path);
/// # Ok(()) }).unwrap();
/// ```
///
/// The order of a [`Plain`](crate::Plain) struct's fields in a file must not be up to the compiler:
///
/// ```compile_fail,E0080
/// #[derive(Clone, Copy, tutti::Plain)]
/// struct Record(u32, u64, u32);
///
/// tutti::init()?.open_file::<Record>("records")?;
/// # Ok::<(), tutti::Error>(())
/// ```
pub struct File<T> {
    core: tutti_io::File,
    items: PhantomData<T>,
}

impl Comm {
    fn file<T: Element>(&self, path: &Path, mode: Mode) -> Result<File<T>> {
        const {
            assert!(
                T::IS_PACKED_IN_ORDER,
                "the compiler has reordered the fields of this Plain struct, and a file would depend on that; derive Element \
                 in its place, or add #[repr(C)]. For a file that exists, declare the fields in the order of their offset_of!"
            );
        }
        let mut file = File {
            core: tutti_io::File::open(&*self.lock_for_collective()?, path, mode, &Info::default())?,
            items: PhantomData,
        };
        file.set_view(0, 1, 1).map(|()| file)
    }

    /// Opens a file to read it. It is collective.
    pub fn open_file<T: Element>(&self, path: impl AsRef<Path>) -> Result<File<T>> {
        self.file(path.as_ref(), Mode { read: true, ..Mode::default() })
    }

    /// Opens a file to read and write it, and creates it if need be. What it holds is kept. It is collective.
    pub fn create_file<T: Element>(&self, path: impl AsRef<Path>) -> Result<File<T>> {
        self.file(path.as_ref(), Mode { read: true, write: true, create: true, ..Mode::default() })
    }

    /// As [`Comm::create_file`], but the file starts empty, as with `std::fs::File::create`. It is collective.
    pub fn replace_file<T: Element>(&self, path: impl AsRef<Path>) -> Result<File<T>> {
        let mut file = self.create_file(path)?;
        file.set_bytes(0).map(|()| file)
    }
}

fn data(buffer: CoreBuffer) -> Data {
    Data { buffer, datatype: Basic::Byte.into(), raw_buffer: 0, raw_datatype: 0 }
}

impl<T: Element> File<T> {
    /// From now on, this rank sees blocks of `len` items that begin at `first` and are `stride` apart. It is collective.
    pub fn set_view(&mut self, first: usize, len: usize, stride: usize) -> Result {
        let item = Datatype::from(Basic::Byte).contiguous(T::PACKED_SIZE)?;
        let tile = item.contiguous(len)?.resized(0, item.size_of(stride)? as isize)?;
        self.core.set_view(Some(item.size_of(first)? as u64), item, tile, Representation::Native)
    }

    /// From now on, this rank sees the items that a layout selects. The file holds one such array after the other. It is
    /// collective.
    pub fn set_layout(&mut self, layout: &Layout<T>) -> Result {
        let item = Datatype::BYTE.contiguous(T::PACKED_SIZE)?;
        self.core.set_view(Some(0), item, layout.datatype().clone(), Representation::Native)
    }

    /// Up to `count` items from an offset on. There are fewer at the end of the file.
    pub fn read(&self, offset: usize, count: usize) -> Result<Vec<T>> {
        let mut items = zeros(count);
        let found = self.read_into(offset, &mut items)?;
        items.truncate(found);
        Ok(items)
    }

    /// As [`File::read`], into the start of any buffer. It gives the number of items.
    pub fn read_into(&self, offset: usize, into: &mut (impl BufferMut<Element = T> + ?Sized)) -> Result<usize> {
        let _call = ProfiledCall::begin(None);
        count_in::<T>(with_receive_buffer(into, |into| self.core.read(Position::At(offset as u64), &data(into)))?)
    }

    /// Writes items from an offset on.
    pub fn write(&self, offset: usize, items: &[T]) -> Result {
        self.write_from(offset, items)
    }

    /// As [`File::write`], from any buffer.
    pub fn write_from(&self, offset: usize, items: &(impl Buffer<Element = T> + ?Sized)) -> Result {
        let _call = ProfiledCall::begin(None);
        with_send_buffer(items, |items| self.core.write(Position::At(offset as u64), &data(items))).map(drop)
    }

    /// As [`File::write`], but collective, which is much faster for finely interleaved views.
    pub fn write_together(&mut self, offset: usize, items: &[T]) -> Result {
        self.write_together_from(offset, items)
    }

    /// As [`File::write_together`], from any buffer.
    pub fn write_together_from(&mut self, offset: usize, items: &(impl Buffer<Element = T> + ?Sized)) -> Result {
        self.write_all(Position::At(offset as u64), items)
    }

    /// Writes all ranks' items in rank order, after those of the last such call. It is collective.
    pub fn write_in_order(&mut self, items: &[T]) -> Result {
        self.write_all(Position::Ordered, items)
    }

    fn write_all(&mut self, position: Position, items: &(impl Buffer + ?Sized)) -> Result {
        let _call = ProfiledCall::begin(None);
        with_send_buffer(items, |items| {
            self.core.start_write_all(position, &data(items))?.wait().error.map_or(Ok(()), Err)
        })
    }

    /// The length of the whole file.
    pub fn bytes(&self) -> Result<u64> {
        self.core.size()
    }

    /// Cuts or extends the file. It is collective.
    pub fn set_bytes(&mut self, bytes: u64) -> Result {
        self.core.set_size(bytes)
    }

    /// Waits until this rank's writes are on the disk.
    pub fn sync(&self) -> Result {
        let _call = ProfiledCall::begin(None);
        self.core.sync()
    }

    /// Waits for all ranks, and reports what dropping would not. It is collective.
    pub fn close(self) -> Result {
        let _call = ProfiledCall::begin(None);
        self.core.close()
    }
}
