//! The way from a project to an optimized one, which is the same for every kind of build.

mod measure;
pub mod steps;
mod summary;
