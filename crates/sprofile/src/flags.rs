//! `sprofile flags`: the options that a build needs. The CMake package takes its own from here.

pub mod fit;
pub mod goal;
pub mod request;
pub mod tuning;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use clap::{ValueEnum, ValueHint};
use sprof_hosts::Llvm;

use crate::toolchain::{self, RustcOptions, RustcVersion};
use crate::{child, plugin, terminal};
use fit::{Fit, Kind, Names};
use request::{Optimization, Request};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  clang-22 -O2 $(sprofile flags) app.c -o app
  clang-22 -O2 $(sprofile flags --profile app.prof) app.c -o app
  clang-19 -O2 $(sprofile flags --profile app.prof --llvm 19) app.c -o app
  clang-22 -O2 -flto=thin $(sprofile flags --profile app.prof --for link) *.o -o app

Compute the flags anew for each build: they hold a hash of the profile and the
plugin, which keeps compiler caches from serving stale objects.")]
pub struct Args {
    /// Optimize with this profile. Without it, the flags are for the build to be profiled
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    profile: Option<PathBuf>,

    /// What ties samples to code [default: the profile's kind, or else line]
    #[arg(long)]
    kind: Option<Kind>,

    /// How static functions are named [default: as in the profile, or else unique with
    /// --source-root and plain without]
    #[arg(long)]
    names: Option<Names>,

    #[command(flatten)]
    tuning: tuning::Options,

    /// Have the build write reports into this folder, for `sprofile report`
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, requires = "profile")]
    report: Option<PathBuf>,

    /// Strip this folder from source paths, so that a profile fits every checkout
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    source_root: Option<PathBuf>,

    /// The command that will get the flags
    #[arg(long = "for", value_name = "STEP", default_value = "compile")]
    step: Step,

    /// How to separate the flags
    #[arg(long, default_value = "shell")]
    format: Format,

    /// The compiler's version of LLVM [default: that of $CC, or of rustc]
    #[arg(long, value_name = "VERSION", value_parser = parse_llvm)]
    llvm: Option<Llvm>,

    #[command(flatten)]
    plugin: plugin::Choice,
}

#[derive(Clone, Copy, ValueEnum)]
enum Step {
    /// clang, compiling C or C++
    Compile,
    /// clang, linking with LTO
    Link,
    /// $RUSTC or rustc, which must be a nightly or run with RUSTC_BOOTSTRAP=1
    Rustc,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// On one line, quoted where a shell needs it
    Shell,
    /// One a line, unquoted
    Lines,
    /// For CARGO_ENCODED_RUSTFLAGS
    Cargo,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let request = args.request()?;
    let flags = match args.step {
        Step::Compile => request.compile_flags(),
        Step::Link => request.link_flags(),
        Step::Rustc => rustc_flags(&request.with_prober(|| args.plugin())?)?,
    };
    terminal::printed(writeln!(io::stdout(), "{}", args.format.join(&flags)))?;
    Ok(ExitCode::SUCCESS)
}

fn parse_llvm(version: &str) -> Result<Llvm, String> {
    let llvm = Llvm::parse(version).filter(|llvm| llvm.is_supported());
    llvm.ok_or_else(|| format!("sprof runs in LLVM {}", Llvm::range()))
}

fn rustc_flags(request: &Request) -> anyhow::Result<Vec<String>> {
    let spelling = RustcOptions::ask(Command::new(toolchain::default_rustc()))?;
    // rustc's line tables alone lack the symbols and first lines of functions, without which no
    // sample matches. Cargo strips release builds by default.
    let debug = ["-Cdebuginfo=limited", "-Cstrip=none"].map(String::from);
    Ok(debug.into_iter().chain(request.rustc_flags(&spelling)?).collect())
}

impl Args {
    fn request(&self) -> anyhow::Result<Request> {
        let optimization = self.profile.as_deref().map(|it| self.optimization(it)).transpose()?;
        Request::new(self.fit()?, optimization).with_source_root(self.source_root.as_deref())
    }

    fn optimization(&self, profile: &Path) -> anyhow::Result<Optimization> {
        let tuning = self.tuning.tuning()?;
        Optimization::new(profile, &self.plugin()?, tuning)?.with_report(self.report.as_deref())
    }

    fn plugin(&self) -> anyhow::Result<PathBuf> {
        match (self.llvm, self.step) {
            (Some(llvm), _) => self.plugin.find(Some(llvm)),
            (None, Step::Rustc) => {
                let rustc = RustcVersion::identify(Command::new(toolchain::default_rustc()))?;
                self.plugin.find(Some(rustc.llvm))
            }
            // The flags may be meant for another compiler than $CC.
            (None, Step::Compile | Step::Link) => {
                self.plugin.find_by_guess(toolchain::llvm_of_cc())
            }
        }
    }

    fn fit(&self) -> anyhow::Result<Fit> {
        let Some(profile) = &self.profile else {
            let names = self.names.or(self.source_root.as_ref().map(|_| Names::Unique));
            let (kind, names) = (self.kind.unwrap_or_default(), names.unwrap_or_default());
            return Ok(Fit { kind, names, ..Fit::default() });
        };
        let fit = Fit::of_profile(profile, self.kind)?;
        Ok(Fit { names: self.names.unwrap_or(fit.names), ..fit })
    }
}

impl Format {
    fn join(self, flags: &[String]) -> String {
        match self {
            Self::Shell => child::command_line(flags),
            Self::Lines => flags.join("\n"),
            Self::Cargo => flags.join("\x1f"),
        }
    }
}
