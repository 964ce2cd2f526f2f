//! The reason why inlining into a function ends.
//!
//! Inlining a call copies the callee's calls, which may be inlined in turn. Normally each
//! copy has a longer inline stack, so it looks deeper into a finite profile or replay file:
//! it *descends*. A copy that keeps the location of the call it replaced (as with
//! `-gno-inline-line-tables`), or that only a replay fallback selects, does not, and a
//! recursive callee would then be inlined for ever. Between two descents a callee may
//! therefore occur only once.

use std::hash::Hash;
use std::iter;

use rustc_hash::FxHashMap;

/// Far beyond what could be compiled. It stops call trees that end but double at each level.
pub const MAX_INLININGS: usize = 250_000;

#[derive(Clone, Copy)]
struct StepId(usize);

/// One inlining, linked to those before it back to the last descent.
struct Step<Callee> {
    callee: Callee,
    previous: Option<StepId>,
}

#[derive(Clone, Copy)]
struct Origin {
    step: StepId,
    has_own_location: bool,
}

/// Permission for one inlining.
#[derive(Clone, Copy)]
pub struct Permit<Callee> {
    callee: Callee,
    previous: Option<StepId>,
}

/// The history of inlining into one function.
pub struct Guard<Call, Callee> {
    steps: Vec<Step<Callee>>,
    origins: FxHashMap<Call, Origin>,
    repeats_left: u32,
    has_run_away: bool,
}

impl<Call: Copy + Eq + Hash, Callee: Copy + Eq> Guard<Call, Callee> {
    /// A caller that has a bound of its own can ask for some `repeats` to be let through.
    pub fn new(repeats: u32) -> Self {
        Self {
            steps: Vec::new(),
            origins: FxHashMap::default(),
            repeats_left: repeats,
            has_run_away: false,
        }
    }

    /// `is_listed`: the profile or the replay file has an entry for this very call.
    pub fn permit(
        &mut self,
        call: Call,
        callee: Callee,
        is_listed: bool,
    ) -> Option<Permit<Callee>> {
        if self.is_exhausted() {
            return None;
        }
        let origin = self.origins.get(&call);
        let previous = origin
            .filter(|origin| !(origin.has_own_location && is_listed))
            .map(|origin| origin.step);
        let mut chain = iter::successors(previous, |step| self.steps[step.0].previous);
        if chain.any(|step| self.steps[step.0].callee == callee) {
            match self.repeats_left.checked_sub(1) {
                Some(left) => self.repeats_left = left,
                None => self.has_run_away = true,
            }
        }
        // Once there is one cycle, the paths through all the others are too many to follow.
        (previous.is_none() || !self.has_run_away).then_some(Permit { callee, previous })
    }

    /// Notes that `call` gave way to `copies`, each with whether it has a location of its own.
    pub fn record(
        &mut self,
        permit: Permit<Callee>,
        call: Call,
        copies: impl Iterator<Item = (Call, bool)>,
    ) {
        let step = StepId(self.steps.len());
        self.steps.push(Step { callee: permit.callee, previous: permit.previous });
        self.origins.remove(&call);
        self.origins.extend(
            copies.map(|(copy, has_own_location)| (copy, Origin { step, has_own_location })),
        );
    }

    pub fn is_exhausted(&self) -> bool {
        self.steps.len() >= MAX_INLININGS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How often a chain of calls through `callees`, in a cycle, is inlined, up to 100.
    fn depth(callees: &[char], repeats: u32, has_own_location: bool, is_listed: bool) -> usize {
        let mut guard = Guard::new(repeats);
        let inlined = (0..100).zip(callees.iter().cycle()).map_while(|(call, &callee)| {
            let permit = guard.permit(call, callee, is_listed)?;
            guard.record(permit, call, iter::once((call + 1, has_own_location)));
            Some(())
        });
        inlined.count()
    }

    #[test]
    fn recursion_that_the_profile_spells_out_is_followed() {
        assert_eq!(depth(&['a'], 0, true, true), 100);
    }

    #[test]
    fn a_cycle_that_does_not_descend_is_taken_once() {
        assert_eq!(depth(&['a'], 0, false, true), 1);
        assert_eq!(depth(&['a', 'b', 'c'], 0, false, true), 3);
        assert_eq!(depth(&['a', 'b'], 0, true, false), 2);
    }

    #[test]
    fn repeats_are_counted() {
        assert_eq!(depth(&['a'], 5, false, true), 6);
    }

    #[test]
    fn the_total_is_limited() {
        let mut guard = Guard::new(0);
        let inlined = (0..).map_while(|call| {
            guard.permit(call, 'a', true).map(|permit| guard.record(permit, call, iter::empty()))
        });
        assert_eq!(inlined.count(), MAX_INLININGS);
    }
}
