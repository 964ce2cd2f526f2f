//! Runs a project's own build, for profiling or with a profile, and checks what it left.
//!
//! A [`request`] says what the build is for, and how to tell each compiler. [`intercept`] gets those
//! flags into every clang and rustc that the build starts. The [`project`] makes the build compile
//! again whatever has another stamp, and reads from the files whether it did.

pub mod cache;
pub mod child;
mod identity;
pub mod intercept;
mod notice;
pub mod plugin;
pub mod project;
pub mod request;
pub mod shell;
pub mod toolchain;

pub use notice::{Notice, Notify, list_of_files, shown};
