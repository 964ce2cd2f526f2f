//! Lists the project's functions with their sizes, so that a summary can tell which have no counts.

use std::collections::BTreeMap;
use std::path::Path;

use bstr::ByteSlice;
use rustc_hash::FxHashSet;
use sprof_report::{Defined, SourceFile};

use crate::llvm::{Bodies, Function};

/// Where the headers of the system and the source of Rust's standard library are.
const SYSTEM_FOLDERS: [&str; 6] =
    ["/usr/include", "/usr/local/include", "/usr/lib", "/usr/bin", "/rustc", "/rust/deps"];
/// The same for toolchains in other places, and for the crates that Cargo downloads.
const FOREIGN_PARTS: [&str; 5] =
    ["/include/c++/", "/lib/clang/", "/lib/rustlib/", "/registry/src/", "/git/checkouts/"];

#[derive(Default)]
pub struct Sources(BTreeMap<String, BTreeMap<u32, Defined>>);

impl Sources {
    /// Takes a function whose source is in `file`, and the names that the profile has for it.
    pub fn add<'a>(
        &mut self,
        (function, bodies): (Function<'a>, &Bodies<'a>),
        file: String,
        profiled_as: impl Iterator<Item = String>,
    ) {
        let Some(subprogram) = function.subprogram().filter(|it| it.line() > 0) else { return };
        if is_foreign(&file) {
            return;
        }
        let line = subprogram.line();
        let defined = self.0.entry(file).or_default().entry(line).or_insert_with(|| Defined {
            name: without_arguments(subprogram.name()).to_str_lossy().into_owned(),
            line,
            ..Defined::default()
        });
        defined.size = defined.size.max(lines_of_code(function, bodies));
        defined.profiled_as.extend(profiled_as);
    }

    pub fn into_files(self) -> Vec<SourceFile> {
        let file = |(file, functions): (_, BTreeMap<_, _>)| SourceFile {
            file,
            functions: functions.into_values().collect(),
        };
        self.0.into_iter().map(file).collect()
    }
}

/// A user trains the project, and not the libraries that it takes code from.
fn is_foreign(file: &str) -> bool {
    SYSTEM_FOLDERS.iter().any(|folder| Path::new(file).starts_with(folder))
        || FOREIGN_PARTS.iter().any(|part| file.contains(part))
}

fn without_arguments(name: &[u8]) -> &[u8] {
    let end = name.find_byte(b'<').filter(|&end| end > 0 && !name.starts_with(b"operator"));
    &name[..end.unwrap_or(name.len())]
}

/// Inlined code counts for the line of its call.
fn lines_of_code<'a>(function: Function<'a>, bodies: &Bodies<'a>) -> u32 {
    let locations = bodies.of(function).instructions().filter_map(|it| it.location());
    let lines = locations.map(|it| it.outermost().position().line).filter(|&line| line > 0);
    FxHashSet::from_iter(lines).len() as u32
}
