//! Runs the check on small crates.

use std::fs;
use std::process::{Command, Output};

const MANIFEST: &str = "[package]\nname = \"sample\"\nedition = \"2024\"\n[workspace]\n";

fn run(files: &[(&str, &str)]) -> Output {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("Cargo.toml"), MANIFEST).unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    Command::new(env!("CARGO_BIN_EXE_circles")).current_dir(&folder).output().unwrap()
}

/// The members of each circle in a crate of one file.
#[track_caller]
fn circles(source: &str) -> Vec<String> {
    let output = run(&[("src/lib.rs", source)]);
    let text = String::from_utf8_lossy(&output.stdout).replace("crate::", "");
    let found = text.lines().filter_map(|line| line.strip_prefix("circle in src/lib.rs: "));
    let found = Vec::from_iter(found.map(str::to_owned));
    assert_eq!(output.status.code(), Some(i32::from(!found.is_empty())), "{output:?}");
    found
}

/// Whether `code`, in a module that `b` uses, closes a circle.
#[track_caller]
fn leads_back(code: &str) -> bool {
    let b = "use crate::a::A; pub struct B; pub enum E { V } pub fn f() {} made!(Hidden);";
    !circles(&format!("pub use b::B as Far; mod a {{ pub struct A; {code} }} mod b {{ {b} }}"))
        .is_empty()
}

#[test]
fn every_way_to_name_an_item_is_a_use() {
    for code in [
        "use crate::b::B;",
        "use super::{b::{E::V as W}};",
        "use crate::b::*;",
        "use crate::b::E::*;",
        "use crate::Far;",
        "use crate::*; type T = Far;",
        "use crate::b::Hidden;",
        "use crate::b::{self as other}; fn g() { other::f() }",
        "pub use crate::r#b::B;",
        "fn g() { use crate::b::f; }",
        "fn g(_: Vec<super::b::B>) {}",
        "fn g() { println!(\"{:?}\", [crate::b::f()]) }",
        "macro_rules! m { () => { $crate::b::f() } }",
        "#[arg(value_parser = crate::b::f)] struct S;",
        "#[cfg(not(test))] use crate::b::B;",
        "#[cfg(any(test, unix))] use crate::b::B;",
    ] {
        assert!(leads_back(code), "{code}");
    }
}

#[test]
fn tests_comments_and_namesakes_are_no_use() {
    for code in [
        "",
        "#[cfg(test)] mod tests { use crate::b::B; use super::A; }",
        "#[cfg(test)] mod in_a_file_that_is_not_read;",
        "#[cfg(all(unix, test))] use crate::b::B;",
        "impl A { #[cfg(test)] fn g() { crate::b::f() } }",
        "/// See [`crate::b::B`].\nconst S: &str = \"crate::b::B\";",
        "pub(in crate::b) fn g(b: u8) -> u8 { b }",
        "use b::B; use ::b::E;",
        "use crate::*; struct Far; type T = Far;",
    ] {
        assert!(!leads_back(code), "{code}");
    }
}

#[test]
fn a_re_export_leads_to_the_module_that_defines_the_item() {
    let facade = "pub use a::A; pub use b::*; pub use std::fmt::Debug; mod b { pub struct B; }";
    let a = "mod a { use crate::{B, Debug}; pub struct A; }";
    assert_eq!(circles(&format!("{facade} {a}")), [""; 0]);
    let namesake = "pub use f::f; mod f { pub fn f(_: crate::g::G) {} }";
    assert_eq!(circles(&format!("{namesake} mod g {{ use crate::f; pub struct G; }}")), ["f, g"]);
}

#[test]
fn a_child_may_use_its_parent_unless_the_parent_uses_it() {
    let child = "pub struct Shared; mod child { pub fn f(_: super::Shared) {} }";
    assert_eq!(circles(child), [""; 0]);
    assert_eq!(circles(&format!("{child} fn g() {{ child::f(Shared) }}")), ["crate, child"]);
    assert_eq!(circles(&format!("{child} pub use child::f;")), ["crate, child"]);
}

#[test]
fn each_circle_is_listed_whole_and_without_bystanders() {
    let uses = [("a", "b"), ("b", "c"), ("c", "a"), ("d", "a"), ("e", "f"), ("f", "e")];
    let module = |(user, used)| format!("mod {user} {{ pub struct S(crate::{used}::S); }}");
    assert_eq!(circles(&uses.map(module).concat()), ["a, b, c", "e, f"]);
}

#[test]
fn globs_that_import_each_other_end() {
    let source = "mod a { pub use crate::b::*; fn f(_: Vec<u8>) {} }
                  mod b { pub use crate::a::*; fn g() {} }";
    assert_eq!(circles(source), ["a, b"]);
}

#[test]
fn modules_are_found_in_every_layout_and_uses_are_shown_by_line() {
    let output = run(&[
        ("src/main.rs", "mod a; #[path = \"other/place.rs\"] mod c;"),
        ("src/a.rs", "mod b;"),
        ("src/a/b/mod.rs", "pub struct B;\nuse crate::c::d::D;"),
        ("src/other/place.rs", "mod d;"),
        ("src/other/d.rs", "pub struct D(crate::a::b::B);"),
    ]);
    let expected = "\
circle in src/main.rs: crate::a::b, crate::c::d
  src/a/b/mod.rs:2: uses crate::c::d (crate::c::d::D)
  src/other/d.rs:1: uses crate::a::b (crate::a::b::B)

Import circles in Rust: 1. Crates checked: 1.
";
    assert_eq!(String::from_utf8_lossy(&output.stdout), expected);
}

#[test]
fn source_that_cannot_be_read_is_an_error() {
    for (source, message) in [("mod gone;", "cannot read src/gone.rs"), ("\nfn", "src/lib.rs:")] {
        let output = run(&[("src/lib.rs", source)]);
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8_lossy(&output.stderr).contains(message), "{output:?}");
    }
}
