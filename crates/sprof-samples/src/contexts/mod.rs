//! The calling contexts of a context-sensitive profile.

mod promotion;
#[cfg(test)]
mod tests;
mod tree;

pub use tree::{ContextId, ContextTree, NameHash};
