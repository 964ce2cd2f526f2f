//! Scripts with the names of the tools: the way into a build that cannot load `preload.c`.
//!
//! A build system may store the path of one. So they stay when the session has ended, and then run
//! the real tool.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, io};

use sprof_hosts::Llvm;

use super::compilers::Compilers;
use super::plan::{WRAPPER, name_of};
use super::tool;
use crate::shell::quoted;

/// Leads to the latest session.
const SESSION_LINK: &str = ".session";

/// Writes a script into `folder` for each tool that is installed.
pub fn install(folder: &Path, session: &Path, compilers: &Compilers) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let link = folder.join(SESSION_LINK);
    sprof_files::ignore_absence(fs::remove_file(&link))?;
    symlink(session, &link)?;
    let wrapper = quoted(&link.join(WRAPPER).to_string_lossy());
    for (name, real) in tools(compilers) {
        let (script, real) = (folder.join(&name), quoted(&real.to_string_lossy()));
        let text = format!(
            "#!/bin/sh\n\
             test -x {wrapper} && exec {wrapper} {real} {name} \"$@\"\n\
             exec {real} \"$@\"\n",
            name = quoted(&name)
        );
        // Meson and ccache take a compiler with a new date for another one.
        if fs::read(&script).ok().is_none_or(|old| old != text.as_bytes()) {
            fs::write(&script, text)?;
            fs::set_permissions(&script, Permissions::from_mode(0o755))?;
        }
    }
    Ok(())
}

fn tools(compilers: &Compilers) -> BTreeSet<(String, PathBuf)> {
    let search_path = env::join_paths(compilers.search_path()).ok();
    let versioned =
        Llvm::supported().flat_map(|it| [format!("clang-{it}"), format!("clang++-{it}")]);
    let chosen = compilers.c.iter().chain(&compilers.cxx).map(|it| it.to_string_lossy().into());
    let find = |program: String| {
        let real = which::which_in(&program, search_path.as_ref(), "/").ok()?;
        Some((name_of(program.as_ref()).to_owned(), real))
    };
    tool::names().map(String::from).chain(versioned).chain(chosen).filter_map(find).collect()
}
