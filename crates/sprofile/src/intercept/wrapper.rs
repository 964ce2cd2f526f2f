//! Runs in the place of a compiler, a launcher such as ccache, `ar` or `strip`.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, IsTerminal, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::{env, iter};

use anyhow::{Context, bail};
use memchr::memmem;
use sprof_hosts::Llvm;

use super::folding::{self, FOLD_SAFELY};
use super::invocation::{self, Invocation, Product};
use super::journal::{self, Job, Output};
use super::plan::{JOURNAL_FILE, LAUNCHERS, PLAN_FILE, Plan, WRAPPER_VARIABLE, name_of};
use crate::flags::fit::{Kind, Names};
use crate::flags::request::{ALLOW_SCALAR_LOOPS, LINE_TABLES, Request, USE_LLD};
use crate::{child, toolchain};

pub use super::plan::WRAPPER as NAME;

/// How clang says that the target of an alias or an ifunc has another symbol than was quoted.
const BROKEN_ALIAS: &[u8] = b"must point to a defined";

/// `words` are the program that the build asked for, and its arguments from the zeroth on.
pub fn run(session: &Path, words: &[OsString]) -> anyhow::Result<ExitCode> {
    let [program, called, arguments @ ..] = words else {
        bail!("{NAME} is for sprofile's own use")
    };
    let plan = fs::read(session.join(PLAN_FILE)).context("`sprofile build` has ended")?;
    let plan: Plan = serde_json::from_slice(&plan)?;
    let mut unchanged = Command::new(program);
    unchanged.arg0(called).args(arguments);

    let is_tool = |tool| name_of(program).split('-').any(|part| part == tool);
    if is_tool("strip") {
        let is_for_profiling = plan.request.is_some_and(|request| !request.optimizes());
        if is_for_profiling && strips_in_place(arguments) {
            return Ok(ExitCode::SUCCESS);
        }
        return child::replace_with(&mut unchanged);
    }
    if is_tool("ar") {
        journal::append(&session.join(JOURNAL_FILE), &archiving(arguments, &env::current_dir()?))?;
        return child::replace_with(&mut unchanged);
    }
    let Some(call) = Call::new(&plan, program, called, arguments) else {
        return child::replace_with(&mut unchanged);
    };
    let expanded = invocation::expand_response_files(call.arguments);
    let invocation = Invocation::parse(&expanded);
    let folder = env::current_dir()?;
    let is_query = invocation.is_query(&folder);
    let is_clang = call.is_clang(&plan);
    // A script is not the compiler yet, and the one that it starts will be wrapped.
    if !is_query && (is_clang || !call.is_script()) {
        journal::append(&session.join(JOURNAL_FILE), &job(&call, &invocation, &folder))?;
    }
    match &plan.request {
        // ccache would not see the flags that a wrapper further down adds.
        _ if !is_clang => child::replace_with(unchanged.env("CCACHE_DISABLE", "1")),
        Some(request) if !is_query => {
            let mut request = request.clone().fitted_to(|| call.llvm())?;
            if invocation.reads_locations {
                request.keep_locations();
            }
            compile(&call, &expanded, &invocation, &request)
        }
        _ => child::replace_with(call.command().args(call.arguments)),
    }
}

fn strips_in_place(arguments: &[OsString]) -> bool {
    !arguments.iter().any(|word| word.as_encoded_bytes().starts_with(b"-o"))
        && arguments.iter().any(|word| Path::new(word).is_file())
}

/// A compiler's command, taken apart.
struct Call<'a> {
    launchers: Vec<&'a OsStr>,
    compiler: &'a OsStr,
    arguments: &'a [OsString],
}

impl<'a> Call<'a> {
    /// `None` for a launcher that is given no compiler, as in `ccache -s`.
    fn new(
        plan: &'a Plan,
        mut program: &'a OsStr,
        mut called: &'a OsStr,
        mut arguments: &'a [OsString],
    ) -> Option<Self> {
        let mut launchers = Vec::new();
        while LAUNCHERS.contains(&name_of(program)) {
            launchers.push(program);
            let (next, rest) = arguments.split_first()?;
            (program, called, arguments) = (next, next, rest);
        }
        let compiler = match called.to_str() {
            Some("cc") => &plan.c_compiler,
            Some("c++") => &plan.cxx_compiler,
            Some(option) if option.starts_with('-') => return None,
            _ => program,
        };
        Some(Self { launchers, compiler, arguments })
    }

