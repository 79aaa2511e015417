//! Both sides of the C interface of `libtutti_tls.so`, which is Tutti's own.

use std::ffi::c_void;
use std::io::{self, ErrorKind};
use std::marker::PhantomData;
use std::ptr::{self, NonNull};
use std::slice;
use std::sync::OnceLock;

use tutti_sys::Library;

const FILE_NAME: &str = "libtutti_tls.so";
const SYMBOL: &str = "tutti_tls_2";

static FUNCTIONS: OnceLock<Result<&'static TlsFunctions, String>> = OnceLock::new();

#[derive(Clone, Copy)]
#[repr(C)]
pub enum TlsRole {
    Client,
    Server,
}

/// What the library implements. [`TlsSession`] describes the calls.
pub trait TlsImplementation: Send + Sized {
    fn new(role: TlsRole, secret: &[u8; 32]) -> io::Result<Self>;

    fn encrypt(&mut self, len: usize, fill: &mut dyn FnMut(&mut [u8]), records: &mut [u8]) -> io::Result<usize>;
    fn decrypt(&mut self, records: &mut [u8], on_plaintext: &mut dyn FnMut(&mut [u8])) -> io::Result<()>;
}

/// What the library exports. A function that fails gives null or false, and the cause to its last argument.
#[repr(C)]
pub struct TlsFunctions {
    new: extern "C" fn(TlsRole, &[u8; 32], Callback) -> Option<NonNull<c_void>>,
    encrypt: unsafe extern "C" fn(NonNull<c_void>, &mut usize, Callback, *mut u8, usize, Callback) -> bool,
    decrypt: unsafe extern "C" fn(NonNull<c_void>, *mut u8, usize, Callback, Callback) -> bool,
    free: unsafe extern "C" fn(NonNull<c_void>),
}

/// One end of a TLS connection. It does no I/O.
pub struct TlsSession {
    functions: &'static TlsFunctions,
    state: NonNull<c_void>,
}

// SAFETY: it owns its state, which is a `TlsImplementation`.
unsafe impl Send for TlsSession {}

impl TlsFunctions {
    pub const fn of<T: TlsImplementation>() -> TlsFunctions {
        TlsFunctions { new: new::<T>, encrypt: encrypt::<T>, decrypt: decrypt::<T>, free: free::<T> }
    }

    /// For a program that has linked the library, and so need not open it.
    pub fn install(&'static self) {
        FUNCTIONS.get_or_init(|| Ok(self));
    }

    /// Those that were installed, or else those of the library that lies beside this code.
    pub fn get() -> Result<&'static TlsFunctions, String> {
        let open = || {
            let path = tutti_sys::own_path().ok_or("/proc is not mounted")?.with_file_name(FILE_NAME);
            // SAFETY: the library is part of the installation, and the name of its table has the table's version.
            unsafe { Library::open(&path.to_string_lossy())?.symbol::<&'static TlsFunctions>(SYMBOL) }
        };
        FUNCTIONS.get_or_init(open).clone()
    }

    /// A client accepts only a server with the same secret.
    pub fn session(&'static self, role: TlsRole, secret: &[u8; 32]) -> io::Result<TlsSession> {
        let state = catch_cause(|on_error| (self.new)(role, secret, on_error))?;
        Ok(TlsSession { functions: self, state })
    }
}

impl TlsSession {
    /// What [`TlsSession::encrypt`] needs for `len` bytes: each record adds a little, and the handshake may be due.
    pub const fn room_for(len: usize) -> usize {
        len + len / 256 + (4 << 10)
    }

    /// Has `fill` give `len` bytes, piece by piece, and returns how many bytes at the start of `records` are due to be
    /// sent. Those include the handshake. Until that allows, plaintext is held back.
    pub fn encrypt(
        &mut self,
        mut len: usize,
        mut fill: impl FnMut(&mut [u8]),
        records: &mut [u8],
    ) -> io::Result<usize> {
        let fill = Callback::new(&mut fill);
        catch_cause(|on_error| {
            // SAFETY: the function is from the table that made the state, which is borrowed exclusively.
            let ok = unsafe {
                (self.functions.encrypt)(self.state, &mut len, fill, records.as_mut_ptr(), records.len(), on_error)
            };
            ok.then_some(len)
        })
    }

