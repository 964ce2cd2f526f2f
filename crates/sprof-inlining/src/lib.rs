//! The rules of inlining and indirect call promotion that need no IR.

pub mod replay;
pub mod runaway;
pub mod stack;
pub mod value_profile;
