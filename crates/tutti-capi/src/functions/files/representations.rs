//! Data representations by name, and those that the program registers.

use std::collections::BTreeMap;
use std::sync::Arc;

use tutti_base::{Result, ensure, error};
use tutti_datatype::Datatype;
use tutti_io::{Conversion, Data, Direction, Representation};
use tutti_mem::Span;
use tutti_sys::Lock;

use crate::abi::Abi;
use crate::argument::callback::{Convert, FileExtent};
use crate::argument::{Pointer, Width};
use crate::constant;
use crate::handle::Handle;
use crate::objects::DatatypeObject;

static REGISTERED: Lock<BTreeMap<String, Arc<Registered>>> = Lock::new(BTreeMap::new());

struct Registered {
    read: Option<Convert>,
    write: Option<Convert>,
    extent: FileExtent,
    state: Pointer,
    width: Width,
}

impl Conversion for Registered {
    fn extent(&self, datatype: &Datatype) -> Result<usize> {
        let mut extent = 0;
        let handle = DatatypeObject::handle_of(datatype.clone())?;
        let code = self.extent.call(handle, &mut extent, self.state);
        ensure!(
            code == 0 && extent >= 0,
            Conversion,
            "the extent function returned {code}, with an extent of {extent}"
        );
        Ok(extent as usize)
    }

    fn convert(&self, data: &Data, elements: usize, bytes: Span, direction: Direction) -> Result<bool> {
        let convert = match direction {
            Direction::Read => self.read,
            Direction::Write => self.write,
        };
        let Some(convert) = convert else { return Ok(false) };
        let fits = self.width == Width::Large || elements <= i32::MAX as usize;
        ensure!(
            fits,
            Conversion,
            "{elements} elements are too many for the conversion function; use MPI_Register_datarep_c"
        );
        let datatype = Handle::new(data.raw_datatype as u32);
        let memory = Pointer(data.raw_buffer);
        // SAFETY: `data` is the program's buffer in the present call, and `bytes` has the size that the program's
        // own extent function has asked for.
        let code = unsafe { convert.call(memory, datatype, elements, bytes.as_ptr(), self.state) };
        ensure!(code == 0, Conversion, "the conversion function returned {code}");
        Ok(true)
    }
}

pub(super) fn find(name: &str) -> Result<Representation> {
    match &*name.to_ascii_lowercase() {
        "native" | "internal" => Ok(Representation::Native),
        "external32" => Ok(Representation::External32),
        _ => match REGISTERED.lock().get(name) {
            Some(registered) => Ok(Representation::User(registered.clone())),
            None => Err(error!(UnsupportedDatarep, "there is no data representation {name:?}")),
        },
    }
}

pub fn register_datarep(
    name: &str,
    read: Option<Convert>,
    write: Option<Convert>,
    extent: FileExtent,
    state: Pointer,
    width: Width,
    abi: Abi,
) -> Result {
    let longest = constant::MAX_DATAREP_STRING.unsigned(abi);
    ensure!((1..=longest).contains(&name.len()), Arg, "the name does not have 1 to {longest} bytes");
    ensure!(find(name).is_err(), DupDatarep, "the data representation {name:?} exists already");
    REGISTERED.lock().insert(name.into(), Arc::new(Registered { read, write, extent, state, width }));
    Ok(())
}
