//! Compiles the C++ shim against the headers of the chosen LLVM.

use std::env;
use std::path::PathBuf;
use std::process::Command;

const LLVM_MAJOR: &str = "22";

const SHIM_SOURCES: [&str; 7] =
    ["Takeover", "Analyses", "Diagnostics", "Inlining", "IR", "Mangling", "Options"];

fn main() {
    println!("cargo::rerun-if-changed=cpp-shim");
    println!("cargo::rerun-if-env-changed=LLVM_CONFIG");
    println!("cargo::rerun-if-env-changed=LLVM_SYS_221_PREFIX");
    println!("cargo::rustc-env=SPROF_LLVM_MAJOR={LLVM_MAJOR}");

    // A host of another version lacks some functions that the shim calls. Bound on first use,
    // they let the plugin load far enough to say what is wrong.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,lazy");

    let Some(headers) = llvm_headers() else {
        println!(
            "cargo::error=LLVM {LLVM_MAJOR} was not found: install llvm-{LLVM_MAJOR}-dev, \
             or set LLVM_CONFIG to its llvm-config"
        );
        return;
    };

    // LLVM is deliberately not linked: the host's own copy must serve every call, and
    // rustc's has no type information to refer to.
    cc::Build::new()
        .cpp(true)
        .std("c++17")
        .flags(["-fno-rtti", "-fno-exceptions", "-fvisibility-inlines-hidden"])
        .flag(format!("-isystem{headers}"))
        .define("NDEBUG", None)
        .files(SHIM_SOURCES.map(|name| format!("cpp-shim/{name}.cpp")))
        .compile("sprof-shim");
}

/// The include folder of the LLVM that the user chose, or else of one on the path.
fn llvm_headers() -> Option<String> {
    let chosen = env::var_os("LLVM_CONFIG").map(PathBuf::from).or_else(|| {
        env::var_os("LLVM_SYS_221_PREFIX").map(|p| PathBuf::from(p).join("bin/llvm-config"))
    });
    let candidates = match chosen {
        Some(program) => vec![program],
        None => vec![format!("llvm-config-{LLVM_MAJOR}").into(), "llvm-config".into()],
    };
    candidates.iter().find_map(|program| {
        let output = Command::new(program).args(["--version", "--includedir"]).output().ok()?;
        let answers = String::from_utf8(output.stdout).ok()?;
        let (version, headers) = answers.trim_end().split_once('\n')?;
        (version.split('.').next() == Some(LLVM_MAJOR)).then(|| headers.to_owned())
    })
}