    /// The bytes may end within a record, and are overwritten. During the handshake, they may call for an answer from
    /// [`TlsSession::encrypt`].
    pub fn decrypt(&mut self, records: &mut [u8], mut on_plaintext: impl FnMut(&mut [u8])) -> io::Result<()> {
        let on_plaintext = Callback::new(&mut on_plaintext);
        catch_cause(|on_error| {
            // SAFETY: as in `encrypt`.
            unsafe { (self.functions.decrypt)(self.state, records.as_mut_ptr(), records.len(), on_plaintext, on_error) }
                .then_some(())
        })
    }
}

impl Drop for TlsSession {
    fn drop(&mut self) {
        // SAFETY: the same table made the state, which is not used again.
        unsafe { (self.functions.free)(self.state) }
    }
}

fn catch_cause<T>(call: impl FnOnce(Callback) -> Option<T>) -> io::Result<T> {
    let mut cause = String::new();
    let result = call(Callback::new(&mut |text| cause = String::from_utf8_lossy(text).into()));
    result.ok_or_else(|| io::Error::new(ErrorKind::InvalidData, format!("TLS: {cause}")))
}

/// A `&mut dyn FnMut(&mut [u8])` with a fixed layout.
#[repr(C)]
struct Callback<'a> {
    closure: *mut c_void,
    call: unsafe extern "C" fn(*mut c_void, *mut u8, usize),
    borrow: PhantomData<&'a mut ()>,
}

impl<'a> Callback<'a> {
    fn new<F: FnMut(&mut [u8])>(closure: &'a mut F) -> Callback<'a> {
        unsafe extern "C" fn call<F: FnMut(&mut [u8])>(closure: *mut c_void, start: *mut u8, len: usize) {
            // SAFETY: `Callback::call` passes the closure that it has borrowed, and the parts of a slice.
            unsafe { (*closure.cast::<F>())(slice::from_raw_parts_mut(start, len)) }
        }
        Callback { closure: ptr::from_mut(closure).cast(), call: call::<F>, borrow: PhantomData }
    }

    fn call(&mut self, bytes: &mut [u8]) {
        // SAFETY: `Callback::new` has paired the two fields.
        unsafe { (self.call)(self.closure, bytes.as_mut_ptr(), bytes.len()) }
    }

    fn report<T>(mut self, result: io::Result<T>) -> Option<T> {
        result.inspect_err(|cause| self.call(&mut cause.to_string().into_bytes())).ok()
    }
}

// The library's side. The unsafe functions take a state from `new::<T>` that nothing else uses, and the parts of a slice.

extern "C" fn new<T: TlsImplementation>(
    role: TlsRole,
    secret: &[u8; 32],
    on_error: Callback,
) -> Option<NonNull<c_void>> {
    let state = Box::new(on_error.report(T::new(role, secret))?);
    Some(NonNull::from(Box::leak(state)).cast())
}

/// `len` goes in as that of the plaintext, and comes out as that of the records.
unsafe extern "C" fn encrypt<T: TlsImplementation>(
    state: NonNull<c_void>,
    len: &mut usize,
    mut fill: Callback,
    start: *mut u8,
    room: usize,
    on_error: Callback,
) -> bool {
    // SAFETY: the caller's promise.
    let (state, records) = unsafe { (state.cast::<T>().as_mut(), slice::from_raw_parts_mut(start, room)) };
    on_error.report(state.encrypt(*len, &mut |piece| fill.call(piece), records)).map(|used| *len = used).is_some()
}

unsafe extern "C" fn decrypt<T: TlsImplementation>(
    state: NonNull<c_void>,
    start: *mut u8,
    len: usize,
    mut on_plaintext: Callback,
    on_error: Callback,
) -> bool {
    // SAFETY: the caller's promise.
    let (state, records) = unsafe { (state.cast::<T>().as_mut(), slice::from_raw_parts_mut(start, len)) };
    on_error.report(state.decrypt(records, &mut |bytes| on_plaintext.call(bytes))).is_some()
}

unsafe extern "C" fn free<T: TlsImplementation>(state: NonNull<c_void>) {
    // SAFETY: the caller's promise.
    drop(unsafe { Box::from_raw(state.cast::<T>().as_ptr()) });
}
