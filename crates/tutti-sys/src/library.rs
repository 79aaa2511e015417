//! Other people's libraries, which are opened on first need.

use std::error::Error;
use std::mem::ManuallyDrop;

use libloading::os::unix;

/// It is never unloaded: its threads and thread destructors may outlive any use of it.
pub struct Library(ManuallyDrop<unix::Library>);

impl Library {
    /// Fails with the loader's own words.
    ///
    /// ```compile_fail,E0133
    /// tutti_sys::Library::open("libm.so.6");
    /// ```
    ///
    /// # Safety
    /// Loading runs the library's constructors, which must be sound to run now.
    pub unsafe fn open(name: &str) -> Result<Library, String> {
        // SAFETY: the caller's promise.
        match unsafe { unix::Library::open(Some(name), libc::RTLD_NOW | libc::RTLD_NODELETE) } {
            Ok(library) => Ok(Library(ManuallyDrop::new(library))),
            Err(error) => Err(error.source().unwrap_or(&error).to_string()),
        }
    }

    /// A library that is loaded already. It never loads one.
    pub fn of_loaded(path: &str) -> Option<Library> {
        // SAFETY: no constructor runs.
        let library = unsafe { unix::Library::open(Some(path), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        Some(Library(ManuallyDrop::new(library.ok()?)))
    }

    /// The program, with all that has been loaded for everybody's use.
    pub fn program() -> Library {
        Library(ManuallyDrop::new(unix::Library::this()))
    }

    /// Also finds what the library's own dependencies define.
    ///
    /// # Safety
    /// `T` is a pointer to the function or variable of that name.
    pub unsafe fn symbol<T: Copy>(&self, name: &str) -> Result<T, String> {
        // SAFETY: the library stays loaded for ever, and the caller vouches for the type.
        match unsafe { self.0.get::<T>(name) } {
            Ok(symbol) => Ok(*symbol),
            Err(_) => Err(format!("it has no {name}")),
        }
    }
}

/// Declares a table of a library's functions, with a `load` that finds them all.
#[macro_export]
macro_rules! library_functions {
    ($visibility:vis struct $table:ident { $($name:ident($($argument:ty),*) $(-> $result:ty)?;)* }) => {
        #[allow(non_snake_case)]
        $visibility struct $table {
            $($visibility $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl $table {
            $visibility fn load(library: &$crate::Library) -> std::result::Result<$table, String> {
                // SAFETY: each field is an unsafe function, whose caller vouches for its signature.
                unsafe { Ok($table { $($name: library.symbol(stringify!($name))?,)* }) }
            }
        }
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failures_name_what_is_missing() {
        // SAFETY: the first does not exist, and the second is loaded already.
        let (missing, libc) = unsafe { (Library::open("libmissing.so.7"), Library::open("libc.so.6").unwrap()) };
        assert!(missing.is_err_and(|message| message.contains("libmissing.so.7: cannot open")));
        // SAFETY: there is no such symbol to have another type.
        assert_eq!(unsafe { libc.symbol::<*const u8>("absent") }, Err("it has no absent".into()));
    }
}
