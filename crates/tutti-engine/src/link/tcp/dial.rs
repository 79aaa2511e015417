//! Calling a peer, at all of its addresses at once, and again if that fails.

use std::io::{self, ErrorKind};
use std::net::{SocketAddrV4, TcpStream};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use rustix::event::epoll::{self, EventData, EventFlags};
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketFlags, SocketType, connect, socket_with};
use tutti_error::{Result, error};
use tutti_os::ProcessId;

use super::handshake::Handshake;
use super::{Card, Connection, Stage, Tcp, is_out_of_descriptors, shortage};
use crate::operation::Operations;

/// For so long, a failed call is repeated. If the peer has died, the launcher has ended the job by then.
const PATIENCE: Duration = Duration::from_secs(8);
/// Nobody announces the end of another job, so a refusal from one is soon believed.
const FOREIGN_PATIENCE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(super) struct Dialing {
    /// The connections of the present attempt.
    calls: Vec<u64>,
    /// When the last attempt began, and how long after that the next may.
    attempt: Option<(Instant, Duration)>,
    /// Since when the peer has had a card that does not work, and why not.
    trouble: Option<(Instant, String)>,
    /// Part of a frame went into a connection that broke.
    hopeless: bool,
    targets: Vec<SocketAddrV4>,
}

impl Dialing {
    pub(super) fn lost(&mut self, cause: io::Error, hopeless: bool) {
        self.trouble = Some((self.trouble.take().map_or_else(Instant::now, |it| it.0), cause.to_string()));
        self.hopeless |= hopeless;
    }
}

impl Tcp {
    /// Says whether it has given up, which ends the sends to the peer.
    #[cold]
    pub(super) fn dial(&mut self, process: ProcessId, operations: &mut Operations) -> bool {
        let Err(error) = self.try_dial(process) else { return false };
        let calls = self.peers.remove(&process).map(|peer| peer.dialing.calls);
        calls.into_iter().flatten().for_each(|number| self.close(number));
        operations.fail_sends(process, &error);
        true
    }

    fn try_dial(&mut self, process: ProcessId) -> Result {
        let dialing = &mut self.peers.entry(process).or_default().dialing;
        dialing.calls.retain(|number| self.connections.contains_key(number));
        let connected = |number| matches!(self.connections[number].stage, Stage::Proving(..));
        if dialing.calls.iter().any(connected) {
            return Ok(()); // the peer answers when it next enters MPI
        }
        let foreign = process.job() != self.config.me.job();
        if !dialing.calls.is_empty() && dialing.trouble.is_none() {
            dialing.lost(ErrorKind::TimedOut.into(), false);
        }
        let patience = if foreign && dialing.calls.is_empty() { FOREIGN_PATIENCE } else { PATIENCE };
        if let Some((_, cause)) = dialing.trouble.as_ref().filter(|(since, _)| since.elapsed() > patience) {
            let (rank, job, targets) = (process.rank(), if foreign { " of another job" } else { "" }, &dialing.targets);
            let advice = "check that it is running, the firewall, and btl_tcp_if_include";
            return Err(error!(ProcFailed, "cannot reach rank {rank}{job} by TCP at {targets:?}: {cause}; {advice}"));
        }
        let (last, pause) = dialing.attempt.unzip();
        if dialing.hopeless || !dialing.calls.is_empty() || last.is_some_and(|last| Some(last.elapsed()) < pause) {
            return Ok(());
        }
        let pause = pause.map_or(Duration::from_micros(200), |pause| LONGEST_PAUSE.min(pause + pause / 2));
        dialing.attempt = Some((Instant::now(), pause));
        let Some(text) = self.config.directory.card(process)? else {
            dialing.trouble = None;
            return Ok(());
        };
        let card = str::from_utf8(&text).ok().and_then(Card::parse);
        let card =
            card.ok_or_else(|| error!(Other, "rank {} does not use TCP; give all ranks the same btl", process.rank()))?;
        dialing.targets = card.targets(&self.card);
        for target in dialing.targets.clone() {
            let call = start(target).and_then(|it| self.add(it, Stage::Connecting(card.clone()), EventFlags::OUT));
            let dialing = &mut self.peers.entry(process).or_default().dialing;
            match call {
                Ok(number) => dialing.calls.push(number),
                Err(cause) if is_out_of_descriptors(&cause) => return Err(shortage("open a TCP connection", cause)),
                Err(cause) => dialing.lost(cause, false),
            }
        }
        Ok(())
    }

    /// Says whether the connection has come to be open.
    #[cold]
    pub(super) fn shake_hands(&mut self, number: u64, operations: &mut Operations) -> bool {
        let (Some(Connection { socket, stage }), me) = (self.connections.get_mut(&number), self.config.me) else {
            return false;
        };
        let (callee, result) = match stage {
            Stage::Connecting(card) => {
                let callee = card.process;
                let greeted = socket.take_error().and_then(|error| error.map_or(Ok(()), Err)).and_then(|()| {
                    epoll::modify(&*self.epoll, &*socket, EventData::new_u64(number), EventFlags::IN)?;
                    Handshake::call(card, me, socket)
                });
                match greeted {
                    Ok(handshake) => {
                        *stage = Stage::Proving(handshake, Ok(callee));
                        return false;
                    }
                    Err(cause) => (Some(callee), Err(cause)),
                }
            }
            Stage::Proving(handshake, callee) => (callee.ok(), handshake.advance(me, socket)),
            Stage::Open(..) | Stage::Ending => return false,
        };
        match result {
            Err(cause) if cause.kind() == ErrorKind::WouldBlock => return false,
            Err(cause) => {
                self.close(number);
                if let Some(peer) = callee.and_then(|callee| self.peers.get_mut(&callee)) {
                    peer.dialing.lost(cause, false);
                }
                return false;
            }
            Ok(process) => {
                if socket.local_addr().ok().map(|it| it.ip()) == socket.peer_addr().ok().map(|it| it.ip()) {
                    tutti_os::tune_for_loopback(socket.as_fd());
                }
                *stage = Stage::Open(process, Default::default());
                let peer = self.peers.entry(process).or_default();
                if !peer.dialing.hopeless {
                    peer.line.get_or_insert(number);
                    // The callee takes no notice of a call that this end has not signed.
                    let others = std::mem::take(&mut peer.dialing).calls;
                    others.into_iter().filter(|other| *other != number).for_each(|other| self.close(other));
                    self.flush(process, operations);
                }
            }
        }
        true
    }
}

fn start(target: SocketAddrV4) -> io::Result<TcpStream> {
    let socket =
        socket_with(AddressFamily::INET, SocketType::STREAM, SocketFlags::CLOEXEC | SocketFlags::NONBLOCK, None)?;
    match connect(&socket, &target) {
        Ok(()) | Err(Errno::INPROGRESS) => Ok(socket.into()),
        Err(cause) => Err(cause.into()),
    }
}
