//! The barrier of Hensgen, Finkel and Manber: log p rounds of empty messages.

use tutti_base::Result;
use tutti_mem::Region;

use super::doublings;
use crate::port::Port;

pub(super) async fn barrier(port: Port<'_>) -> Result {
    let (me, size) = port.place();
    for distance in doublings(size) {
        port.swap((me + distance) % size, &Region::EMPTY, (me + size - distance) % size, &Region::EMPTY).await?;
    }
    Ok(())
}
