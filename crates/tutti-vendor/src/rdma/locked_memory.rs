//! An adapter works only on pages that are locked in memory, and libraries fail late and obscurely without them.

use tutti_mem::Mapping;

/// The libraries' own buffers take about half of this.
const LEAST: usize = 64 << 20;

/// It tries, since the limit does not bind a process that has the capability.
pub fn check_locked_memory() -> Result<(), String> {
    let untouched = Mapping::private(LEAST).map_err(|cause| cause.to_string())?;
    // SAFETY: this changes no byte, and the lock ends with the mapping.
    let status = unsafe { libc::syscall(libc::SYS_mlock2, untouched.span().as_ptr(), LEAST, libc::MLOCK_ONFAULT) };
    if status != 0 && matches!(std::io::Error::last_os_error().raw_os_error(), Some(libc::ENOMEM | libc::EPERM)) {
        return Err(format!("it cannot lock {} MiB of memory; raise `ulimit -l` to unlimited", LEAST >> 20));
    }
    Ok(())
}
