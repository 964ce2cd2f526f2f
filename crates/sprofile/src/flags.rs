//! `sprofile flags`: the options that a build needs. The CMake package takes its own from here.

pub mod fit;
pub mod request;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::ensure;
use clap::{ValueEnum, ValueHint};

use crate::toolchain::{self, RustcOptions};
use crate::{plugin, terminal};
use fit::{Fit, Kind, Names};
use request::{Mode, Optimization, Request};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  clang-22 -O2 $(sprofile flags) app.c -o app
  clang-22 -O2 $(sprofile flags --profile app.prof) app.c -o app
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

    /// Whether to keep to LLVM's results [default: exact]
    #[arg(long, requires = "profile")]
    mode: Option<Mode>,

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
        Step::Rustc => {
            request.rustc_flags(&RustcOptions::ask(Command::new(toolchain::default_rustc()))?)?
        }
    };
    terminal::printed(writeln!(io::stdout(), "{}", args.format.join(&flags)))?;
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn request(&self) -> anyhow::Result<Request> {
        let optimization = self.profile.as_deref().map(|it| self.optimization(it)).transpose()?;
        Request::new(self.fit()?, optimization).with_source_root(self.source_root.as_deref())
    }

    fn optimization(&self, profile: &Path) -> anyhow::Result<Optimization> {
        let mut optimization = Optimization::new(profile, &self.plugin.find()?)?;
        optimization.mode = self.mode;
        optimization.report = self.report.as_deref().map(request::spell).transpose()?;
        Ok(optimization)
    }

    fn fit(&self) -> anyhow::Result<Fit> {
        let Some(profile) = &self.profile else {
            let names = self.names.or(self.source_root.as_ref().map(|_| Names::Unique));
            let (kind, names) = (self.kind.unwrap_or_default(), names.unwrap_or_default());
            return Ok(Fit { kind, names, ..Fit::default() });
        };
        let fit = Fit::of_profile(profile)?;
        ensure!(
            self.kind.is_none_or(|asked| asked == fit.kind),
            "{} is a profile of the kind '{}': ask for that kind, or for none",
            profile.display(),
            fit.kind
        );
        Ok(Fit { names: self.names.unwrap_or(fit.names), ..fit })
    }
}

impl Format {
    fn join(self, flags: &[String]) -> String {
        match self {
            Self::Shell => flags.iter().map(|flag| quoted(flag)).collect::<Vec<_>>().join(" "),
            Self::Lines => flags.join("\n"),
            Self::Cargo => flags.join("\x1f"),
        }
    }
}

/// Quotes as little as possible, since `$(...)` keeps quotes as text. Crates quote every `=`.
fn quoted(flag: &str) -> String {
    if flag.chars().all(|c| !c.is_ascii() || c.is_alphanumeric() || "-_=+/.,:@%~".contains(c)) {
        flag.to_owned()
    } else {
        format!("'{}'", flag.replace('\'', r"'\''"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_flags_that_need_it_are_quoted() {
        let flags = ["-a=/b,c/é.prof", "-a=b c", "-a=$b", "-a=it's"].map(String::from);
        assert_eq!(Format::Shell.join(&flags), r"-a=/b,c/é.prof '-a=b c' '-a=$b' '-a=it'\''s'");
    }
}
