//! The distribution of a profile's counts, from which LLVM derives its hot and cold thresholds.

use rustc_hash::FxHashMap;

use crate::flatten::Occurrences;
use crate::name_table::NameTable;
use crate::table::Table;
use crate::{Attributes, Record, Store};

/// Cutoffs are in millionths of the total count.
const SCALE: u128 = 1_000_000;

const CUTOFFS: [u32; 16] = [
    10_000, 100_000, 200_000, 300_000, 400_000, 500_000, 600_000, 700_000, 800_000, 900_000,
    950_000, 990_000, 999_000, 999_900, 999_990, 999_999,
];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub total_count: u64,
    pub max_count: u64,
    pub max_function_count: u64,
    pub num_counts: u64,
    pub num_functions: u64,
    /// Whether the profile covers only part of the program.
    pub partial: bool,
    pub entries: Vec<SummaryEntry>,
}

/// The `num_counts` counts of at least `min_count` make up `cutoff` millionths of the total.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SummaryEntry {
    pub cutoff: u32,
    pub min_count: u64,
    pub num_counts: u64,
}

impl Summary {
    /// Summarizes a profile that has functions with these head counts, and these counts at all
    /// its locations.
    pub fn of_counts(
        heads: impl IntoIterator<Item = u64>,
        counts: impl IntoIterator<Item = u64>,
    ) -> Self {
        let mut builder = SummaryBuilder::default();
        heads.into_iter().for_each(|head| builder.add_function(head));
        counts.into_iter().for_each(|count| builder.add_count(count));
        builder.finish(Overflow::Widen)
    }

    /// Summarizes the profiles as they stand.
    pub(crate) fn of(table: &Table, overflow: Overflow) -> Self {
        let mut builder = SummaryBuilder::new(table);
        let mut pending = Vec::new();
        for root in table.roots() {
            let root = &table[table.root_node(root)];
            builder.add_function(root.head);
            pending.push(root);
            while let Some(node) = pending.pop() {
                builder.add_records(table.records(node));
                let children = table.children(node).iter().map(|child| &table[child.node]);
                pending.extend(children.filter(|child| is_counted(child.attributes())));
            }
        }
        builder.finish(overflow)
    }

    /// Summarizes a context-sensitive table, with the contexts of each function merged.
    pub(crate) fn contextless(table: &Table, names: &NameTable, overflow: Overflow) -> Self {
        let occurrences = Occurrences::new(table, true);
        let mut builder = SummaryBuilder::new(table);
        let mut store = Store::new(true);
        let mut pending = Vec::new();
        for name in occurrences.names() {
            store.clear();
            if let Some(root) = occurrences.flatten(name, table, names, &mut store) {
                builder.add_function(store[root].head);
                pending.push(root);
            }
            while let Some(id) = pending.pop() {
                builder.add_records(store[id].records().iter().copied());
                let children = store[id].instances().iter().map(|instance| instance.samples);
                pending.extend(children.filter(|&child| is_counted(store[child].attributes)));
            }
        }
        builder.finish(overflow)
    }

    /// Whether the counts are large enough for their sum to have passed 64 bits.
    pub fn may_have_wrapped(&self) -> bool {
        self.max_count.checked_mul(self.num_counts).is_none()
    }
}

/// What happens to a sum that overflows 64 bits.
#[derive(Clone, Copy)]
pub(crate) enum Overflow {
    /// As in LLVM.
    Wrap,
    /// The cutoffs go by the true sum, and the total is the largest that fits.
    Widen,
}

impl Overflow {
    fn add(self, sum: u128, count: u64, frequency: u64) -> u128 {
        let sum = sum + u128::from(count) * u128::from(frequency);
        match self {
            Self::Wrap => sum & u128::from(u64::MAX),
            Self::Widen => sum,
        }
    }
}

/// An instance that was copied into its function's own profile is counted there.
fn is_counted(instance: Attributes) -> bool {
    !instance.contains(Attributes::DUPLICATED_INTO_BASE)
}

#[derive(Default)]
struct SummaryBuilder {
    summary: Summary,
    /// How often each count occurs. Most are small, and index a list directly.
    small: Vec<u32>,
    large: FxHashMap<u64, u32>,
}

impl SummaryBuilder {
    fn new(table: &Table) -> Self {
        let small = vec![0; table.roots().len().min(1 << 16)];
        Self { summary: Summary::default(), small, large: FxHashMap::default() }
    }

    fn add_function(&mut self, head: u64) {
        self.summary.num_functions += 1;
        self.summary.max_function_count = self.summary.max_function_count.max(head);
    }

    fn add_records(&mut self, records: impl Iterator<Item = Record>) {
        records.for_each(|record| self.add_count(record.count));
    }

    #[inline]
    fn add_count(&mut self, count: u64) {
        match usize::try_from(count).ok().and_then(|count| self.small.get_mut(count)) {
            Some(frequency) => *frequency += 1,
            None => *self.large.entry(count).or_default() += 1,
        }
    }

    fn finish(self, overflow: Overflow) -> Summary {
        let Self { mut summary, small, large } = self;
        let seen = (0..).zip(small).filter(|&(_, frequency)| frequency > 0).chain(large);
        let mut frequencies: Vec<_> = seen.map(|(count, it)| (count, u64::from(it))).collect();
        frequencies.sort_unstable_by_key(|&(count, _)| count);
        let mut total = 0;
        for &(count, frequency) in &frequencies {
            total = overflow.add(total, count, frequency);
            summary.max_count = count;
            summary.num_counts += frequency;
        }
        summary.total_count = total.try_into().unwrap_or(u64::MAX);

        let (mut sum, mut min_count, mut num_counts) = (0, 0, 0);
        for cutoff in CUTOFFS {
            let goal = total * u128::from(cutoff) / SCALE;
            while sum < goal
                && let Some((count, frequency)) = frequencies.pop()
            {
                sum = overflow.add(sum, count, frequency);
                min_count = count;
                num_counts += frequency;
            }
            summary.entries.push(SummaryEntry { cutoff, min_count, num_counts });
        }
        summary
    }
}
