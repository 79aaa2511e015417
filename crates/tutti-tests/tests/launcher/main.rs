//! `mpiexec`: what ranks start with, what becomes of their output and of signals, and how a job ends.

mod endings;
mod job;
mod options;
mod output;
mod redirect;
mod signals;
mod start;
