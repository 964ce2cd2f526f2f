//! Counts made-up words in two threads.

use std::collections::BTreeMap;
use std::thread;

#[inline(never)]
#[unsafe(no_mangle)]
fn next_word(state: &mut u64) -> String {
    *state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
    match *state >> 33 {
        rare if rare % 50 == 0 => format!("rare{}", rare % 1000),
        usual => (usual % 300).to_string(),
    }
}

#[inline(never)]
#[unsafe(no_mangle)]
fn count_word(counts: &mut BTreeMap<String, u64>, word: String) {
    *counts.entry(word).or_default() += 1;
}

fn most_frequent(mut state: u64) -> Option<(String, u64)> {
    let mut counts = BTreeMap::new();
    (0..2_000_000).for_each(|_| count_word(&mut counts, next_word(&mut state)));
    counts.into_iter().max_by_key(|&(_, count)| count)
}

fn main() {
    for worker in [1, 2].map(|seed| thread::spawn(move || most_frequent(seed))) {
        println!("{:?}", worker.join().unwrap());
    }
}
