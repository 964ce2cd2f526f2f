//! Adapts one command of clang to the build's request.

use std::borrow::Cow;
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use sprof_stamp::Contents;

use super::folding::{self, FOLD_SAFELY};
use super::host::{self, starts_with};
use super::invocation::{self, Invocation, Product};
use super::stripping;
use crate::intercept::journal::{Remark, Writer};
use crate::intercept::tool::Call;
use crate::request::clang::{self, ALLOW_SCALAR_LOOPS, LINE_TABLES, PROBES, THIN_LTO, USE_LLD};
use crate::request::{Kind, Names, Request};

/// The options by which clang's driver has its command line stored in the object.
const RECORDING: [&str; 2] = ["-record-command-line", "-dwarf-debug-flags"];

/// GNU ld, in whose place lld links, lets a version script name symbols that the build lacks.
const ALLOW_ABSENT_SYMBOLS: &str = "--for-linker=--undefined-version";

pub struct Rewriting<'a> {
    call: &'a Call<'a>,
    invocation: &'a Invocation,
    /// The build's own, without those that would defeat the request.
    arguments: Cow<'a, [OsString]>,
    /// `None` unless this is a link with LTO in an lld that has a plugin.
    lld_flags: Option<Vec<String>>,
    recorded_flags: Vec<String>,
    pub request: Request,
    pub omits_probes: bool,
}

impl<'a> Rewriting<'a> {
    pub fn new(
        call: &'a Call,
        expanded: &[OsString],
        invocation: &'a Invocation,
        mut request: Request,
        journal: &Writer,
    ) -> anyhow::Result<Self> {
        if invocation.reads_locations {
            request.keep_locations();
        }
        let mut kept = expanded.to_vec();
        // clang takes only one profile, and with an instrumented one it leaves the probes out.
        kept.retain(|word| !invocation::names_profile(word));
        if kept.len() < expanded.len() {
            journal.remark(Remark::OwnProfileDropped)?;
        }
        if invocation.product == Product::Linked && !request.optimizes() {
            kept = stripping::without_stripping(&kept);
        }
        Ok(Self {
            call,
            invocation,
            // Response files are passed on as they are, unless a flag in them has to go.
            arguments: if kept == expanded { call.arguments.into() } else { kept.into() },
            lld_flags: lld_flags(call, invocation, &request, journal)?,
            recorded_flags: recorded_flags(call, invocation),
            request,
            omits_probes: false,
        })
    }

    /// Our flags come first, so that the build's own win.
    pub fn command(&self, leading: &[&str]) -> Command {
        let end = self.arguments.iter().position(|it| it == "--").unwrap_or(self.arguments.len());
        let (options, files) = self.arguments.split_at(end);
        let mut command = self.call.command();
        command.args(leading).args(gets_lto(self.invocation, &self.request).then_some(THIN_LTO));
        command.args(self.compile_flags()).args(self.lld_flags.iter().flatten());
        command.args(options).args(self.overruling_flags()).args(&self.recorded_flags).args(files);
        command
    }

    fn compile_flags(&self) -> Vec<String> {
        let Self { request, invocation, .. } = self;
        if invocation.sources.is_empty() {
            return Vec::new();
        }
        // With a profile, clang tracks lines by itself, and leaves no trace of them in the object.
        // Its remarks on the profile must not fail a build that has -Werror.
        let first = if request.optimizes() { "-Wno-error=backend-plugin" } else { LINE_TABLES };
        let mut flags = [vec![first.to_owned()], clang::compile_flags(request)].concat();
        flags.retain(|flag| !(self.omits_probes && flag == PROBES));
        // Probes would bring unique names along.
        if request.fit.kind == Kind::Probe && request.fit.names == Names::Plain {
            flags.push("-fno-unique-internal-linkage-names".into());
        }
        flags
    }

    /// What is needed even if the build's own flags say otherwise.
    fn overruling_flags(&self) -> Vec<&'static str> {
        let Self { request, invocation, .. } = self;
        let (compiles, has_probes) =
            (!invocation.sources.is_empty(), request.profiles_with_probes());
        let links = invocation.product == Product::Linked;
        let needs = [
            (links && request.optimizes() && folding::may_fold_pieces(invocation), FOLD_SAFELY),
            (compiles && invocation.refuses_line_tables && !request.optimizes(), LINE_TABLES),
            (compiles && has_probes, ALLOW_SCALAR_LOOPS),
            // With LTO it is lld that warns of such loops, and it cannot drop a single warning. The
            // optimized build still shows the others.
            (has_probes && self.lld_flags.is_some(), "--for-linker=--no-warnings"),
        ];
        needs.into_iter().filter_map(|(is_needed, flag)| is_needed.then_some(flag)).collect()
    }
}

/// With `-S`, LTO would give IR in the place of assembly. The objects of a Cargo build script go to
/// rustc's link, which cannot take clang's bitcode.
fn gets_lto(invocation: &Invocation, request: &Request) -> bool {
    let is_of_build_script =
        ["OUT_DIR", "CARGO_MANIFEST_DIR"].map(env::var_os).iter().all(Option::is_some);
    request.adds_lto()
        && !invocation.decides_lto
        && invocation.product >= Product::Object
        && !is_of_build_script
}

/// A link without LTO compiles nothing, so its linker may be any, and gets no flags.
fn lld_flags(
    call: &Call,
    link: &Invocation,
    request: &Request,
    journal: &Writer,
) -> anyhow::Result<Option<Vec<String>>> {
    let is_bitcode = |file: &PathBuf| {
        let is_archive = starts_with(file, b"!<");
        let members = is_archive.then(|| Contents::read(file).ok().flatten()).flatten();
        members.map_or_else(
            || starts_with(file, b"BC\xc0\xde"),
            |archive| archive.parts.iter().any(|member| member.is_bitcode),
        )
    };
    let has_lto =
        || link.lto || gets_lto(link, request) || link.link_inputs().iter().any(is_bitcode);
    if link.product != Product::Linked || !has_lto() {
        return Ok(None);
    }
    match host::plugin_for_linker(call, link) {
        Ok(plugin) => {
            let choice = [USE_LLD, ALLOW_ABSENT_SYMBOLS].map(String::from);
            let choice = choice.into_iter().filter(|_| !link.names_linker);
            let flags = clang::lld_flags(&request.clone().with_plugin(plugin));
            Ok(Some(choice.chain(flags).collect()))
        }
        Err(reason) => Ok(journal.remark(Remark::LinkWithoutPlugin(reason)).map(|()| None)?),
    }
}

/// Has clang store the build's own command line, if it stores any. Ours has paths in it, which
/// would make the object depend on the folder that it is built in.
fn recorded_flags(call: &Call, invocation: &Invocation) -> Vec<String> {
    let is_recorded = invocation.records_command && !invocation.sources.is_empty();
    let plan = is_recorded.then(|| call.bare_command().args(call.arguments).arg("-###").output());
    let plan = plan.and_then(Result::ok).map(|it| it.stderr).unwrap_or_default();
    let plan = String::from_utf8_lossy(&plan);
    let words = plan.lines().find(|line| line.contains("\"-cc1\"")).and_then(shlex::split);
    let words = words.unwrap_or_default();
    let recorded = words.windows(2).filter(|pair| RECORDING.contains(&&*pair[0])).flatten();
    let mut flags =
        Vec::from_iter(recorded.map(|it| format!("-Xclang={}", it.replace(" -###", ""))));
    if !flags.is_empty() {
        flags.extend(["-fno-record-command-line", "-gno-record-command-line"].map(String::from));
    }
    flags
}
