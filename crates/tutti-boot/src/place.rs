//! What any launcher says of a rank.

use std::path::PathBuf;

use crate::map::RankMap;

pub(crate) struct Place {
    pub rank: u32,
    pub map: RankMap,
    pub appnum: Option<u32>,
    pub universe_size: Option<u32>,
    pub program: ProgramInfo,
}

/// How the program that a rank runs was started. A launcher need not tell.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ProgramInfo {
    /// How many ranks run it.
    pub ranks: Option<u32>,
    pub folder: Option<PathBuf>,
    /// The name of the initial error handler, in lower case.
    pub errhandler: Option<String>,
}

impl Place {
    /// With nothing else known.
    pub fn new(rank: u32, map: RankMap) -> Place {
        Place { rank, map, appnum: None, universe_size: None, program: ProgramInfo::default() }
    }
}
