#[cfg(not(users_flag))]
compile_error!("the user's rustflags were lost");

fn main() {
    let limit = std::env::args().nth(1).map_or(limit::default!(), |text| text.parse().unwrap());
    println!("{}", collatz::total(limit));
}
