//! Files that a build system looks at in the place of an object.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::ledger::{Ledger, Origin};

/// What a build script's `output` is called between sprof's builds.
const PARKED: &str = "output.sprof";

/// The file that has to go with `object`, for the build to make that again.
pub fn of(object: &Path) -> Option<PathBuf> {
    libtool_description(object).or_else(|| build_script_output(object)).filter(|it| it.is_file())
}

/// libtool hides `a.o` in `.libs`, and Make goes by `a.lo`.
fn libtool_description(object: &Path) -> Option<PathBuf> {
    let folder = object.parent()?;
    let folder = if folder.ends_with(".libs") { folder.parent()? } else { folder };
    let description = folder.join(object.file_name()?).with_extension("lo");
    (object.extension()? == "o" && description.is_file()).then_some(description)
}

/// Cargo does not look into a build script's `out` folder, only at the saved `output` beside it.
fn build_script_output(object: &Path) -> Option<PathBuf> {
    let is_out = |it: &&Path| it.ends_with("out") && it.with_file_name("root-output").is_file();
    Some(object.ancestors().find(is_out)?.with_file_name("output"))
}

fn build_script_outputs(ledger: &Ledger) -> BTreeSet<PathBuf> {
    let compiled = ledger.products.iter().filter(|(_, it)| it.origin == Origin::Compiled);
    compiled.filter_map(|(file, _)| build_script_output(file)).collect()
}

/// Makes a plain `cargo build` run the build scripts again that have compiled with sprof's flags.
/// A failure leaves their objects optimized, which `sprofile inspect` shows.
pub fn park(ledger: &Ledger) {
    for output in build_script_outputs(ledger) {
        let _ = fs::rename(&output, output.with_file_name(PARKED));
    }
}

/// Undoes that, unless such a build has come in between. A failure costs a run of the script.
pub fn unpark(ledger: &Ledger) {
    for output in build_script_outputs(ledger) {
        let parked = output.with_file_name(PARKED);
        let _ = if output.exists() { fs::remove_file(parked) } else { fs::rename(parked, output) };
    }
}
