//! One module's working copy of the samples.
//!
//! While a function is being annotated, [`ModuleSamples`] only answers questions. It changes in
//! between, when samples that were not inlined are merged into those of their own function.

mod contexts;
mod imports;
mod journal;
mod module_samples;
mod not_inlined;
pub mod order;
pub mod scattered;
mod scopes;

pub use contexts::NameHash;
pub use imports::ImportRules;
pub use journal::{BodyId, Journal, Usage, Use};
pub use module_samples::ModuleSamples;
pub use not_inlined::{Credit, NotInlined};
pub use scopes::{Scope, Targets, wrapping_sum};
