//! Points the MPI calls of each loaded object at the library that it was linked against.
//!
//! All three libraries export `MPI_Send`, and the loader binds every caller to the first that it finds. So in a process
//! with several, this corrects the loader's work, in the slots where it has stored the functions' addresses.

use std::collections::HashMap;
use std::ffi::{CStr, c_char, c_void};
use std::ops::Range;
use std::ptr;

use tutti_sys::loaded::{self, Import, LoadedObject};

use crate::abi::{Abi, Address};
use crate::entries::LIBRARY_NAMES;

/// The functions that the libraries export, by name.
pub(super) struct Functions(HashMap<&'static [u8], Function>);

#[derive(Default)]
struct Function {
    entry: usize,
    /// In each ABI: where it can be called with no question about the caller, or 0 if that library is not loaded.
    direct: [usize; 3],
}

/// An object whose calls have been rebound.
#[derive(Clone)]
pub(super) struct Caller {
    pub addresses: Range<usize>,
    pub abi: Abi,
    pub bindings: Vec<Binding>,
}

/// What the loader had made of one of its functions.
#[derive(Clone, Copy)]
pub(super) struct Binding {
    pub entry: usize,
    pub library: Abi,
    /// False if it would only have done that at the first call.
    pub was_resolved: bool,
}

/// The loaded objects, at one moment.
pub(super) struct Survey {
    pub generation: u64,
    objects: Vec<Surveyed>,
    /// For each imported function: what a search of the program's global scope gives, or 0.
    definitions: HashMap<&'static [u8], usize>,
}

struct Surveyed {
    addresses: Range<usize>,
    role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Library(Abi),
    LinkedAgainst(Abi),
    Other,
}

impl Functions {
    pub fn of_loaded_libraries() -> Functions {
        struct State(Functions, Abi);

        unsafe extern "C" fn add(state: *mut c_void, names: *const c_char, entry: usize, direct: Address) {
            // SAFETY: the library hands back the state, with a string that lives as long as the library.
            let (State(functions, abi), names) = unsafe { (&mut *state.cast::<State>(), CStr::from_ptr(names)) };
            for name in names.to_bytes().split(|byte| *byte == b' ') {
                let function = functions.0.entry(name).or_default();
                function.entry = entry;
                function.direct[*abi as usize] = direct.0.expose_provenance();
            }
        }

        let mut functions = Functions(HashMap::new());
        for library in Abi::loaded().filter_map(Abi::library) {
            let mut state = State(functions, library.abi);
            // SAFETY: `add` gets the state that it expects.
            unsafe { (library.list_functions)(add, (&raw mut state).cast()) };
            functions = state.0;
        }
        functions
    }
}

fn role_of(object: &LoadedObject) -> Role {
    let addresses = object.addresses();
    let is_inside = |abi: &Abi| abi.library().is_some_and(|library| addresses.contains(&ptr::from_ref(library).addr()));
    if let Some(abi) = Abi::ALL.into_iter().find(is_inside) {
        return Role::Library(abi);
    }
    for needed in object.needed() {
        let file_name = needed.to_bytes().rsplit(|byte| *byte == b'/').next();
        if let Some((_, abi)) = LIBRARY_NAMES.iter().find(|(name, _)| Some(name.as_bytes()) == file_name) {
            return Role::LinkedAgainst(*abi);
        }
    }
    Role::Other
}

impl Survey {
    /// It waits for the loader, so the caller must hold no lock that a library's constructor could want.
    pub fn take(functions: &Functions) -> Survey {
        let mut survey = Survey { generation: 0, objects: Vec::new(), definitions: HashMap::new() };
        loaded::for_each(|object| {
            let role = role_of(object);
            survey.generation = object.generation();
            survey.objects.push(Surveyed { addresses: object.addresses(), role });
            if let Role::LinkedAgainst(_) = role {
                let known = object.imports().filter_map(|import| functions.0.get_key_value(import.name.to_bytes()));
                survey.definitions.extend(known.map(|(name, _)| (*name, 0)));
            }
        });
        // This also waits until another thread has finished loading any of those objects.
        for (name, definition) in &mut survey.definitions {
            *definition = loaded::global_definition(name);
        }
        survey
    }

    pub fn has_object_at(&self, addresses: &Range<usize>) -> bool {
        self.objects.iter().any(|object| object.addresses == *addresses)
    }

    pub fn is_in_library(&self, address: usize) -> bool {
        matches!(self.role_at(address), Role::Library(_))
    }

    fn role_at(&self, address: usize) -> Role {
        let object = self.objects.iter().find(|object| object.addresses.contains(&address));
        object.map_or(Role::Other, |object| object.role)
    }

    /// Gives the objects that it has changed, oldest first, or `None` if the survey is out of date.
    pub fn rebind(&self, functions: &Functions) -> Option<Vec<Caller>> {
        let mut callers = Vec::new();
        let mut is_current = true;
        loaded::for_each(|object| {
            is_current &= object.generation() == self.generation;
            let addresses = object.addresses();
            if is_current && let Role::LinkedAgainst(abi) = self.role_at(addresses.start) {
                let mut caller = Caller { addresses, abi, bindings: Vec::new() };
                for import in object.imports() {
                    caller.bindings.extend(self.rebind_import(&import, &caller, functions));
                }
                if !caller.bindings.is_empty() {
                    callers.push(caller);
                }
            }
        });
        if is_current { Some(callers) } else { None }
    }

    /// Gives the old binding, if that was to one of the libraries.
    fn rebind_import(&self, import: &Import, caller: &Caller, functions: &Functions) -> Option<Binding> {
        let function = functions.0.get(import.name.to_bytes())?;
        let definition = *self.definitions.get(import.name.to_bytes())?;
        let direct = function.direct[caller.abi as usize];
        let present = import.address();
        // A variable that started as the address of a function may have been given another since.
        if direct == 0 || present == direct || (import.may_be_variable() && present != definition) {
            return None;
        }
        // Until the first call, a lazy slot leads back into its object.
        let was_resolved = !caller.addresses.contains(&present);
        let target = if was_resolved { present } else { definition };
        let library = match self.role_at(target) {
            Role::Library(abi) => Some(abi),
            // A profiler for another ABI would misread the arguments.
            Role::LinkedAgainst(abi) if abi != caller.abi => None,
            Role::Other if target == 0 => None,
            Role::LinkedAgainst(_) | Role::Other => return None,
        };
        // SAFETY: it is the function of this name, for the ABI that the object was built for. The survey has waited for
        // the loader to finish with the object.
        unsafe { import.set_address(direct) };
        Some(Binding { entry: function.entry, library: library?, was_resolved })
    }
}