    /// Goes by names, which is quick. The compilers in the journal are examined after the build.
    fn is_clang(&self, plan: &Plan) -> bool {
        let name = name_of(self.compiler);
        name.contains("clang")
            || [&plan.c_compiler, &plan.cxx_compiler].iter().any(|it| name_of(it) == name)
            || fs::canonicalize(self.compiler)
                .is_ok_and(|it| name_of(it.as_ref()).contains("clang"))
    }

    fn llvm(&self) -> Option<Llvm> {
        toolchain::llvm_in_name(self.compiler.as_ref()).or_else(|| {
            Llvm::parse(&toolchain::output_of(self.command().arg("-dumpversion")).ok()?)
        })
    }

    fn is_script(&self) -> bool {
        which::which(self.compiler).is_ok_and(|path| starts_with(&path, b"#!"))
    }

    /// What this starts is not wrapped again.
    fn command(&self) -> Command {
        let mut words = self.launchers.iter().copied().chain(iter::once(self.compiler));
        let mut command = Command::new(words.next().unwrap_or(self.compiler));
        command.args(words).env_remove(WRAPPER_VARIABLE);
        // A cache's server outlives the session's library, which is the last in the list.
        let libraries = env::var("LD_PRELOAD").unwrap_or_default();
        if let Some((others, _)) = libraries.rsplit_once(" /proc/") {
            command.env("LD_PRELOAD", others);
        }
        command
    }
}

/// The journal holds text. A file of another name is merely not found again.
fn journal_path(folder: &Path, path: &Path) -> PathBuf {
    PathBuf::from(&*folder.join(path).to_string_lossy())
}

/// A project may end in a static library, whose stale members no link would show.
fn archiving(arguments: &[OsString], folder: &Path) -> Job {
    let files = invocation::expand_response_files(arguments).into_iter().map(PathBuf::from);
    let objects = files.filter(|file| file.extension().is_some_and(|it| it == "o"));
    Job { inputs: objects.map(|it| journal_path(folder, &it)).collect(), ..Job::default() }
}

fn job(call: &Call, invocation: &Invocation, folder: &Path) -> Job {
    let absolute = |path: &PathBuf| journal_path(folder, path);
    let compiler = PathBuf::from(call.compiler);
    let links = invocation.product == Product::Linked;
    let inputs = if links { invocation.link_inputs() } else { Vec::new() };
    Job {
        compiler: if compiler.iter().count() > 1 { absolute(&compiler) } else { compiler },
        sources: invocation.sources.iter().map(absolute).collect(),
        inputs: inputs.iter().map(absolute).collect(),
        outputs: invocation.outputs().iter().map(absolute).map(Output::expected_at).collect(),
        optimizes: invocation.optimizes,
        lto_without_lld: links && invocation.lto && !may_use_lld(invocation),
    }
}

fn compile(
    call: &Call,
    expanded: &[OsString],
    invocation: &Invocation,
    request: &Request,
) -> anyhow::Result<ExitCode> {
    // Response files are passed on as they are, unless a flag in them has to go.
    let unstripped = (invocation.product == Product::Linked && !request.optimizes())
        .then(|| invocation::without_stripping(expanded))
        .filter(|unstripped| unstripped != expanded);
    let arguments = unstripped.as_deref().unwrap_or(call.arguments);
    let (options, files) =
        arguments.split_at(arguments.iter().position(|it| it == "--").unwrap_or(arguments.len()));
    let command = |request: &Request, leading: &[&str]| {
        let mut command = call.command();
        // Ours come first, so that the build's own flags win.
        command.args(leading).args(flags(request, invocation)).args(options);
        command.args(overruling_flags(request, invocation)).args(files);
        command
    };

    let sources = &invocation.sources;
    if request.names() == Names::Unique
        && !sources.is_empty()
        && sources.iter().all(|it| may_rename(it))
    {
        // An alias may come from a header's macro, so only clang can tell whether there is one.
        let colour = io::stderr().is_terminal().then_some("-fcolor-diagnostics");
        let mut attempt = command(request, colour.as_slice());
        let outcome = attempt.stdin(Stdio::inherit()).stdout(Stdio::inherit()).output();
        let outcome = outcome.with_context(|| format!("cannot run {}", call.compiler.display()))?;
        if outcome.status.success() || memmem::find(&outcome.stderr, BROKEN_ALIAS).is_none() {
            io::stderr().write_all(&outcome.stderr)?;
            return Ok(child::exit_code(outcome.status));
        }
    }
    child::replace_with(&mut command(&request.clone().with_names(Names::Plain), &[]))
}

