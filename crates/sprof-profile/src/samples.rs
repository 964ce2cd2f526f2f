//! The samples of one function, one calling context or one inlined copy.

use std::fmt;

use crate::Name;

/// A place in a function: lines from its start, or a probe id, and a discriminator.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    pub offset: u32,
    pub discriminator: u32,
}

impl Location {
    pub const fn new(offset: u32, discriminator: u32) -> Self {
        Self { offset, discriminator }
    }

    /// Drops the bits that back-end passes add to a flow-sensitive discriminator.
    pub const fn without_pass_bits(self) -> Self {
        Self::new(self.offset, self.discriminator & 0xff)
    }
}

/// Prints `3` or `3.1`, as text profiles do.
impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.discriminator {
            0 => write!(formatter, "{}", self.offset),
            discriminator => write!(formatter, "{}.{discriminator}", self.offset),
        }
    }
}

/// Identifies a [`Samples`] in its [`Store`](crate::Store).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SamplesId(pub(crate) u32);

impl SamplesId {
    /// A dense index, for side tables.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What the profile generator noted about a context.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attributes(pub(crate) u32);

impl Attributes {
    pub const WAS_INLINED: Self = Self(1);
    pub const SHOULD_BE_INLINED: Self = Self(2);
    pub const DUPLICATED_INTO_BASE: Self = Self(4);

    pub fn bits(self) -> u32 {
        self.0
    }

    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub fn insert(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// How often a location was sampled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record {
    pub location: Location,
    pub count: u64,
}

/// How often the call at a location went to a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target<'p> {
    pub location: Location,
    pub name: Name<'p>,
    pub count: u64,
}

/// A callee that was inlined at a location in the profiled binary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instance<'p> {
    pub location: Location,
    pub name: Name<'p>,
    pub samples: SamplesId,
}

/// The samples of one function, one calling context or one inlined copy.
#[derive(Clone, Debug)]
pub struct Samples<'p> {
    /// For a calling context, the name of its leaf.
    pub name: Name<'p>,
    pub total: u64,
    pub head: u64,
    /// The checksum of the function's control-flow graph, or 0.
    pub checksum: u64,
    pub attributes: Attributes,
    /// Whether the counts were put together by the compiler rather than measured.
    pub synthetic: bool,
    /// False when created by merging or flattening.
    pub from_file: bool,
    pub(crate) records: Vec<Record>,
    pub(crate) targets: Vec<Target<'p>>,
    pub(crate) instances: Vec<Instance<'p>>,
}

impl<'p> Samples<'p> {
    pub(crate) fn empty(name: Name<'p>) -> Self {
        Self {
            name,
            total: 0,
            head: 0,
            checksum: 0,
            attributes: Attributes::default(),
            synthetic: false,
            from_file: false,
            records: Vec::new(),
            targets: Vec::new(),
            instances: Vec::new(),
        }
    }

    /// Sorted by location.
    pub fn records(&self) -> &[Record] {
        &self.records
    }

    /// Sorted by location, then name. Each location also has a record.
    pub fn targets(&self) -> &[Target<'p>] {
        &self.targets
    }

    /// Sorted by location, then name.
    pub fn instances(&self) -> &[Instance<'p>] {
        &self.instances
    }

    pub fn count_at(&self, location: Location) -> Option<u64> {
        let index = self.records.binary_search_by_key(&location, |record| record.location).ok()?;
        Some(self.records[index].count)
    }

    pub fn targets_at(&self, location: Location) -> &[Target<'p>] {
        run_at(&self.targets, location, |target| target.location)
    }

    pub fn instances_at(&self, location: Location) -> &[Instance<'p>] {
        run_at(&self.instances, location, |instance| instance.location)
    }
}

fn run_at<T>(sorted: &[T], wanted: Location, location: impl Fn(&T) -> Location) -> &[T] {
    let rest = &sorted[sorted.partition_point(|item| location(item) < wanted)..];
    &rest[..rest.partition_point(|item| location(item) == wanted)]
}

/// The instances whose head estimates add up to their parent's: those at the parent's lowest
/// location, if it has any there.
pub(crate) fn leading_instances<T>(
    first_record: Option<Record>,
    instances: &[T],
    location: impl Fn(&T) -> Location,
) -> &[T] {
    match instances.first().map(&location) {
        Some(first) if first_record.is_none_or(|record| first <= record.location) => {
            run_at(instances, first, location)
        }
        _ => &[],
    }
}

/// Estimates how often a function was entered, given the estimates of its leading instances.
pub(crate) fn estimate_head(
    total: u64,
    first_record: Option<Record>,
    leading: impl Iterator<Item = u64>,
) -> u64 {
    let count = leading.reduce(u64::wrapping_add).or(first_record.map(|it| it.count)).unwrap_or(0);
    count.max(u64::from(total > 0))
}
