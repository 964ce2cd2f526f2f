//! What one rustc accepts, and how it is brought to accept unstable options.

use std::env;
use std::ffi::OsString;
use std::process::Command;

use serde::{Deserialize, Serialize};

use crate::intercept::plan::UNSTABLE_FILE;
use crate::intercept::tool::Call;
use crate::request::{Plugin, Request, mangling};
use crate::toolchain::{self, RustcOptions, RustcVersion};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Unlocking {
    /// It is a nightly, or the user has set `RUSTC_BOOTSTRAP`.
    Needless,
    /// By `unstable.c`, which leaves it a stable compiler.
    Preload,
    /// By `RUSTC_BOOTSTRAP`, which the crates can see.
    Variable,
}

#[derive(Serialize, Deserialize)]
pub struct Host {
    pub plugin: Plugin,
    pub spelling: RustcOptions,
    pub unlocking: Unlocking,
    /// For a crate whose own flags choose no mangling.
    pub mangling_flags: Vec<String>,
}

impl Host {
    /// Fails with the reason why sprof cannot run in it.
    pub fn of(call: &Call, request: &Request) -> Result<Self, String> {
        // One path leads to any of rustup's toolchains.
        let mut key = OsString::from(call.path());
        key.extend(toolchain_argument(call).cloned().or_else(|| env::var_os("RUSTUP_TOOLCHAIN")));
        key.extend(env::var_os("RUSTC_BOOTSTRAP"));
        call.plan.remembered(&key, || Self::examine(call, request).map_err(|it| format!("{it:#}")))
    }

    fn examine(call: &Call, request: &Request) -> anyhow::Result<Self> {
        let llvm = RustcVersion::identify(rustc(call))?.llvm;
        let (spelling, unlocking) = (RustcOptions::ask(rustc(call))?, Unlocking::choose(call)?);
        let own = mangling::of_compiler(rustc(call))?;
        // Symbols of the other mangling would find no samples.
        let wanted = request.profile().map(mangling::of_profile).transpose()?.flatten();
        let wanted = wanted.unwrap_or(own);
        let must_say = wanted != own || unlocking == Unlocking::Variable;
        Ok(Self {
            plugin: Plugin::at(&call.plan.plugins.find(Some(llvm))?)?,
            spelling,
            unlocking,
            mangling_flags: if must_say { mangling::flags(wanted) } else { Vec::new() },
        })
    }
}

impl Unlocking {
    /// Takes the first way by which the compiler accepts an unstable option and keeps its cfgs.
    fn choose(call: &Call) -> anyhow::Result<Self> {
        let plain = toolchain::output_of(rustc(call).arg("--print=cfg"))?;
        let works = |way: &Self| {
            let mut command = rustc(call);
            way.apply(call, &mut command);
            command.args(["--print=cfg", "-Zllvm-plugins="]);
            toolchain::output_of(&mut command).is_ok_and(|cfgs| cfgs == plain)
        };
        Ok([Self::Needless, Self::Preload].into_iter().find(works).unwrap_or(Self::Variable))
    }

    pub fn apply(self, call: &Call, command: &mut Command) {
        match self {
            Self::Needless => {}
            Self::Preload => {
                let library = call.plan.folder.join(UNSTABLE_FILE);
                let others = call.plan.other_libraries();
                command.env("LD_PRELOAD", format!("{others} {}", library.display()).trim_start());
            }
            Self::Variable => drop(command.env("RUSTC_BOOTSTRAP", "1")),
        }
    }
}

fn rustc(call: &Call) -> Command {
    let mut command = call.bare_command();
    command.args(toolchain_argument(call));
    command
}

/// As in `rustc +nightly`.
fn toolchain_argument<'a>(call: &Call<'a>) -> Option<&'a OsString> {
    call.arguments.first().filter(|first| first.as_encoded_bytes().starts_with(b"+"))
}
