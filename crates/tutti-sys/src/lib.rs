//! System calls and locks, behind safe interfaces.

mod cache;
mod cpu_set;
mod file_system;
mod huge_page;
mod library;
pub mod loaded;
mod lock;
pub mod lustre;
mod mapped;
mod net;
mod own_path;
mod signals;
pub mod topology;

pub use cache::{Padded, prefetch, prefetch_for_write};
pub use cpu_set::{CpuSet, MAX_CPUS};
pub use file_system::{close, file_system_type, try_lock_range, unlock_range};
pub use huge_page::{HUGE_PAGE, make_huge_page};
pub use library::Library;
pub use lock::{Guard, Lock};
pub use mapped::is_mapped;
pub use net::{interfaces, is_own_user, unacknowledged};
pub use own_path::own_path;
pub use signals::{keeping_signals, spawn_without_signals};
