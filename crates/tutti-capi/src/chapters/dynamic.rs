//! Spawning, ports and names.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use tutti_core::Command;

use super::lifecycle::PARENT;
use crate::prelude::*;

type NewComm = Out<Option<CommObject>>;
type Words<'a> = Array<Option<&'a CStr>>;

pub fn comm_get_parent(parent: Out<Handle<kind::Comm>>) -> Result {
    let handle = *PARENT.lock();
    parent.set(if handle.object::<CommObject>().is_ok() { handle } else { Handle::NULL })
}

fn command(program: &CStr, arguments: Vec<&CStr>, count: usize, info: Info) -> Command {
    let words = [program].into_iter().chain(arguments).map(|word| OsStr::from_bytes(word.to_bytes()).into());
    Command { words: words.collect(), count: count as u32, info }
}

/// `wanted` is how many error codes there are, which only the root may know.
fn launch(commands: Result<Vec<Command>>, root: i32, comm: &CommObject, new: NewComm, codes: OutArray<i32>) -> Result {
    let root = comm.leader(root)?;
    let wanted = commands.iter().flatten().map(|command| command.count).fold(0, u32::saturating_add);
    let made = new.set(None).and_then(|()| comm.spawn(commands, root));
    let (count, code) = made.as_ref().map_or((wanted, crate::codes::of(Class::Spawn)), |made| (made.peers().size(), 0));
    if codes.address() != 0 {
        codes.write((0..count).map(|_| code))?;
    }
    new.set(Some(comm.child(made?)))
}

pub fn comm_spawn(
    program: Lazy<&CStr>,
    arguments: Words,
    count: Lazy<usize>,
    info: Lazy<Info>,
    root: i32,
    comm: &CommObject,
    new: NewComm,
    codes: OutArray<i32>,
) -> Result {
    let read = || Ok(vec![command(program.get()?, arguments.read_terminated()?, count.get()?, info.get()?)]);
    launch(if comm.rank() as i32 == root { read() } else { Ok(Vec::new()) }, root, comm, new, codes)
}

pub fn comm_spawn_multiple(
    len: Lazy<usize>,
    programs: Array<&CStr>,
    arguments: Array<Words>,
    counts: Array<usize>,
    infos: Array<Info>,
    root: i32,
    comm: &CommObject,
    new: NewComm,
    codes: OutArray<i32>,
) -> Result {
    let words = |index| if arguments.address() == 0 { Ok(Vec::new()) } else { arguments.get(index)?.read_terminated() };
    let read = |index| Ok(command(programs.get(index)?, words(index)?, counts.get(index)?, infos.get(index)?));
    let commands = if comm.rank() as i32 == root {
        len.get().and_then(|len| (0..len).map(read).collect())
    } else {
        Ok(Vec::new())
    };
    launch(commands, root, comm, new, codes)
}

pub fn open_port(_: Info, name: OutString) -> Result {
    name.write(&runtime()?.open_port()?, constant::MAX_PORT_NAME.unsigned()).map(drop)
}

pub fn close_port(name: &str) -> Result {
    runtime()?.close_port(name)
}

pub fn comm_accept(port: Lazy<&str>, _: Lazy<Info>, root: i32, comm: &CommObject, new: NewComm) -> Result {
    let root = comm.leader(root)?;
    new.set(None)?;
    new.set(Some(comm.child(comm.accept(if comm.rank() == root { port.get() } else { Ok("") }, root)?)))
}

pub fn comm_connect(port: Lazy<&str>, info: Lazy<Info>, root: i32, comm: &CommObject, new: NewComm) -> Result {
    let (root, seconds) = (comm.leader(root)?, info.get().ok().and_then(|info| info.get("timeout")?.parse().ok()));
    let limit = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    new.set(None)?;
    new.set(Some(comm.child(comm.connect(if comm.rank() == root { port.get() } else { Ok("") }, root, limit)?)))
}

pub fn comm_join(socket: Stream, new: NewComm) -> Result {
    let comm: &CommObject = constant::COMM_SELF.object()?;
    new.set(Some(comm.child(comm.join(socket.0)?)))
}

pub fn publish_name(service: &str, _: Info, port: &str) -> Result {
    runtime()?.publish(service, port)
}

pub fn unpublish_name(service: &str, _: Info, _port: Option<&str>) -> Result {
    runtime()?.unpublish(service)
}

pub fn lookup_name(service: &str, _: Info, port: OutString) -> Result {
    port.write(&runtime()?.launch.lookup(service)?, constant::MAX_PORT_NAME.unsigned()).map(drop)
}
