//! Where a project is, and the lock that lets one command at a time work there.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, io, thread};

use anyhow::{Context, ensure};
use nix::errno::Errno;
use nix::fcntl::{Flock, FlockArg};
use xxhash_rust::xxh3::xxh3_64;

use crate::intercept::Session;
use crate::{Notice, Notify, cache, child};

const PRIVATE_STATE: &str = ".sprof";
const LOCK_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub struct Place {
    /// The folder whose files count as the project's.
    pub root: PathBuf,
    /// Where sprof keeps what it knows of the project. Losing that costs a rebuild at most.
    pub state: PathBuf,
}

impl Place {
    /// The current folder, with its state in the user's cache.
    pub fn here() -> anyhow::Result<Self> {
        let root = env::current_dir().context("cannot tell the current folder")?;
        let name = format!("{:016x}", xxh3_64(root.as_os_str().as_encoded_bytes()));
        Ok(Self { state: cache::folder(&Path::new("projects").join(name))?, root })
    }

    /// A build folder that belongs to sprof alone, and holds the state too.
    pub fn private(folder: &Path) -> anyhow::Result<Self> {
        let make =
            || fs::create_dir_all(folder.join(PRIVATE_STATE)).and_then(|()| folder.canonicalize());
        let root = make().with_context(|| format!("cannot make {}", folder.display()))?;
        Ok(Self { state: root.join(PRIVATE_STATE), root })
    }

    pub(super) fn is_private(folder: &Path) -> bool {
        folder.join(PRIVATE_STATE).is_dir()
    }

    /// Whether plain builds use the folder too.
    pub(super) fn is_shared(&self) -> bool {
        self.state != self.root.join(PRIVATE_STATE)
    }
}

/// It is on a folder itself, so it leaves no file, and holds between users with different caches.
pub struct Lock(Flock<File>);

impl Lock {
    pub fn take(folder: &Path, notify: Notify) -> anyhow::Result<Self> {
        let failure = || format!("cannot lock {}", folder.display());
        let (mut file, mut has_waited) = (File::open(folder).with_context(failure)?, false);
        loop {
            file = match Flock::lock(file, FlockArg::LockExclusiveNonblock) {
                Ok(lock) => return Ok(Self(lock)),
                Err((file, Errno::EWOULDBLOCK)) => file,
                Err((_, error)) => return Err(error).with_context(failure),
            };
            ensure!(
                !Session::encloses_this_process(),
                "sprofile is already running the build in {}: take it out of the build's steps",
                folder.display()
            );
            if !std::mem::replace(&mut has_waited, true) {
                notify(Notice::Note(format!(
                    "waiting for the other sprof in {}",
                    folder.display()
                )));
            }
            child::check_for_interrupt()?;
            thread::sleep(LOCK_INTERVAL);
        }
    }

    /// A process that is given this keeps the lock if this one is killed.
    pub(super) fn share(&self) -> io::Result<File> {
        self.0.try_clone()
    }
}
