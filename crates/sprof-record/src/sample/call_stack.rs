//! Keeps the calling context up to date along a trace.

use sprof_symbolize::{CallSite, ContextId, Contexts, Routine};

struct Frame {
    /// In the process.
    return_address: u64,
    caller: Option<Routine>,
    caller_context: ContextId,
}

/// Follows the calls and returns of a trace.
#[derive(Default)]
pub struct CallStack {
    frames: Vec<Frame>,
    pub context: ContextId,
}

impl CallStack {
    /// A call from outside the profiled binaries has no `site`, and starts a new chain.
    pub fn call(&mut self, contexts: &mut Contexts, return_address: u64, site: Option<CallSite>) {
        let caller = site.map(|site| site.caller);
        self.frames.push(Frame { return_address, caller, caller_context: self.context });
        self.tail_call(contexts, site);
    }

    pub fn tail_call(&mut self, contexts: &mut Contexts, site: Option<CallSite>) {
        self.context = site.map_or(ContextId::ROOT, |site| contexts.call(self.context, site));
    }

    pub fn return_to(&mut self, address: u64) {
        self.leave(|frame| frame.return_address == address);
    }

    /// Drops the frames that an exception or a `longjmp` skips on its way into `function`.
    pub fn unwind_to(&mut self, function: Routine) {
        self.leave(|frame| frame.caller == Some(function));
    }

    fn leave(&mut self, is_last: impl FnMut(&Frame) -> bool) {
        let last = std::iter::from_fn(|| self.frames.pop()).find(is_last);
        self.context = last.map_or(ContextId::ROOT, |frame| frame.caller_context);
    }
}

#[cfg(test)]
mod tests {
    use sprof_symbolize::{BinaryId, Functions};

    use super::*;

    /// Function `n` has the addresses from `100 n` on.
    fn site(end: u64) -> CallSite {
        let functions = Functions::new((0..4).map(|n| (&b"f"[..], 100 * n..100 * n + 100)));
        CallSite { caller: (BinaryId::default(), functions.at(end).unwrap()), end }
    }

    fn chain(contexts: &Contexts, stack: &CallStack) -> Vec<u64> {
        contexts.calls(stack.context).map(|site| site.end).collect()
    }

    #[test]
    fn recursion_folds_and_unfolds() {
        let (mut contexts, mut stack) = (Contexts::default(), CallStack::default());
        for end in [100, 200, 300, 201] {
            stack.call(&mut contexts, end, Some(site(end)));
        }
        assert_eq!(chain(&contexts, &stack), [201, 100]);
        stack.return_to(201);
        assert_eq!(chain(&contexts, &stack), [300, 200, 100]);
    }

    #[test]
    fn a_callback_starts_anew_and_skipped_frames_go() {
        let (mut contexts, mut stack) = (Contexts::default(), CallStack::default());
        for end in [100, 200, 0, 300] {
            stack.call(&mut contexts, end, (end != 0).then(|| site(end)));
        }
        assert_eq!(chain(&contexts, &stack), [300]);
        stack.unwind_to(site(200).caller);
        assert_eq!(chain(&contexts, &stack), [100]);
    }

    #[test]
    fn a_tail_call_stays_in_the_context_until_its_callee_returns() {
        let (mut contexts, mut stack) = (Contexts::default(), CallStack::default());
        stack.call(&mut contexts, 100, Some(site(100)));
        stack.tail_call(&mut contexts, Some(site(200)));
        assert_eq!(chain(&contexts, &stack), [200, 100]);
        stack.return_to(100);
        assert_eq!(stack.context, ContextId::ROOT);
    }
}
