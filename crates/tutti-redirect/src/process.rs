//! The process that this module is loaded into, reached by bare system calls.

use core::ffi::{CStr, c_char};

use syscalls::{Sysno, syscall};

const AT_FDCWD: isize = -100;
const O_RDONLY: usize = 0;
const PROT_READ_WRITE: usize = 3;
const MAP_PRIVATE_ANONYMOUS: usize = 0x22;
// Keys of the auxiliary vector.
const AT_NULL: usize = 0;
const AT_BASE: usize = 7;

/// A list of C strings that ends with a null pointer.
pub type Strings = *const *const c_char;

/// The arguments and the environment, as the kernel has laid them out.
pub struct Process {
    arguments: Strings,
    environment: Strings,
}

impl Process {
    /// # Safety
    /// Both lists are those on the initial stack. The result is dropped before the program can change them.
    pub unsafe fn new(arguments: Strings, environment: Strings) -> Process {
        Process { arguments, environment }
    }

    fn entries(&self) -> impl Iterator<Item = &CStr> {
        // SAFETY: the list is read up to its null pointer, and holds C strings.
        (0..).map_while(|index| unsafe { self.environment.add(index).read().as_ref().map(|text| CStr::from_ptr(text)) })
    }

    /// The value of a variable. `name` ends with the equals sign.
    pub fn variable(&self, name: &[u8]) -> Option<&[u8]> {
        self.entries().find_map(|entry| entry.to_bytes().strip_prefix(name))
    }

    /// Whether the loader was run as a command. It has then removed its own arguments.
    fn is_loader_the_program(&self) -> bool {
        // SAFETY: the auxiliary vector follows the environment's null pointer, and ends with `AT_NULL`.
        unsafe {
            let mut pair = self.environment.add(self.entries().count() + 1).cast::<[usize; 2]>();
            loop {
                match pair.read() {
                    [AT_BASE, address] => return address == 0,
                    [AT_NULL, _] => return true,
                    _ => pair = pair.add(1),
                }
            }
        }
    }

    /// Runs the program again, with `entry` in place of the variable `name`. It returns if that cannot be done.
    pub fn restart(&self, name: &[u8], entry: &CStr) {
        if self.is_loader_the_program() {
            return;
        }
        // By its real path, so that the process keeps its name.
        let mut program = [0u8; 4096];
        let list_bytes = (self.entries().count() + 2) * size_of::<usize>();
        // SAFETY: the path keeps its last zero. The list has room for one more entry, and for a null pointer, which the
        // fresh pages already hold.
        unsafe {
            let link = c"/proc/self/exe".as_ptr();
            if syscall!(Sysno::readlinkat, AT_FDCWD, link, program.as_mut_ptr(), program.len() - 1).is_err() {
                return;
            }
            let mapped = syscall!(Sysno::mmap, 0, list_bytes, PROT_READ_WRITE, MAP_PRIVATE_ANONYMOUS, -1isize, 0);
            let Ok(list) = mapped else { return };
            let others = self.entries().filter(|other| !other.to_bytes().starts_with(name));
            for (index, entry) in others.chain([entry]).enumerate() {
                (list as *mut *const c_char).add(index).write(entry.as_ptr());
            }
            let _ = syscall!(Sysno::execve, program.as_ptr(), self.arguments, list);
            let _ = syscall!(Sysno::munmap, list, list_bytes);
        }
    }
}

/// A file that is open for reading.
pub struct File(usize);

impl File {
    pub fn open(path: &CStr) -> Option<File> {
        // SAFETY: the path is a C string.
        unsafe { syscall!(Sysno::openat, AT_FDCWD, path.as_ptr(), O_RDONLY) }.ok().map(File)
    }

    /// Gives as much of the buffer as was filled.
    pub fn read_at<'a>(&self, buffer: &'a mut [u8], offset: u64) -> Option<&'a [u8]> {
        // SAFETY: the kernel writes no more than the buffer's length.
        let len = unsafe { syscall!(Sysno::pread64, self.0, buffer.as_mut_ptr(), buffer.len(), offset) };
        buffer.get(..len.ok()?)
    }
}

impl Drop for File {
    fn drop(&mut self) {
        // SAFETY: the descriptor is this value's own.
        let _ = unsafe { syscall!(Sysno::close, self.0) };
    }
}
