fn main() {
    assert!(std::env::var_os("RUSTC_BOOTSTRAP").is_none());
}
