//! Names a report's file so that a rebuild replaces it, and nothing else does.

use std::env;
use std::path::PathBuf;

use bstr::ByteSlice;
use sprof_profile::Guid;

use crate::llvm::{Function, Module, Phase};
use crate::loader::survey;

/// The object file that the host was asked for by name. It tells apart the compiles of one source
/// under several sets of macros. LLVM does not pass it to plugins.
fn requested_object() -> Option<PathBuf> {
    let object = env::args_os().skip_while(|argument| argument != "-o").nth(1)?;
    env::args_os().any(|argument| argument == "-c").then(|| object.into())
}

pub fn of(module: Module, phase: Phase) -> String {
    let source = survey::source_path(module);
    let mut identity = vec![env::current_dir().unwrap_or_default().join(&source)];
    match phase {
        // The identifier is that of an object file, which is often a temporary one.
        Phase::ThinPostLink => {}
        // All such modules have one name, so only their contents tell them apart.
        Phase::FullPostLink => {
            identity
                .extend(module.functions().filter_map(Function::subprogram).map(|it| it.path()));
            identity.sort();
            identity.dedup();
        }
        _ => {
            identity.push(PathBuf::from(module.identifier().to_str_lossy().as_ref()));
            identity.extend(requested_object());
        }
    }
    // A compile with LTO replaces one without, and the other way round.
    let link = phase.is_post_link().then_some(phase);
    let hash = Guid::of(format!("{identity:?}{link:?}").as_bytes()).0;
    let stem = source.file_name().unwrap_or_default().to_string_lossy();
    let stem: String =
        stem.chars().take(64).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    format!("{stem}-{hash:016x}.json")
}
