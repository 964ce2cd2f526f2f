use std::process::Command;

#[cfg(not(users_flag))]
compile_error!("the user's rustflags did not reach the build script");

fn main() {
    let script = r#"${CC:-cc} -O2 -fPIC -c steps.c -o "$OUT_DIR/steps.o" &&
        ar rcs "$OUT_DIR/libsteps.a" "$OUT_DIR/steps.o""#;
    assert!(Command::new("sh").args(["-c", script]).status().unwrap().success());
    println!("cargo:rustc-link-search={}", std::env::var("OUT_DIR").unwrap());
    println!("cargo:rustc-link-lib=static=steps");
    println!("cargo:rerun-if-changed=steps.c");
}