fn flags(request: &Request, invocation: &Invocation) -> Vec<String> {
    let mut flags = Vec::new();
    if !invocation.sources.is_empty() {
        // With a profile, clang tracks lines by itself, and leaves no trace of them in the object.
        // Its remarks on the profile must not fail a build that has -Werror.
        flags.push(
            if request.optimizes() { "-Wno-error=backend-plugin" } else { LINE_TABLES }.into(),
        );
        flags.extend(request.clang_flags());
        // Probes would bring unique names along.
        if request.kind() == Kind::Probe && request.names() == Names::Plain {
            flags.push("-fno-unique-internal-linkage-names".into());
        }
    }
    if links_with_lld(invocation) {
        flags.extend(invocation.linker.is_none().then(|| USE_LLD.into()));
        flags.extend(request.lld_flags());
    }
    flags
}

/// What is needed even if the build's own flags say otherwise.
fn overruling_flags(request: &Request, invocation: &Invocation) -> Vec<&'static str> {
    let (compiles, has_probes) = (!invocation.sources.is_empty(), request.profiles_with_probes());
    let links = invocation.product == Product::Linked;
    let needs = [
        (links && request.optimizes() && folding::may_fold_pieces(invocation), FOLD_SAFELY),
        (compiles && invocation.refuses_line_tables && !request.optimizes(), LINE_TABLES),
        (compiles && has_probes, ALLOW_SCALAR_LOOPS),
        // With LTO it is lld that warns of such loops, and it cannot drop a single warning. The
        // optimized build still shows the others.
        (has_probes && links_with_lld(invocation), "--for-linker=--no-warnings"),
    ];
    needs.into_iter().filter_map(|(is_needed, flag)| is_needed.then_some(flag)).collect()
}

/// Whether the build names lld, or names no linker for a link with LTO.
fn links_with_lld(invocation: &Invocation) -> bool {
    let is_bitcode = |file: &PathBuf| starts_with(file, b"BC\xc0\xde");
    let has_lto = || invocation.lto || invocation.link_inputs().iter().any(is_bitcode);
    invocation.product == Product::Linked
        && may_use_lld(invocation)
        && (invocation.linker.is_some() || has_lto())
}

fn may_use_lld(invocation: &Invocation) -> bool {
    invocation.linker.as_ref().is_none_or(|linker| name_of(linker.as_ref()).contains("lld"))
}

/// Whether the static functions of a source can get other symbols. Assembly code and weak
/// references may quote the old ones, and clang would not notice.
fn may_rename(source: &Path) -> bool {
    let is_name = |byte: &u8| byte.is_ascii_alphanumeric();
    let has_word = |text: &[u8], word: &str| {
        memmem::find_iter(text, word).any(|start| {
            !text[..start].last().is_some_and(is_name)
                && !text.get(start + word.len()).is_some_and(is_name)
        })
    };
    source.is_file()
        && fs::read(source).is_ok_and(|text| !has_word(&text, "asm") && !has_word(&text, "weakref"))
}

fn starts_with<const N: usize>(file: &Path, magic: &[u8; N]) -> bool {
    let mut start = [0; N];
    file.is_file()
        && File::open(file).and_then(|mut it| it.read_exact(&mut start)).is_ok()
        && start == *magic
}
