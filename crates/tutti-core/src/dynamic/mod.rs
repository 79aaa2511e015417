//! Ports, and communicators between jobs. Processes of different jobs talk by TCP.
//!
//! A port's name is its owner's card and a number. A connecting root sends the owner a call with its group's cards,
//! the accepting root answers with its own, and the caller confirms that it is still waiting.

mod spawn;

use std::collections::{HashMap, VecDeque};
use std::io::{Read, Write};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

pub use spawn::Command;
use tutti_base::{ProcessId, Result, ensure, error, random_bytes};
use tutti_boot::{Publication, Stopwatch};
use tutti_coll::{ProcessContext, poll_once, until};
use tutti_engine::{Channel, ContextId, Envelope, Pattern, TcpAddress};
use tutti_sys::Lock;

use crate::{Comm, Runtime, internal_messages};

/// How long a connect waits for its accept, unless it is told otherwise.
const CONNECT_TIME: Duration = Duration::from_secs(180);

type Ports = HashMap<u64, VecDeque<Call>>;

#[derive(Default)]
pub(crate) struct Dynamic {
    /// The open ports with their waiting calls. `None` until a task takes calls.
    ports: Arc<Lock<Option<Ports>>>,
    publications: Lock<Vec<Publication>>,
    launchers: Lock<Vec<spawn::Launcher>>,
}

/// Its text is a line with the port, the seed of the new context and the caller's card, and then the group's cards.
struct Call {
    context: ContextId,
    caller: TcpAddress,
    cards: String,
}

impl Dynamic {
    pub fn close(&self) {
        drop((self.ports.lock().take(), std::mem::take(&mut *self.publications.lock())));
        drop(std::mem::take(&mut *self.launchers.lock()));
    }
}

fn switchboard() -> ContextId {
    ContextId::from_seed(2).on_channel(Channel::Library)
}

async fn say(site: &ProcessContext, to: ProcessId, context: ContextId, tag: u32, text: &str) -> Result {
    internal_messages::send(
        &site.engine,
        to,
        Envelope::new(context.on_channel(Channel::Library), 0, tag),
        text.as_bytes(),
    )
    .await
}

async fn hear(site: &ProcessContext, context: ContextId, tag: u32) -> Result<String> {
    let (_, bytes) =
        internal_messages::receive(&site.engine, Pattern::new(context.on_channel(Channel::Library), None, Some(tag)))
            .await?;
    Ok(String::from_utf8_lossy(&bytes.view().to_vec()).into())
}

// Tags. An empty answer or confirmation is a refusal.
const CALL: u32 = 0;
const ANSWER: u32 = 1;
const CONFIRMATION: u32 = 2;

fn parse_port(name: &str) -> Result<(TcpAddress, u64)> {
    let parts = name.trim_end().strip_prefix("tutti:").and_then(|rest| rest.split_once(':'));
    let port = parts.and_then(|(card, number)| Some((TcpAddress::parse(card)?, number.parse().ok()?)));
    port.ok_or_else(|| error!(Port, "{name:.80?} is not a name that MPI_Open_port gave"))
}

fn parse_call(text: &str) -> Option<(u64, Call)> {
    let (head, cards) = text.split_once('\n')?;
    let [port, seed, caller] = head.split(' ').collect::<Vec<_>>()[..] else { return None };
    let (context, caller) = (ContextId::from_seed(seed.parse().ok()?), TcpAddress::parse(caller)?);
    Some((port.parse().ok()?, Call { context, caller, cards: cards.into() }))
}

