//! Usage: app ROUNDS [rare]. Only with a second argument does it panic, and catch that.

use std::{env, hint, panic};

#[inline(never)]
fn step(x: u32, rare: bool) -> u32 {
    let owned = hint::black_box(Box::new(x));
    assert!(!rare || x % 5 != 0, "{x}");
    (0..x % 64).fold(*owned, |sum, it| hint::black_box(sum.rotate_left(3) ^ it))
}

fn main() {
    let (rounds, rare) = (env::args().nth(1).unwrap().parse().unwrap(), env::args().len() > 2);
    panic::set_hook(Box::new(|_| {}));
    let outcomes = (0..rounds).map(|x| panic::catch_unwind(|| step(x, rare)).unwrap_or(1));
    println!("{}", outcomes.fold(0, u32::wrapping_add));
}
