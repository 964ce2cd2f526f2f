//! Which compilers sprof can work with, and what each of them accepts.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, anyhow, bail, ensure};
use rustc_version::VersionMeta;
use serde::{Deserialize, Serialize};
use sprof_hosts::Llvm;

use crate::plugin;

/// A crashing compiler goes on for pages.
const MAX_QUOTED_LINES: usize = 6;

/// The clang to use where the user names none.
pub fn default_clang() -> OsString {
    let mut versioned = plugin::preferred_versions().map(|llvm| format!("clang-{llvm}"));
    versioned.find(|name| which::which(name).is_ok()).unwrap_or("clang".into()).into()
}

/// The version of the clang in `CC`. None if there is none, or it is unfit.
pub fn llvm_of_cc() -> Option<Llvm> {
    llvm_of(&command_in("CC")?)
}

/// The version of [`default_clang`]. None if there is none, or it is unfit.
pub fn llvm_of_default_clang() -> Option<Llvm> {
    llvm_of(&[default_clang()])
}

fn llvm_of(words: &[OsString]) -> Option<Llvm> {
    let mut compiler = Command::new(&words[0]);
    compiler.args(&words[1..]);
    llvm_in_name(Path::new(&words[0])).or_else(|| Some(Clang::identify(compiler).ok()?.llvm))
}

/// The C++ compiler that belongs to a clang.
pub fn cxx_beside(clang: &OsStr) -> OsString {
    let name = Path::new(clang).file_name().unwrap_or_default().to_string_lossy();
    let sibling = Path::new(clang).with_file_name(name.replacen("clang", "clang++", 1));
    if sibling != clang && which::which(&sibling).is_ok() {
        return sibling.into();
    }
    default_clang().to_string_lossy().replacen("clang", "clang++", 1).into()
}

/// The version of a clang whose name alone says that it is a supported one.
pub fn llvm_in_name(compiler: &Path) -> Option<Llvm> {
    let is_named = |llvm, name| compiler.ends_with(format!("{name}-{llvm}"));
    Llvm::supported().find(|&llvm| is_named(llvm, "clang") || is_named(llvm, "clang++"))
}

/// The words of a variable such as `CC`: a path that may have spaces, or a command such as
/// `ccache clang`.
pub fn command_in(variable: &str) -> Option<Vec<OsString>> {
    let value = env::var(variable).ok().filter(|value| !value.trim().is_empty())?;
    if Path::new(&value).is_file() {
        return Some(vec![value.into()]);
    }
    Some(value.split_whitespace().map(OsString::from).collect())
}

pub struct Clang {
    pub description: String,
    pub llvm: Llvm,
}

impl Clang {
    /// Refuses a C or C++ compiler that sprof cannot run in.
    pub fn identify(mut compiler: Command) -> anyhow::Result<Self> {
        let name = compiler.get_program().display().to_string();
        let remedy = format!("sprof needs clang {}", Llvm::range());
        let macros = output_of(compiler.args(["-E", "-dM", "-xc", "-"]))
            .map_err(|error| anyhow!("{error:#}\n{remedy}"))?;
        let version = ["major", "minor", "patchlevel"].map(|part| {
            let definition = format!("#define __clang_{part}__ ");
            macros.lines().find_map(|line| line.strip_prefix(&definition))
        });
        let [Some(major), Some(minor), Some(patch)] = version else {
            bail!("{name} is not clang: {remedy}");
        };
        let description = format!("{name} is clang {major}.{minor}.{patch}");
        match Llvm::parse(major).filter(|llvm| llvm.is_supported()) {
            Some(llvm) => Ok(Self { description, llvm }),
            None => bail!("{description}: {remedy}"),
        }
    }
}

/// What `rustc -vV` says.
pub struct RustcVersion {
    pub release: String,
    pub llvm: Llvm,
    pub host: String,
}

impl RustcVersion {
    pub fn host_of(rustc: Command) -> anyhow::Result<String> {
        Ok(Self::ask(rustc)?.host)
    }

