//! Keeps the reason for each decision, for the report and the trace.

use std::fmt::Display;

use bstr::ByteSlice;
use rustc_hash::FxHashMap;
use sprof_profile::Name;
use sprof_report::Decision;

use crate::llvm::{CallId, Function};

/// The call that a decision is about, taken down while it still exists.
#[derive(Clone, Copy)]
pub struct CallFacts<'a> {
    /// The indirect one, in the case of a promotion.
    pub call: CallId,
    pub callee: Name<'a>,
    pub line: u32,
    pub function_line: u32,
    pub samples: u64,
    pub promoted: bool,
}

pub struct Decisions<'a> {
    caller: Function<'a>,
    are_kept: bool,
    list: Vec<Decision>,
    /// A later round may decide on the same call and callee again, and then has the last word.
    indices: FxHashMap<(CallId, Name<'a>), usize>,
    /// The decision whose inlining brought in each call.
    parents: FxHashMap<CallId, u32>,
}

impl<'a> Decisions<'a> {
    pub fn new(caller: Function<'a>, are_kept: bool) -> Self {
        let (list, indices, parents) = Default::default();
        Self { caller, are_kept, list, indices, parents }
    }

    pub fn are_kept(&self) -> bool {
        self.are_kept
    }

    pub fn into_list(self) -> Vec<Decision> {
        self.list
    }

    pub fn left(&mut self, facts: Option<CallFacts<'a>>, reason: impl Display) {
        facts.into_iter().for_each(|facts| _ = self.enter(facts, false, &reason));
    }

    pub fn inlined(
        &mut self,
        facts: Option<CallFacts<'a>>,
        reason: impl Display,
        copies: &[CallId],
    ) {
        if let Some(index) = facts.map(|facts| self.enter(facts, true, &reason)) {
            self.parents.extend(copies.iter().map(|&copy| (copy, index as u32)));
        }
    }

    /// The direct call that a promotion left behind has been decided on already.
    pub fn promoted(&mut self, facts: Option<CallFacts<'a>>, direct: CallId) {
        if let Some(CallFacts { call, callee, .. }) = facts {
            self.indices.insert((direct, callee), self.indices[&(call, callee)]);
        }
    }

    fn enter(&mut self, facts: CallFacts<'a>, inlined: bool, reason: &dyn Display) -> usize {
        let CallFacts { call, callee, line, function_line, samples, promoted } = facts;
        log::debug!("{}: call of {callee} on line {line}: {reason}", self.caller.name().as_bstr());
        let index = *self.indices.entry((call, callee)).or_insert(self.list.len());
        let (callee, reason) = (callee.to_string(), reason.to_string());
        let parent = self.parents.get(&call).copied();
        let decision =
            Decision { callee, parent, line, function_line, samples, promoted, inlined, reason };
        match self.list.get_mut(index) {
            Some(earlier) if earlier.promoted => {}
            Some(earlier) => *earlier = decision,
            None => self.list.push(decision),
        }
        index
    }
}
