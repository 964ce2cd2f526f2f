//! The way from a project to an optimized one, which is the same for every kind of build.
//!
//! [`steps`] takes a [`subject`] through its builds, its [`training`] and the [`measure`]ment, and
//! ends with the [`summary`]. [`single`] ends a build that stands alone.

mod crossings;
mod layout;
mod measure;
pub mod single;
pub mod steps;
pub mod subject;
mod summary;
pub mod training;
