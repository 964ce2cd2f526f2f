//! The read stage: opens the files, and shares a profile among the threads of a link.

use std::fs;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::SystemTime;

use once_cell::sync::Lazy;
use sprof_inlining::replay::Replay;
use sprof_profile::{ProfileFile, ReadOptions};

use super::diagnostics::{self, Failure};
use crate::llvm::{LoaderRequest, Phase};
use crate::settings::Inputs;

/// Names are borrowed from these for as long as the loader runs.
pub struct Files {
    pub profile: Arc<ProfileFile>,
    pub remapping: Option<Vec<u8>>,
    pub replay: Option<Replay>,
}

impl Files {
    pub fn open(inputs: &Inputs, request: &LoaderRequest) -> Result<Self, Failure> {
        let profile =
            open_shared(&request.resolve(&inputs.profile), &inputs.read_options, request.phase)
                .map_err(|error| diagnostics::unreadable_profile(&inputs.profile, &error))?;
        let remapping = inputs.remapping.as_deref().map(|path| {
            read(&request.resolve(path))
                .map_err(|error| diagnostics::unreadable_remapping(path, &error))
        });
        Ok(Self {
            profile,
            remapping: remapping.transpose()?,
            replay: read_replay(inputs, request)?,
        })
    }
}

fn read_replay(inputs: &Inputs, request: &LoaderRequest) -> Result<Option<Replay>, Failure> {
    let Some((path, options)) = &inputs.replay else { return Ok(None) };
    let text = read(&request.resolve(path))
        .map_err(|error| diagnostics::unreadable_replay(path, &error))?;
    Replay::parse(&text, *options).map(Some).map_err(|error| diagnostics::bad_replay(path, &error))
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    if path != Path::new("-") {
        return fs::read(path);
    }
    let mut text = Vec::new();
    io::stdin().read_to_end(&mut text).map(|_| text)
}

/// What must be equal for an earlier read to serve again. A long-lived host may see a
/// profile being replaced.
#[derive(PartialEq)]
struct Identity {
    device_and_inode: (u64, u64),
    size: u64,
    modified: SystemTime,
    options: ReadOptions,
}

impl Identity {
    fn of(path: &Path, options: &ReadOptions) -> Option<Self> {
        let metadata = fs::metadata(path).ok()?;
        Some(Self {
            device_and_inode: (metadata.dev(), metadata.ino()),
            size: metadata.len(),
            modified: metadata.modified().ok()?,
            options: options.clone(),
        })
    }
}

struct Latest {
    identity: Identity,
    profile: Weak<ProfileFile>,
    /// A link has more modules to come. A compiler is better off with the memory freed.
    _kept_for_link: Option<Arc<ProfileFile>>,
}

fn open_shared(
    path: &Path,
    options: &ReadOptions,
    phase: Phase,
) -> Result<Arc<ProfileFile>, sprof_profile::Error> {
    static LATEST: Lazy<Mutex<Option<Latest>>> = Lazy::new(Mutex::default);

    // The lock is held during the read, so that other threads wait for its result.
    let mut latest = LATEST.lock().unwrap_or_else(PoisonError::into_inner);
    let identity = Identity::of(path, options);
    let same = latest.as_ref().filter(|latest| Some(&latest.identity) == identity.as_ref());
    if let Some(profile) = same.and_then(|latest| latest.profile.upgrade()) {
        return Ok(profile);
    }
    log::info!("reading {}", path.display());
    let profile = Arc::new(ProfileFile::open(path, options)?);
    *latest = identity.map(|identity| Latest {
        identity,
        profile: Arc::downgrade(&profile),
        _kept_for_link: (phase == Phase::ThinPostLink).then(|| Arc::clone(&profile)),
    });
    Ok(profile)
}
