//! What a session tells its wrappers, and where in its folder they find things.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use anyhow::Context;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::plugin::Choice;
use crate::request::Request;

/// The wrapper is `sprofile` itself, started through a link of this name.
pub const WRAPPER: &str = "sprof-cc";
// These lie beside the link.
pub const PLAN_FILE: &str = "plan.json";
pub const JOURNAL_FILE: &str = "journal";
pub const PRELOAD_FILE: &str = "sprof-preload.so";
pub const UNSTABLE_FILE: &str = "unstable.so";
/// Has an empty file for each name that `preload.c` is to watch for.
pub const TOOLS_FOLDER: &str = "tools";
/// A copy of the profile, for a build that has given up the right to read the original.
pub const SPARE_PROFILE: &str = "profile";

/// Names the session's folder. `preload.c` does nothing for a process that lacks it.
pub const SESSION_VARIABLE: &str = "SPROF_SESSION";
/// Differs between builds whose objects do. Cargo is told that each crate depends on it.
pub const BUILD_VARIABLE: &str = "SPROF_BUILD";

#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub folder: PathBuf,
    /// `None` for a plain build, which is only observed.
    pub request: Option<Request>,
    pub plugins: Choice,
    /// What `cc` stands for, unless it is left alone.
    pub c_compiler: Option<OsString>,
    /// What `c++` stands for.
    pub cxx_compiler: Option<OsString>,
    /// They also stand for the host's `gcc` and `g++`.
    pub replaces_gcc: bool,
    /// Those of `CC` and `CXX` that the session has set, and not the user.
    pub added_variables: Vec<String>,
    /// The folder of the scripts that start the wrapper, if the build has that on its `PATH`.
    pub shims: Option<PathBuf>,
}

impl Plan {
    pub fn read(folder: &Path) -> anyhow::Result<Self> {
        let text = fs::read(folder.join(PLAN_FILE)).context("`sprofile build` has ended")?;
        Ok(serde_json::from_slice(&text)?)
    }

    /// A command that runs outside the session, so that what it starts is not wrapped again. A
    /// cache's server may also outlive the session's library.
    pub fn unwrapped(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_remove(SESSION_VARIABLE);
        match self.other_libraries() {
            others if others.is_empty() => command.env_remove("LD_PRELOAD"),
            others => command.env("LD_PRELOAD", others),
        };
        if self.shims.is_some() {
            command.env("PATH", self.search_path());
        }
        command
    }

    /// What the build itself has in `LD_PRELOAD`.
    pub fn other_libraries(&self) -> String {
        let own = self.folder.join(PRELOAD_FILE);
        let all = env::var("LD_PRELOAD").unwrap_or_default();
        let others = all.split([' ', ':']).filter(|it| !it.is_empty() && Path::new(it) != own);
        Vec::from_iter(others).join(" ")
    }

    /// The `PATH` without the shims.
    fn search_path(&self) -> OsString {
        let all = env::var_os("PATH").unwrap_or_default();
        let others = env::split_paths(&all).filter(|it| Some(it) != self.shims.as_ref());
        env::join_paths(others).unwrap_or_default()
    }

    /// The file that a build means by `program`, which is never a shim.
    pub fn locate(&self, program: &OsStr) -> Option<PathBuf> {
        let is_shim =
            Path::new(program).parent().is_some_and(|it| Some(it) == self.shims.as_deref());
        let program = if is_shim { name_of(program).as_ref() } else { program };
        which::which_in(program, Some(self.search_path()), env::current_dir().ok()?).ok()
    }

    /// Finds out about a tool only once in a session, since asking it takes longer than the rest of
    /// the wrapper's work.
    pub fn remembered<T: Serialize + DeserializeOwned>(
        &self,
        key: &OsStr,
        find_out: impl FnOnce() -> T,
    ) -> T {
        let file = self.folder.join(format!("{:016x}.json", xxh3_64(key.as_encoded_bytes())));
        let known = fs::read(&file).ok().and_then(|text| serde_json::from_slice(&text).ok());
        known.unwrap_or_else(|| {
            let facts = find_out();
            let write = |out: &mut dyn io::Write| Ok(serde_json::to_writer(out, &facts)?);
            // A build that has dropped its privileges merely asks again.
            let _ = sprof_files::write_atomically(&file, write);
            facts
        })
    }
}

pub fn name_of(program: &OsStr) -> &str {
    Path::new(program).file_name().and_then(OsStr::to_str).unwrap_or_default()
}
