//! Info objects.

pub use tutti_core::Info;
use tutti_os::Lock;

use crate::chapters::info::environment;
use crate::prelude::*;

pub struct InfoObject(pub Lock<Info>);

impl Object for InfoObject {
    table_of!(InfoObject, Info);

    fn predefined(handle: Handle<kind::Info>) -> Option<InfoObject> {
        (handle == constant::INFO_ENV).then(|| InfoObject(Lock::new(environment(None))))
    }
}

checked! {
    |raw: Raw<kind::Info>, _| -> Info {
        let handle = raw.handle();
        Ok(if handle.is_null() { Info::default() } else { handle.object::<InfoObject>()?.0.lock().clone() })
    }
}

impl ToC<Raw<kind::Info>> for Info {
    fn to_c(self) -> Result<Raw<kind::Info>> {
        InfoObject(Lock::new(self)).to_c()
    }
}
