//! The programs that the wrapper stands in for, and the command of one, taken apart.

use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, iter};

use super::plan::{Plan, name_of};

/// Programs that take a compiler's command as their arguments, and must see all of its flags.
const LAUNCHERS: [&str; 5] = ["ccache", "sccache", "buildcache", "distcc", "icecc"];

#[derive(Clone, Copy, PartialEq)]
pub enum Tool {
    /// Of C and C++. It may or may not be clang.
    Compiler,
    Rustc,
    Cargo,
    Strip,
    /// It runs unchanged, but may carry a build out of the project's folder.
    Copier,
}

const NAMES: [(&str, Tool); 11] = [
    ("cc", Tool::Compiler),
    ("c++", Tool::Compiler),
    ("clang", Tool::Compiler),
    ("clang++", Tool::Compiler),
    ("gcc", Tool::Compiler),
    ("g++", Tool::Compiler),
    ("rustc", Tool::Rustc),
    ("cargo", Tool::Cargo),
    ("strip", Tool::Strip),
    ("cp", Tool::Copier),
    ("install", Tool::Copier),
];

/// All the names to watch for, without a target or a version.
pub fn names() -> impl Iterator<Item = &'static str> {
    NAMES.into_iter().map(|(name, _)| name).chain(LAUNCHERS)
}

/// What comes before a tool's own name, and that name without its version.
fn split_name(name: &str) -> (&str, &str) {
    let is_version = |text: &str| text.bytes().all(|it| it.is_ascii_digit() || it == b'.');
    let name = name.rsplit_once('-').filter(|it| is_version(it.1)).map_or(name, |it| it.0);
    name.rsplit_once('-').unwrap_or(("", name))
}

/// The clang that runs in the place of a compiler. `cc` counts only by its bare name, since a build
/// that has stored its path has also stored what kind of compiler it is.
fn substitute<'p>(plan: &'p Plan, called: &OsStr) -> Option<&'p OsStr> {
    let (target, name) = split_name(name_of(called));
    let is_for_host = target.is_empty() || target == format!("{}-linux-gnu", env::consts::ARCH);
    let is_replaced =
        |bare, gcc| called == bare || (plan.replaces_gcc && is_for_host && name == gcc);
    let c = plan.c_compiler.as_deref().filter(|_| is_replaced("cc", "gcc"));
    c.or(plan.cxx_compiler.as_deref().filter(|_| is_replaced("c++", "g++")))
}

impl Tool {
    /// Goes by the name. A compiler and `strip` are then asked what they are, before sprof changes
    /// anything about their work.
    fn named(name: &str) -> Option<Self> {
        let (prefix, name) = split_name(name);
        let (_, tool) = NAMES.into_iter().find(|(known, _)| *known == name)?;
        let is_target = prefix.contains("linux") || prefix == "llvm";
        (prefix.is_empty() || tool == Self::Compiler || (tool == Self::Strip && is_target))
            .then_some(tool)
    }
}

pub struct Call<'a> {
    pub plan: &'a Plan,
    pub tool: Tool,
    launchers: Vec<&'a OsStr>,
    /// What is to run. That is not what the build named, if `cc` stands for clang.
    pub program: &'a OsStr,
    /// The zeroth argument.
    called: &'a OsStr,
    pub arguments: &'a [OsString],
}

impl<'a> Call<'a> {
    /// `None` for a program that only resembles a tool, and for a launcher that is given none, as
    /// in `ccache -s`.
    pub fn new(
        plan: &'a Plan,
        mut program: &'a OsStr,
        mut called: &'a OsStr,
        mut arguments: &'a [OsString],
    ) -> Option<Self> {
        let mut launchers = Vec::new();
        while LAUNCHERS.contains(&name_of(program)) {
            launchers.push(program);
            let (next, rest) = arguments.split_first()?;
            (program, called, arguments) = (next, next, rest);
        }
        if called.as_encoded_bytes().starts_with(b"-") {
            return None;
        }
        if let Some(compiler) = substitute(plan, called) {
            (program, called) = (compiler, compiler);
        }
        let is_compiler = !launchers.is_empty() || is_chosen(plan, program);
        let tool = Tool::named(name_of(program)).or(is_compiler.then_some(Tool::Compiler))?;
        Some(Self { plan, tool, launchers, program, called, arguments })
    }

    /// Whether the user or the session has chosen it as the C or C++ compiler.
    pub fn is_chosen(&self) -> bool {
        is_chosen(self.plan, self.program)
    }

    pub fn path(&self) -> PathBuf {
        self.plan.locate(self.program).unwrap_or_else(|| self.program.into())
    }

    /// Whether a cache may answer in the compiler's place. It may also go by the compiler's name.
    pub fn has_launcher(&self) -> bool {
        let is_launcher = |file: PathBuf| LAUNCHERS.contains(&name_of(file.as_ref()));
        !self.launchers.is_empty() || fs::canonicalize(self.path()).is_ok_and(is_launcher)
    }

    /// The launchers and the program, outside the session and without arguments.
    pub fn command(&self) -> Command {
        let Some((first, others)) = self.launchers.split_first() else {
            return self.bare_command();
        };
        let mut command = self.plan.unwrapped(first);
        command.args(others.iter().copied().chain(iter::once(self.real_program())));
        command
    }

    /// The same without the launchers.
    pub fn bare_command(&self) -> Command {
        let mut command = self.plan.unwrapped(self.real_program());
        command.arg0(self.called);
        command
    }

    fn real_program(&self) -> &OsStr {
        let folder = Path::new(self.program).parent();
        let is_shim = folder.is_some() && folder == self.plan.shims.as_deref();
        if is_shim { name_of(self.program).as_ref() } else { self.program }
    }
}

fn is_chosen(plan: &Plan, program: &OsStr) -> bool {
    let chosen = [&plan.c_compiler, &plan.cxx_compiler];
    chosen.into_iter().flatten().any(|it| name_of(it) == name_of(program))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_is_known_with_its_target_and_version() {
        for name in ["strip", "llvm-strip-22", "x86_64-linux-gnu-strip"] {
            assert!(Tool::named(name) == Some(Tool::Strip), "{name}");
        }
        assert!(Tool::named("aarch64-linux-gnu-g++-12.2") == Some(Tool::Compiler));
        for name in ["comment-strip", "clang-tidy-22", "pip-install", "my-rustc", "22"] {
            assert!(Tool::named(name).is_none(), "{name}");
        }
    }
}
