//! `sprofile flags`: the options that a build needs. The CMake package takes its own from here.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::{Command, ExitCode};

use clap::{ValueEnum, ValueHint};
use sprof_build::request::clang::{self, LINE_TABLES, USE_LLD};
use sprof_build::request::{
    Fit, Kind, Names, Optimization, Plugin, Request, mangling, renaming, rustc,
};
use sprof_build::shell;
use sprof_build::toolchain::{self, RustcOptions, RustcVersion};
use sprof_hosts::Llvm;
use sprof_settings::Mode;

use crate::options::{self, PluginOption, TuningOptions};
use crate::terminal;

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
    #[arg(long, value_parser = options::kind())]
    kind: Option<Kind>,

    /// How static functions are named [default: as in the profile, or else unique with
    /// --source-root and plain without]
    #[arg(long, value_parser = options::names())]
    names: Option<Names>,

    #[command(flatten)]
    tuning: TuningOptions,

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

    /// The compiler's version of LLVM [default: that of $CC or of the clang on the path, or of
    /// rustc]
    #[arg(long, value_name = "VERSION", value_parser = parse_llvm)]
    llvm: Option<Llvm>,

    #[command(flatten)]
    plugin: PluginOption,

    /// Print no flags, but those of these sources whose static functions must keep their names
    #[arg(long, value_name = "FILE", num_args = 1.., hide = true)]
    plain_names_among: Vec<PathBuf>,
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
    let words = if args.plain_names_among.is_empty() {
        args.flags()?
    } else {
        let sources = args.plain_names_among.iter().filter(|source| !renaming::is_safe(source));
        sources.map(|source| source.to_string_lossy().into_owned()).collect()
    };
    terminal::printed(writeln!(io::stdout(), "{}", args.format.join(&words)))?;
    Ok(ExitCode::SUCCESS)
}

fn parse_llvm(version: &str) -> Result<Llvm, String> {
    let llvm = Llvm::parse(version).filter(|llvm| llvm.is_supported());
    llvm.ok_or_else(|| format!("sprof runs in LLVM {}", Llvm::range()))
}

fn rustc_flags(request: &Request) -> anyhow::Result<Vec<String>> {
    let rustc = || Command::new(toolchain::default_rustc());
    // rustc's line tables alone lack the symbols and first lines of functions, without which no
    // sample matches. Cargo strips them from a release build, which is right for the optimized one.
    let mut flags = vec!["-Cdebuginfo=limited".to_owned()];
    flags.extend((!request.optimizes()).then(|| "-Cstrip=none".to_owned()));
    flags.extend(rustc::flags(request, &RustcOptions::ask(rustc())?)?);
    flags.extend(rustc::fingerprint_flag(request));
    // RUSTC_BOOTSTRAP, which the flags need, would change the mangling.
    let mut stable = rustc();
    stable.env_remove("RUSTC_BOOTSTRAP");
    let of_profile = request.profile().map(mangling::of_profile).transpose()?.flatten();
    flags.extend(mangling::flags(of_profile.map_or_else(|| mangling::of_compiler(stable), Ok)?));
    Ok(flags)
}

impl Args {
    fn flags(&self) -> anyhow::Result<Vec<String>> {
        let request = self.request()?;
        Ok(match self.step {
            Step::Compile => [vec![LINE_TABLES.into()], clang::compile_flags(&request)].concat(),
            Step::Link if request.optimizes() => {
                [vec![USE_LLD.into()], clang::lld_flags(&request)].concat()
            }
            Step::Link => Vec::new(),
            Step::Rustc => rustc_flags(&request)?,
        })
    }

    fn request(&self) -> anyhow::Result<Request> {
        let tuning = self.tuning.tuning(self.profile.is_some())?;
        let optimization =
            self.profile.as_deref().map(|it| Optimization::new(it, tuning)).transpose()?;
        let mut request = Request::new(self.fit()?, optimization)
            .with_report(self.report.as_deref())?
            .with_source_root(self.source_root.as_deref())?;
        // rustc has no flag for probes, so even its build for profiling needs the plugin for them.
        if request.optimizes()
            || (matches!(self.step, Step::Rustc) && request.fit.kind == Kind::Probe)
        {
            request = request.with_plugin(Plugin::at(&self.plugin()?)?);
        }
        // Exact mode promises the very bytes of LLVM's own pass.
        let is_stamped = request.optimizes() && tuning.mode() != Mode::Exact;
        Ok(if is_stamped { request.stamped() } else { request })
    }

    fn plugin(&self) -> anyhow::Result<PathBuf> {
        let choice = self.plugin.choice();
        match (self.llvm, self.step) {
            (Some(llvm), _) => choice.find(Some(llvm)),
            (None, Step::Rustc) => {
                let rustc = RustcVersion::identify(Command::new(toolchain::default_rustc()))?;
                choice.find(Some(rustc.llvm))
            }
            // The flags may be meant for another compiler than $CC.
            (None, Step::Compile | Step::Link) => {
                let guess = toolchain::llvm_of_cc().or_else(toolchain::llvm_of_default_clang);
                choice.find_by_guess(guess)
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
            Self::Shell => shell::command_line(flags),
            Self::Lines => flags.join("\n"),
            Self::Cargo => flags.join("\x1f"),
        }
    }
}
