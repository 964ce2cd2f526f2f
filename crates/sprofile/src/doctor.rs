//! `sprofile doctor`: tries the user's tools on a tiny program.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::{env, fs};

use anyhow::{Context, bail, ensure};
use clap::ValueHint;
use tempfile::TempDir;

use crate::flags::{Kind, Optimization, Request};
use crate::plugin;
use crate::terminal::{BAD, GOOD, Text, inert};

const LLVM_MAJOR: &str = "22";

const SOURCE: &str = "int twice(int n) {\n  return 2 * n;\n}\n";
const PROFILE: &str = "twice:4321:4321\n 1: 4321\n";

/// A crashing compiler goes on for pages.
const MAX_QUOTED_LINES: usize = 6;

#[derive(clap::Args)]
#[command(after_help = "Exits with 1 if a check fails.")]
pub struct Args {
    #[command(flatten)]
    plugin: plugin::Choice,

    /// The compiler, with any flags that it always gets [default: $CC, clang-22 or clang]
    #[arg(trailing_var_arg = true, value_hint = ValueHint::CommandWithArguments)]
    compiler: Vec<OsString>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let trial = Trial::new(args.compiler)?;
    let mut text = Text::default();
    let healthy = examine(&args.plugin, &trial, &mut text).is_some();
    text.print()?;
    Ok(if healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Stops where a check needs one that failed.
fn examine(plugin: &plugin::Choice, trial: &Trial, text: &mut Text) -> Option<()> {
    let plugin = check(text, "plugin", plugin.find().map(|it| (it.display().to_string(), it)));
    let compiler = check(text, "compiler", trial.identify().map(|name| (name, ())));
    let (plugin, ()) = plugin.zip(compiler)?;

    let compiled = trial.compile(&plugin).map(|it| ("sprof ran in clang".into(), it));
    let request = check(text, "compile", compiled)?;
    check(text, "link", trial.link(&request).map(|()| ("sprof ran in lld's ThinLTO".into(), ())))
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
    program: OsString,
    arguments: Vec<OsString>,
    folder: TempDir,
}

impl Trial {
    fn new(command: Vec<OsString>) -> anyhow::Result<Self> {
        let mut words = if command.is_empty() { compiler_from_environment() } else { command };
        let trial = Self {
            program: words.remove(0),
            arguments: words,
            folder: TempDir::new().context("cannot make a temporary folder")?,
        };
        for (name, content) in [("trial.c", SOURCE), ("trial.prof", PROFILE)] {
            fs::write(trial.file(name), content).context("cannot write a temporary file")?;
        }
        Ok(trial)
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn compiler(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).stdin(Stdio::null());
        command
    }

    fn identify(&self) -> anyhow::Result<String> {
        let name = self.program.display();
        let remedy = format!("sprof needs clang {LLVM_MAJOR}");
        let macros = output_of(self.compiler().args(["-E", "-dM", "-xc", "-"]))
            .map_err(|error| anyhow::anyhow!("{error:#}\n{remedy}"))?;
        let version = ["major", "minor", "patchlevel"].map(|part| {
            let definition = format!("#define __clang_{part}__ ");
            macros.lines().find_map(|line| line.strip_prefix(&definition))
        });
        let [Some(major), Some(minor), Some(patch)] = version else {
            bail!("{name} is not clang: {remedy}");
        };
        let identity = format!("{name} is clang {major}.{minor}.{patch}");
        ensure!(major == LLVM_MAJOR, "{identity}: {remedy}");
        Ok(identity)
    }

    fn compile(&self, plugin: &Path) -> anyhow::Result<Request> {
        let optimization = Optimization::new(&self.file("trial.prof"), plugin)?;
        let request = Request::new(Kind::Line, None, Some(optimization))?;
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
        self.expect_our_pass(&mut command, "link.log").map_err(|error| {
            anyhow::anyhow!("{error:#}\nLTO and the CMake package need lld {LLVM_MAJOR}")
        })
    }

    /// Success alone proves nothing: LLVM runs its own pass if a plugin does not take over.
    fn expect_our_pass(&self, command: &mut Command, log: &str) -> anyhow::Result<()> {
        let log = self.file(log);
        output_of(command.env("SPROF_LOG", "info").env("SPROF_LOG_FILE", &log))?;
        ensure!(
            fs::read_to_string(log).is_ok_and(|log| log.contains("sprof: annotating ")),
            "the command succeeded, but sprof's pass did not run: \
             is the plugin sprof's, and does the compiler get all its flags?"
        );
        Ok(())
    }
}

/// Never empty.
fn compiler_from_environment() -> Vec<OsString> {
    let cc = env::var("CC").unwrap_or_default();
    // It may be a path with spaces, or a command such as `ccache clang`.
    if Path::new(&cc).is_file() {
        return vec![cc.into()];
    }
    if !cc.trim().is_empty() {
        return cc.split_whitespace().map(OsString::from).collect();
    }
    let versioned = format!("clang-{LLVM_MAJOR}");
    let search_path = env::var_os("PATH").unwrap_or_default();
    let installed = env::split_paths(&search_path).any(|folder| folder.join(&versioned).is_file());
    vec![if installed { versioned.into() } else { "clang".into() }]
}

fn output_of(command: &mut Command) -> anyhow::Result<String> {
    let name = command.get_program().display().to_string();
    let output = command.output().with_context(|| format!("cannot run {name}"))?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        let opening: Vec<_> = complaint.lines().take(MAX_QUOTED_LINES).collect();
        bail!("{name} failed ({})\n{}", output.status, opening.join("\n").trim_end());
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
