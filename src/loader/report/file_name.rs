//! Names a report's file so that a rebuild replaces it, and nothing else does.

use std::env;
use std::path::PathBuf;

use bstr::ByteSlice;
use sprof_profile::Guid;

use crate::llvm::{Function, Module, Phase};
use crate::loader::survey;

/// The file that the host was asked to write. LLVM does not pass it to plugins.
fn requested_output() -> Option<PathBuf> {
    env::args_os().skip_while(|argument| argument != "-o").nth(1).map(PathBuf::from)
}

/// Tells apart the compiles of one source under several sets of macros.
fn requested_object() -> Option<PathBuf> {
    requested_output().filter(|_| env::args_os().any(|argument| argument == "-c"))
}

/// The same for a module in a link, by what stays the same from one build to the next.
fn linked_object(identifier: &[u8]) -> Option<PathBuf> {
    // A member of an archive is `LIBRARY(OBJECT at OFFSET)`.
    let object = identifier.rsplit_once_str(" at ").map_or(identifier, |(object, _)| object);
    let object = object.to_path_lossy();
    let is_temporary = object.parent() == Some(&env::temp_dir());
    if is_temporary { requested_output() } else { Some(object.into_owned()) }
}

pub fn of(module: Module, phase: Phase) -> String {
    let source = survey::source_path(module);
    let mut identity = vec![env::current_dir().unwrap_or_default().join(&source)];
    match phase {
        Phase::ThinPostLink => identity.extend(linked_object(module.identifier())),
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
