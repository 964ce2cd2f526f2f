//! Whether sprof can run in a compiler or a linker, and with which plugin.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, bail};
use serde::{Deserialize, Serialize};
use sprof_hosts::Llvm;

use super::invocation::Invocation;
use crate::intercept::plan::name_of;
use crate::intercept::tool::Call;
use crate::request::Plugin;
use crate::request::clang::USE_LLD;
use crate::toolchain::{self, Clang};

#[derive(Serialize, Deserialize)]
pub enum Host {
    Clang(Plugin),
    /// It is not the compiler yet, and the one that it starts will be wrapped.
    Script,
    Unfit(String),
}

impl Host {
    pub fn of(call: &Call) -> Self {
        let path = call.path();
        call.plan.remembered(path.as_ref(), || {
            let has_clang_in_name = |file: &Path| name_of(file.as_ref()).contains("clang");
            let may_be_clang = call.is_chosen()
                || has_clang_in_name(&path)
                || fs::canonicalize(&path).is_ok_and(|it| has_clang_in_name(&it));
            if !may_be_clang && starts_with(&path, b"#!") {
                return Self::Script;
            }
            plugin_for(call, may_be_clang)
                .map_or_else(|error| Self::Unfit(format!("{error:#}")), Self::Clang)
        })
    }
}

/// Only a program that may be clang is asked, since another could take the question for work.
fn plugin_for(call: &Call, may_be_clang: bool) -> anyhow::Result<Plugin> {
    if !may_be_clang {
        bail!("{} is not clang: sprof needs clang {}", call.program.display(), Llvm::range());
    }
    let llvm = match toolchain::llvm_in_name(call.program.as_ref()) {
        Some(llvm) => llvm,
        None => Clang::identify(call.bare_command())?.llvm,
    };
    Plugin::at(&call.plan.plugins.find(Some(llvm))?)
}

/// The plugin for the linker of a link with LTO, which may be of another version than clang.
pub fn plugin_for_linker(call: &Call, link: &Invocation) -> Result<Plugin, String> {
    let mut key = OsString::from(call.path());
    link.linker_flags.iter().for_each(|flag| key.push(format!(" {flag}")));
    key.push(" linker");
    let find = || {
        let mut command = call.bare_command();
        command.arg(USE_LLD).args(&link.linker_flags).arg("-Wl,--version");
        let version = toolchain::output_of(&mut command)?;
        let llvm = version.split_once("LLD ").and_then(|(_, rest)| Llvm::parse(rest));
        let llvm = llvm.context("only lld can run sprof, and the build chose another linker")?;
        Plugin::at(&call.plan.plugins.find(Some(llvm))?)
    };
    call.plan.remembered(&key, || find().map_err(|error| format!("{error:#}")))
}

pub fn starts_with<const N: usize>(file: &Path, magic: &[u8; N]) -> bool {
    let mut start = [0; N];
    file.is_file()
        && File::open(file).and_then(|mut it| it.read_exact(&mut start)).is_ok()
        && start == *magic
}
