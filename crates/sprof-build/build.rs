//! Compiles the libraries that are preloaded into a build. This crate carries them inside.

use std::env;
use std::path::PathBuf;

fn main() {
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    for name in ["preload", "unstable"] {
        let source = format!("src/intercept/{name}.c");
        println!("cargo::rerun-if-changed={source}");
        let mut compiler = cc::Build::new().pic(true).debug(false).get_compiler().to_command();
        compiler.args(["-shared", &source, "-ldl", "-o"]).arg(folder.join(format!("{name}.so")));
        assert!(compiler.status().is_ok_and(|status| status.success()), "{compiler:?} failed");
    }
}
