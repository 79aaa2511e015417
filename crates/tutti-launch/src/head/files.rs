//! The files that ranks' output goes to. The head writes them, so they need be on no other host.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use tutti_boot::RankMap;

use crate::error::Result;
use crate::options::OutputOptions;
use crate::pattern::{self, Fields};
use crate::plan::HostTable;
use crate::protocol::{Job, RankId, Stream};

/// With more, they are closed and opened again as needed.
const MAX_OPEN: usize = 256;

#[derive(Default)]
pub struct OutputFiles {
    paths: HashMap<(RankId, Stream), String>,
    /// Those that this launch has emptied.
    created: HashSet<String>,
    open: HashMap<String, File>,
    /// What has first gone wrong with a write.
    pub failure: Option<String>,
}

impl OutputFiles {
    /// Makes the files of a job before it starts.
    pub fn create(&mut self, options: &OutputOptions, job: &Job, hosts: &HostTable) -> Result {
        for (stream, pattern) in [Stream::Stdout, Stream::Stderr].into_iter().zip(&options.files) {
            let Some(pattern) = pattern.as_ref().filter(|_| !job.is_dry_run) else { continue };
            let map = RankMap::parse(&job.map, job.size).expect("the plan has made it");
            for rank in 0..job.size {
                let node = map.node_of(rank);
                let host = hosts.name(job.hosts[node as usize]);
                let fields = Fields { rank, size: job.size, job_number: job.number, node, host, stream };
                let path = pattern::expand(pattern, &fields).concat();
                if self.created.insert(path.clone()) {
                    create(path.as_ref()).map_err(|cause| format!("cannot make {path} for the output: {cause}"))?;
                }
                self.paths.insert((RankId { job: job.id, rank }, stream), path);
            }
        }
        Ok(())
    }

    /// Says whether the stream has a file.
    pub fn write(&mut self, rank: RankId, stream: Stream, bytes: &[u8]) -> bool {
        let Some(path) = self.paths.get(&(rank, stream)) else { return false };
        if let Err(cause) = append(&mut self.open, path, bytes) {
            self.failure.get_or_insert(format!("some of the job's output is lost: {path}: {cause}"));
        }
        true
    }
}

fn create(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    File::create(path).map(drop)
}

fn append(open: &mut HashMap<String, File>, path: &str, bytes: &[u8]) -> io::Result<()> {
    if !open.contains_key(path) {
        if open.len() >= MAX_OPEN {
            open.clear();
        }
        open.insert(path.into(), File::options().append(true).open(path)?);
    }
    (&open[path]).write_all(bytes)
}
