//! Reads and writes. Only a collective write has anything to wait for; the others are complete when they return.

use tutti_base::{Result, ensure, error};
use tutti_core::{Outcome, Request};
use tutti_io::{Data, Position};

use crate::argument::{Out, Status, Unused};
use crate::handle::WithHandle;
use crate::objects::{FileObject, RequestObject, TypedBuffer, report_outcome};

pub use self::{
    file_iread as file_iread_all, file_iread_at as file_iread_at_all, file_read as file_read_all,
    file_read_all_end as file_read_at_all_end, file_read_all_end as file_read_ordered_end,
    file_read_all_end as file_write_all_end, file_read_all_end as file_write_at_all_end,
    file_read_all_end as file_write_ordered_end, file_read_at as file_read_at_all,
};

type OpenFile<'a> = WithHandle<'a, FileObject>;

#[derive(Clone, Copy)]
enum Access {
    Read,
    Write,
    WriteAll,
}

/// How a call hands over its result.
enum Ending<'a> {
    Status(Option<Status<'a>>),
    Request(Out<'a, RequestObject>),
    Split,
}

fn transfer(file: OpenFile, access: Access, position: Position, buffer: TypedBuffer, ending: Ending) -> Result {
    ensure!(
        !matches!(ending, Ending::Split) || file.split.lock().is_none(),
        Io,
        "a split collective call has begun and not ended"
    );
    let data = Data {
        buffer: buffer.get()?,
        datatype: buffer.datatype().datatype().clone(),
        raw_buffer: buffer.address(),
        raw_datatype: buffer.datatype().handle().id() as usize,
    };
    let done = |len| Request::done(Outcome { len, ..Outcome::default() });
    let mut started = match access {
        Access::Read => done(file.read(position, &data)?),
        Access::Write => done(file.write(position, &data)?),
        Access::WriteAll => file.start_write_all(position, &data)?,
    };
    match ending {
        Ending::Status(status) => report_outcome(started.wait(), status),
        Ending::Request(request) => request.set(RequestObject::new(started, file.handle())),
        Ending::Split => {
            let outcome = started.wait();
            *file.split.lock() = if outcome.error.is_none() { Some(outcome.len) } else { None };
            report_outcome(outcome, None)
        }
    }
}

fn at(offset: usize) -> Position {
    Position::At(offset as u64)
}

pub fn file_read_all_end(file: &FileObject, _buffer: Unused, status: Option<Status>) -> Result {
    let len = file.split.lock().take().ok_or_else(|| error!(Io, "no split collective call has begun"))?;
    report_outcome(Outcome { len, ..Outcome::default() }, status)
}

pub fn file_read(file: OpenFile, buffer: TypedBuffer, status: Option<Status>) -> Result {
    transfer(file, Access::Read, Position::Individual, buffer, Ending::Status(status))
}

pub fn file_read_at(file: OpenFile, offset: usize, buffer: TypedBuffer, status: Option<Status>) -> Result {
    transfer(file, Access::Read, at(offset), buffer, Ending::Status(status))
}

pub fn file_read_shared(file: OpenFile, buffer: TypedBuffer, status: Option<Status>) -> Result {
    transfer(file, Access::Read, Position::Shared, buffer, Ending::Status(status))
}

pub fn file_read_ordered(file: OpenFile, buffer: TypedBuffer, status: Option<Status>) -> Result {
    transfer(file, Access::Read, Position::Ordered, buffer, Ending::Status(status))
}

pub fn file_iread(file: OpenFile, buffer: TypedBuffer, request: Out<RequestObject>) -> Result {
    transfer(file, Access::Read, Position::Individual, buffer, Ending::Request(request))
}

pub fn file_iread_at(file: OpenFile, offset: usize, buffer: TypedBuffer, request: Out<RequestObject>) -> Result {
    transfer(file, Access::Read, at(offset), buffer, Ending::Request(request))
}

pub fn file_iread_shared(file: OpenFile, buffer: TypedBuffer, request: Out<RequestObject>) -> Result {
    transfer(file, Access::Read, Position::Shared, buffer, Ending::Request(request))
}

pub fn file_read_all_begin(file: OpenFile, buffer: TypedBuffer) -> Result {
    transfer(file, Access::Read, Position::Individual, buffer, Ending::Split)
}

pub fn file_read_at_all_begin(file: OpenFile, offset: usize, buffer: TypedBuffer) -> Result {
    transfer(file, Access::Read, at(offset), buffer, Ending::Split)
}

pub fn file_read_ordered_begin(file: OpenFile, buffer: TypedBuffer) -> Result {
    transfer(file, Access::Read, Position::Ordered, buffer, Ending::Split)
}

pub fn file_write(file: OpenFile, buffer: TypedBuffer, status: Option<Status>) -> Result {
    transfer(file, Access::Write, Position::Individual, buffer, Ending::Status(status))
}

pub fn file_write_at(file: OpenFile, offset: usize, buffer: TypedBuffer, status: Option<Status>) -> Result {
    transfer(file, Access::Write, at(offset), buffer, Ending::Status(status))
}

pub fn file_write_shared(file: OpenFile, buffer: TypedBuffer, status: Option<Status>) -> Result {
    transfer(file, Access::Write, Position::Shared, buffer, Ending::Status(status))
}

pub fn file_write_ordered(file: OpenFile, buffer: TypedBuffer, status: Option<Status>) -> Result {
    transfer(file, Access::WriteAll, Position::Ordered, buffer, Ending::Status(status))
}

pub fn file_iwrite(file: OpenFile, buffer: TypedBuffer, request: Out<RequestObject>) -> Result {
    transfer(file, Access::Write, Position::Individual, buffer, Ending::Request(request))
}

pub fn file_iwrite_at(file: OpenFile, offset: usize, buffer: TypedBuffer, request: Out<RequestObject>) -> Result {
    transfer(file, Access::Write, at(offset), buffer, Ending::Request(request))
}

pub fn file_iwrite_shared(file: OpenFile, buffer: TypedBuffer, request: Out<RequestObject>) -> Result {
    transfer(file, Access::Write, Position::Shared, buffer, Ending::Request(request))
}

pub fn file_write_all_begin(file: OpenFile, buffer: TypedBuffer) -> Result {
    transfer(file, Access::WriteAll, Position::Individual, buffer, Ending::Split)
}

pub fn file_write_at_all_begin(file: OpenFile, offset: usize, buffer: TypedBuffer) -> Result {
    transfer(file, Access::WriteAll, at(offset), buffer, Ending::Split)
}

pub fn file_write_ordered_begin(file: OpenFile, buffer: TypedBuffer) -> Result {
    transfer(file, Access::WriteAll, Position::Ordered, buffer, Ending::Split)
}

pub fn file_write_all(file: OpenFile, buffer: TypedBuffer, status: Option<Status>) -> Result {
    transfer(file, Access::WriteAll, Position::Individual, buffer, Ending::Status(status))
}

pub fn file_write_at_all(file: OpenFile, offset: usize, buffer: TypedBuffer, status: Option<Status>) -> Result {
    transfer(file, Access::WriteAll, at(offset), buffer, Ending::Status(status))
}

pub fn file_iwrite_all(file: OpenFile, buffer: TypedBuffer, request: Out<RequestObject>) -> Result {
    transfer(file, Access::WriteAll, Position::Individual, buffer, Ending::Request(request))
}

pub fn file_iwrite_at_all(file: OpenFile, offset: usize, buffer: TypedBuffer, request: Out<RequestObject>) -> Result {
    transfer(file, Access::WriteAll, at(offset), buffer, Ending::Request(request))
}
