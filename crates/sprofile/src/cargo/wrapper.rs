//! Runs as Cargo's `RUSTC_WRAPPER`. Unlike `RUSTFLAGS`, it adds to the user's flags, and keeps
//! `RUSTC_BOOTSTRAP` from build scripts, which would take it for a nightly compiler.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::Context;
use serde::{Deserialize, Serialize};

use crate::child;
use crate::flags::fit::Kind;

/// The wrapper is `sprofile` itself, started through a link of this name.
pub const NAME: &str = "sprof-rustc";
/// This lies beside the link.
pub const PLAN_FILE: &str = "plan.json";

#[derive(Serialize, Deserialize)]
pub struct Plan {
    /// All but those for debug information, which depend on the crate's own.
    pub flags: Vec<String>,
    /// For a crate whose own flags choose no mangling.
    pub mangling_flags: Vec<String>,
    pub optimizes: bool,
    pub kind: Kind,
    /// Where rustc is to look for a plugin that the flags give by its name alone.
    pub plugin_folder: Option<PathBuf>,
    /// The user's own wrapper, such as sccache.
    pub inner: Option<PathBuf>,
}

/// `words` are rustc and its arguments.
pub fn run(folder: &Path, words: &[OsString]) -> anyhow::Result<ExitCode> {
    let plan: Plan = serde_json::from_slice(&fs::read(folder.join(PLAN_FILE))?)?;
    let mut all = plan.inner.iter().map(|it| it.as_os_str()).chain(words.iter().map(|it| &**it));
    let mut command = Command::new(all.next().context("no compiler was given")?);
    command.args(all);

    let unit = Unit::parse(words);
    if unit.is_for_target() {
        command
            .args(&plan.flags)
            .args(unit.debug_flags(plan.kind, plan.optimizes))
            .env("RUSTC_BOOTSTRAP", "1");
        if !unit.has_mangling {
            command.args(&plan.mangling_flags);
        }
        if let Some(folder) = plan.plugin_folder {
            child::search_first(&mut command, "LD_LIBRARY_PATH", [folder])?;
        }
    }
    child::replace_with(&mut command)
}

/// What Cargo asks of rustc for one crate.
#[derive(Default)]
struct Unit {
    has_target: bool,
    has_metadata: bool,
    has_mangling: bool,
    debuginfo: Option<String>,
    strip: Option<String>,
}

impl Unit {
    fn parse(words: &[OsString]) -> Self {
        // Cargo moves a very long command into a file, with one word on each line.
        let expand = |word: &OsString| {
            let word = word.to_string_lossy();
            let file = word.strip_prefix('@').and_then(|file| fs::read_to_string(file).ok());
            file.map_or(vec![word.to_string()], |text| text.lines().map(String::from).collect())
        };
        let mut unit = Self::default();
        for word in words.iter().flat_map(expand) {
            let option =
                word.strip_prefix("-C").or(word.strip_prefix("--codegen=")).unwrap_or(&word);
            match option.split_once('=').unwrap_or((option, "")) {
                ("--target", _) => unit.has_target = true,
                ("metadata", _) => unit.has_metadata = true,
                ("symbol-mangling-version", _) => unit.has_mangling = true,
                ("debuginfo", level) => unit.debuginfo = Some(level.to_owned()),
                ("-g", _) => unit.debuginfo = Some("2".to_owned()),
                ("strip", what) => unit.strip = Some(what.to_owned()),
                _ => {}
            }
        }
        unit
    }

    /// Build scripts, procedural macros and their dependencies are compiled without a target, and
    /// the questions of Cargo and of build scripts come without metadata.
    fn is_for_target(&self) -> bool {
        self.has_target && self.has_metadata
    }

    /// Probes need rustc's line tables, and lines its limited debug information. In the optimized
    /// build, what the user did not ask for is removed again in the link.
    fn debug_flags(&self, kind: Kind, optimizes: bool) -> Vec<&'static str> {
        let level = self.debuginfo.as_deref().unwrap_or("0");
        let mut flags = Vec::new();
        if !matches!(level, "1" | "limited" | "2" | "full") {
            flags.push(match kind {
                Kind::Line => "-Cdebuginfo=limited",
                Kind::Probe => "-Cdebuginfo=line-tables-only",
            });
        }
        if !optimizes {
            flags.extend(["-Cstrip=none", "-Csplit-debuginfo=off"]);
        } else if matches!(level, "0" | "none")
            && matches!(self.strip.as_deref(), None | Some("none"))
        {
            flags.push("-Cstrip=debuginfo");
        }
        flags
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unit(line: &str) -> Unit {
        Unit::parse(&line.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn only_crates_for_the_target_get_flags() {
        assert!(unit("rustc --target x -C metadata=1").is_for_target());
        assert!(!unit("rustc --crate-type proc-macro -C metadata=1").is_for_target());
        assert!(!unit("rustc --target x --emit=metadata probe.rs").is_for_target());
    }

    #[test]
    fn the_optimized_build_ships_the_debug_information_that_was_asked_for() {
        let flags = |line| unit(line).debug_flags(Kind::Line, true).join(" ");
        assert_eq!(flags("rustc"), "-Cdebuginfo=limited -Cstrip=debuginfo");
        assert_eq!(flags("rustc -C strip=symbols"), "-Cdebuginfo=limited");
        assert_eq!(flags("rustc -C debuginfo=line-tables-only"), "-Cdebuginfo=limited");
        assert_eq!(flags("rustc -C debuginfo=0 -Cdebuginfo=2"), "");
        let for_probes = unit("rustc").debug_flags(Kind::Probe, true);
        assert_eq!(for_probes, ["-Cdebuginfo=line-tables-only", "-Cstrip=debuginfo"]);
    }
}
