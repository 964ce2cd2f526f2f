//! Paths as they appear in flags.

use std::path::{self, Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, bail};

/// The absolute path, as text that every output format can carry.
pub fn of_file(path: &Path) -> anyhow::Result<String> {
    let path = path::absolute(path).with_context(|| format!("cannot resolve {path:?}"))?;
    match path.to_str() {
        Some(text) if !text.contains(char::is_control) => Ok(text.to_owned()),
        _ => bail!("{path:?} has control characters or is not UTF-8: rename it, or link to it"),
    }
}

/// How a build may spell a folder: as the shell does, or with its links resolved.
pub fn of_source_root(folder: &Path) -> anyhow::Result<Vec<String>> {
    let real = fs::canonicalize(folder.join("."))
        .with_context(|| format!("cannot use {folder:?} as the source root"))?;
    let typed = PathBuf::from(env::var_os("PWD").unwrap_or_default()).join(folder);
    let mut logical = PathBuf::new();
    for part in typed.components() {
        if part != path::Component::ParentDir || !logical.pop() {
            logical.push(part);
        }
    }
    let is_alias = logical.is_absolute()
        && logical != real
        && fs::canonicalize(&logical).is_ok_and(|target| target == real);
    let folders = [real].into_iter().chain(is_alias.then_some(logical));
    let spellings: Vec<_> = folders.map(|it| of_file(&it.join(""))).collect::<Result<_, _>>()?;
    if let Some(root) = spellings.iter().find(|root| root.contains('=')) {
        bail!("clang cannot strip {root} from paths, because it contains '=': rename it");
    }
    Ok(spellings)
}
