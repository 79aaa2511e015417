//! Declarations that repeat a C header, and the test that compares them with it.

use std::ffi::c_void;

/// A pointer to a function or a structure that Tutti does not use, and so does not declare.
pub type Undeclared = *mut c_void;

/// Declares constants and structures, and a test that compares each value, size and offset with the headers.
///
/// A structure has the name of its C tag, or of its type if that ends in `_t`. A field whose name is a keyword is written `r#type`.
macro_rules! c_declarations {
    (
        headers: $headers:expr;
        $(pub const $constant:ident: $constant_type:ty = $value:expr;)*
        structs {
            $($(#[$attribute:meta])* pub struct $name:ident { $(pub $field:ident: $field_type:ty,)* })*
        }
    ) => {
        $(pub const $constant: $constant_type = $value;)*

        $(
            $(#[$attribute])*
            #[repr(C)]
            #[derive(Clone, Copy)]
            pub struct $name {
                $(pub $field: $field_type,)*
            }
        )*

        #[test]
        #[ignore = "needs the vendors' headers"]
        fn declarations_agree_with_the_headers() {
            let mut claims = $crate::header::claims::Claims::default();
            $(claims.constant(stringify!($constant), $constant as i128);)*
            $(
                claims.structure::<$name>(stringify!($name));
                $(claims.field::<$field_type>(stringify!($name), stringify!($field), std::mem::offset_of!($name, $field));)*
            )*
            if let Err(complaints) = claims.compile(&$headers) {
                panic!("{complaints}");
            }
        }
    };
}
pub(crate) use c_declarations;

/// A structure that is followed by zeroes, since a newer library may copy more of it than our header has.
#[repr(C)]
pub struct Extensible<T> {
    pub fields: T,
    later_fields: [u8; ROOM_TO_GROW],
}

const ROOM_TO_GROW: usize = 128;

impl<T> Extensible<T> {
    /// # Safety
    /// All zeroes must be a valid `T`.
    pub unsafe fn zeroed() -> Extensible<T> {
        // SAFETY: the caller's promise.
        unsafe { std::mem::zeroed() }
    }

    pub fn as_mut_ptr(&mut self) -> *mut T {
        std::ptr::from_mut(self).cast()
    }
}

#[cfg(test)]
pub(crate) mod claims {
    use std::process::Command;

    /// Conditions in C that must hold after the headers.
    #[derive(Default)]
    pub struct Claims(Vec<String>);

    /// In a newer header, a structure may be longer by so much.
    const GROWTH: &str = "GROWTH";

    fn c_type(name: &str) -> String {
        if name.ends_with("_t") { name.into() } else { format!("struct {name}") }
    }

    impl Claims {
        pub fn constant(&mut self, name: &str, value: i128) {
            let suffix = if value < 0 { "LL" } else { "ULL" };
            self.0.push(format!("{name} == {value}{suffix}"));
        }

        pub fn structure<T>(&mut self, name: &str) {
            let c_type = c_type(name);
            self.0.push(format!("sizeof({c_type}) - {} <= {GROWTH}", size_of::<T>()));
            self.0.push(format!("_Alignof({c_type}) == {}", align_of::<T>()));
        }

        pub fn field<T>(&mut self, name: &str, field: &str, offset: usize) {
            let c_type = c_type(name);
            let field = field.trim_start_matches("r#");
            self.0.push(format!("offsetof({c_type}, {field}) == {offset}"));
            self.0.push(format!("sizeof((({c_type} *)0)->{field}) == {}", size_of::<T>()));
        }

        pub fn add(&mut self, condition: String) {
            self.0.push(condition);
        }

        /// Fails with the compiler's words. It tries the system's headers, and the newer ones that come with Open MPI.
        /// Each set stands in for what the other lacks. It also finds CUDA's.
        pub fn compile(&self, headers: &[&str]) -> Result<(), String> {
            let mut text = String::from("#include <stddef.h>\n");
            for header in headers {
                text += &format!("#include <{header}>\n");
            }
            for condition in &self.0 {
                text += &format!("_Static_assert({condition}, {condition:?});\n");
            }
            let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
            std::fs::write(&file, text).unwrap();
            let newer = format!("{}/include", open_mpi());
            for (search, growth) in [("-idirafter", 0), ("-I", super::ROOM_TO_GROW)] {
                let mut compiler = Command::new("cc");
                compiler.args(["-fsyntax-only", search, &newer, &format!("-D{GROWTH}={growth}")]).arg(file.path());
                if headers.contains(&"cuda.h") {
                    compiler.arg(format!("-I{}", cuda_headers()));
                }
                let output = compiler.output().unwrap();
                if !output.status.success() {
                    return Err(String::from_utf8_lossy(&output.stderr).into());
                }
            }
            Ok(())
        }
    }

    fn cuda_headers() -> String {
        let output = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/cuda-headers")).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8_lossy(&output.stdout).trim().into()
    }

    /// The folder of the Open MPI that tests compare with. It brings UCC along.
    pub fn open_mpi() -> String {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/peers");
        let output = Command::new(script).arg("openmpi").output().unwrap();
        assert!(output.status.success(), "{output:?}");
        format!("{}/openmpi", String::from_utf8_lossy(&output.stdout).trim())
    }

    #[test]
    #[ignore = "needs the vendors' headers"]
    fn a_wrong_declaration_is_named() {
        let mut claims = Claims::default();
        claims.constant("FI_MSG", 4);
        claims.structure::<u64>("fid");
        claims.field::<u32>("fid", "ops", 8);
        let complaints = claims.compile(&["rdma/fabric.h"]).unwrap_err();
        for wrong in ["FI_MSG == 4", "sizeof(struct fid) - 8", "offsetof(struct fid, ops) == 8", "->ops) == 4"] {
            assert!(complaints.contains(wrong), "{complaints}");
        }
    }
}
