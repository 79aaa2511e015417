//! Ports, names, spawning, and communicators between jobs. Processes of different jobs talk by TCP.

mod connect;
mod join;
mod names;
mod port_name;
mod ports;
mod spawn;

pub use spawn::{Command, offer_launcher};
