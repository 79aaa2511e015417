//! An `LD_AUDIT` module, by which `mpiexec` makes a program load Tutti in place of the MPI that it was built against.
//!
//! It lives beside Tutti's libraries, and finds them by its own path in that variable. It uses no libc, since the loader
//! would map a second one for it. `rtld-audit(7)` describes the entry points.
#![cfg(not(test))]
#![no_std]
#![deny(unsafe_code)]

#[allow(unsafe_code)]
mod audit;
#[allow(unsafe_code)]
mod builtins;
mod libraries;
#[allow(unsafe_code)]
mod process;
mod static_tls;
mod text;
