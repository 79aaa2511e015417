//! Buffers of any type, which in `mpi_f08` may be array sections.

use tutti_datatype::{Basic, Buffer};

use super::{Style, load, sentinels};
use crate::prelude::*;

/// The start of gfortran's descriptor. A stride and two bounds for each dimension follow.
#[repr(C)]
struct Descriptor {
    base: usize,
    offset: isize,
    element_bytes: usize,
    version: i32,
    rank: u8,
    /// The bytes of one stride.
    span: isize,
}

pub struct Choice {
    address: usize,
    section: Option<Box<Section>>,
}

/// Elements that do not lie side by side. A buffer argument refers to one by the complement of its address.
pub struct Section {
    pub base: usize,
    layout: Result<Datatype>,
}

impl Choice {
    #[inline(never)]
    pub unsafe fn new(address: usize, style: Style) -> Choice {
        let (address, section) = if style == Style::Descriptors { read(address) } else { (address, None) };
        let address = match address {
            _ if sentinels::is_bottom(address) => 0,
            _ if sentinels::is_in_place(address) => constant::IN_PLACE.unsigned(),
            _ if sentinels::is_automatic(address) => constant::BUFFER_AUTOMATIC.unsigned(),
            _ => address,
        };
        Choice { address, section }
    }

    pub fn pointer(&mut self) -> Pointer {
        Pointer(
            self.section.as_deref().map_or(self.address, |section| !std::ptr::from_ref(section).expose_provenance()),
        )
    }
}

unsafe fn read(address: usize) -> (usize, Option<Box<Section>>) {
    let Descriptor { base, element_bytes, rank, span, .. } = load(address);
    let dimension = |index: usize| {
        let [stride, lower, upper]: [isize; 3] = load(address + size_of::<Descriptor>() + 24 * index);
        (upper - lower + 1, stride * if span > 0 { span } else { element_bytes as isize })
    };
    let (dimensions, mut dense) = ((0..rank.into()).map(dimension), element_bytes as isize);
    // The last extent of an array of assumed size is unknown, and such an array is contiguous.
    let is_dense = dimensions
        .clone()
        .all(|(extent, stride)| std::mem::replace(&mut dense, stride * extent) == stride || extent == 1);
    if is_dense || dimensions.clone().any(|(extent, _)| extent <= 0) {
        return (base, None);
    }
    let element = Datatype::from(Basic::Byte).contiguous(element_bytes);
    let layout = element.and_then(|element| {
        dimensions.clone().try_fold(element, |inner, (extent, stride)| inner.hvector(extent as usize, 1, stride))
    });
    (base, Some(Box::new(Section { base, layout })))
}

impl Section {
    /// The items that would lie at `displacement` if the elements were side by side.
    pub unsafe fn typed_at(&self, displacement: isize, count: usize, datatype: &Datatype) -> Result<Buffer> {
        let (layout, base) =
            (self.layout.as_ref().map_err(Clone::clone)?, std::ptr::with_exposed_provenance_mut(self.base));
        let mut blocks = Vec::new();
        for (offset, len) in datatype.cursor(0, datatype.size_of(count)?)? {
            let start = usize::try_from(displacement + offset).ok().filter(|start| start + len <= layout.size());
            let start = start.ok_or_else(|| {
                error!(Buffer, "the data reaches past the array section, which has {} bytes", layout.size())
            })?;
            if len == layout.size() {
                return Buffer::from_raw(base, 1, layout);
            }
            blocks.extend(layout.cursor(start, len)?.map(|(place, len)| (len, place)));
        }
        Buffer::from_raw(base, 1, &Datatype::from(Basic::Byte).hindexed(&blocks)?)
    }
}
