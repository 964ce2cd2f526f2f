//! The environment in which a build's compilers are wrapped.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::fs::symlink;
use std::path::{self, Path};
use std::process::{self, Command};
use std::time::SystemTime;
use std::{env, io};

use anyhow::{Context, anyhow};
use nix::sys::memfd::{MFdFlags, memfd_create};
use sprof_hosts::Llvm;
use tempfile::TempDir;

use super::journal::{self, Job};
use super::plan::{JOURNAL_FILE, LAUNCHERS, PLAN_FILE, Plan, WRAPPER, WRAPPER_VARIABLE, name_of};
use crate::flags::request::Request;
use crate::toolchain::{self, Clang};

const PRELOAD: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/preload.so"));

const TOOLS: [&str; 8] = ["cc", "c++", "clang", "clang++", "gcc", "g++", "ar", "strip"];

/// The C and C++ compilers of a build that names none of its own.
pub struct Compilers {
    c: OsString,
    cxx: OsString,
    /// What the build's environment needs in order to find them.
    variables: Vec<(&'static str, OsString)>,
}

impl Compilers {
    /// Takes those of `CC` and `CXX`, or else the clang that fits the plugin.
    pub fn choose() -> anyhow::Result<Self> {
        let mut variables = Vec::new();
        let mut choose = |variable, default: OsString| {
            anyhow::Ok(named_in(variable)?.unwrap_or_else(|| {
                variables.push((variable, default.clone()));
                default
            }))
        };
        let c = choose("CC", toolchain::default_clang())?;
        let cxx = choose("CXX", toolchain::cxx_beside(&c))?;
        let found = which::which(&c).and_then(which::CanonicalPath::new).map_err(|_| {
            anyhow!(
                "there is no {}: install clang {}, or name it in CC",
                c.display(),
                Llvm::range()
            )
        })?;
        // Debian keeps the names without a version, such as `clang`, off the search path.
        let search_path = env::var_os("PATH").unwrap_or_default();
        let folders = env::split_paths(&search_path).chain(found.parent().map(Path::to_owned));
        variables.extend(env::join_paths(folders).map(|joined| ("PATH", joined)));
        Ok(Self { c, cxx, variables })
    }
}

/// The compiler that the user chose with a variable, if any.
fn named_in(variable: &str) -> anyhow::Result<Option<OsString>> {
    let words = toolchain::command_in(variable).unwrap_or_default();
    let is_program = |word: &&OsString| !word.as_encoded_bytes().starts_with(b"-");
    let program = words.iter().take_while(is_program).last();
    let Some(program) = program.filter(|it| *it != "cc" && *it != "c++") else { return Ok(None) };
    Clang::identify(Command::new(program))
        .with_context(|| format!("unset {variable}, or set it to another compiler"))?;
    let has_folder = program.as_encoded_bytes().contains(&b'/');
    Ok(Some(if has_folder { path::absolute(program)?.into() } else { program.clone() }))
}

pub struct Session {
    folder: TempDir,
    variables: Vec<(&'static str, OsString)>,
    /// By the clock that dates files, which lags behind the system's.
    pub started: SystemTime,
    _preload: File,
}

impl Session {
    pub fn start(compilers: &Compilers, request: Option<&Request>) -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix("sprof-").tempdir()?;
        let plan = Plan {
            request: request.cloned(),
            c_compiler: compilers.c.clone(),
            cxx_compiler: compilers.cxx.clone(),
        };
        fs::write(folder.path().join(PLAN_FILE), serde_json::to_vec(&plan)?)?;
        let started = File::create(folder.path().join(JOURNAL_FILE))?.metadata()?.modified()?;
        let wrapper = folder.path().join(WRAPPER);
        symlink(env::current_exe()?, &wrapper)?;

        // A file in memory has a path that LD_PRELOAD can hold, which one with a space is not.
        let mut preload = File::from(memfd_create("sprof-preload", MFdFlags::MFD_CLOEXEC)?);
        preload.write_all(PRELOAD)?;
        let mut libraries = env::var_os("LD_PRELOAD").unwrap_or_default();
        libraries.push(format!(" /proc/{}/fd/{}", process::id(), preload.as_raw_fd()));

        let chosen = [name_of(&compilers.c), name_of(&compilers.cxx)];
        let tools = TOOLS.iter().chain(&LAUNCHERS).chain(&chosen).map(|name| format!("{name}/"));
        let mut variables = compilers.variables.clone();
        variables.extend([
            ("LD_PRELOAD", libraries),
            (WRAPPER_VARIABLE, wrapper.into()),
            ("SPROF_WRAPPED_TOOLS", tools.collect::<String>().into()),
        ]);
        Ok(Self { folder, variables, started, _preload: preload })
    }

    /// Has the compilers that `command` starts wrapped, for as long as the session lasts.
    pub fn admit(&self, command: &mut Command) {
        command.envs(self.variables.iter().cloned());
    }

    pub fn jobs(&self) -> io::Result<Vec<Job>> {
        journal::read(&self.folder.path().join(JOURNAL_FILE))
    }
}
