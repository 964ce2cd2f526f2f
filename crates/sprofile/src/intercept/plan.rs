//! What a session tells its wrappers.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::flags::request::Request;

/// The wrapper is `sprofile` itself, started through a link of this name.
pub const WRAPPER: &str = "sprof-cc";
/// These lie beside the link.
pub const PLAN_FILE: &str = "plan.json";
pub const JOURNAL_FILE: &str = "journal";

/// `preload.c` does nothing for a process that lacks this variable.
pub const WRAPPER_VARIABLE: &str = "SPROF_WRAPPER";

/// Programs that take a compiler's command as their arguments, and must see all of its flags.
pub const LAUNCHERS: [&str; 5] = ["ccache", "sccache", "buildcache", "distcc", "icecc"];

#[derive(Serialize, Deserialize)]
pub struct Plan {
    /// `None` for a plain build, which is only observed.
    pub request: Option<Request>,
    /// What `cc` stands for.
    pub c_compiler: OsString,
    /// What `c++` stands for.
    pub cxx_compiler: OsString,
}

pub fn name_of(program: &OsStr) -> &str {
    Path::new(program).file_name().and_then(OsStr::to_str).unwrap_or_default()
}
