//! The C and C++ compilers of a build that names none of its own.

use std::env;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::process::Command;

use super::plan::name_of;
use crate::toolchain::{self, Clang};

#[derive(Default)]
pub struct Compilers {
    /// What `cc` stands for. Without a clang, it is left alone.
    pub c: Option<OsString>,
    pub cxx: Option<OsString>,
    /// They also stand for the host's `gcc` and `g++`.
    pub replaces_gcc: bool,
    /// The variables that the user has not set to a compiler, and that the build is to get.
    pub variables: Vec<(&'static str, OsString)>,
    /// Debian keeps the names without a version, such as `clang`, off the search path.
    pub folder: Option<PathBuf>,
}

impl Compilers {
    /// Takes those of `CC` and `CXX`, or else the clang that fits the plugin.
    pub fn choose(replaces_gcc: bool) -> Self {
        let mut variables = Vec::new();
        let mut choose = |variable, default: OsString| match named_in(variable) {
            Some(named) => Clang::identify(Command::new(&named)).is_ok().then_some(named),
            None => which::which(&default).is_ok().then(|| {
                variables.push((variable, default.clone()));
                default
            }),
        };
        let c = choose("CC", toolchain::default_clang());
        let cxx = c.as_ref().and_then(|c| choose("CXX", toolchain::cxx_beside(c)));
        let found = c.as_ref().and_then(|c| which::CanonicalPath::new(c).ok());
        let folder = found.and_then(|it| it.parent().map(Path::to_owned));
        Self { c, cxx, replaces_gcc, variables, folder }
    }

    /// What the user's own build has, except that it too finds `clang`.
    pub fn as_without_sprof(&self) -> Self {
        Self { folder: self.folder.clone(), ..Self::default() }
    }

    /// Whether `program` is a clang that has taken the place of the system's other compiler.
    pub fn is_substitute(&self, program: &str) -> bool {
        self.variables.iter().any(|(_, chosen)| name_of(chosen) == program)
            && which::which("cc").is_ok()
            && Clang::identify(Command::new("cc")).is_err()
    }

    /// The `PATH` of a build.
    pub fn search_path(&self) -> Vec<PathBuf> {
        let own = env::var_os("PATH").unwrap_or_default();
        env::split_paths(&own).chain(self.folder.clone()).collect()
    }
}

/// The compiler that the user chose with a variable, if any.
fn named_in(variable: &str) -> Option<OsString> {
    let words = toolchain::command_in(variable)?;
    let is_program = |word: &&OsString| !word.as_encoded_bytes().starts_with(b"-");
    let program = words.iter().take_while(is_program).last();
    let program = program.filter(|it| *it != "cc" && *it != "c++")?;
    let has_folder = program.as_encoded_bytes().contains(&b'/');
    Some(if has_folder { path::absolute(program).ok()?.into() } else { program.clone() })
}
