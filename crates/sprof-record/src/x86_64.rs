//! All that depends on the processor. The other modules ask for registers by their role.

pub mod registers;
pub mod replay;
pub mod unwind;
