//! Adds up the reports of a build.
//!
//! [`folder`] reads the files, [`build`] joins them so that each sample counts once, and [`summary`]
//! has the figures. [`causes`] puts the losses into words.

mod absent;
pub mod build;
pub mod causes;
pub mod folder;
pub mod places;
pub mod summary;
