//! Opening files, and their properties.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use tutti_base::{Result, ensure};
use tutti_core::Info;
use tutti_datatype::Datatype;
use tutti_io::{File, Mode, Whence};
use tutti_sys::Lock;

use super::representations;
use crate::abi::{Abi, Constant};
use crate::argument::{HandleVariable, Out, OutString, choices};
use crate::codes::Code;
use crate::constant;
use crate::failure::{Failure, Owner};
use crate::handle::{Handle, Object, WithHandle, kind};
use crate::objects::{
    CommObject, DatatypeObject, Errhandler, FileObject, HandlerSlot, MEMORY_KINDS_KEY, NewGroup,
    accept_memory_assertion, call_handler, fits_info, invoke_handler, usual_memory_kinds,
};

choices!(Whence, Arg, { Whence::Start => SEEK_SET, Whence::Current => SEEK_CUR, Whence::End => SEEK_END });

fn path(name: &CStr) -> &Path {
    OsStr::from_bytes(name.to_bytes()).as_ref()
}

const MODE_FLAGS: [Constant; 9] = [
    constant::MODE_APPEND,
    constant::MODE_CREATE,
    constant::MODE_DELETE_ON_CLOSE,
    constant::MODE_EXCL,
    constant::MODE_RDONLY,
    constant::MODE_RDWR,
    constant::MODE_SEQUENTIAL,
    constant::MODE_UNIQUE_OPEN,
    constant::MODE_WRONLY,
];

fn mode_in_each_abi(bits: i32, abi: Abi) -> Constant {
    let flags = MODE_FLAGS.iter().filter(|flag| bits & flag.get(abi) != 0);
    Constant(Abi::ALL.map(|other| flags.clone().map(|flag| flag.wide(other)).sum()))
}

fn mode(bits: i32, abi: Abi) -> Result<Mode> {
    let has = |flag: Constant| bits & flag.get(abi) != 0;
    let directions = [constant::MODE_RDONLY, constant::MODE_WRONLY, constant::MODE_RDWR];
    let is_clear = directions.into_iter().filter(|direction| has(*direction)).count() == 1;
    ensure!(is_clear, Amode, "the access mode needs exactly one of MPI_MODE_RDONLY, _WRONLY and _RDWR");
    Ok(Mode {
        read: !has(constant::MODE_WRONLY),
        write: !has(constant::MODE_RDONLY),
        create: has(constant::MODE_CREATE),
        exclusive: has(constant::MODE_EXCL),
        delete_on_close: has(constant::MODE_DELETE_ON_CLOSE),
        append: has(constant::MODE_APPEND),
        sequential: has(constant::MODE_SEQUENTIAL),
    })
}

pub fn file_open(comm: &CommObject, name: &CStr, bits: i32, info: Info, new: Out<Option<FileObject>>) -> Result {
    new.set(None)?;
    let file = File::open(comm, path(name), mode(bits, new.abi())?, &info)?;
    let mut hints = Info::from_iter([(MEMORY_KINDS_KEY, usual_memory_kinds())]);
    let filename = name.to_string_lossy();
    if fits_info(&filename) {
        hints.set("filename", filename);
    }
    keep_assertions(&mut hints, &info);
    new.set(Some(FileObject {
        file,
        handler: HandlerSlot::for_new_files().clone(),
        mode: mode_in_each_abi(bits, new.abi()),
        hints: Lock::new(hints),
        representation: Lock::new("native".into()),
        split: Lock::default(),
    }))
}

/// The handle is freed even if data was lost, since closing it again could not help.
pub fn file_close(variable: HandleVariable<FileObject>, abi: Abi) -> Result<(), Failure> {
    let FileObject { file, handler, .. } = variable.take()?;
    let Err(error) = file.close() else { return Ok(()) };
    // The file's handler is called here, because it may go with the file.
    let message = format!("MPI_File_close: {}", error.message());
    let failure = Failure::from(error);
    let owner = handler.peek().map_or(Owner::Process, Owner::Errhandler);
    let code = invoke_handler(owner, failure.code(abi), &message);
    Err(failure.with_code(code).with_owner(Owner::Caller))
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
    group.set(NewGroup::new(file.comm().group().clone(), Handle::NULL))
}

pub fn file_get_amode(file: &FileObject, mode: Out<Constant>) -> Result {
    mode.set(file.mode)
}

/// What the program says about itself changes nothing, but is given back.
fn keep_assertions(hints: &mut Info, info: &Info) {
    accept_memory_assertion(info, hints);
    if let Some(style) = info.get("access_style") {
        hints.set("access_style", style);
    }
}

pub fn file_set_info(file: &FileObject, info: Info) -> Result {
    keep_assertions(&mut file.hints.lock(), &info);
    file.set_hints(&info)
}

pub fn file_get_info(file: &FileObject, info: Out<Info>) -> Result {
    let mut hints = file.file.hints();
    for (key, value) in file.hints.lock().iter() {
        hints.set(key, value);
    }
    info.set(hints)
}

pub fn file_set_view(
    file: &FileObject,
    displacement: i64,
    etype: &Datatype,
    filetype: &Datatype,
    name: &str,
    info: Info,
    abi: Abi,
) -> Result {
    let is_current = displacement == constant::DISPLACEMENT_CURRENT.wide(abi);
    ensure!(is_current || displacement >= 0, Arg, "disp is {displacement}, but cannot be negative");
    let displacement = if is_current { None } else { Some(displacement as u64) };
    file.set_view(displacement, etype.clone(), filetype.clone(), representations::find(name)?)?;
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
    name.write(&*file.representation.lock())?;
    displacement.set(view.displacement)?;
    etype.set(view.etype.clone())?;
    filetype.set(view.filetype.clone())
}

pub fn file_get_type_extent(file: &FileObject, object: &DatatypeObject, extent: Out<isize>) -> Result {
    extent.set(file.view().representation.in_file(&object.datatype)?.extent())
}

pub fn file_get_byte_offset(file: &FileObject, offset: usize, byte: Out<u64>) -> Result {
    byte.set(file.view().byte_offset(offset as u64)?)
}

pub fn file_seek(file: &FileObject, offset: i64, whence: Whence) -> Result {
    file.seek(offset, whence)
}

pub fn file_seek_shared(file: &FileObject, offset: i64, whence: Whence) -> Result {
    file.seek_shared(offset, whence)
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

pub fn file_set_errhandler(file: Option<&FileObject>, handler: WithHandle<Errhandler>) -> Result {
    handler_of(file).set::<kind::File>(handler)
}

pub fn file_get_errhandler(file: Option<&FileObject>, handler: Out<Handle<kind::Errhandler>>) -> Result {
    handler_of(file).get(handler)
}

pub fn file_call_errhandler(file: Handle<kind::File>, code: Code) -> Result {
    if !file.is_null() && !FileObject::table().contains(file) {
        return Err(file.invalid());
    }
    call_handler(Owner::File(file), code)
}
