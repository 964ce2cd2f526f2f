//! `sprofile doctor`: tries the user's tools on a tiny program.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, anyhow, ensure};
use clap::ValueHint;
use sprof_build::request::clang::{self, LINE_TABLES, USE_LLD};
use sprof_build::request::{Fit, Optimization, Plugin, Request, Tuning, rustc};
use sprof_build::toolchain::{self, Clang, RustcOptions, RustcVersion};
use sprof_hosts::Llvm;
use tempfile::TempDir;

use crate::options::PluginOption;
use crate::terminal::{BAD, GOOD, Text, inert};

const FILES: [(&str, &str); 3] = [
    ("trial.c", "int twice(int n) {\n  return 2 * n;\n}\n"),
    ("trial.rs", "#[no_mangle]\npub fn twice(n: u32) -> u32 {\n    2 * n\n}\n"),
    ("trial.prof", "twice:4321:4321\n 1: 4321\n"),
];

#[derive(clap::Args)]
#[command(after_help = "Exits with 1 if a check fails.")]
pub struct Args {
    #[command(flatten)]
    plugin: PluginOption,

    /// clang or rustc, with any flags that it always gets [default: $CC, or a clang that has a plugin]
    #[arg(trailing_var_arg = true, value_hint = ValueHint::CommandWithArguments)]
    compiler: Vec<OsString>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let trial = Trial::new(args.compiler)?;
    let mut text = Text::default();
    let is_rustc = trial.compiler.iter().any(|word| toolchain::is_rustc(word));
    let identity = trial.identify(is_rustc);
    let plugin = args.plugin.choice().find(identity.as_ref().ok().map(|&(_, llvm)| llvm));
    let plugin = check(&mut text, "plugin", plugin.map(|it| (it.display().to_string(), it)));
    let llvm = check(&mut text, "compiler", identity);
    let examine = |(plugin, llvm): (PathBuf, Llvm)| match is_rustc {
        true => examine_rustc(&plugin, &trial, &mut text),
        false => examine_clang(&plugin, llvm, &trial, &mut text),
    };
    let healthy = plugin.zip(llvm).and_then(examine).is_some();
    text.print()?;
    Ok(if healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Stops where a check needs one that failed.
fn examine_clang(plugin: &Path, llvm: Llvm, trial: &Trial, text: &mut Text) -> Option<()> {
    let compiled = trial.compile_c(plugin).map(|it| ("sprof ran in clang".into(), it));
    let request = check(text, "compile", compiled)?;
    let linked = (trial.link(&request))
        .map_err(|error| anyhow!("{error:#}\nLTO and the CMake package need lld {llvm}"));
    check(text, "link", linked.map(|()| ("sprof ran in lld's ThinLTO".into(), ())))
}

fn examine_rustc(plugin: &Path, trial: &Trial, text: &mut Text) -> Option<()> {
    check(text, "compile", trial.compile_rust(plugin).map(|()| ("sprof ran in rustc".into(), ())))
}

/// The words of the dynamic linker, or of LLVM's option parser, do not name the cause.
fn explain_loading(error: anyhow::Error) -> anyhow::Error {
    let complaint = format!("{error:#}");
    let explanation = if complaint.contains("undefined symbol") {
        "this host does not export the LLVM that the plugin needs. If it was built without plugin \
         support, as the Android NDK's clang is, it can load no plugin at all: use another, or \
         build LLVM with LLVM_ENABLE_PLUGINS and CLANG_PLUGIN_SUPPORT. If it has another C++ \
         library or is a fork of LLVM, build sprof with LLVM_CONFIG set to its own llvm-config"
    } else if complaint.contains("Dynamic loading not supported") {
        "this host is linked without a dynamic loader, and can load no plugin at all: use another"
    } else if complaint.contains("Unknown command line argument '-sprof-") {
        "the host did not load sprof, whose pass therefore did not run: \
         is the plugin sprof's, and does the compiler get all its flags?"
    } else {
        return error;
    };
    anyhow!("{complaint}\n{explanation}")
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

    fn identify(&self, is_rustc: bool) -> anyhow::Result<(String, Llvm)> {
        if is_rustc {
            let RustcVersion { release, llvm, .. } = RustcVersion::identify(self.compiler())?;
            return Ok((format!("rustc {release} with LLVM {llvm}"), llvm));
        }
        Clang::identify(self.compiler()).map(|clang| (clang.description, clang.llvm))
    }

    fn request(&self, plugin: &Path) -> anyhow::Result<Request> {
        // The options of the mode also show that the host lets the plugin have any.
        let optimization = Optimization::new(&self.file("trial.prof"), Tuning::default())?;
        Ok(Request::new(Fit::default(), Some(optimization)).with_plugin(Plugin::at(plugin)?))
    }

    fn compile_c(&self, plugin: &Path) -> anyhow::Result<Request> {
        let request = self.request(plugin)?;
        let mut command = self.compiler();
        command.arg(LINE_TABLES).args(clang::compile_flags(&request));
        command.args(["-O2", "-flto=thin", "-c", "-xc"]);
        command.arg(self.file("trial.c")).arg("-o").arg(self.file("trial.o"));
        self.expect_our_pass(&mut command, "compile.log")?;
        Ok(request)
    }

    fn link(&self, request: &Request) -> anyhow::Result<()> {
        let mut command = self.compiler();
        command.arg(USE_LLD).args(clang::lld_flags(request));
        command.args(["-O2", "-flto=thin", "-shared", "-nostdlib"]);
        command.arg(self.file("trial.o")).arg("-o").arg(self.file("trial.so"));
        self.expect_our_pass(&mut command, "link.log")
    }

    fn compile_rust(&self, plugin: &Path) -> anyhow::Result<()> {
        // rustc would split the plugin's own path at its spaces.
        let link = self.file("plugin.so");
        std::os::unix::fs::symlink(std::path::absolute(plugin)?, &link)?;
        let flags = rustc::flags(&self.request(&link)?, &RustcOptions::ask(self.compiler())?)?;
        let mut command = self.compiler();
        command.env("RUSTC_BOOTSTRAP", "1").args(flags).args(["-O", "--crate-type=lib"]);
        command.arg(self.file("trial.rs")).arg("--out-dir").arg(self.folder.path());
        self.expect_our_pass(&mut command, "compile.log")
    }

    /// Success alone proves nothing: LLVM runs its own pass if a plugin does not take over.
    fn expect_our_pass(&self, command: &mut Command, log: &str) -> anyhow::Result<()> {
        let log = self.file(log);
        toolchain::output_of(command.env("SPROF_LOG", "info").env("SPROF_LOG_FILE", &log))
            .map_err(explain_loading)?;
        ensure!(
            fs::read_to_string(log).is_ok_and(|log| log.contains("sprof: annotating ")),
            "the command succeeded, but sprof's pass did not run: \
             is the plugin sprof's, and does the compiler get all its flags?"
        );
        Ok(())
    }
}
