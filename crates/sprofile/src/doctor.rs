//! `sprofile doctor`: tries the user's tools on a tiny program.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, anyhow, ensure};
use clap::ValueHint;
use tempfile::TempDir;

use crate::flags::fit::Fit;
use crate::flags::request::{Optimization, Request};
use crate::plugin;
use crate::terminal::{BAD, GOOD, Text, inert};
use crate::toolchain::{self, LLVM_MAJOR, RustcOptions, RustcVersion};

const FILES: [(&str, &str); 3] = [
    ("trial.c", "int twice(int n) {\n  return 2 * n;\n}\n"),
    ("trial.rs", "#[no_mangle]\npub fn twice(n: u32) -> u32 {\n    2 * n\n}\n"),
    ("trial.prof", "twice:4321:4321\n 1: 4321\n"),
];

#[derive(clap::Args)]
#[command(after_help = "Exits with 1 if a check fails.")]
pub struct Args {
    #[command(flatten)]
    plugin: plugin::Choice,

    /// clang or rustc, with any flags that it always gets [default: $CC, clang-22 or clang]
    #[arg(trailing_var_arg = true, value_hint = ValueHint::CommandWithArguments)]
    compiler: Vec<OsString>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let trial = Trial::new(args.compiler)?;
    let mut text = Text::default();
    let plugin = args.plugin.find().map(|it| (it.display().to_string(), it));
    let plugin = check(&mut text, "plugin", plugin);
    let is_rustc = trial.compiler.iter().any(|word| toolchain::is_rustc(word));
    let examine = if is_rustc { examine_rustc } else { examine_clang };
    let healthy = examine(plugin.as_deref(), &trial, &mut text).is_some();
    text.print()?;
    Ok(if healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Stops where a check needs one that failed.
fn examine_clang(plugin: Option<&Path>, trial: &Trial, text: &mut Text) -> Option<()> {
    check(text, "compiler", toolchain::identify_clang(trial.compiler()).map(|name| (name, ())))?;
    let compiled = trial.compile_c(plugin?).map(|it| ("sprof ran in clang".into(), it));
    let request = check(text, "compile", compiled)?;
    check(text, "link", trial.link(&request).map(|()| ("sprof ran in lld's ThinLTO".into(), ())))
}

fn examine_rustc(plugin: Option<&Path>, trial: &Trial, text: &mut Text) -> Option<()> {
    let describe = |it: RustcVersion| (format!("rustc {} with LLVM {}", it.release, it.llvm), ());
    check(text, "compiler", RustcVersion::identify(trial.compiler()).map(describe))?;
    check(text, "compile", trial.compile_rust(plugin?).map(|()| ("sprof ran in rustc".into(), ())))
}

/// Reports an outcome, which on success is a description and a value.
fn check<T>(text: &mut Text, subject: &str, outcome: anyhow::Result<(String, T)>) -> Option<T> {
    let (style, verdict, details, value) = match outcome {
        Ok((details, value)) => (GOOD, "ok", details, Some(value)),
        Err(error) => (BAD, "FAILED", format!("{error:#}"), None),
    };
    let details = details.lines().map(inert).collect::<Vec<_>>().join(&format!("\n{:18}", ""));
    text.line(format_args!("{style}{verdict:8}{style:#}{subject:10}{details}"));
    value
}

struct Trial {
    /// Never empty.
    compiler: Vec<OsString>,
    folder: TempDir,
}

impl Trial {
    fn new(mut compiler: Vec<OsString>) -> anyhow::Result<Self> {
        if compiler.is_empty() {
            compiler =
                toolchain::command_in("CC").unwrap_or_else(|| vec![toolchain::default_clang()]);
        }
        let folder = TempDir::new().context("cannot make a temporary folder")?;
        for (name, content) in FILES {
            fs::write(folder.path().join(name), content)
                .context("cannot write a temporary file")?;
        }
        Ok(Self { compiler, folder })
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn compiler(&self) -> Command {
        let mut command = Command::new(&self.compiler[0]);
        command.args(&self.compiler[1..]);
        command
    }

    fn request(&self, plugin: &Path) -> anyhow::Result<Request> {
        Ok(Request::new(Fit::default(), Some(Optimization::new(&self.file("trial.prof"), plugin)?)))
    }

    fn compile_c(&self, plugin: &Path) -> anyhow::Result<Request> {
        let request = self.request(plugin)?;
        let mut command = self.compiler();
        command.args(request.compile_flags()).args(["-O2", "-flto=thin", "-c", "-xc"]);
        command.arg(self.file("trial.c")).arg("-o").arg(self.file("trial.o"));
        self.expect_our_pass(&mut command, "compile.log")?;
        Ok(request)
    }

    fn link(&self, request: &Request) -> anyhow::Result<()> {
        let mut command = self.compiler();
        command.args(request.link_flags()).args(["-O2", "-flto=thin", "-shared", "-nostdlib"]);
        command.arg(self.file("trial.o")).arg("-o").arg(self.file("trial.so"));
        self.expect_our_pass(&mut command, "link.log")
            .map_err(|error| anyhow!("{error:#}\nLTO and the CMake package need lld {LLVM_MAJOR}"))
    }

    fn compile_rust(&self, plugin: &Path) -> anyhow::Result<()> {
        // rustc would split the plugin's own path at its spaces.
        let link = self.file("plugin.so");
        std::os::unix::fs::symlink(std::path::absolute(plugin)?, &link)?;
        let flags = self.request(&link)?.rustc_flags(&RustcOptions::ask(self.compiler())?)?;
        let mut command = self.compiler();
        command.env("RUSTC_BOOTSTRAP", "1").args(flags).args(["-O", "--crate-type=lib"]);
        command.arg(self.file("trial.rs")).arg("--out-dir").arg(self.folder.path());
        self.expect_our_pass(&mut command, "compile.log")
    }

    /// Success alone proves nothing: LLVM runs its own pass if a plugin does not take over.
    fn expect_our_pass(&self, command: &mut Command, log: &str) -> anyhow::Result<()> {
        let log = self.file(log);
        toolchain::output_of(command.env("SPROF_LOG", "info").env("SPROF_LOG_FILE", &log))?;
        ensure!(
            fs::read_to_string(log).is_ok_and(|log| log.contains("sprof: annotating ")),
            "the command succeeded, but sprof's pass did not run: \
             is the plugin sprof's, and does the compiler get all its flags?"
        );
        Ok(())
    }
}
