//! Names the functions whose samples no report lists, which only the profile knows.

use std::path::Path;

use rustc_hash::FxHashMap;
use sprof_profile::Guid;
use sprof_report::Cause;

use super::build::Build;
use crate::{names, profiles, terminal};

pub struct Absent {
    pub name: String,
    /// With those of the instances that were inlined into it.
    pub samples: u64,
}

impl Absent {
    pub fn cause(&self) -> Cause {
        if is_precompiled(&self.name) { Cause::Precompiled } else { Cause::NotInBuild }
    }
}

/// Whether a Rust symbol names no crate but those of the standard library.
fn is_precompiled(symbol: &str) -> bool {
    const STANDARD: [&str; 4] = ["core", "alloc", "std", "__rustc"];
    let Ok(name) = rustc_demangle::try_demangle(symbol).map(|name| name.to_string()) else {
        return false;
    };
    // The v0 mangling gives each crate a hash in brackets, and the legacy one ends in a hash.
    let word = |text: &str| {
        text.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next().map(str::to_owned)
    };
    let crates = match symbol.starts_with("_R") {
        true => name.rsplit('[').skip(1).filter_map(word).filter(|it| !it.is_empty()).collect(),
        false => Vec::from_iter(
            name.split("::").next().filter(|_| symbol.contains("17h")).and_then(word),
        ),
    };
    !crates.is_empty() && crates.iter().all(|name| STANDARD.contains(&name.as_str()))
}

/// Returns nothing if the profile is gone, or no longer adds up to what the reports say.
pub fn find(build: &Build) -> Option<FxHashMap<Guid, Absent>> {
    let path = Path::new(&build.profile.path);
    if !path.is_absolute() || !path.is_file() {
        return None;
    }
    let _spinner = terminal::spinner("Reading the profile");
    let file = profiles::open(path).ok()?;
    let mut totals = FxHashMap::default();
    profiles::visit(&mut file.load_all().ok()?, |outermost, samples| {
        let total: &mut u64 = totals.entry(outermost).or_default();
        *total = total.saturating_add(profiles::own_samples(samples));
    });
    if totals.values().copied().fold(0, u64::saturating_add) != build.profile.samples {
        return None;
    }

    let mut absent: FxHashMap<_, _> = totals
        .into_iter()
        .map(|(name, samples)| (name.guid(), Absent { name: name.to_string(), samples }))
        .collect();
    for (&guid, function) in &build.functions {
        for body in function.bodies.values() {
            // A context stands alone in its file, whereas an instance is nested in its caller.
            let caller = body.within.as_deref().filter(|_| !build.profile.context_sensitive);
            let outermost = absent.get_mut(&caller.map_or(guid, names::guid))?;
            for record in &body.records {
                outermost.samples = outermost.samples.checked_sub(record.count)?;
            }
        }
    }
    absent.retain(|_, function| function.samples > 0);
    Some(absent)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_standard_library_is_precompiled() {
        assert!(is_precompiled("_RNvNtNtCs1_4core3str8converts9from_utf8"));
        assert!(is_precompiled("_ZN4core3str9from_utf817h0123456789abcdefE"));
        assert!(!is_precompiled("_RINvNtCs1_4core3ptr4dropNtCs2_3app4DiceE"));
        assert!(!is_precompiled("_ZN3app4roll17h0123456789abcdefE"));
        assert!(!is_precompiled("_ZN4core4initE"));
        assert!(!is_precompiled("main"));
    }
}
