//! The inline stage: repeats the inlining of the profiled binary, so that its samples fit again.
//!
//! [`classic`] and [`prioritized`] choose the calls, [`advisor`] says whether one may be inlined
//! and whether that pays, and [`inliner`] carries it out.

mod advisor;
mod classic;
mod decisions;
mod inliner;
mod not_inlined;
mod prioritized;
mod promotion;
mod remarks;
pub mod targets;

pub use self::advisor::Advisor;
use self::inliner::Inliner;
pub use self::inliner::Outcome;
use super::lookup::Lookup;
use crate::llvm::{Bodies, RemarkEmitter};

pub fn run<'a>(
    advisor: Advisor<'_, 'a>,
    lookup: Lookup<'_, 'a>,
    bodies: &mut Bodies<'a>,
    remarks: RemarkEmitter<'a>,
) -> Outcome<'a> {
    let mut inliner = Inliner::new(advisor, lookup, bodies, remarks);
    if advisor.settings.prioritized {
        inliner.inline_by_priority();
    } else {
        inliner.inline_in_rounds();
    }
    inliner.finish()
}
