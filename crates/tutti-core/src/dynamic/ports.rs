//! Ports, and the handshake between the roots of two groups.
//!
//! The connecting root sends the port's owner a request with its group's endpoint addresses. The accepting root answers
//! with its own, and the connecting root confirms that it is still waiting. An empty answer or confirmation is a refusal.

use std::collections::VecDeque;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tutti_base::{ProcessId, Result, ensure, error, random_bytes};
use tutti_boot::Stopwatch;
use tutti_coll::ProcessContext;
use tutti_engine::{Channel, ContextId, Envelope, Outcome, Pattern, TcpAddress, encryption_mismatch, poll_once, until};
use tutti_sys::Lock;

use super::port_name::PortName;
use crate::dynamic_state::{ConnectRequest, Ports};
use crate::resolver::Resolver;
use crate::tasks::TaskKind;
use crate::{Runtime, internal_messages};

// Tags.
const REQUEST: u32 = 0;
const ANSWER: u32 = 1;
const CONFIRMATION: u32 = 2;

/// What a handshake gives each root.
pub(super) struct OtherSide {
    /// That of the new intercommunicator.
    pub context: ContextId,
    /// The endpoint addresses of the other group, a line each.
    pub addresses: String,
}

impl Runtime {
    pub fn open_port(&self) -> Result<String> {
        let port = PortName { owner: self.engine().listen()?.clone(), number: u64::from_ne_bytes(random_bytes()) };
        *self.resolver.refusal.lock() = None; // it cannot have been meant for this port
        let mut ports = self.dynamic.ports.lock();
        if ports.is_none() {
            let listener = queue_requests(self.process.clone(), self.dynamic.ports.clone(), self.resolver.clone());
            self.tasks.add(Box::pin(listener), TaskKind::Operation);
        }
        ports.get_or_insert_default().insert(port.number, VecDeque::new());
        Ok(port.to_string())
    }

    pub fn close_port(&self, name: &str) -> Result {
        let number = PortName::parse(name)?.number;
        let requests = self.dynamic.ports.lock().as_mut().and_then(|ports| ports.remove(&number));
        for request in requests.ok_or_else(|| error!(Port, "this process has no such open port"))? {
            self.block_on("to refuse a caller", refuse(&self.process, &self.resolver, request));
        }
        Ok(())
    }

    /// Accepts the next request at a port. `ours` has the addresses of this group.
    pub(super) async fn accept_at(&self, port: &str, ours: &str) -> Result<OtherSide> {
        let number = PortName::parse(port)?.number;
        let next_request = || match self.dynamic.ports.lock().as_mut().and_then(|ports| ports.get_mut(&number)) {
            Some(requests) => requests.pop_front().map(Ok).or_else(|| self.resolver.refusal.lock().take().map(Err)),
            None => Some(Err(error!(Port, "the root has no such open port"))),
        };
        loop {
            let ConnectRequest { context, root, addresses, .. } = until(next_request).await?;
            let _contact = self.resolver.learn(vec![root.clone()]);
            if send(&self.process, root.process, context, ANSWER, ours).await.is_ok()
                && !receive(&self.process, context, CONFIRMATION).await?.is_empty()
            {
                return Ok(OtherSide { context, addresses });
            }
        }
    }

    /// The other side of [`Runtime::accept_at`].
    pub(super) async fn connect_to(&self, port: &str, ours: &str, timeout: Duration) -> Result<OtherSide> {
        let PortName { owner, number } = PortName::parse(port)?;
        let seed = u64::from_ne_bytes(random_bytes());
        let context = ContextId::from_seed(seed);
        let mut waited = Stopwatch::start();
        let _contact = self.resolver.learn(vec![owner.clone()]);
        let own_address = self.engine().listen()?;
        let request = format!("{number} {seed} {own_address}\n{ours}");
        let mut exchange = Box::pin(async {
            send(&self.process, owner.process, request_context(), REQUEST, &request).await?;
            receive(&self.process, context, ANSWER).await
        });
        let mut answer = None;
        until(|| {
            answer = poll_once(exchange.as_mut());
            (answer.is_some() || waited.read() > timeout).then_some(())
        })
        .await;
        // The attempt has been made all the same, since it tells the owner.
        let is_encrypted = own_address.is_encrypted;
        ensure!(owner.is_encrypted == is_encrypted, Port, "{}", encryption_mismatch("the port's owner", is_encrypted));
        let Some(answer) = answer else {
            let _ = poll_once(pin!(send(&self.process, owner.process, context, CONFIRMATION, "")));
            return Err(error!(Port, "nobody accepted within {timeout:?}; the info key `timeout` sets the seconds"));
        };
        let addresses = answer.map_err(|cause| error!(Port, "the port's owner is gone: {}", cause.message()))?;
        ensure!(!addresses.is_empty(), Port, "the port has been closed");
        send(&self.process, owner.process, context, CONFIRMATION, "yes").await?;
        Ok(OtherSide { context, addresses })
    }
}

/// The background task that puts each request in the queue of its port.
async fn queue_requests(
    process: Arc<ProcessContext>,
    ports: Arc<Lock<Option<Ports>>>,
    resolver: Arc<Resolver>,
) -> Result<Outcome> {
    loop {
        let Ok(text) = receive(&process, request_context(), REQUEST).await else { continue };
        let Some(request) = parse_request(&text) else { continue };
        let unwanted = match ports.lock().as_mut().and_then(|ports| ports.get_mut(&request.port)) {
            Some(queue) => {
                queue.push_back(request);
                None
            }
            None => Some(request),
        };
        if let Some(request) = unwanted {
            refuse(&process, &resolver, request).await;
        }
        process.engine.note_progress(0);
    }
}

/// Reads a line with the port, the seed of the new context and the root's address, and then the group's addresses.
fn parse_request(text: &str) -> Option<ConnectRequest> {
    let (first_line, addresses) = text.split_once('\n')?;
    let [port, seed, root] = first_line.split(' ').collect::<Vec<_>>()[..] else { return None };
    Some(ConnectRequest {
        port: port.parse().ok()?,
        context: ContextId::from_seed(seed.parse().ok()?),
        root: TcpAddress::parse(root)?,
        addresses: addresses.into(),
    })
}

async fn refuse(process: &ProcessContext, resolver: &Resolver, request: ConnectRequest) {
    let _contact = resolver.learn(vec![request.root.clone()]);
    // A root that is gone needs no refusal.
    let _ = send(process, request.root.process, request.context, ANSWER, "").await;
}

/// Requests for all ports of a process come on it.
fn request_context() -> ContextId {
    ContextId::from_seed(2)
}

async fn send(process: &ProcessContext, to: ProcessId, context: ContextId, tag: u32, text: &str) -> Result {
    let envelope = Envelope::new(context.on_channel(Channel::Library), 0, tag);
    internal_messages::send(&process.engine, to, envelope, text.as_bytes()).await
}

async fn receive(process: &ProcessContext, context: ContextId, tag: u32) -> Result<String> {
    let pattern = Pattern::new(context.on_channel(Channel::Library), None, Some(tag));
    let (_, bytes) = internal_messages::receive(&process.engine, pattern).await?;
    Ok(String::from_utf8_lossy(&bytes.view().to_vec()).into())
}
