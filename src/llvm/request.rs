//! The pipeline's request to run the loader.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use super::ffi::{self, Bytes, Phase};

/// What a pipeline asks of one run of the loader.
pub struct LoaderRequest<'a> {
    /// Empty when the pipeline names none, as is `remapping_file`.
    pub profile_file: &'a Path,
    pub remapping_file: &'a Path,
    pub phase: Phase,
    /// The pipeline is that of `-O0`.
    pub unoptimized: bool,
    files: *mut ffi::FileSystem,
}

impl<'a> LoaderRequest<'a> {
    /// # Safety
    ///
    /// The request's file system must last for `'a`.
    pub unsafe fn new(raw: &ffi::LoaderRequest<'a>) -> Self {
        let ffi::LoaderRequest { profile_file, remapping_file, files, phase, unoptimized } = *raw;
        let (profile_file, remapping_file) = (profile_file.path(), remapping_file.path());
        Self { profile_file, remapping_file, phase, unoptimized, files }
    }

    /// The file that the host would open for `path`, which an overlay may redirect.
    pub fn resolve(&self, path: &Path) -> PathBuf {
        let name = Bytes::new(path.as_os_str().as_encoded_bytes());
        // SAFETY: the pass that made this request holds a reference to the file system.
        let (found, resolved) =
            ffi::collect(|out| unsafe { ffi::LLVMSprofResolvePath(self.files, name, out) });
        if found { OsString::from_vec(resolved).into() } else { path.to_owned() }
    }
}
