//! `mpiexec`: what ranks start with, what becomes of their output and of signals, and how a job ends.

mod batch;
mod endings;
mod foreign;
mod installation;
mod job;
mod options;
mod output;
mod placement;
mod redirect;
mod signals;
mod slurm;
mod start;
