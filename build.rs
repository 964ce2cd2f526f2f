//! Compiles the C++ shim against the headers of the LLVM that the features name.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use sprof_hosts::Llvm;

fn main() {
    println!("cargo::rerun-if-changed=cpp-shim");

    // A host of another version lacks some functions that the shim calls. Bound on first use,
    // they let the plugin load far enough to say what is wrong.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,lazy");

    match chosen_version().and_then(LlvmConfig::find) {
        Ok(config) => {
            println!("cargo::rustc-env=SPROF_LLVM_MAJOR={}", config.version);
            compile_shim(&config);
        }
        Err(message) => println!("cargo::error={message}"),
    }
}

fn chosen_version() -> Result<Llvm, String> {
    let is_chosen = |llvm: &Llvm| env::var_os(format!("CARGO_FEATURE_LLVM{llvm}")).is_some();
    match Vec::from_iter(Llvm::supported().filter(is_chosen))[..] {
        [llvm] => Ok(llvm),
        _ => Err(format!("name one LLVM, as in `{}`", Llvm::OLDEST.cargo_options().join(" "))),
    }
}

/// LLVM is deliberately not linked: the host's own copy must serve every call.
fn compile_shim(config: &LlvmConfig) {
    let mut build = cc::Build::new();
    build.cpp(true).include("cpp-shim").file(single_unit());
    // gcc takes the included sources for headers, in which anonymous namespaces are suspect.
    build.flag_if_supported("-Wno-subobject-linkage");
    // As system headers, LLVM's cause no warnings. To name the system's own folder again would
    // move it ahead of the C++ library's.
    if config.headers != "/usr/include" {
        build.flag(format!("-isystem{}", config.headers));
    }
    // The folder may have spaces in its name.
    for flag in config.cxx_flags.replace(&format!("-I{}", config.headers), "").split_whitespace() {
        match flag.strip_prefix("-stdlib=lib") {
            Some(library) => build.cpp_set_stdlib(library),
            None => build.flag(flag),
        };
    }
    if !config.has_assertions {
        build.define("NDEBUG", None);
    }
    // The plugin also serves rustc's LLVM, which has no type information to refer to.
    build.flags(["-fno-rtti", "-fno-exceptions", "-fvisibility-inlines-hidden"]);
    build.compile("sprof-shim");
}

/// Writes a file that includes all the sources. Most of the time goes into reading LLVM's headers,
/// which then happens only once.
fn single_unit() -> PathBuf {
    let entries = fs::read_dir("cpp-shim").expect("the shim is part of the package").flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    let sources = names.filter(|name| name.ends_with(".cpp"));
    let mut lines = Vec::from_iter(sources.map(|name| format!("#include \"{name}\"\n")));
    lines.sort();
    let unit = Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join("shim.cpp");
    fs::write(&unit, lines.concat()).expect("cargo's folder is writable");
    unit
}

/// The answers of one `llvm-config`.
struct LlvmConfig {
    version: Llvm,
    headers: String,
    cxx_flags: String,
    has_assertions: bool,
}

impl LlvmConfig {
    /// Asks the one that the user chose, or else those on the path.
    fn find(wanted: Llvm) -> Result<Self, String> {
        let variable = |name: &str| {
            println!("cargo::rerun-if-env-changed={name}");
            env::var_os(name).map(PathBuf::from)
        };
        let prefix = variable(&format!("LLVM_SYS_{wanted}1_PREFIX"));
        let programs = match variable("LLVM_CONFIG").or(prefix.map(|it| it.join("bin/llvm-config")))
        {
            Some(program) => vec![program],
            None => {
                let versioned = Llvm::supported().map(|llvm| format!("llvm-config-{llvm}").into());
                versioned.chain(["llvm-config".into()]).collect()
            }
        };
        let mut advice = String::new();
        for config in programs.iter().filter_map(|program| Self::ask(program)) {
            if config.version == wanted {
                return Ok(config);
            }
            if config.version.is_supported() && advice.is_empty() {
                let (found, options) = (config.version, config.version.cargo_options().join(" "));
                advice = format!(". To build for LLVM {found} instead, add `{options}`");
            }
        }
        Err(format!(
            "LLVM {wanted} was not found: install llvm-{wanted}-dev, \
             or set LLVM_CONFIG to its llvm-config{advice}"
        ))
    }

    /// None also for an LLVM that is installed without its headers.
    fn ask(program: &Path) -> Option<Self> {
        let questions = ["--version", "--includedir", "--cxxflags", "--assertion-mode"];
        let answers = Command::new(program).args(questions).output().ok()?.stdout;
        let mut answers = str::from_utf8(&answers).ok()?.lines();
        let config = Self {
            version: Llvm::parse(answers.next()?)?,
            headers: answers.next()?.to_owned(),
            cxx_flags: answers.next()?.to_owned(),
            has_assertions: answers.next()? == "ON",
        };
        Path::new(&config.headers).join("llvm-c").is_dir().then_some(config)
    }
}
