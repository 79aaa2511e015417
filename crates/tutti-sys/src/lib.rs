//! System calls and locks, behind safe interfaces.

mod cache;
mod file_system;
mod huge_page;
mod library;
mod lock;
pub mod lustre;
mod net;
mod signals;

pub use cache::{Padded, prefetch_for_write};
pub use file_system::{close, file_system_type, try_lock_range, unlock_range};
pub use huge_page::{HUGE_PAGE, make_huge_page};
pub use library::Library;
pub use lock::{Guard, Lock};
pub use net::{interfaces, unacknowledged};
pub use signals::{keeping_signals, spawn_without_signals};