impl Runtime {
    pub fn open_port(&self) -> Result<String> {
        let (card, number) = (self.engine().listen()?, u64::from_ne_bytes(random_bytes()));
        let mut ports = self.dynamic.ports.lock();
        if ports.is_none() {
            let (site, ports, addresses) = (self.process.clone(), self.dynamic.ports.clone(), self.addresses.clone());
            let take_calls = async move {
                loop {
                    let Some((port, call)) = hear(&site, switchboard(), CALL).await.ok().and_then(|it| parse_call(&it))
                    else {
                        continue;
                    };
                    let (context, caller) = (call.context, call.caller.clone());
                    if ports
                        .lock()
                        .as_mut()
                        .and_then(|it| it.get_mut(&port))
                        .map(|calls| calls.push_back(call))
                        .is_none()
                    {
                        let _contact = addresses.learn(vec![caller.clone()]);
                        let _ = say(&site, caller.process, context, ANSWER, "").await;
                    }
                    site.engine.note_progress(0);
                }
            };
            self.tasks.add(Box::pin(take_calls), false);
        }
        ports.get_or_insert_default().insert(number, VecDeque::new());
        Ok(format!("tutti:{card}:{number}"))
    }

    pub fn close_port(&self, name: &str) -> Result {
        let number = parse_port(name)?.1;
        let calls = self.dynamic.ports.lock().as_mut().and_then(|ports| ports.remove(&number));
        for call in calls.ok_or_else(|| error!(Port, "this process has no such open port"))? {
            let _contact = self.addresses.learn(vec![call.caller.clone()]);
            // A caller that is gone needs no refusal.
            let _ =
                self.block_on("to refuse a caller", say(&self.process, call.caller.process, call.context, ANSWER, ""));
        }
        Ok(())
    }

    pub fn publish(&self, name: &str, port: &str) -> Result {
        ensure!(
            self.dynamic.publications.lock().iter().all(|it| it.name != name),
            Service,
            "{name:?} is published already"
        );
        let publication = self.launch.publish(name, port)?;
        self.dynamic.publications.lock().push(publication);
        Ok(())
    }

    pub fn unpublish(&self, name: &str) -> Result {
        let found = self.dynamic.publications.lock().extract_if(.., |it| it.name == name).next();
        found.map(drop).ok_or_else(|| error!(Service, "this process has not published {name:?}"))
    }

    /// Answers the next call to a port with `cards`. Gives the new context and the caller's cards.
    async fn answer(&self, port: &str, cards: &str) -> Result<String> {
        let number = parse_port(port)?.1;
        loop {
            let next = || match self.dynamic.ports.lock().as_mut().and_then(|ports| ports.get_mut(&number)) {
                Some(calls) => calls.pop_front().map(Ok),
                None => Some(Err(error!(Port, "the root has no such open port"))),
            };
            let Call { context, caller, cards: theirs } = until(next).await?;
            let _contact = self.addresses.learn(vec![caller.clone()]);
            if say(&self.process, caller.process, context, ANSWER, cards).await.is_ok()
                && !hear(&self.process, context, CONFIRMATION).await?.is_empty()
            {
                return Ok(format!("{}\n{theirs}", context.to_bits()));
            }
        }
    }

    /// The other side of [`Runtime::answer`].
    async fn call(&self, port: &str, cards: &str, limit: Duration) -> Result<String> {
        let (owner, number) = parse_port(port)?;
        let seed = u64::from_ne_bytes(random_bytes());
        let mut waited = Stopwatch::start();
        let (context, _contact) = (ContextId::from_seed(seed), self.addresses.learn(vec![owner.clone()]));
        let call = format!("{number} {seed} {}\n{cards}", self.engine().listen()?);
        let mut talk = Box::pin(async {
            say(&self.process, owner.process, switchboard(), CALL, &call).await?;
            hear(&self.process, context, ANSWER).await
        });
        let answer =
            until(|| poll_once(talk.as_mut()).map(Some).or_else(|| (waited.read() > limit).then_some(None))).await;
        let Some(answer) = answer else {
            let _ = poll_once(std::pin::pin!(say(&self.process, owner.process, context, CONFIRMATION, "")));
            return Err(error!(Port, "nobody accepted within {limit:?}; the info key `timeout` sets the seconds"));
        };
        let theirs = answer.map_err(|cause| error!(Port, "the port's owner is gone: {}", cause.message()))?;
        ensure!(!theirs.is_empty(), Port, "the port has been closed");
        say(&self.process, owner.process, context, CONFIRMATION, "yes").await?;
        Ok(format!("{}\n{theirs}", context.to_bits()))
    }
}

