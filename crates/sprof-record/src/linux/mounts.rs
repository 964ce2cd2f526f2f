//! Tells which files are served by a process, which may be one that the recorder holds.

use nix::unistd::Pid;
use rustc_hash::FxHashMap;

use super::proc;

/// The major and the minor number of a file system.
pub type Device = (u32, u32);

#[derive(Default)]
pub struct Mounts(FxHashMap<Device, bool>);

impl Mounts {
    /// `id` is a thread that sees the file system.
    pub fn is_fuse(&mut self, id: Pid, device: Device) -> bool {
        *self.0.entry(device).or_insert_with(|| {
            let number = format!("{}:{}", device.0, device.1);
            proc::mounts(id).iter().any(|it| it.majmin == number && it.fs_type.starts_with("fuse"))
        })
    }
}
