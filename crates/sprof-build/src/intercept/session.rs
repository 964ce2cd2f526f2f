//! The environment in which a build's compilers are wrapped.

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use anyhow::Context;
use nix::sys::statvfs::{FsFlags, statvfs};
use nix::unistd::geteuid;
use tempfile::TempDir;

use super::compilers::Compilers;
use super::journal::Journal;
use super::plan::{
    BUILD_VARIABLE, JOURNAL_FILE, PLAN_FILE, PRELOAD_FILE, Plan, SESSION_VARIABLE, SPARE_PROFILE,
    TOOLS_FOLDER, UNSTABLE_FILE, WRAPPER, name_of,
};
use super::{shims, tool};
use crate::plugin::Choice;
use crate::request::Request;

const LIBRARIES: [(&str, &[u8]); 2] = [
    (PRELOAD_FILE, include_bytes!(concat!(env!("OUT_DIR"), "/preload.so"))),
    (UNSTABLE_FILE, include_bytes!(concat!(env!("OUT_DIR"), "/unstable.so"))),
];

/// The way by which a build's compilers come to be wrapped.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Entry {
    /// A preloaded library finds them by any name or path.
    #[default]
    Preload,
    /// Scripts take their names on the `PATH`, and in `CC` and `CXX`.
    Path,
}

pub(crate) struct Setup<'a> {
    pub request: Option<&'a Request>,
    pub compilers: &'a Compilers,
    pub plugins: &'a Choice,
    pub entry: Entry,
    /// A folder that outlasts the session.
    pub state: &'a Path,
    /// Has compiler caches compile anew, so that the plugin writes its reports.
    pub bypasses_caches: bool,
}

