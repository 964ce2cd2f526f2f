fn main() {
    assert!(std::env::args().any(|argument| argument == "--bench"));
    println!("{}", collatz::total(std::hint::black_box(4_000_000)));
}
