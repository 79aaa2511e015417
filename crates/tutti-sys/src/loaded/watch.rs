//! A cheap way to notice that the loader has loaded something.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU64};
use std::{ptr, slice};

use super::object::load_count;

/// Stands in for the loader's counter while there is none to watch.
static ZERO: AtomicU64 = AtomicU64::new(0);
/// No counter gets so far.
const UNSEEN: u64 = u64::MAX;

/// Tells in one comparison that no library has been loaded since its owner last looked.
pub struct LoadWatch {
    counter: AtomicPtr<AtomicU64>,
    seen: AtomicU64,
}

impl LoadWatch {
    /// It has no news until it is started.
    pub const fn stopped() -> LoadWatch {
        LoadWatch { counter: AtomicPtr::new(ptr::from_ref(&ZERO).cast_mut()), seen: AtomicU64::new(0) }
    }

    /// All that is loaded already counts as news.
    pub fn start(&self) {
        static COUNTER: OnceLock<Option<&AtomicU64>> = OnceLock::new();
        self.watch(COUNTER.get_or_init(find_counter).unwrap_or(&ZERO), UNSEEN);
    }

    pub fn stop(&self) {
        self.watch(&ZERO, 0);
    }

    /// Under a loader whose counter cannot be found, a started watch always says true.
    #[inline(always)]
    pub fn may_have_news(&self) -> bool {
        // SAFETY: it points to a static, or into the loader, which is never unloaded.
        unsafe { &*self.counter.load(Relaxed) }.load(Relaxed) != self.seen.load(Relaxed)
    }

    /// Runs `look` if something has been loaded since that last found nothing. So once it finds something, there is
    /// news for ever.
    pub fn look<T>(&self, look: impl FnOnce() -> Option<T>) -> Option<T> {
        let count = load_count();
        if count == self.seen.load(Relaxed) {
            return None;
        }
        let found = look();
        if found.is_none() {
            self.seen.store(count, Relaxed);
        }
        found
    }

    fn watch(&self, counter: &'static AtomicU64, seen: u64) {
        self.counter.store(ptr::from_ref(counter).cast_mut(), Relaxed);
        self.seen.store(seen, Relaxed);
    }
}

/// The word from which glibc takes [`load_count`]. Its place in the loader's private state varies with the version, but
/// it follows the recursive locks there.
fn find_counter() -> Option<&'static AtomicU64> {
    const LOCK_WORDS: usize = size_of::<libc::pthread_mutex_t>() / size_of::<u64>();
    const RTLD_DL_SYMENT: c_int = 1;
    let mut symbol: *mut c_void = ptr::null_mut();
    let mut place = MaybeUninit::uninit();
    // SAFETY: the loader says how large its state is. That lives for ever, and is read only in whole, aligned words.
    let state: &[AtomicU64] = unsafe {
        let start = libc::dlsym(libc::RTLD_DEFAULT, c"_rtld_global".as_ptr());
        if start.is_null() || libc::dladdr1(start, place.as_mut_ptr(), &mut symbol, RTLD_DL_SYMENT) == 0 {
            return None;
        }
        let bytes = symbol.cast::<libc::Elf64_Sym>().as_ref()?.st_size as usize;
        slice::from_raw_parts(start.cast(), bytes / size_of::<u64>())
    };
    // SAFETY: a mutex is plain bytes.
    let idle_lock: [u64; LOCK_WORDS] = unsafe { std::mem::transmute(libc::PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP) };
    let pattern = [&idle_lock[..], &[load_count()]].concat();
    let matches = |words: &&[AtomicU64]| words.iter().map(|word| word.load(Relaxed)).eq(pattern.iter().copied());
    state.windows(pattern.len()).find(matches)?.last()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::loaded::path_of;

    #[test]
    fn each_load_is_news_even_if_it_replaces_another_library() {
        let watch = LoadWatch::stopped();
        assert!(!watch.may_have_news());
        watch.start();
        for name in [c"libanl.so.1", c"libBrokenLocale.so.1"] {
            assert_eq!(watch.look(|| path_of("libBrokenLocale.so")), None);
            assert!(!watch.may_have_news(), "the loader's counter was not found");
            // SAFETY: both are parts of glibc, and nothing of them is used.
            let library = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW) };
            assert!(!library.is_null() && watch.may_have_news());
            if name == c"libanl.so.1" {
                // SAFETY: it was just opened.
                unsafe { libc::dlclose(library) };
            }
        }
        for _ in 0..2 {
            assert!(watch.look(|| path_of("libBrokenLocale.so")).is_some() && watch.may_have_news());
        }
        watch.stop();
        assert!(!watch.may_have_news());
    }
}
