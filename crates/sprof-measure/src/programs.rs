//! Finds out which of the programs under test a run really uses.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, iter};

use anyhow::Context;
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify, InotifyEvent, WatchDescriptor};
use xxhash_rust::xxh3::xxh3_64;

/// Running a program opens it, and so does loading a library or copying either to another place.
pub(crate) struct Watch {
    inotify: Inotify,
    paths: BTreeMap<WatchDescriptor, PathBuf>,
}

impl Watch {
    /// Takes files, and folders for the files directly in them.
    pub fn start(paths: Vec<PathBuf>) -> anyhow::Result<Self> {
        let inotify = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC)
            .context("cannot watch the programs")?;
        let watch = |path: PathBuf| {
            // The queue is short, and one event is all that a file has to give.
            let mut flags = AddWatchFlags::IN_OPEN;
            flags.set(AddWatchFlags::IN_ONESHOT, path.is_file());
            let descriptor = inotify.add_watch(&path, flags);
            Ok((descriptor.with_context(|| format!("cannot watch {}", path.display()))?, path))
        };
        let present = paths.into_iter().filter(|path| path.exists());
        Ok(Self { paths: present.map(watch).collect::<anyhow::Result<_>>()?, inotify })
    }

    /// A hash of the contents of each program that was opened.
    pub fn finish(self) -> BTreeSet<u64> {
        let events = iter::from_fn(|| self.inotify.read_events().ok()).flatten();
        let file = |event: InotifyEvent| {
            let is_opening = event.mask.contains(AddWatchFlags::IN_OPEN);
            let watched = self.paths.get(&event.wd).filter(|_| is_opening)?;
            Some(event.name.map_or_else(|| watched.clone(), |name| watched.join(name)))
        };
        // Hashing opens the files too, so the events are read first.
        let opened: BTreeSet<_> = events.filter_map(file).collect();
        opened.iter().filter_map(|file| hash_of_program(file)).collect()
    }
}

fn hash_of_program(file: &Path) -> Option<u64> {
    let bytes = file.is_file().then(|| fs::read(file).ok())??;
    bytes.starts_with(b"\x7fELF").then(|| xxh3_64(&bytes))
}
