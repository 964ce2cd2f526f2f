//! Compiles the library that finds the compiles of a build. `sprofile` carries it inside.

use std::env;
use std::path::PathBuf;

const SOURCE: &str = "src/intercept/preload.c";

fn main() {
    println!("cargo::rerun-if-changed={SOURCE}");
    let library = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it")).join("preload.so");
    let mut compiler = cc::Build::new().pic(true).debug(false).get_compiler().to_command();
    compiler.args(["-shared", SOURCE, "-ldl", "-o"]).arg(library);
    assert!(compiler.status().is_ok_and(|status| status.success()), "{compiler:?} failed");
}
