//! A request as flags of clang and lld.
//!
//! Where clang allows it, a flag is one word with its value, since build systems reorder words.

use super::fit::{Kind, Names};
use super::goal::{Plugin, Request};

pub const LINE_TABLES: &str = "-gline-tables-only";
pub const USE_LLD: &str = "-fuse-ld=lld";
pub const THIN_LTO: &str = "-flto=thin";
pub const PROBES: &str = "-fpseudo-probe-for-profiling";
/// Probes can keep LLVM from vectorizing a loop whose pragma demands it, and clang then warns.
pub const ALLOW_SCALAR_LOOPS: &str = "-Wno-pass-failed";

/// For a compile, without a level of debug information.
pub fn compile_flags(request: &Request) -> Vec<String> {
    let mut flags = Vec::new();
    if request.fit.names == Names::Unique {
        flags.push("-funique-internal-linkage-names".into());
    }
    // -ffunction-sections would make LLVM's order of the probes repeatable, but it would also
    // let a linker's --icf=all fold functions that the plain build keeps apart.
    flags.push(match request.fit.kind {
        Kind::Line => "-fdebug-info-for-profiling".into(),
        Kind::Probe => PROBES.into(),
    });
    flags.extend(request.profiles_with_probes().then(|| ALLOW_SCALAR_LOOPS.into()));
    // The unique names of static functions hash the source path, after this mapping.
    flags.extend(request.source_root.iter().map(|root| format!("-fmacro-prefix-map={root}=")));
    flags.extend(request.profile().map(|it| format!("-fprofile-sample-use={}", it.display())));
    if let Some(plugin) = &request.plugin {
        flags.push(format!("-fpass-plugin={}", plugin.path));
        // clang accepts and ignores this. Caches would drop a -D after preprocessing.
        flags.push(format!("-frandom-seed={}", request.fingerprint()));
        flags.extend(early_loading(plugin));
    }
    // A plain -mllvm would also reach the assembler, which has no plugin to accept it.
    let for_compiler = |option| ["-Xclang=-mllvm".to_owned(), format!("-Xclang={option}")];
    flags.extend(options(request, request.compile_options()).flat_map(for_compiler));
    flags
}

/// For clang, when it links with lld.
pub fn lld_flags(request: &Request) -> Vec<String> {
    let (Some(profile), Some(plugin)) = (request.profile(), &request.plugin) else {
        return Vec::new();
    };
    let for_lld = [
        format!("--lto-sample-profile={}", profile.display()),
        format!("--load-pass-plugin={}", plugin.path),
        // lld parses LLVM's options before it loads pass plugins.
        format!("--mllvm=-load={}", plugin.path),
        // The keys of the ThinLTO cache cover LLVM's options, but not plugins.
        format!("--mllvm=-rng-seed={}", request.fingerprint()),
    ];
    let imports = request.import_option().map(String::from);
    let options = options(request, request.loader_options()).chain(imports);
    let options = options.map(|it| format!("--mllvm={it}"));
    // -Wl would split a path at its commas.
    for_lld.into_iter().chain(options).map(|it| format!("--for-linker={it}")).collect()
}

/// The flag that has an older clang load the plugin in time for its options.
fn early_loading(plugin: &Plugin) -> Option<String> {
    let llvm = plugin.llvm()?;
    llvm.clang_loads_pass_plugins_late().then(|| format!("-fplugin={}", plugin.path))
}

fn options(
    request: &Request,
    of_plugin: impl Iterator<Item = (&'static str, String)>,
) -> impl Iterator<Item = String> {
    let of_llvm = request.llvm_options().iter().map(|option| option.to_string());
    of_llvm.chain(of_plugin.map(|(name, value)| format!("-sprof-{name}={value}")))
}
