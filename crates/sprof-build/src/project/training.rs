//! Follows the programs that a training has run, until they are optimized where they ran.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use sprof_stamp::{FileKind, Stamp};

use super::build::{Build, Progress};
use super::ledger::Origin;
use super::standard::{Standard, contents, has_stamp};
use super::{recovery, verdict};

/// Returns those of the files that the training `ran` which come from `build`.
pub fn review(
    build: &mut Build,
    progress: &mut Progress,
    ran: &BTreeSet<PathBuf>,
) -> anyhow::Result<BTreeSet<PathBuf>> {
    let standard @ Standard { command, edition, .. } = build.standard;
    let is_own = |file: &Path| has_stamp(file, |stamp| standard.is_own(stamp));
    let known = BTreeSet::from_iter(build.ledger.products.keys().cloned());
    build.take_note(progress)?;
    // No later build would replace what the training itself has compiled, as `make check` does.
    let compiled = build.ledger.products.iter().filter(|it| it.1.origin == Origin::Compiled);
    recovery::remove(compiled.map(|it| it.0).filter(|it| !known.contains(*it) && is_own(it)));

    let ran = ran.iter().filter(|file| !build.is_prebuilt(file));
    let (trained, others): (Vec<_>, Vec<_>) = ran.partition(|file| is_own(file));
    verdict::require_training_on_this_build(&of_project(build, progress, others))?;
    // This is how the ledger learns of a copy that pip or Cargo has installed.
    for copy in trained.iter().filter(|file| !known.contains(**file)) {
        build.ledger.enter(copy, Origin::Derived, command, Some(edition));
    }
    build.ledger.write(&build.place.state)?;
    Ok(trained.into_iter().cloned().collect())
}

/// Leaves out the shell, the system's libraries and all else that the project does not compile.
fn of_project<'f>(
    build: &Build,
    progress: &Progress,
    mut files: Vec<&'f PathBuf>,
) -> Vec<&'f PathBuf> {
    let search = build.search(&progress.tree);
    files.retain(|file| match build.ledger.products.get(*file) {
        Some(product) => product.origin == Origin::Unfit || search.is_stale(file),
        None => file.starts_with(&build.place.root) && search.is_stale(file),
    });
    files
}

/// Fails unless `build` has optimized what was `trained`, and has replaced every program and library
/// that its command once built for profiling.
pub fn require_optimized(build: &Build, trained: &BTreeSet<PathBuf>) -> anyhow::Result<()> {
    let is_own = |file: &Path| has_stamp(file, |stamp| build.standard.is_own(stamp));
    let mut left =
        BTreeSet::from_iter(trained.iter().filter(|it| it.exists() && !is_own(it)).cloned());
    let mut unused = Vec::new();
    for (file, product) in build.ledger.products_of(build.standard.command) {
        let Some(contents) = contents(file).filter(|it| it.has(Stamp::is_for_profiling)) else {
            continue;
        };
        // Had a link used such an object, the build would have failed. It is from a configure test.
        let is_object = matches!(contents.kind, FileKind::Object | FileKind::Bitcode);
        if is_object && product.origin == Origin::Compiled {
            unused.push(file);
        } else {
            left.insert(file.clone());
        }
    }
    recovery::remove(unused.into_iter());
    left.retain(|file| !build.is_prebuilt(file));
    verdict::require_none_left_for_profiling(&left)
}
