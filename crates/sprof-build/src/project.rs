//! A project and its successive builds.
//!
//! A build system knows nothing of sprof's flags, and would keep the objects that lack them. What
//! every one of them does understand is a missing file. So a [`build`] puts each file that does not
//! meet its [`standard`] on a [`shelf`], and afterwards puts back those that were not made again.
//!
//! The [`ledger`] remembers which files those may be, and [`suspects`] finds the ones that it has
//! not heard of. Neither decides anything: the [`review`] reads the stamps, for the [`verdict`].
//! If this process is killed, a [`guardian`] sees to the [`recovery`].

mod build;
mod companions;
mod guardian;
mod handle;
mod ledger;
mod order;
mod place;
mod recovery;
mod reports;
mod review;
mod shelf;
mod snapshot;
mod standard;
mod suspects;
mod training;
mod tree;
mod verdict;
mod view;

pub use guardian::{NAME as GUARDIAN, run as guard};
pub use handle::Project;
pub use order::{Built, Options, Order};
pub use place::{Lock, Place};
pub use snapshot::Snapshot;
pub use view::View;
