//! Finds out whether a build that succeeded really used our flags throughout.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;
use std::{fs, iter};

use anyhow::{anyhow, ensure};
use once_cell::unsync::Lazy;
use walkdir::WalkDir;

use super::objects;
use crate::intercept::invocation::is_source;
use crate::intercept::journal::{Job, modified};
use crate::terminal::{self, DOUBTFUL, counted};
use crate::toolchain::{self, Clang};

const SYSTEM_FOLDERS: [&str; 5] = ["/usr", "/lib", "/lib64", "/opt", "/nix"];
const MAX_NAMED_FILES: usize = 5;

/// A Makefile's test of the compiler leaves neither its source nor its output behind.
fn compiles(jobs: &[Job]) -> impl Iterator<Item = &Job> {
    jobs.iter().filter(|job| !job.sources.is_empty()).filter(|job| {
        job.sources.iter().any(|it| it.exists()) || job.outputs.iter().any(|it| it.was_written())
    })
}

pub fn require_compiles(jobs: &[Job]) -> anyhow::Result<()> {
    ensure!(
        compiles(jobs).next().is_some(),
        "it compiled nothing\n\
         If all was up to date, clean first, as with `make clean all` or `cmake --build DIR \
         --clean-first`.\n\
         Configuring alone needs no sprofile, only {}.\n\
         For Cargo, use `cargo sprof`. A build in a sandbox or a container needs `sprofile flags`.",
        compiler_variables().join(" and ")
    );
    Ok(())
}

pub fn require_clang(jobs: &[Job]) -> anyhow::Result<()> {
    let compilers: BTreeSet<_> = compiles(jobs).map(|job| &job.compiler).collect();
    for compiler in compilers.into_iter().filter(|it| toolchain::llvm_in_name(it).is_none()) {
        Clang::identify(Command::new(compiler)).map_err(|error| {
            anyhow!(
                "{error:#}\nName it in the build's command, as with `make {}`.\nIf the project is \
                 configured for gcc or another compiler, configure it anew as part of that command.",
                compiler_variables().join(" ")
            )
        })?;
    }
    Ok(())
}

fn compiler_variables() -> [String; 2] {
    let clang = toolchain::default_clang();
    [format!("CC={}", clang.display()), format!("CXX={}", toolchain::cxx_beside(&clang).display())]
}

pub fn warn_of_little_gain(jobs: &[Job]) {
    let warn = |message| terminal::remark(DOUBTFUL, "warning", message);
    if !compiles(jobs).any(|job| job.optimizes) {
        warn("nothing was optimized, so a profile cannot help: choose a release build, or add -O2");
    }
    if jobs.iter().any(|job| job.lto_without_lld) {
        warn("only lld can run sprof in a link with LTO, and the build chose another linker");
    }
}

/// The objects and libraries that a build linked, and what is known of them.
pub struct Links<'a> {
    pub jobs: &'a [Job],
    pub root: &'a Path,
    pub started: SystemTime,
    /// The contents that were made with this build's flags.
    pub current: BTreeSet<u64>,
    /// Files and folders that the user vouches for.
    pub prebuilt: &'a [PathBuf],
}

impl Links<'_> {
    /// Refuses code that the project could have compiled with our flags, and did not.
    ///
    /// Returns the files that the build made from our objects by other means, such as `mv`.
    pub fn require_current(&self) -> anyhow::Result<BTreeSet<PathBuf>> {
        let compiled = self.jobs.iter().flat_map(|job| &job.sources);
        let compiled: BTreeSet<_> = compiled.map(|source| objects::stem(source)).collect();
        let of_project = Lazy::new(|| self.project_sources());
        let (mut stale, mut derived) = (Vec::new(), BTreeSet::new());
        for file in self.inputs() {
            let units = objects::units(&file).into_iter();
            let unknown = units.filter(|unit| !self.current.contains(&unit.hash));
            let sources = unknown.flat_map(|unit| unit.sources);
            let is_new = modified(&file).is_some_and(|time| time >= self.started);
            let (fresh, old): (Vec<_>, Vec<_>) =
                sources.partition(|source| is_new && compiled.contains(source));
            // Somebody else's library may share a name or two with the project's sources.
            if 2 * old.iter().filter(|source| of_project.contains(*source)).count() > old.len() {
                stale.push(file);
            } else if !fresh.is_empty() {
                derived.insert(file);
            }
        }
        ensure!(stale.is_empty(), "{}", self.complaint(&stale));
        Ok(derived)
    }

    fn inputs(&self) -> BTreeSet<PathBuf> {
        let named: BTreeSet<_> = self.jobs.iter().flat_map(|job| &job.inputs).collect();
        let is_of_system = |file: &PathBuf| {
            !file.starts_with(self.root) && SYSTEM_FOLDERS.iter().any(|it| file.starts_with(it))
        };
        let is_prebuilt = |file: &PathBuf| self.prebuilt.iter().any(|it| file.starts_with(it));
        let files = named.into_iter().filter_map(|file| fs::canonicalize(file).ok());
        let files =
            files.filter(|file| file.is_file() && !is_of_system(file) && !is_prebuilt(file));
        files
            .filter(|file| objects::hash(file).is_some_and(|it| !self.current.contains(&it)))
            .collect()
    }

    /// The stems of all sources in the project. The build may run in a folder within it.
    fn project_sources(&self) -> BTreeSet<String> {
        let compiled = compiles(self.jobs).flat_map(|job| &job.sources);
        let outside = compiled
            .filter_map(|it| fs::canonicalize(it).ok())
            .filter(|it| !it.starts_with(self.root));
        let folder_of = |source: PathBuf| {
            let above = self.root.parent().filter(|above| source.starts_with(above));
            let folder = above.filter(|it| it.parent().is_some()).or(source.parent());
            folder.filter(|it| it.parent().is_some()).map(Path::to_owned)
        };
        let folders: BTreeSet<_> =
            iter::once(self.root.to_owned()).chain(outside.filter_map(folder_of)).collect();
        let files = folders.iter().flat_map(|it| WalkDir::new(it).same_file_system(true)).flatten();
        files.filter(|it| is_source(it.path())).map(|it| objects::stem(it.path())).collect()
    }

    fn complaint(&self, stale: &[PathBuf]) -> String {
        let shown = |file: &PathBuf| {
            format!("  {}\n", file.strip_prefix(self.root).unwrap_or(file).display())
        };
        let named: String = stale.iter().take(MAX_NAMED_FILES).map(shown).collect();
        format!(
            "it used {} with stale code, which was not compiled with this build's flags:\n\
             {named}{}A clean build is needed, as with `make distclean`. \
             To use a file as it is, name it with --prebuilt.",
            counted(stale.len() as u64, "file"),
            if stale.len() > MAX_NAMED_FILES { "  ...\n" } else { "" },
        )
    }
}