    /// Refuses a rustc that sprof cannot run in.
    pub fn identify(rustc: Command) -> anyhow::Result<Self> {
        let name = rustc.get_program().display().to_string();
        let VersionMeta { semver, llvm_version, host, .. } = Self::ask(rustc)?;
        let full = llvm_version.with_context(|| format!("{name} -vV does not tell its LLVM"))?;
        let Some(llvm) = Llvm::parse(&full.to_string()).filter(|llvm| llvm.is_supported()) else {
            bail!(
                "{name} is rustc {semver} with LLVM {full}: \
                 sprof needs one with LLVM {}, such as 1.95",
                Llvm::range()
            );
        };
        Ok(Self { release: semver.to_string(), llvm, host })
    }

    fn ask(mut rustc: Command) -> anyhow::Result<VersionMeta> {
        let facts = output_of(rustc.arg("-vV"))?;
        rustc_version::version_meta_for(&facts)
            .with_context(|| format!("{} is not rustc", rustc.get_program().display()))
    }
}

/// How one rustc spells the options that have changed between releases.
#[derive(Serialize, Deserialize)]
pub struct RustcOptions {
    pub debug_info_for_profiling: String,
    pub profile_sample_use: String,
}

impl RustcOptions {
    pub fn ask(mut rustc: Command) -> anyhow::Result<Self> {
        let help = output_of(rustc.env("RUSTC_BOOTSTRAP", "1").args(["-Zhelp", "-Chelp"]))?;
        Self::from_help(&help)
    }

    fn from_help(help: &str) -> anyhow::Result<Self> {
        let option = |line: &str| {
            let mut words = line.split_whitespace();
            Some(format!("{}{}", words.next()?, words.next()?.split_once('=')?.0))
        };
        let offered: Vec<String> = help.lines().filter_map(option).collect();
        let first_of = |spellings: &[&str]| {
            let found = spellings.iter().find(|spelling| offered.iter().any(|it| it == *spelling));
            let missing = || format!("this rustc has no option {}", spellings.join(" or "));
            found.map(|spelling| spelling.to_string()).with_context(missing)
        };
        Ok(Self {
            debug_info_for_profiling: first_of(&[
                "-Cdebuginfo-for-profiling",
                "-Zdebuginfo-for-profiling",
                "-Zdebug-info-for-profiling",
            ])?,
            profile_sample_use: first_of(&["-Cprofile-sample-use", "-Zprofile-sample-use"])?,
        })
    }
}

pub fn require_recorder() -> anyhow::Result<()> {
    ensure!(
        cfg!(all(target_os = "linux", target_arch = "x86_64")),
        "sprof records only on x86-64 Linux\n\
         Record there, or with perf and llvm-profgen, and build with `--profile`."
    );
    Ok(())
}

pub fn default_rustc() -> OsString {
    env::var_os("RUSTC").unwrap_or_else(|| "rustc".into())
}

pub fn is_rustc(program: &OsStr) -> bool {
    Path::new(program).file_name().is_some_and(|name| name.to_string_lossy().starts_with("rustc"))
}

/// Runs a tool that is not to be seen unless it fails, and returns its standard output.
pub fn output_of(command: &mut Command) -> anyhow::Result<String> {
    let name = command.get_program().display().to_string();
    let output =
        command.stdin(Stdio::null()).output().with_context(|| format!("cannot run {name}"))?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        let opening: Vec<_> = complaint.lines().take(MAX_QUOTED_LINES).collect();
        bail!("{name} failed ({})\n{}", output.status, opening.join("\n").trim_end());
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spellings(help: &str) -> [String; 2] {
        let options = RustcOptions::from_help(help).unwrap();
        [options.debug_info_for_profiling, options.profile_sample_use]
    }

    #[test]
    fn options_are_spelled_as_the_compiler_does() {
        let old = "  -Z  debug-info-for-profiling=val -- a\n  -Z  profile-sample-use=val -- b";
        assert_eq!(spellings(old), ["-Zdebug-info-for-profiling", "-Zprofile-sample-use"]);
        let new = "  -Z  debuginfo-for-profiling=val -- a\n  -C  profile-sample-use=val -- b";
        assert_eq!(spellings(new), ["-Zdebuginfo-for-profiling", "-Cprofile-sample-use"]);
        assert!(RustcOptions::from_help("  -C  opt-level=val -- c").is_err());
    }
}
