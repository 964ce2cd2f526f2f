//! A request as flags of rustc.

use std::path::PathBuf;

use anyhow::ensure;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::fit::Kind;
use super::goal::Request;
use crate::toolchain::RustcOptions;

/// What is escaped in the options that rustc forwards to the plugin.
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b':');

/// Without a level of debug information.
pub fn flags(request: &Request, spelling: &RustcOptions) -> anyhow::Result<Vec<String>> {
    ensure!(request.source_root.is_empty(), "rustc needs no --source-root: leave it out");
    let mut flags = vec![spelling.debug_info_for_profiling.clone()];
    let of_llvm = request.llvm_options().iter().copied().chain(request.import_option());
    flags.extend(of_llvm.map(|option| format!("-Cllvm-args={option}")));
    if let Some(profile) = request.profile() {
        flags.push(format!("{}={}", spelling.profile_sample_use, profile.display()));
    }
    if let Some(plugin) = request.plugin.as_ref().map(|it| &it.path) {
        ensure!(
            !plugin.contains(is_separator),
            "rustc would split {plugin} at its spaces and commas: \
             link to it from a plainer path, and give that as --plugin"
        );
        flags.push(format!("-Zllvm-plugins={plugin}"));
    }
    flags.extend(forwarded_options(request).map(|it| format!("-Cllvm-args={it}")));
    Ok(flags)
}

/// A flag that changes with the profile and the plugin, so that Cargo compiles anew.
pub fn fingerprint_flag(request: &Request) -> Option<String> {
    request.optimizes().then(|| format!("--cfg=sprof_{}", request.fingerprint()))
}

/// If rustc would split the plugin's path, leaves only its name, and returns the folder that
/// rustc must then have on its library path.
pub(crate) fn detach_plugin_folder(request: &mut Request) -> Option<PathBuf> {
    let plugin = &mut request.plugin.as_mut()?.path;
    let (folder, name) = plugin.rsplit_once('/')?;
    let folder = folder.contains(is_separator).then(|| PathBuf::from(folder))?;
    *plugin = name.to_owned();
    Some(folder)
}

/// rustc splits its list of plugins at these.
fn is_separator(character: char) -> bool {
    character.is_whitespace() || character == ','
}

/// rustc refuses the options of a plugin, which therefore finds them inside one of LLVM's.
fn forwarded_options(request: &Request) -> Option<String> {
    let probes = (request.fit.kind == Kind::Probe).then_some(("insert-probes", "true".into()));
    let escape =
        |(name, value): (_, String)| format!("{name}={}", utf8_percent_encode(&value, ESCAPED));
    let list: Vec<_> = request.compile_options().chain(probes).map(escape).collect();
    (!list.is_empty()).then(|| format!("-sample-profile-file=sprof:{}", list.join(",")))
}
