//! Both sides of the C interface of `libtutti_tls.so`, which is Tutti's own.

use std::ffi::c_void;
use std::io::{self, ErrorKind};
use std::marker::PhantomData;
use std::ptr::{self, NonNull};
use std::slice;
use std::sync::OnceLock;

use tutti_sys::Library;

const FILE_NAME: &str = "libtutti_tls.so";
const SYMBOL: &str = "tutti_tls_1";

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

    fn encrypt(&mut self, plaintext: &[u8], on_records: &mut dyn FnMut(&[u8])) -> io::Result<()>;

    fn decrypt(&mut self, records: &[u8], on_plaintext: &mut dyn FnMut(&[u8])) -> io::Result<()>;
}

/// What the library exports. A function that fails gives null or false, and the cause to its last argument.
#[repr(C)]
pub struct TlsFunctions {
    new: extern "C" fn(TlsRole, &[u8; 32], Callback) -> Option<NonNull<c_void>>,
    encrypt: Convert,
    decrypt: Convert,
    free: unsafe extern "C" fn(NonNull<c_void>),
}

type Convert = unsafe extern "C" fn(NonNull<c_void>, *const u8, usize, Callback, Callback) -> bool;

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
    /// Gives all that is due to be sent, which includes the handshake. Until that allows, plaintext is held back.
    pub fn encrypt(&mut self, plaintext: &[u8], on_records: impl FnMut(&[u8])) -> io::Result<()> {
        self.convert(self.functions.encrypt, plaintext, on_records)
    }

    /// The bytes may end within a record. During the handshake, they may call for an answer from [`TlsSession::encrypt`].
    pub fn decrypt(&mut self, records: &[u8], on_plaintext: impl FnMut(&[u8])) -> io::Result<()> {
        self.convert(self.functions.decrypt, records, on_plaintext)
    }

    fn convert(&mut self, function: Convert, input: &[u8], mut on_output: impl FnMut(&[u8])) -> io::Result<()> {
        catch_cause(|on_error| {
            // SAFETY: the function is from the table that made the state, which is borrowed exclusively.
            let ok =
                unsafe { function(self.state, input.as_ptr(), input.len(), Callback::new(&mut on_output), on_error) };
            ok.then_some(())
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

/// A `&mut dyn FnMut(&[u8])` with a fixed layout.
#[repr(C)]
struct Callback<'a> {
    closure: *mut c_void,
    call: unsafe extern "C" fn(*mut c_void, *const u8, usize),
    borrow: PhantomData<&'a mut ()>,
}

impl<'a> Callback<'a> {
    fn new<F: FnMut(&[u8])>(closure: &'a mut F) -> Callback<'a> {
        unsafe extern "C" fn call<F: FnMut(&[u8])>(closure: *mut c_void, start: *const u8, len: usize) {
            // SAFETY: `Callback::call` passes the closure that it has borrowed, and the parts of a slice.
            unsafe { (*closure.cast::<F>())(slice::from_raw_parts(start, len)) }
        }
        Callback { closure: ptr::from_mut(closure).cast(), call: call::<F>, borrow: PhantomData }
    }

    fn call(&mut self, bytes: &[u8]) {
        // SAFETY: `Callback::new` has paired the two fields.
        unsafe { (self.call)(self.closure, bytes.as_ptr(), bytes.len()) }
    }

    fn report<T>(mut self, result: io::Result<T>) -> Option<T> {
        result.inspect_err(|cause| self.call(cause.to_string().as_bytes())).ok()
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

unsafe extern "C" fn encrypt<T: TlsImplementation>(
    state: NonNull<c_void>,
    start: *const u8,
    len: usize,
    mut on_output: Callback,
    on_error: Callback,
) -> bool {
    // SAFETY: the caller's promise.
    let (state, input) = unsafe { (state.cast::<T>().as_mut(), slice::from_raw_parts(start, len)) };
    on_error.report(state.encrypt(input, &mut |bytes| on_output.call(bytes))).is_some()
}

unsafe extern "C" fn decrypt<T: TlsImplementation>(
    state: NonNull<c_void>,
    start: *const u8,
    len: usize,
    mut on_output: Callback,
    on_error: Callback,
) -> bool {
    // SAFETY: the caller's promise.
    let (state, input) = unsafe { (state.cast::<T>().as_mut(), slice::from_raw_parts(start, len)) };
    on_error.report(state.decrypt(input, &mut |bytes| on_output.call(bytes))).is_some()
}

unsafe extern "C" fn free<T: TlsImplementation>(state: NonNull<c_void>) {
    // SAFETY: the caller's promise.
    drop(unsafe { Box::from_raw(state.cast::<T>().as_ptr()) });
}
