//! Tests of the crate through its public interface. Some need `llvm-profdata`.

mod binary;
mod damage;
mod errors;
mod model;
mod round_trip;
mod support;
mod text;
