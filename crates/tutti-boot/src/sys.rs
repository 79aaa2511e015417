//! The process as a whole: its end, its own file, and the CPUs of its host.

/// Ends the process without running exit handlers, which might call MPI.
pub fn exit_now(status: u8) -> ! {
    // SAFETY: `_exit` has no precondition.
    unsafe { libc::_exit(status.into()) }
}

/// Has a function called when the process exits normally.
pub fn at_exit(function: extern "C" fn()) {
    // SAFETY: the function stays mapped, as Tutti's libraries are never unloaded.
    unsafe { libc::atexit(function) };
}

/// The library or executable that holds this code.
pub fn own_path() -> Option<std::path::PathBuf> {
    let address = own_path as *const () as usize;
    let maps = std::fs::read_to_string("/proc/self/maps").ok()?;
    let holds_code = |line: &&str| {
        let range = line.split(' ').next().and_then(|range| range.split_once('-'));
        let parse = |text| usize::from_str_radix(text, 16).unwrap_or(0);
        range.is_some_and(|(start, end)| (parse(start)..parse(end)).contains(&address))
    };
    let line = maps.lines().find(holds_code)?;
    Some(line[line.find('/')?..].into())
}

pub fn online_cpus() -> u32 {
    // SAFETY: `sysconf` has no precondition.
    unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as u32
}
