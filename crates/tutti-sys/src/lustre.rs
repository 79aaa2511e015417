//! The striping of a file on Lustre. Names in capitals and fields are those of `linux/lustre/lustre_user.h`.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};

pub const LL_SUPER_MAGIC: u32 = 0x0bd0_0bd0;
/// A file that is created with these flags has no layout until [`set_striping`] or its next open gives it one.
pub const O_LOV_DELAY_CREATE: i32 = libc::O_NOCTTY | libc::O_ASYNC;
/// The size of a stripe is a multiple of this.
pub const LOV_MIN_STRIPE_SIZE: u32 = 64 << 10;
pub const LOV_MAX_STRIPE_COUNT: u16 = 2000;
/// A count that stands for all storage targets.
pub const LOV_ALL_STRIPES: u16 = 0xffff;

const LL_IOC_LOV_SETSTRIPE: libc::Ioctl = libc::_IOW::<libc::c_long>(b'f' as u32, 154);
const LL_IOC_LOV_GETSTRIPE: libc::Ioctl = libc::_IOW::<libc::c_long>(b'f' as u32, 155);
const LOV_USER_MAGIC_V1: u32 = 0x0bd1_0bd0;
const LOV_USER_MAGIC_V3: u32 = 0x0bd3_0bd0;
const LOV_OFFSET_DEFAULT: u16 = 0xffff;

/// In a request, zero stands for the folder's default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Striping {
    /// The bytes of one stripe.
    pub size: u32,
    /// How many storage targets the stripes go round.
    pub count: u16,
}

/// `struct lov_user_md_v1`, with room for the objects that follow it.
#[repr(C)]
struct LovUserMd {
    lmm_magic: u32,
    lmm_pattern: u32,
    lmm_oi: [u64; 2],
    lmm_stripe_size: u32,
    lmm_stripe_count: u16,
    lmm_stripe_offset: u16,
    /// For a composite layout, Lustre stores a whole component, whatever was asked for. A layout is an extended
    /// attribute, and so has at most 64 KiB.
    lmm_objects: [u8; 64 << 10],
}

pub fn set_striping(file: BorrowedFd, striping: Striping) -> io::Result<()> {
    layout_request(file, LL_IOC_LOV_SETSTRIPE, striping).map(drop)
}

/// Of a composite layout, this gives the last component that is in use, or the last of all if the file is empty.
pub fn striping(file: BorrowedFd) -> io::Result<Striping> {
    let layout = layout_request(file, LL_IOC_LOV_GETSTRIPE, Striping::default())?;
    if !matches!(layout.lmm_magic, LOV_USER_MAGIC_V1 | LOV_USER_MAGIC_V3) {
        return Err(io::ErrorKind::Unsupported.into());
    }
    Ok(Striping { size: layout.lmm_stripe_size, count: layout.lmm_stripe_count })
}

fn layout_request(file: BorrowedFd, request: libc::Ioctl, striping: Striping) -> io::Result<Box<LovUserMd>> {
    // On another file system, these numbers could mean anything.
    if crate::file_system::file_system_type(file)? != LL_SUPER_MAGIC {
        return Err(io::ErrorKind::Unsupported.into());
    }
    let mut layout = Box::new(LovUserMd {
        lmm_magic: LOV_USER_MAGIC_V1,
        lmm_pattern: 0,
        lmm_oi: [0; 2],
        lmm_stripe_size: striping.size,
        lmm_stripe_count: striping.count,
        lmm_stripe_offset: LOV_OFFSET_DEFAULT,
        lmm_objects: [0; _],
    });
    // SAFETY: on Lustre, both requests read the fixed fields and store one layout, for which there is room.
    if unsafe { libc::ioctl(file.as_raw_fd(), request, &raw mut *layout) } != 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(layout)
}