type Variables = Vec<(&'static str, OsString)>;

pub struct Session {
    folder: TempDir,
    /// Those that a build system may remember, and take a change of for a reason to compile.
    lasting: Variables,
    /// Those that lead to the wrapper.
    passing: Variables,
}

impl Session {
    pub(crate) fn start(setup: &Setup) -> anyhow::Result<Self> {
        let folder = tempfile::Builder::new().prefix("sprof-").tempdir_in(home(setup.state)?)?;
        let shims = (setup.entry == Entry::Path).then(|| setup.state.join("bin"));
        furnish(folder.path(), setup, shims.clone())?;

        let mut passing = vec![(SESSION_VARIABLE, folder.path().into())];
        if setup.bypasses_caches {
            passing.extend(["CCACHE_RECACHE", "SCCACHE_RECACHE"].map(|name| (name, "1".into())));
        }
        match &shims {
            Some(shims) => shims::install(shims, folder.path(), setup.compilers)?,
            None => passing.extend(preloading(folder.path())),
        }
        Ok(Self { lasting: lasting_variables(setup, shims)?, passing, folder })
    }

    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Has the compilers that `command` starts wrapped, for as long as the session lasts.
    pub fn admit(&self, command: &mut Command) {
        command.envs(self.lasting.iter().chain(&self.passing).cloned());
    }

    /// Lets a Cargo that runs after the session find this build up to date.
    pub fn vouch_for(&self, cargo: &mut Command) {
        for (name, value) in &self.lasting {
            match *name {
                "CC" | "CXX" if env::var_os(format!("HOST_{name}")).is_some() => continue,
                "CC" | "CXX" => cargo.env(format!("HOST_{name}"), value),
                _ => cargo.env(name, value),
            };
        }
    }

    pub(crate) fn journal(&self) -> anyhow::Result<Journal> {
        Journal::read(self.folder()).context("cannot read the list of compiles")
    }

    pub(crate) fn encloses_this_process() -> bool {
        env::var_os(SESSION_VARIABLE).is_some()
    }

    /// Ends the session of a process that was killed, and returns what its build had done.
    pub(crate) fn end_orphan(folder: &Path) -> Journal {
        // Its build may be running still, and now fails at the next compile.
        if fs::remove_file(folder.join(PLAN_FILE)).is_err() {
            return Journal::default();
        }
        let journal = Journal::await_wrappers(folder).and_then(|()| Journal::read(folder));
        let _ = fs::remove_dir_all(folder);
        journal.unwrap_or_default()
    }
}

/// A folder that libraries can be loaded from, and whose path `LD_PRELOAD` can hold.
fn home(state: &Path) -> anyhow::Result<PathBuf> {
    let is_fit = |folder: &PathBuf| {
        folder.is_absolute()
            && folder.to_str().is_some_and(|it| !it.contains([' ', ':', '$']))
            && statvfs(folder).is_ok_and(|it| !it.flags().contains(FsFlags::ST_NOEXEC))
            && tempfile::tempfile_in(folder).is_ok()
    };
    [env::temp_dir(), "/tmp".into(), state.to_owned()].into_iter().find(is_fit).context(
        "set TMPDIR to a folder that programs can run from, without spaces or colons in its path",
    )
}

fn furnish(folder: &Path, setup: &Setup, shims: Option<PathBuf>) -> io::Result<()> {
    let Setup { request, compilers, plugins, .. } = *setup;
    let plan = Plan {
        folder: folder.to_owned(),
        request: request.cloned(),
        plugins: plugins.clone(),
        c_compiler: compilers.c.clone(),
        cxx_compiler: compilers.cxx.clone(),
        replaces_gcc: compilers.replaces_gcc,
        added_variables: compilers.variables.iter().map(|(name, _)| name.to_string()).collect(),
        shims,
    };
    // Other users may read and run these, since a build may drop its privileges. They may write
    // to none, and least of all to the journal, which names files that sprof will remove.
    let open_up = |path: &Path| fs::set_permissions(path, Permissions::from_mode(0o755));
    let write = |name: &str, bytes: &[u8]| {
        fs::write(folder.join(name), bytes).and_then(|()| open_up(&folder.join(name)))
    };
    File::options().write(true).create_new(true).mode(0o600).open(folder.join(JOURNAL_FILE))?;
    write(PLAN_FILE, &serde_json::to_vec(&plan)?)?;
    LIBRARIES.into_iter().try_for_each(|(name, bytes)| write(name, bytes))?;
    if let Some(profile) = request.and_then(Request::profile).filter(|_| geteuid().is_root()) {
        write(SPARE_PROFILE, &fs::read(profile)?)?;
    }
    let tools = folder.join(TOOLS_FOLDER);
    fs::create_dir(&tools).and_then(|()| open_up(&tools))?;
    let chosen = compilers.c.iter().chain(&compilers.cxx).map(|it| name_of(it));
    chosen
        .chain(tool::names().map(|it| it as &str))
        .try_for_each(|it| fs::write(tools.join(it), ""))?;
    symlink(env::current_exe()?, folder.join(WRAPPER))?;
    fs::set_permissions(folder, Permissions::from_mode(0o711))
}

fn preloading(folder: &Path) -> Variables {
    let extended = |variable, separator, addition: OsString| {
        let mut value = env::var_os(variable).unwrap_or_default();
        value.push(if value.is_empty() { "" } else { separator });
        value.push(addition);
        (variable, value)
    };
    vec![
        extended("LD_PRELOAD", " ", folder.join(PRELOAD_FILE).into()),
        // AddressSanitizer's shared runtime would refuse to come after another library.
        extended("ASAN_OPTIONS", ":", "verify_asan_link_order=0".into()),
    ]
}

fn lasting_variables(setup: &Setup, shims: Option<PathBuf>) -> anyhow::Result<Variables> {
    let mut variables = setup.compilers.variables.clone();
    if let Some(shims) = &shims {
        variables.iter_mut().for_each(|(_, it)| *it = shims.join(name_of(it)).into());
    }
    let search_path = env::join_paths(shims.into_iter().chain(setup.compilers.search_path()))?;
    variables.push(("PATH", search_path));
    let fingerprint = setup.request.map(|request| format!("{:016x}", request.fingerprint()));
    variables.extend(fingerprint.map(|it| (BUILD_VARIABLE, it.into())));
    Ok(variables)
}
