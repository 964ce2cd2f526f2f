//! Usage: calculate ROUNDS EXPRESSION... Has fend evaluate each, with `n` as the round's number.

use std::env;

use fend_core::{evaluate, Context};

fn main() {
    let args: Vec<String> = env::args().collect();
    let mut context = Context::new();
    for round in 1..=args[1].parse::<u32>().unwrap() {
        evaluate(&format!("n = {round}"), &mut context).unwrap();
        for expression in &args[2..] {
            println!("{}", evaluate(expression, &mut context).unwrap().get_main_result());
        }
    }
}
