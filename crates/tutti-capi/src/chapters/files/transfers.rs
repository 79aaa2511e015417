//! Reads and writes. Only a collective write has anything to wait for; the others are complete when they return.

use tutti_core::{Outcome, Request};
use tutti_io::{Data, Position};

use crate::prelude::*;

pub use self::{
    file_iread as file_iread_all, file_iread_at as file_iread_at_all, file_read as file_read_all,
    file_read_all_end as file_read_at_all_end, file_read_all_end as file_read_ordered_end,
    file_read_all_end as file_write_all_end, file_read_all_end as file_write_at_all_end,
    file_read_all_end as file_write_ordered_end, file_read_at as file_read_at_all,
};

type Open<'a> = Live<'a, FileObject>;

#[derive(Clone, Copy)]
enum Operation {
    Read,
    Write,
    WriteAll,
}

/// How a call hands over its result.
enum Completion {
    Status(Option<Status>),
    Request(Out<RequestObject>),
    Split,
}

fn transfer(
    file: Live<FileObject>,
    operation: Operation,
    position: Position,
    (buf, count, datatype): (Buf, Count, Committed),
    completion: Completion,
) -> Result {
    ensure!(
        !matches!(completion, Completion::Split) || file.split.lock().is_none(),
        Io,
        "a split collective call has begun and not ended"
    );
    let data = Data {
        buffer: buf.typed(count, &datatype)?,
        datatype: (*datatype).clone(),
        raw_buffer: buf.address(),
        raw_datatype: datatype.0.handle.raw().0,
    };
    let done = |len| Request::done(Outcome { len, ..Outcome::default() });
    let mut started = match operation {
        Operation::Read => done(file.read(position, &data)?),
        Operation::Write => done(file.write(position, &data)?),
        Operation::WriteAll => file.start_write_all(position, &data)?,
    };
    match completion {
        Completion::Status(status) => report(started.wait(), status),
        Completion::Request(request) => request.set(RequestObject::new(started, file.handle)),
        Completion::Split => {
            let outcome = started.wait();
            *file.split.lock() = outcome.error.is_none().then_some(outcome.len);
            report(outcome, None)
        }
    }
}

fn at(offset: usize) -> Position {
    Position::At(offset as u64)
}

pub fn file_read_all_end(file: &FileObject, _: Buf, status: Option<Status>) -> Result {
    let len = file.split.lock().take().ok_or_else(|| error!(Io, "no split collective call has begun"))?;
    report(Outcome { len, ..Outcome::default() }, status)
}

pub fn file_read(file: Open, buf: Buf, count: Count, item: Committed, status: Option<Status>) -> Result {
    transfer(file, Operation::Read, Position::Individual, (buf, count, item), Completion::Status(status))
}

pub fn file_read_at(
    file: Open,
    offset: usize,
    buf: Buf,
    count: Count,
    item: Committed,
    status: Option<Status>,
) -> Result {
    transfer(file, Operation::Read, at(offset), (buf, count, item), Completion::Status(status))
}

pub fn file_read_shared(file: Open, buf: Buf, count: Count, item: Committed, status: Option<Status>) -> Result {
    transfer(file, Operation::Read, Position::Shared, (buf, count, item), Completion::Status(status))
}

pub fn file_read_ordered(file: Open, buf: Buf, count: Count, item: Committed, status: Option<Status>) -> Result {
    transfer(file, Operation::Read, Position::Ordered, (buf, count, item), Completion::Status(status))
}

pub fn file_iread(file: Open, buf: Buf, count: Count, item: Committed, request: Out<RequestObject>) -> Result {
    transfer(file, Operation::Read, Position::Individual, (buf, count, item), Completion::Request(request))
}

pub fn file_iread_at(
    file: Open,
    offset: usize,
    buf: Buf,
    count: Count,
    item: Committed,
    request: Out<RequestObject>,
) -> Result {
    transfer(file, Operation::Read, at(offset), (buf, count, item), Completion::Request(request))
}

pub fn file_iread_shared(file: Open, buf: Buf, count: Count, item: Committed, request: Out<RequestObject>) -> Result {
    transfer(file, Operation::Read, Position::Shared, (buf, count, item), Completion::Request(request))
}

