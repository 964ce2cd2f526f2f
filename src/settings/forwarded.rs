//! The plugin's options, for a host that cannot pass them on.
//!
//! rustc parses LLVM's options before it loads a plugin, so it refuses ours. They travel instead
//! as the value of `-sample-profile-file`, which has no other use once a pipeline names its own
//! profile. Their values are percent-encoded, since rustc splits `-Cllvm-args` at spaces:
//!
//! ```text
//! -Cllvm-args=-sample-profile-file=sprof:mode=improved,report=/my%20reports
//! ```

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;

use bstr::ByteSlice;
use percent_encoding::percent_decode;

use crate::llvm::options::flag;

/// The value of one of the plugin's text options, however it was given.
pub(super) fn text_option(name: &str) -> PathBuf {
    flag(name).explicit().or_else(|| forwarded(name)).unwrap_or_default()
}

/// The same for one of its switches.
pub(super) fn switch(name: &str) -> bool {
    flag(name)
        .explicit()
        .unwrap_or_else(|| forwarded(name).is_some_and(|it| it.as_os_str() == "true"))
}

fn forwarded(name: &str) -> Option<PathBuf> {
    let carrier: PathBuf = flag("sample-profile-file").get();
    let list = carrier.as_os_str().as_bytes().strip_prefix(b"sprof:")?;
    let name = name.strip_prefix("sprof-")?;
    let mut options = list.rsplit_str(",").filter_map(|option| option.split_once_str("="));
    let (_, value) = options.find(|(key, _)| *key == name.as_bytes())?;
    Some(OsString::from_vec(percent_decode(value).collect()).into())
}