impl Comm {
    /// Only the root's `port` counts, here and in [`Comm::connect`].
    pub fn accept(&self, port: Result<&str>, root: u32) -> Result<Arc<Comm>> {
        self.runtime().watch.open_to_outsiders.store(true, Relaxed);
        self.meet(root, async |cards| self.runtime().answer(port?, cards).await)
    }

    pub fn connect(&self, port: Result<&str>, root: u32, limit: Option<Duration>) -> Result<Arc<Comm>> {
        self.runtime().watch.open_to_outsiders.store(true, Relaxed);
        self.meet(root, async |cards| self.runtime().call(port?, cards, limit.unwrap_or(CONNECT_TIME)).await)
    }

    pub(crate) fn greet_parent(&self, port: &str) -> Result<Arc<Comm>> {
        self.meet(0, async |cards| self.runtime().call(port, cards, Duration::MAX).await)
    }

    /// The root trades this group's cards for a context and the other group's.
    fn meet(&self, root: u32, trade: impl AsyncFnOnce(&str) -> Result<String>) -> Result<Arc<Comm>> {
        ensure!(!self.is_inter(), Comm, "this call needs an intracommunicator");
        self.block_on(async {
            let ours = self.cards().await?;
            let theirs = if self.rank() == root { trade(&ours).await.map(Into::into) } else { Ok(Vec::new()) };
            let theirs = internal_messages::share(self.collectives(), root, theirs).await?;
            let theirs = String::from_utf8_lossy(&theirs);
            let parts = theirs.split_once('\n').and_then(|(context, cards)| Some((context.parse().ok()?, cards)));
            let (context, cards) = parts.ok_or_else(|| error!(Port, "the other side's answer is malformed"))?;
            let remote: tutti_engine::Group =
                cards.lines().filter_map(TcpAddress::parse).map(|card| card.process).collect();
            ensure!(remote.size() > 0, Port, "the other side has named no processes");
            Ok(self.connected(ContextId::from_bits(context), remote, &(ours + cards)))
        })
    }

    /// Connects this communicator of one process to the one at the other end of a stream.
    pub fn join(&self, mut stream: impl Read + Write) -> Result<Arc<Comm>> {
        const LEN: usize = 256;
        let (ours, mut theirs) = (self.runtime().open_port()?, [0; LEN]);
        let swapped = stream.write_all(format!("{ours:LEN$}").as_bytes()).and_then(|()| stream.read_exact(&mut theirs));
        let theirs = String::from_utf8_lossy(&theirs);
        let joined = match swapped {
            Err(cause) => Err(error!(Other, "cannot talk over the socket: {cause}")),
            Ok(()) if *ours < *theirs => self.accept(Ok(&ours), 0),
            Ok(()) => self.connect(Ok(&theirs), 0, None),
        };
        self.runtime().close_port(&ours).and(joined)
    }

    /// Waits until all members are done with each other.
    pub fn disconnect(self: &Arc<Self>) -> Result {
        self.barrier()?;
        self.runtime().wait(
            || "until its last messages have left".into(),
            || (!self.runtime().engine().is_backlogged()).then_some(()),
        );
        self.runtime().addresses.report_connections(self.contacts.as_ref());
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_port_name_is_refused_or_means_what_it_says() {
        let (name, mut random) = ("tutti:1f-abc-4000-10.0.0.1-10.0.0.2:77", fastrand::Rng::with_seed(1));
        assert_eq!(parse_port(name).unwrap().1, 77);
        for _ in 0..20_000 {
            let mut bytes = name.as_bytes().to_vec();
            for _ in 0..random.usize(1..4) {
                let at = random.usize(..bytes.len());
                bytes.splice(
                    at..=at,
                    std::iter::repeat_n(random.choice(*b"-:.9f \n\xff").unwrap(), random.usize(..3).pow(5)),
                );
            }
            match parse_port(&String::from_utf8_lossy(&bytes)) {
                Ok(port) => assert_eq!(parse_port(&format!("tutti:{}:{}", port.0, port.1)).unwrap(), port),
                Err(error) => assert_eq!(error.class(), tutti_base::Class::Port),
            }
        }
    }
}
