//! Adds up the reports of a build.
//!
//! [`folder`] reads the files, [`build`] joins them so that each sample counts once, and [`summary`]
//! has the figures. [`causes`] puts the losses into words. [`training`] relates the figures to the
//! training's CPU time, [`untrained`] finds the code without counts, and [`lost_calls`] the calls
//! whose counts were lost.

mod absent;
pub mod build;
pub mod causes;
pub mod folder;
pub mod lost_calls;
pub mod places;
pub mod summary;
pub mod training;
pub mod untrained;
