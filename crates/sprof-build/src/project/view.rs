//! Shows one command other files at some paths, so that two builds can run from them at once.
//!
//! The command gets a mount namespace of its own. Nothing changes on disk, or for other processes.

use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::Context;
use nix::fcntl::{OFlag, open};
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::sys::stat::Mode;
use nix::unistd::{getegid, geteuid, write};

use crate::shell;

const NOTHING: Option<&CStr> = None;

pub struct View {
    /// Each path, and the file to show there.
    files: Vec<(CString, CString)>,
    /// What to write to which file, so that the user stays the same in a new user namespace.
    identity: [(&'static CStr, String); 3],
}

impl View {
    pub fn new<'a>(files: impl Iterator<Item = (&'a Path, &'a Path)>) -> anyhow::Result<Self> {
        let text = |path: &Path| CString::new(path.as_os_str().as_bytes());
        let files = files.map(|(path, shown)| Ok((text(path)?, text(shown)?)));
        let identity = [
            (c"/proc/self/setgroups", "deny".to_owned()),
            (c"/proc/self/uid_map", format!("{0} {0} 1", geteuid())),
            (c"/proc/self/gid_map", format!("{0} {0} 1", getegid())),
        ];
        Ok(Self { files: files.collect::<anyhow::Result<_>>()?, identity })
    }

    /// Containers and some distributions forbid namespaces.
    pub fn check_support() -> anyhow::Result<()> {
        let mut command = shell::command(":");
        Self::new([].into_iter())?.apply_to(&mut command);
        command.status().map(drop).context("this system allows no mount namespace")
    }

    #[allow(unsafe_code)]
    pub fn apply_to(self, command: &mut Command) {
        // SAFETY: `enter` runs between fork and exec, where it must not allocate or take a lock.
        // It only makes system calls, with strings that were made beforehand.
        unsafe { command.pre_exec(move || Ok(self.enter()?)) };
    }

    fn enter(&self) -> nix::Result<()> {
        // Only root may mount without a user namespace.
        if unshare(CloneFlags::CLONE_NEWNS).is_err() {
            unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNS)?;
            for (file, text) in &self.identity {
                write(open(*file, OFlag::O_WRONLY, Mode::empty())?, text.as_bytes())?;
            }
        }
        // Otherwise the mounts below could spread to the namespace that this one was copied from.
        mount(NOTHING, c"/", NOTHING, MsFlags::MS_REC | MsFlags::MS_SLAVE, NOTHING)?;
        self.files.iter().try_for_each(|(path, shown)| {
            mount(Some(&**shown), &**path, NOTHING, MsFlags::MS_BIND, NOTHING)
        })
    }
}
