//! Builds of C and C++, by whatever command the project uses.
//!
//! Such a build knows nothing of our flags, and would keep objects that lack them. The [`ledger`]
//! makes it compile again what sprof built otherwise, and the [`audit`] refuses what is left.

mod audit;
mod ledger;
mod objects;
pub mod project;
pub mod snapshot;
pub mod view;
