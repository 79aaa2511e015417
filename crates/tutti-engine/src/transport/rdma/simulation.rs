//! A library that does all that its contract allows: packets overtake each other, calls are refused, ends come late.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};

use tutti_mem::{Region, Span, View};
use tutti_vendor::rdma::{
    Access, Description, Endpoint, Event, Exported, Limits, Link, Posted, Provider, Registration, RemoteKey, Usage,
};

#[derive(Clone)]
pub(super) struct Fabric {
    wires: Arc<Mutex<Wires>>,
    description: Description,
    limits: Limits,
}

pub(super) struct Wires {
    random: fastrand::Rng,
    /// The packets on their way to each endpoint that has been opened. `None` once it is closed.
    pub(super) inboxes: Vec<Option<Vec<Vec<u8>>>>,
    pub(super) regions: BTreeMap<u64, Region>,
    pub(super) keys: BTreeMap<u64, u64>,
    serial: u64,
    pub(super) accessed_bytes: usize,
    /// One registration in so many fails. Zero is for none.
    pub(super) failing_registrations: u32,
    /// No access ends any more, as with some libraries when its target has died.
    pub(super) is_frozen: bool,
}

struct SimulatedEndpoint {
    fabric: Fabric,
    address: [u8; 1],
    links: Vec<Option<usize>>,
    started: Vec<Started>,
}

enum Started {
    Send { link: Link, token: u64 },
    Access { token: u64, access: Access, remote: Region },
    Flush { token: u64 },
}

impl Fabric {
    pub(super) fn new(seed: u64) -> Fabric {
        let wires = Wires {
            random: fastrand::Rng::with_seed(seed),
            inboxes: Vec::new(),
            regions: BTreeMap::new(),
            keys: BTreeMap::new(),
            serial: 0,
            accessed_bytes: 0,
            failing_registrations: 0,
            is_frozen: false,
        };
        Fabric {
            wires: Arc::new(Mutex::new(wires)),
            description: Description {
                protocol: "simulated".into(),
                text: String::new(),
                is_hardware: true,
                has_atomics: true,
            },
            limits: Limits {
                max_inject: 64,
                max_packet: 9000,
                max_access: 50_000,
                prefers_writes: seed % 2 == 1,
                confirms_writes: false,
            },
        }
    }

    pub(super) fn wires(&self) -> MutexGuard<'_, Wires> {
        self.wires.lock().unwrap()
    }
}

impl Provider for Fabric {
    fn description(&self) -> &Description {
        &self.description
    }

    fn open_endpoint(&self) -> Result<Box<dyn Endpoint>, String> {
        let inboxes = &mut self.wires().inboxes;
        inboxes.push(Some(Vec::new()));
        let address = [inboxes.len() as u8 - 1];
        Ok(Box::new(SimulatedEndpoint { fabric: self.clone(), address, links: Vec::new(), started: Vec::new() }))
    }
}

impl SimulatedEndpoint {
    fn start(&mut self, started: Started) -> Posted {
        self.started.push(started);
        Posted::Started
    }

    fn is_busy(&self) -> bool {
        self.fabric.wires().random.u32(..5) == 0
    }

    fn deliver(&self, link: Link, packet: Vec<u8>) {
        assert!(packet.len() <= self.fabric.limits.max_packet);
        if let Some(inbox) = &mut self.fabric.wires().inboxes[self.links[link.0].expect("the link is open")] {
            inbox.push(packet);
        }
    }
}

impl Endpoint for SimulatedEndpoint {
    fn limits(&self) -> Limits {
        self.fabric.limits
    }

    fn address(&self) -> &[u8] {
        &self.address
    }

    fn connect(&mut self, address: &[u8]) -> Result<Link, String> {
        let target = usize::from(address[0]);
        if target >= self.fabric.wires().inboxes.len() {
            return Err("there is no such endpoint".into());
        }
        self.links.push(Some(target));
        Ok(Link(self.links.len() - 1))
    }

    fn disconnect(&mut self, link: Link) {
        self.links[link.0].take().expect("a link is closed once");
    }

    fn inject(&mut self, link: Link, packet: View) -> Result<bool, String> {
        assert!(packet.len() <= self.fabric.limits.max_inject);
        if self.is_busy() {
            return Ok(false);
        }
        self.deliver(link, packet.to_vec());
        Ok(true)
    }

