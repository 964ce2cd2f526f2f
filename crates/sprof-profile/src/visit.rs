//! Goes through a whole profile, whatever its kind.

use crate::{Attributes, Name, Profile, Samples};

impl<'p> Profile<'p> {
    /// Visits each function, context and inlined instance, with the name of the function that it is
    /// nested in, or else its own.
    pub fn visit(&mut self, mut visitor: impl FnMut(Name<'p>, &Samples<'p>)) {
        for context in self.contexts() {
            let store = &self.store;
            let outermost = store[context.samples].name;
            let mut pending = vec![&store[context.samples]];
            while let Some(samples) = pending.pop() {
                visitor(outermost, samples);
                let instances = samples.instances().iter().map(|it| &store[it.samples]);
                // The function's own profile repeats the counts of these.
                pending.extend(
                    instances
                        .filter(|it| !it.attributes.contains(Attributes::DUPLICATED_INTO_BASE)),
                );
            }
        }
    }
}