pub fn file_read_all_begin(file: Open, buf: Buf, count: Count, item: Committed) -> Result {
    transfer(file, Operation::Read, Position::Individual, (buf, count, item), Completion::Split)
}

pub fn file_read_at_all_begin(file: Open, offset: usize, buf: Buf, count: Count, item: Committed) -> Result {
    transfer(file, Operation::Read, at(offset), (buf, count, item), Completion::Split)
}

pub fn file_read_ordered_begin(file: Open, buf: Buf, count: Count, item: Committed) -> Result {
    transfer(file, Operation::Read, Position::Ordered, (buf, count, item), Completion::Split)
}

pub fn file_write(file: Open, buf: Buf, count: Count, item: Committed, status: Option<Status>) -> Result {
    transfer(file, Operation::Write, Position::Individual, (buf, count, item), Completion::Status(status))
}

pub fn file_write_at(
    file: Open,
    offset: usize,
    buf: Buf,
    count: Count,
    item: Committed,
    status: Option<Status>,
) -> Result {
    transfer(file, Operation::Write, at(offset), (buf, count, item), Completion::Status(status))
}

pub fn file_write_shared(file: Open, buf: Buf, count: Count, item: Committed, status: Option<Status>) -> Result {
    transfer(file, Operation::Write, Position::Shared, (buf, count, item), Completion::Status(status))
}

pub fn file_write_ordered(file: Open, buf: Buf, count: Count, item: Committed, status: Option<Status>) -> Result {
    transfer(file, Operation::WriteAll, Position::Ordered, (buf, count, item), Completion::Status(status))
}

pub fn file_iwrite(file: Open, buf: Buf, count: Count, item: Committed, request: Out<RequestObject>) -> Result {
    transfer(file, Operation::Write, Position::Individual, (buf, count, item), Completion::Request(request))
}

pub fn file_iwrite_at(
    file: Open,
    offset: usize,
    buf: Buf,
    count: Count,
    item: Committed,
    request: Out<RequestObject>,
) -> Result {
    transfer(file, Operation::Write, at(offset), (buf, count, item), Completion::Request(request))
}

pub fn file_iwrite_shared(file: Open, buf: Buf, count: Count, item: Committed, request: Out<RequestObject>) -> Result {
    transfer(file, Operation::Write, Position::Shared, (buf, count, item), Completion::Request(request))
}

pub fn file_write_all_begin(file: Open, buf: Buf, count: Count, item: Committed) -> Result {
    transfer(file, Operation::WriteAll, Position::Individual, (buf, count, item), Completion::Split)
}

pub fn file_write_at_all_begin(file: Open, offset: usize, buf: Buf, count: Count, item: Committed) -> Result {
    transfer(file, Operation::WriteAll, at(offset), (buf, count, item), Completion::Split)
}

pub fn file_write_ordered_begin(file: Open, buf: Buf, count: Count, item: Committed) -> Result {
    transfer(file, Operation::WriteAll, Position::Ordered, (buf, count, item), Completion::Split)
}

pub fn file_write_all(file: Open, buf: Buf, count: Count, item: Committed, status: Option<Status>) -> Result {
    transfer(file, Operation::WriteAll, Position::Individual, (buf, count, item), Completion::Status(status))
}

pub fn file_write_at_all(
    file: Open,
    offset: usize,
    buf: Buf,
    count: Count,
    item: Committed,
    status: Option<Status>,
) -> Result {
    transfer(file, Operation::WriteAll, at(offset), (buf, count, item), Completion::Status(status))
}

pub fn file_iwrite_all(file: Open, buf: Buf, count: Count, item: Committed, request: Out<RequestObject>) -> Result {
    transfer(file, Operation::WriteAll, Position::Individual, (buf, count, item), Completion::Request(request))
}

pub fn file_iwrite_at_all(
    file: Open,
    offset: usize,
    buf: Buf,
    count: Count,
    item: Committed,
    request: Out<RequestObject>,
) -> Result {
    transfer(file, Operation::WriteAll, at(offset), (buf, count, item), Completion::Request(request))
}