    fn send(&mut self, link: Link, len: usize, fill: &mut dyn FnMut(Span), token: u64) -> Result<Posted, String> {
        let mut packet = vec![0; len];
        fill(packet.as_mut_slice().into());
        if self.is_busy() {
            return Ok(Posted::Busy);
        }
        self.deliver(link, packet);
        Ok(self.start(Started::Send { link, token }))
    }

    fn register(&mut self, memory: &Region, _: Usage) -> Result<(Registration, Exported), String> {
        let wires = &mut *self.fabric.wires();
        if wires.failing_registrations > 0 && wires.random.u32(..wires.failing_registrations) == 0 {
            return Err("there is no locked memory left".into());
        }
        wires.serial += 1;
        wires.regions.insert(wires.serial, memory.clone());
        Ok((Registration(wires.serial), Exported { address: 1000, key: wires.serial.to_le_bytes().into() }))
    }

    fn deregister(&mut self, registration: Registration) {
        self.fabric.wires().regions.remove(&registration.0).expect("memory is deregistered once");
    }

    fn attach(&mut self, _: Link, key: &[u8]) -> Result<RemoteKey, String> {
        let wires = &mut *self.fabric.wires();
        wires.serial += 1;
        wires.keys.insert(wires.serial, u64::from_le_bytes(key.try_into().map_err(|_| "it is no key")?));
        Ok(RemoteKey(wires.serial))
    }

    fn detach(&mut self, key: RemoteKey) {
        self.fabric.wires().keys.remove(&key.0).expect("a key is detached once");
    }

    fn access(&mut self, key: RemoteKey, address: u64, access: Access, token: u64) -> Result<Posted, String> {
        assert!(access.remote_len() <= self.fabric.limits.max_access);
        if self.is_busy() {
            return Ok(Posted::Busy);
        }
        let wires = self.fabric.wires();
        let region = wires.regions.get(&wires.keys[&key.0]).ok_or("the memory is not registered")?;
        let offset = (address as usize).wrapping_sub(1000);
        if offset.saturating_add(access.remote_len()) > region.len() {
            return Err("the access leaves its region".into());
        }
        let remote = region.slice(offset, access.remote_len());
        drop(wires);
        Ok(self.start(Started::Access { token, access, remote }))
    }

    fn flush(&mut self, _: Link, token: u64) -> Result<Posted, String> {
        Ok(self.start(Started::Flush { token }))
    }

    fn poll(&mut self, handle: &mut dyn FnMut(Event)) -> bool {
        let wires = &mut *self.fabric.wires();
        let inbox = wires.inboxes[usize::from(self.address[0])].as_mut().expect("it is open");
        if !inbox.is_empty() && wires.random.bool() {
            let packet = inbox.remove(wires.random.usize(..inbox.len().min(8)));
            handle(Event::Packet(packet[..].into()));
            return true;
        }
        if self.started.is_empty() || wires.is_frozen {
            return false;
        }
        let mut index = wires.random.usize(..self.started.len());
        if let Started::Flush { .. } = self.started[index] {
            index = 0;
        }
        match self.started.remove(index) {
            Started::Send { link, token } => handle(Event::Sent { link, token, result: Ok(()) }),
            Started::Flush { token } => handle(Event::Accessed { token, result: Ok(()) }),
            Started::Access { token, access, remote } => {
                match &access {
                    Access::Read { into } => into.span().copy_from(remote.view()),
                    Access::Write { from } => remote.span().copy_from(from.view()),
                    Access::Add { words } => {
                        let word = |memory: &Region| {
                            u64::from_ne_bytes(memory.slice(0, 8).view().to_vec().try_into().unwrap())
                        };
                        words.span().write(8, &word(&remote).to_ne_bytes());
                        remote.span().write(0, &word(&remote).wrapping_add(word(words)).to_ne_bytes());
                    }
                }
                wires.accessed_bytes += remote.len();
                handle(Event::Accessed { token, result: Ok(()) });
            }
        }
        true
    }
}

impl Drop for SimulatedEndpoint {
    fn drop(&mut self) {
        if let Ok(mut wires) = self.fabric.wires.lock() {
            wires.inboxes[usize::from(self.address[0])] = None;
        }
    }
}
