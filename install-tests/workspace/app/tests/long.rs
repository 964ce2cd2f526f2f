#[test]
fn runs_in_its_package() {
    assert!(std::path::Path::new("build.rs").exists());
    assert!(collatz::total(std::hint::black_box(4_000_000)) > 59_431);
}
