//! Prints the import circles between the modules of each crate in the current workspace.
//!
//! Exits with 1 if there is one, and with 2 if the sources cannot be read.

mod graph;
mod modules;
mod names;
mod read;
mod resolve;

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, ensure};
use graph::{Circle, Use};
use modules::Crate;
use serde_json::Value;

fn main() -> ExitCode {
    match print_circles() {
        Ok(0) => ExitCode::SUCCESS,
        Ok(_) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}

fn print_circles() -> Result<usize> {
    let roots = crate_roots()?;
    let mut count = 0;
    for root in &roots {
        let modules = read::read_crate(root)?;
        for circle in graph::circles(&modules) {
            print_circle(root, &modules, &circle);
            count += 1;
        }
    }
    println!("Import circles in Rust: {count}. Crates checked: {}.", roots.len());
    Ok(count)
}

/// The root file of every library, program, test and build script.
fn crate_roots() -> Result<Vec<PathBuf>> {
    let output = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
        .args(["metadata", "--no-deps", "--format-version=1"])
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run cargo")?;
    ensure!(output.status.success(), "cargo cannot list the crates of this folder");
    let metadata: Value = serde_json::from_slice(&output.stdout)?;
    let here = env::current_dir()?;
    let packages = metadata["packages"].as_array().into_iter().flatten();
    let targets = packages.filter_map(|package| package["targets"].as_array()).flatten();
    let files = targets.filter_map(|target| target["src_path"].as_str()).map(Path::new);
    let roots = Vec::from_iter(files.map(|file| file.strip_prefix(&here).unwrap_or(file).into()));
    ensure!(!roots.is_empty(), "the workspace has no crates");
    Ok(roots)
}

fn print_circle(root: &Path, modules: &Crate, circle: &Circle) {
    let names = Vec::from_iter(circle.members.iter().map(|&id| modules[id].name.as_str()));
    println!("circle in {}: {}", root.display(), names.join(", "));
    for &Use { user, used, mention } in &circle.uses {
        let (file, path) = (modules[user].file.display(), mention.path.join("::"));
        println!("  {file}:{}: uses {} ({path})", mention.line, modules[used].name);
    }
    println!();
}
