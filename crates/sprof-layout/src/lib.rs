//! Orders machine code by the counts of the optimized program itself.
//!
//! A profile's counts blur as LLVM inlines, copies and merges blocks. A second recording, of the
//! optimized program, gives exact counts for the blocks that the code generator finally has:
//!
//! 1. The plugin labels each block of a [`Function`] with a [`Label`].
//! 2. The recorder finds the [`Traffic`] between those blocks.
//! 3. [`Traffic::layouts`] turns that into a [`Layout`] for each function, which the profile stores.
//! 4. In later builds, [`Function::arrange`] applies it to the function with the same shape.

mod block_order;
mod function;
mod function_order;
mod graph;
mod label;
mod layout;
mod traffic;

pub use function::{Arrangement, Block, Function};
pub use label::{BlockNumber, Identity, Key, Label, Shape};
pub use layout::Layout;
pub use traffic::Traffic;
