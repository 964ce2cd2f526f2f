//! What each function looked like when it was profiled.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use sprof_profile::{Error, Format, Header, Location, Name, Profile, ProfileFile};

use super::shape::Shape;
use super::source_name::rough_family;
use crate::{Callee, SourceFunction};

/// A profile up to this size is searched whole. Of a larger indexed one, only the functions that
/// could be the module's, or be called by it, are read.
const SMALL_PROFILE_FUNCTIONS: u64 = 20_000;

pub(super) struct Profiled<'a> {
    pub shape: Shape<'a>,
    pub checksum: u64,
    /// If not, the profile only says that none of its code ran.
    pub has_samples: bool,
}

pub(super) struct ProfiledCode<'a> {
    profile: Profile<'a>,
    /// The calls that calling contexts reveal, by caller.
    context_calls: FxHashMap<Name<'a>, Vec<(Location, Callee<Name<'a>>)>>,
    shapes: FxHashMap<Name<'a>, Option<Rc<Profiled<'a>>>>,
}

impl<'a> ProfiledCode<'a> {
    pub fn read(file: &'a ProfileFile, functions: &[SourceFunction<'a>]) -> Result<Self, Error> {
        let is_indexed = file.format() == Format::ExtensibleBinary;
        let mut profile = if is_indexed && file.summary().num_functions > SMALL_PROFILE_FUNCTIONS {
            read_neighbourhood(file, functions)?
        } else {
            file.load_all()?
        };
        let mut context_calls = FxHashMap::<_, Vec<_>>::default();
        let contexts = if file.traits().context_sensitive { profile.contexts() } else { vec![] };
        for context in contexts {
            let callers = context.callers.iter().skip(1).map(|frame| frame.name);
            let callees = callers.chain([profile.store[context.samples].name]);
            for (frame, callee) in context.callers.iter().zip(callees) {
                let calls = context_calls.entry(frame.name).or_default();
                calls.push((frame.location, Callee::Named(callee)));
            }
        }
        Ok(Self { profile, context_calls, shapes: FxHashMap::default() })
    }

    pub fn headers(&self) -> impl Iterator<Item = Header<'a>> {
        self.profile.headers()
    }

    /// The top-level records that have call-site samples of any of these functions.
    pub fn inliners_of(&self, names: impl IntoIterator<Item = Name<'a>>) -> Vec<Name<'a>> {
        self.profile.inliners_of(names)
    }

    /// All instances and contexts together, as any one of them may lack some of the code.
    pub fn get(&mut self, name: Name<'a>) -> Option<Rc<Profiled<'a>>> {
        let shape = self.shapes.entry(name).or_insert_with(|| {
            let id = self.profile.flattened(name)?;
            let samples = &self.profile.store[id];
            let records = samples.records().iter().map(|record| (record.location, Callee::None));
            let targets = samples.targets().iter().map(|it| (it.location, Callee::Named(it.name)));
            let contexts = self.context_calls.remove(&name).unwrap_or_default();
            let shape = Shape::new(records.chain(targets).chain(contexts));
            Some(Rc::new(Profiled {
                shape,
                checksum: samples.checksum,
                has_samples: samples.total > 0,
            }))
        });
        shape.clone()
    }

    /// The code of several names together.
    pub fn sum(&mut self, names: impl Iterator<Item = Name<'a>>) -> Option<Rc<Profiled<'a>>> {
        names.filter_map(|name| self.get(name)).reduce(|first, next| {
            let shape = Shape::new(first.shape.sites().chain(next.shape.sites()));
            Rc::new(Profiled {
                shape,
                checksum: first.checksum,
                has_samples: first.has_samples || next.has_samples,
            })
        })
    }
}

/// The module's functions under any symbol that they may have had, and all that those call.
fn read_neighbourhood<'a>(
    file: &'a ProfileFile,
    functions: &[SourceFunction<'a>],
) -> Result<Profile<'a>, Error> {
    let families = FxHashSet::from_iter(functions.iter().map(|it| rough_family(it.symbol)));
    let is_related =
        |name: &Name| name.text().is_some_and(|it| families.contains(rough_family(it)));
    let own = functions.iter().map(|function| Name::Text(function.symbol));
    let near = file.load_names(own.chain(file.names().filter(is_related)), None)?;
    file.load_names(near.names(), None)
}
