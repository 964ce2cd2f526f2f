//! The match stage: decides which samples of a profile belong to which function of a module.
//!
//! It takes a profile and a [`Survey`] of the module, and gives a [`Binding`]. Two matchers look
//! for functions that have changed since they were profiled, and both say what they find as a
//! [`Match`]: [`stale`] is LLVM's stale profile matching, and [`repair`] is sprof's own.

mod binding;
#[cfg(test)]
mod fixture;
pub mod handover;
mod location_map;
mod matches;
pub mod remapping;
pub mod repair;
pub mod rust_symbol;
pub mod stale;
mod stem;
mod survey;

pub use binding::{Binding, Records};
pub use location_map::LocationMap;
pub use matches::{Match, Matcher, Matches, NameChange};
pub use stem::plain_names;
pub use survey::{
    Callee, Code, CxxName, FunctionId, Linkage, Site, SourceFunction, Survey, SurveyedFunction,
};
