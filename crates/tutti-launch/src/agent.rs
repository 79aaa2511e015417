//! The launcher on another host. Its parent is at the other end of its standard input and output.

use std::os::fd::AsFd;
use std::time::Duration;
use std::{env, io};

use tutti_sys::CpuSet;

use crate::environment::Environment;
use crate::error::Result;
use crate::installation::VERSION;
use crate::node::{GREETING, HEARTBEAT, Node, Reader, Writer};
use crate::protocol::{self, Host, LeftoverTimes, Order, Piece, Report};
use crate::sys::guard::Arrival;
use crate::sys::signals::INTERRUPTS;

/// For so long the parent may be silent, until its first order gives the real timeout.
const FIRST_TIMEOUT: Duration = Duration::from_secs(60);
/// Past this many unsent bytes, the ranks are slowed down.
const MAX_QUEUED: usize = 1 << 20;
/// Slurm sets them for each host of a job step.
const DEVICE_VARIABLES: [&str; 4] =
    ["CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"];

struct Agent {
    /// Slurm's name for this host, if the agent shares its streams with the others of a job step.
    step_name: Option<String>,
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
pub fn run(is_in_step: bool) -> Result<u8> {
    let step_name =
        is_in_step.then(|| env::var("SLURMD_NODENAME")).transpose().map_err(|_| "srun has not started this")?;
    let node = Node::new()?;
    let orders = io::stdin().as_fd().try_clone_to_owned().map_err(|cause| cause.to_string())?;
    let reports = io::stdout().as_fd().try_clone_to_owned().map_err(|cause| cause.to_string())?;
    let mut agent = Agent {
        step_name,
        node,
        orders: Reader::new(orders),
        reports: Writer::new(reports),
        timeout: None,
        last_heard: Duration::ZERO,
        next_heartbeat: HEARTBEAT,
    };
    agent.reports.push(b"\n");
    agent.send(format!("{GREETING}{VERSION}\n").as_bytes());
    let mut has_said_finished = false;
    while agent.reports.flush() {
        if has_said_finished && agent.reports.queued() == 0 || !agent.step() {
            break;
        }
        if agent.node.has_finished() && !has_said_finished {
            agent.send(&protocol::encode(&Report::Finished));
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
        while let Some(report) = self.node.reports.pop_front() {
            self.send(&protocol::encode(&report));
        }
        now - self.last_heard < self.timeout.unwrap_or(FIRST_TIMEOUT)
    }

    fn send(&mut self, line: &[u8]) {
        match &self.step_name {
            Some(name) => self.reports.push(&Piece::cut(name, line)),
            None => self.reports.push(line),
        }
    }

    /// Finds itself among the hosts of its job step.
    fn join(&mut self, hosts: &[Host]) -> Option<()> {
        let host = hosts.iter().find(|host| Some(&host.name) == self.step_name.as_ref())?;
        let mut own_variables = Environment::default();
        if let Some(cpus) = &host.head_cpus {
            // Whoever has narrowed the CPUs of `mpiexec` has meant that for its ranks.
            let own = CpuSet::own().unwrap_or_default();
            let _ = CpuSet::from_iter(cpus.iter().copied().filter(|cpu| own.contains(*cpu))).bind();
        } else if env::var_os("SLURM_STEP_GPUS").is_some() {
            for (name, value) in DEVICE_VARIABLES.iter().filter_map(|name| Some((name, env::var_os(name)?))) {
                own_variables.set(name, value);
            }
        }
        self.node.set_host(host.id, own_variables);
        Some(())
    }

    /// Says whether more may come.
    fn take_orders(&mut self) -> bool {
        let is_open = self.orders.fill();
        while let Some(line) = self.orders.line() {
            self.last_heard = self.node.now();
            let Some(order) = protocol::decode(&line) else { return false };
            match &order {
                Order::Connect { host, remote, .. } if self.timeout.is_none() => {
                    self.node.set_host(*host, Environment::default());
                    self.timeout = Some(remote.timeout);
                }
                Order::Join { hosts, timeout } if self.join(hosts).is_some() => self.timeout = Some(*timeout),
                Order::Join { .. } => return false,
                _ => {}
            }
            // Each node has a heartbeat of its own.
            if !matches!(order, Order::Heartbeat) {
                self.node.obey(order);
            }
        }
        is_open
    }
}
