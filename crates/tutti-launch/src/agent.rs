//! The launcher on another host. Its parent is at the other end of its standard input and output.

use std::io;
use std::os::fd::AsFd;
use std::time::Duration;

use crate::error::Result;
use crate::installation::VERSION;
use crate::node::{GREETING, HEARTBEAT, Node, Reader, Writer};
use crate::protocol::{self, LeftoverTimes, Order, Report};
use crate::sys::guard::Arrival;
use crate::sys::signals::INTERRUPTS;

/// For so long the parent may be silent, until its first order gives the real timeout.
const FIRST_TIMEOUT: Duration = Duration::from_secs(60);
/// Past this many unsent bytes, the ranks are slowed down.
const MAX_QUEUED: usize = 1 << 20;

struct Agent {
    node: Node,
    orders: Reader,
    reports: Writer,
    /// `None` before the first order.
    timeout: Option<Duration>,
    // By the node's clock.
    last_heard: Duration,
    next_heartbeat: Duration,
}

/// Serves the parent until the launch ends, and gives the exit status.
pub fn run() -> Result<u8> {
    let node = Node::new()?;
    let orders = io::stdin().as_fd().try_clone_to_owned().map_err(|cause| cause.to_string())?;
    let reports = io::stdout().as_fd().try_clone_to_owned().map_err(|cause| cause.to_string())?;
    let mut agent = Agent {
        node,
        orders: Reader::new(orders),
        reports: Writer::new(reports),
        timeout: None,
        last_heard: Duration::ZERO,
        next_heartbeat: HEARTBEAT,
    };
    agent.reports.push(format!("\n{GREETING}{VERSION}\n").as_bytes());
    let mut has_said_finished = false;
    while agent.reports.flush() {
        if has_said_finished && agent.reports.queued() == 0 || !agent.step() {
            break;
        }
        if agent.node.has_finished() && !has_said_finished {
            agent.reports.push(&protocol::encode(&Report::Finished));
            has_said_finished = true;
        }
    }
    if !has_said_finished {
        // Nobody is left to read any output.
        agent.node.obey(Order::Finish(LeftoverTimes::default()));
    }
    while !agent.node.has_finished() {
        agent.node.wait(Vec::new(), None, true);
    }
    Ok(0)
}

impl Agent {
    /// Waits once, and says whether the parent and the guard are still there.
    fn step(&mut self) -> bool {
        let own = [self.orders.interest()].into_iter().chain(self.reports.interest()).collect();
        let events = self.node.wait(own, Some(HEARTBEAT), self.reports.queued() <= MAX_QUEUED);
        for arrival in events.signals {
            match arrival {
                Arrival::Relayed(libc::SIGKILL) => return false,
                Arrival::Relayed(signal) | Arrival::Direct(signal) if INTERRUPTS.contains(signal) => {
                    self.node.reports.push_back(Report::Interrupted(signal));
                }
                _ => {}
            }
        }
        if events.ready.has(&self.orders) && !self.take_orders() {
            return false;
        }
        let now = self.node.now();
        if now >= self.next_heartbeat {
            self.next_heartbeat = now + HEARTBEAT;
            self.node.reports.push_back(Report::Heartbeat);
        }
        for report in self.node.reports.drain(..) {
            self.reports.push(&protocol::encode(&report));
        }
        now - self.last_heard < self.timeout.unwrap_or(FIRST_TIMEOUT)
    }

    /// Says whether more may come.
    fn take_orders(&mut self) -> bool {
        let is_open = self.orders.fill();
        while let Some(line) = self.orders.line() {
            self.last_heard = self.node.now();
            let Some(order) = protocol::decode(&line) else { return false };
            if let Order::Connect { host, remote, .. } = &order
                && self.timeout.is_none()
            {
                self.node.set_host(*host);
                self.timeout = Some(remote.timeout);
            }
            // Each node has a heartbeat of its own.
            if !matches!(order, Order::Heartbeat) {
                self.node.obey(order);
            }
        }
        is_open
    }
}
