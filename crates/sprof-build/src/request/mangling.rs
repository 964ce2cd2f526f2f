//! The mangling of Rust's symbols, on which a profile and a build must agree.

use std::fs;
use std::path::Path;
use std::process::Command;

use sprof_matching::rust_symbol::{self, Mangling};

use super::fit;
use crate::toolchain;

/// That of the user's own builds.
pub fn of_compiler(mut rustc: Command) -> anyhow::Result<Mangling> {
    let folder = tempfile::tempdir()?;
    let source = folder.path().join("probe.rs");
    fs::write(&source, "#![no_std] pub static PROBE: u8 = 0;")?;
    rustc.args(["--crate-type=lib", "--emit=llvm-ir=-", "--out-dir"]).arg(folder.path());
    let ir = toolchain::output_of(rustc.arg(source))?;
    Ok(if ir.contains("@_ZN") { Mangling::Legacy } else { Mangling::V0 })
}

/// That of the build which was profiled, maybe by another compiler. The standard library has its own.
pub fn of_profile(profile: &Path) -> anyhow::Result<Option<Mangling>> {
    let file = fit::open(profile)?;
    let symbols = file.names().filter_map(|name| name.text());
    let own = symbols.filter(|symbol| !rust_symbol::is_of_standard_library(symbol));
    // Some of the standard library's dependencies are left, and they have the later mangling.
    Ok(own.filter_map(Mangling::of).min())
}

pub fn flags(mangling: Mangling) -> Vec<String> {
    let flags: &[&str] = match mangling {
        Mangling::Legacy => &["-Zunstable-options", "-Csymbol-mangling-version=legacy"],
        Mangling::V0 => &["-Csymbol-mangling-version=v0"],
    };
    flags.iter().map(|flag| flag.to_string()).collect()
}
