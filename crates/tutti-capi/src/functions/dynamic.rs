//! Spawning, ports and names.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use tutti_base::{Class, Result};
use tutti_core::{Command, Info};

use super::communicators::{NewComm, give_child};
use crate::argument::Rank;
use crate::argument::{Descriptor, Lazy, Out, OutString, UnboundedArray, UnboundedOutArray};
use crate::codes::{self, Code};
use crate::constant;
use crate::handle::{Handle, Object, kind};
use crate::objects::{CommObject, PARENT, runtime};

type Arguments<'a> = UnboundedArray<'a, Option<&'a CStr>>;

pub fn comm_get_parent(parent: Out<Handle<kind::Comm>>) -> Result {
    let handle = *PARENT.lock();
    parent.set(if CommObject::table().contains(handle) { handle } else { Handle::NULL })
}

pub unsafe fn comm_spawn(
    program: Lazy<&CStr>,
    arguments: Arguments,
    ranks: Lazy<usize>,
    info: Lazy<Info>,
    root: Rank,
    comm: &CommObject,
    new: NewComm,
    error_codes: UnboundedOutArray<Code>,
) -> Result {
    let read_commands = || Ok(vec![command(program.get()?, arguments.until_null()?, ranks.get()?, info.get()?)]);
    spawn(read_commands, root, comm, new, error_codes)
}

pub unsafe fn comm_spawn_multiple(
    count: Lazy<usize>,
    programs: UnboundedArray<&CStr>,
    argument_lists: UnboundedArray<Arguments>,
    ranks: UnboundedArray<usize>,
    infos: UnboundedArray<Info>,
    root: Rank,
    comm: &CommObject,
    new: NewComm,
    error_codes: UnboundedOutArray<Code>,
) -> Result {
    let read_commands = || {
        let mut commands = Vec::new();
        for index in 0..count.get()? {
            let program = programs.get(index)?;
            let has_arguments = !argument_lists.is_null();
            let arguments = if has_arguments { argument_lists.get(index)?.until_null()? } else { Vec::new() };
            commands.push(command(program, arguments, ranks.get(index)?, infos.get(index)?));
        }
        Ok(commands)
    };
    spawn(read_commands, root, comm, new, error_codes)
}

fn command(program: &CStr, arguments: Vec<&CStr>, ranks: usize, info: Info) -> Command {
    let words = [program].into_iter().chain(arguments).map(|word| OsStr::from_bytes(word.to_bytes()).into());
    Command { words: words.collect(), count: ranks as u32, info }
}

/// Only the root reads the commands. If that fails, the others learn of it too.
unsafe fn spawn(
    read_commands: impl FnOnce() -> Result<Vec<Command>>,
    root: Rank,
    comm: &CommObject,
    new: NewComm,
    error_codes: UnboundedOutArray<Code>,
) -> Result {
    let root = comm.intra_root(root)?;
    let commands = if comm.rank() == root { read_commands() } else { Ok(Vec::new()) };
    let ranks_wanted = commands.iter().flatten().map(|command| command.count).fold(0, u32::saturating_add);
    new.set(None)?;
    let spawned = comm.spawn(commands, root);
    if !error_codes.is_null() {
        match &spawned {
            Ok(children) => {
                error_codes.with_len(children.peers().size() as usize).fill_with(Code::new(0, new.abi()))?
            }
            Err(_) => error_codes.with_len(ranks_wanted as usize).fill_with(codes::of(Class::Spawn, new.abi()))?,
        }
    }
    new.set(Some(comm.child(spawned?)))
}

pub fn open_port(_: Info, name: OutString) -> Result {
    name.write(runtime()?.open_port()?)?;
    Ok(())
}

pub fn close_port(name: &str) -> Result {
    runtime()?.close_port(name)
}

pub unsafe fn comm_accept(port: Lazy<&str>, _: Lazy<Info>, root: Rank, comm: &CommObject, new: NewComm) -> Result {
    let root = comm.intra_root(root)?;
    let port = if comm.rank() == root { port.get() } else { Ok("") };
    give_child(comm, new, || Ok(Some(comm.accept(port, root)?)))
}

pub unsafe fn comm_connect(port: Lazy<&str>, info: Lazy<Info>, root: Rank, comm: &CommObject, new: NewComm) -> Result {
    let root = comm.intra_root(root)?;
    let is_root = comm.rank() == root;
    let port = if is_root { port.get() } else { Ok("") };
    let timeout = if is_root { timeout_in(&info.get().unwrap_or_default()) } else { None };
    give_child(comm, new, || Ok(Some(comm.connect(port, root, timeout)?)))
}

fn timeout_in(info: &Info) -> Option<Duration> {
    let seconds = info.get("timeout")?.parse().ok()?;
    Duration::try_from_secs_f64(seconds).ok()
}

pub unsafe fn comm_join(socket: Descriptor, new: NewComm) -> Result {
    let myself: &CommObject = constant::COMM_SELF.object()?;
    new.set(Some(myself.child(myself.join(socket.0)?)))
}

pub fn publish_name(service: &str, _: Info, port: &str) -> Result {
    runtime()?.publish(service, port)
}

pub fn unpublish_name(service: &str, _: Info, _port: Option<&str>) -> Result {
    runtime()?.unpublish(service)
}

pub fn lookup_name(service: &str, _: Info, port: OutString) -> Result {
    port.write(runtime()?.launch.lookup(service)?)?;
    Ok(())
}
