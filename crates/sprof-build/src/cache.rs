//! Where sprofile keeps files that it can make again.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Context;

/// Makes a folder in the user's cache.
pub fn folder(name: &Path) -> anyhow::Result<PathBuf> {
    let remedy = "set XDG_CACHE_HOME to a folder that you can write to";
    let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    let cache = chosen.or_else(|| Some(env::home_dir()?.join(".cache")));
    let folder =
        cache.with_context(|| format!("you have no home: {remedy}"))?.join("sprof").join(name);
    fs::create_dir_all(&folder)
        .with_context(|| format!("cannot make {}: {remedy}", folder.display()))?;
    Ok(folder)
}
