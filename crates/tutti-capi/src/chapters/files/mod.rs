//! Opening files, and their properties.

pub(crate) mod representations;
pub(crate) mod transfers;

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use tutti_io::{File, Mode, Whence};
use tutti_os::Lock;

use crate::prelude::*;

choices!(Whence, Arg, { Whence::Start => SEEK_SET, Whence::Current => SEEK_CUR, Whence::End => SEEK_END });

fn path(name: &CStr) -> &Path {
    OsStr::from_bytes(name.to_bytes()).as_ref()
}

fn mode(bits: i32) -> Result<Mode> {
    use constant::*;
    let flags = [
        MODE_RDONLY,
        MODE_WRONLY,
        MODE_RDWR,
        MODE_CREATE,
        MODE_EXCL,
        MODE_DELETE_ON_CLOSE,
        MODE_APPEND,
        MODE_SEQUENTIAL,
    ];
    let [reads, writes, both, create, exclusive, delete_on_close, append, sequential] =
        flags.map(|flag| bits & flag.get() != 0);
    let is_clear = [reads, writes, both].iter().filter(|it| **it).count() == 1;
    ensure!(is_clear, Amode, "the access mode needs exactly one of MPI_MODE_RDONLY, _WRONLY and _RDWR");
    Ok(Mode { read: !writes, write: !reads, create, exclusive, delete_on_close, append, sequential })
}

pub fn file_open(comm: &CommObject, name: &CStr, bits: i32, info: Info, new: Out<Option<FileObject>>) -> Result {
    new.set(None)?;
    let (file, handler) = (File::open(comm, path(name), mode(bits)?)?, HandlerSlot::for_new_files().clone());
    let (filename, nodes) = (name.to_string_lossy(), comm.size().to_string());
    let hints = [
        ("filename", &*filename),
        ("cb_nodes", &nodes),
        ("cb_buffer_size", "1048576"),
        ("collective_buffering", "true"),
        MEMORY_KINDS,
    ];
    let hints = Lock::new(hints.into_iter().filter(|hint| hint.1.len() < constant::MAX_INFO_VAL.unsigned()).collect());
    let file = FileObject {
        file,
        handler,
        mode: bits,
        hints,
        representation: Lock::new("native".into()),
        split: Lock::default(),
    };
    file_set_info(&file, info).and_then(|()| new.set(Some(file)))
}

pub fn file_close(variable: InOut<Handle<kind::File>>) -> Result {
    variable.get()?.object::<FileObject>()?.close()?;
    variable.take::<FileObject>().map(drop)
}

pub fn file_delete(name: &CStr, _: Info) -> Result {
    tutti_io::delete(path(name))
}

pub fn file_set_size(file: &FileObject, size: usize) -> Result {
    file.set_size(size as u64)
}

pub fn file_preallocate(file: &FileObject, size: usize) -> Result {
    file.preallocate(size as u64)
}

pub fn file_get_size(file: &FileObject, size: Out<u64>) -> Result {
    size.set(file.size()?)
}

pub fn file_get_group(file: &FileObject, group: Out<NewGroup>) -> Result {
    group.set(NewGroup(file.comm().team().group().clone(), Handle::NULL))
}

pub fn file_get_amode(file: &FileObject, mode: Out<i32>) -> Result {
    mode.set(file.mode)
}

/// No hint changes how a file is accessed, so only the program's own assertions are kept.
pub fn file_set_info(file: &FileObject, info: Info) -> Result {
    accept_memory_assertion(&info, &mut file.hints.lock());
    let assertions = info.iter().filter(|(key, _)| *key == "access_style");
    assertions.for_each(|(key, value)| file.hints.lock().set(key, value));
    Ok(())
}

pub fn file_get_info(file: &FileObject, info: Out<Info>) -> Result {
    let hints = file.hints.lock().clone();
    info.set(hints)
}

pub fn file_set_view(
    file: &FileObject,
    displacement: i64,
    etype: &Datatype,
    filetype: &Datatype,
    name: &str,
    info: Info,
) -> Result {
    let is_current = displacement == constant::DISPLACEMENT_CURRENT.wide();
    ensure!(is_current || displacement >= 0, Arg, "disp is {displacement}, but cannot be negative");
    file.set_view(
        (!is_current).then_some(displacement as u64),
        etype.clone(),
        filetype.clone(),
        representations::find(name)?,
    )?;
    *file.representation.lock() = name.into();
    file_set_info(file, info)
}

pub fn file_get_view(
    file: &FileObject,
    displacement: Out<u64>,
    etype: Out<Datatype>,
    filetype: Out<Datatype>,
    name: OutString,
) -> Result {
    let view = file.view();
    name.write(&*file.representation.lock(), constant::MAX_DATAREP_STRING.unsigned())?;
    displacement.set(view.displacement).and(etype.set(view.etype.clone())).and(filetype.set(view.filetype.clone()))
}

pub fn file_get_type_extent(file: &FileObject, object: &DatatypeObject, extent: Out<isize>) -> Result {
    extent.set(file.view().representation.in_file(&object.datatype)?.extent())
}

pub fn file_get_byte_offset(file: &FileObject, offset: usize, byte: Out<u64>) -> Result {
    byte.set(file.view().byte_offset(offset as u64)?)
}

pub fn file_seek(file: &FileObject, by: i64, whence: Whence) -> Result {
    file.seek(by, whence)
}

pub fn file_seek_shared(file: &FileObject, by: i64, whence: Whence) -> Result {
    file.seek_shared(by, whence)
}

pub fn file_get_position(file: &FileObject, offset: Out<u64>) -> Result {
    offset.set(file.position()?)
}

pub fn file_get_position_shared(file: &FileObject, offset: Out<u64>) -> Result {
    offset.set(file.shared_position()?)
}

pub fn file_set_atomicity(file: &FileObject, atomic: bool) -> Result {
    file.set_atomic(atomic)
}

pub fn file_get_atomicity(file: &FileObject, atomic: Out<bool>) -> Result {
    atomic.set(file.is_atomic())
}

pub fn file_sync(file: &FileObject) -> Result {
    file.sync()
}

fn handler_of(file: Option<&FileObject>) -> &HandlerSlot {
    file.map_or(HandlerSlot::for_new_files(), |file| &file.handler)
}

pub fn file_set_errhandler(file: Option<&FileObject>, handler: Live<Errhandler>) -> Result {
    handler_of(file).set::<kind::File>(handler)
}

pub fn file_get_errhandler(file: Option<&FileObject>, handler: Out<Handle<kind::Errhandler>>) -> Result {
    handler_of(file).get(handler)
}

pub fn file_call_errhandler(file: Handle<kind::File>, code: i32) -> Result {
    if !file.is_null() {
        file.object::<FileObject>()?;
    }
    Owner::File(file).call_handler(code)
}
