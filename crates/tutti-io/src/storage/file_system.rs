//! Kinds of file system, by what each needs so that hosts see each other's writes and erase none.

use tutti_sys::lustre::LL_SUPER_MAGIC;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FileSystem {
    /// All who use a file share one page cache, so it can be written through a mapping.
    Local,
    /// It keeps the hosts' caches coherent by itself.
    Parallel,
    /// Each host has its own cache, and writes back whole pages of it, over what others have written there since. So
    /// Tutti bypasses the cache with `O_DIRECT`, which needs no alignment here.
    Nfs,
    /// It is treated as NFS is, but its locks may not reach other hosts.
    LikeNfs,
    /// Its caches may be stale, but cannot be bypassed. A sync empties them.
    Buffered,
    /// It is taken to do what POSIX says.
    Unknown,
}

const EXT4: u32 = 0xef53;
const XFS: u32 = 0x5846_5342;
const BTRFS: u32 = 0x9123_683e;
const F2FS: u32 = 0xf2f5_2010;
const TMPFS: u32 = 0x0102_1994;
const OVERLAY: u32 = 0x794c_7630;
const GPFS: u32 = 0x4750_4653;
const CEPH: u32 = 0x00c3_6400;
const PANFS: u32 = 0xaad7_aaea;
const GFS2: u32 = 0x0116_1970;
const OCFS2: u32 = 0x7461_636f;
const NFS: u32 = 0x6969;
const FUSE: u32 = 0x6573_5546;
const PLAN9: u32 = 0x0102_1997;
const BEEGFS: u32 = 0x1983_0326;
const CIFS: u32 = 0xff53_4d42;
const SMB2: u32 = 0xfe53_4d42;
const OPENAFS: u32 = 0x5346_414f;
const KAFS: u32 = 0x6b41_4653;

impl FileSystem {
    /// From the magic number that `statfs(2)` gives.
    pub fn from_type(magic: u32) -> FileSystem {
        match magic {
            EXT4 | XFS | BTRFS | F2FS | TMPFS | OVERLAY => FileSystem::Local,
            LL_SUPER_MAGIC | GPFS | CEPH | PANFS | GFS2 | OCFS2 => FileSystem::Parallel,
            NFS => FileSystem::Nfs,
            FUSE | PLAN9 => FileSystem::LikeNfs,
            BEEGFS | CIFS | SMB2 | OPENAFS | KAFS => FileSystem::Buffered,
            _ => FileSystem::Unknown,
        }
    }

    pub fn is_remote(self) -> bool {
        !matches!(self, FileSystem::Local | FileSystem::Unknown)
    }

    pub fn needs_direct_io(self) -> bool {
        matches!(self, FileSystem::Nfs | FileSystem::LikeNfs)
    }
}

/// Whether the NFS mount of a device sends byte-range locks to its server. With `nolock` or `local_lock=posix`, a lock
/// succeeds but excludes no other host. `mountinfo` is the text of `/proc/self/mountinfo`.
pub(super) fn nfs_locks_reach_server(mountinfo: &str, device: u64) -> bool {
    let device = format!("{}:{}", rustix::fs::major(device), rustix::fs::minor(device));
    let Some(mount) = mountinfo.lines().find(|line| line.split(' ').nth(2) == Some(&device)) else { return false };
    let options = mount.rsplit(' ').next().unwrap_or_default();
    options.split(',').any(|option| matches!(option, "local_lock=none" | "local_lock=flock"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_mount_that_says_so_has_locks_at_its_server() {
        let mountinfo = "\
            30 1 0:40 / /home rw shared:1 - nfs4 head:/home rw,vers=4.2,hard,local_lock=none,addr=10.0.0.1\n\
            31 1 0:41 / /a\\040b,local_lock=none, rw - nfs head:/a rw,vers=3,nolock,local_lock=all,addr=10.0.0.1\n\
            32 1 0:42 / /c rw - nfs head:/c rw,vers=3,local_lock=posix\n\
            33 1 0:430 / /d rw - nfs head:/d rw,vers=3,local_lock=flock\n";
        let reaches = |minor| nfs_locks_reach_server(mountinfo, rustix::fs::makedev(0, minor));
        assert_eq!([40, 41, 42, 43, 430].map(reaches), [true, false, false, false, true]);
    }
}
