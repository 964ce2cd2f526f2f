//! A module's own, editable copy of the samples that it uses.

use std::cell::Cell;
use std::mem;
use std::ops::{Index, IndexMut};

use crate::name_table::{NameId, NameTable};
use crate::samples::{estimate_head, leading_instances};
use crate::table::{NodeIndex, Table};
use crate::{Instance, Location, Name, Record, Samples, SamplesId, Target, counts};

/// An arena of [`Samples`], in which instances refer to each other by id.
#[derive(Clone, Debug)]
pub struct Store<'p> {
    slots: Vec<Slot<'p>>,
    context_sensitive: bool,
    merges: Option<Vec<Merge>>,
    tracks_witnesses: bool,
}

/// The records of `source` were added to those of `destination`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Merge {
    pub destination: SamplesId,
    pub source: SamplesId,
}

#[derive(Clone, Debug)]
struct Slot<'p> {
    samples: Samples<'p>,
    parent: Option<SamplesId>,
    /// Whether the next merge into this slot also copies the source's name and attributes.
    blank: bool,
    /// The head estimate, cached because a query at each level of deep inlining would otherwise
    /// take quadratic time. It is cleared whenever an estimate that it depends on is.
    estimate: Cell<Option<u64>>,
    /// For each location, the entries of those merged copies that had a record of it. It is empty
    /// until the first merge.
    witnesses: Vec<Record>,
}

impl<'p> Store<'p> {
    pub(crate) fn new(context_sensitive: bool) -> Self {
        Self { slots: Vec::new(), context_sensitive, merges: None, tracks_witnesses: false }
    }

    pub(crate) fn clear(&mut self) {
        self.slots.clear();
    }

    /// Adds samples without counts. The first merge into them sets their name and attributes.
    pub fn add_empty(&mut self, name: Name<'p>) -> SamplesId {
        self.push(Samples::empty(name), None)
    }

    fn push(&mut self, samples: Samples<'p>, parent: Option<SamplesId>) -> SamplesId {
        let id = SamplesId(self.slots.len() as u32);
        let (estimate, witnesses) = (Cell::new(None), Vec::new());
        self.slots.push(Slot { samples, parent, blank: true, estimate, witnesses });
        id
    }

    /// Copies a node of `table`, with everything under it.
    pub(crate) fn import(
        &mut self,
        table: &Table,
        names: &'p NameTable,
        node: NodeIndex,
    ) -> SamplesId {
        let id = self.add_empty(Name::Text(b""));
        self.overwrite(id, table, names, node);
        id
    }

    /// Replaces `id` by a copy of a node of `table`.
    pub(crate) fn overwrite(
        &mut self,
        id: SamplesId,
        table: &Table,
        names: &'p NameTable,
        node: NodeIndex,
    ) {
        let mut pending = Vec::new();
        let mut next = Some((id, node));
        while let Some((id, index)) = next {
            let node = &table[index];
            let mut samples = Samples {
                total: node.total,
                head: node.head,
                checksum: node.checksum,
                attributes: node.attributes(),
                from_file: true,
                records: table.records(node).collect(),
                ..Samples::empty(names.get(node.name))
            };
            samples.targets.extend(table.calls(node).iter().map(|call| call.target(names)));
            samples.targets.sort_unstable_by_key(<Target<'p> as counts::Counted>::key);
            samples.instances.extend(table.children(node).iter().map(|child| {
                let name = names.get(child.name);
                let samples = self.push(Samples::empty(name), Some(id));
                pending.push((samples, child.node));
                Instance { location: child.location, name, samples }
            }));
            samples.instances.sort_unstable_by_key(instance_key);
            self[id] = samples;
            self.slots[id.index()].blank = node.name == NameId::NAMELESS;
            next = pending.pop();
        }
    }

    /// Estimates how often the function or instance was entered.
    pub fn head_estimate(&self, id: SamplesId) -> u64 {
        let known = |id: SamplesId| self.slots[id.index()].estimate.get();
        let mut pending = Vec::new();
        loop {
            if let Some(estimate) = known(id) {
                return estimate;
            }
            let current = pending.last().copied().unwrap_or(id);
            let samples = &self[current];
            let estimate = if self.context_sensitive && samples.head > 0 {
                samples.head
            } else {
                let first = samples.records.first().copied();
                let leading = leading_instances(first, &samples.instances, |it| it.location);
                let leading = leading.iter().map(|instance| instance.samples);
                let waiting = pending.len();
                pending.extend(leading.clone().filter(|&child| known(child).is_none()));
                if pending.len() > waiting {
                    continue;
                }
                estimate_head(samples.total, first, leading.filter_map(known))
            };
            self.slots[current.index()].estimate.set(Some(estimate));
            pending.pop();
        }
    }

    /// Marks `id` and everything under it as synthetic.
    ///
    /// Samples that are synthetic already are not entered: instances that a merge creates take
    /// the mark from their parent.
    pub fn mark_synthetic(&mut self, id: SamplesId) {
        let mut pending = vec![id];
        while let Some(id) = pending.pop() {
            let samples = &mut self.slots[id.index()].samples;
            if !mem::replace(&mut samples.synthetic, true) {
                pending.extend(samples.instances.iter().map(|instance| instance.samples));
            }
        }
    }

    /// Moves the records, targets and instances of one level. No two locations may become one.
    pub fn relocate(&mut self, id: SamplesId, place: impl Fn(Location) -> Location) {
        let Samples { records, targets, instances, .. } = &mut self[id];
        records.iter_mut().for_each(|record| record.location = place(record.location));
        targets.iter_mut().for_each(|target| target.location = place(target.location));
        instances.iter_mut().for_each(|instance| instance.location = place(instance.location));
        // Being stable, these keep the names at one location in order.
        records.sort_by_key(|record| record.location);
        targets.sort_by_key(|target| target.location);
        instances.sort_by_key(|instance| instance.location);
    }

    /// The merges, at every level, since the last call. Recording starts with the first call.
    pub fn take_merges(&mut self) -> Vec<Merge> {
        self.merges.replace(Vec::new()).unwrap_or_default()
    }

    /// From here on, merges keep what [`Self::is_fragment`] needs. The locations must be probes,
    /// the first of which counts the entries.
    pub fn track_witnesses(&mut self) {
        self.tracks_witnesses = true;
    }

    /// Whether the count at `location` comes from copies that had under half of the entries.
    ///
    /// In the other copies, the optimizer had removed that probe. The block may have run there all
    /// the same, so the sum says little.
    pub fn is_fragment(&self, id: SamplesId, location: Location) -> bool {
        let witnesses = &self.slots[id.index()].witnesses;
        let found = witnesses.binary_search_by_key(&location, |it| it.location);
        found.is_ok_and(|index| witnesses[index].count < witnesses[0].count / 2)
    }

    fn witnesses(&self, id: SamplesId) -> Vec<Record> {
        let Slot { samples: Samples { records, .. }, witnesses, .. } = &self.slots[id.index()];
        match witnesses.is_empty() {
            true => records.iter().map(|&it| Record { count: records[0].count, ..it }).collect(),
            false => witnesses.clone(),
        }
    }

    /// Adds `source` to `destination`, instances included. Wherever two checksums conflict, that
    /// level and all under it are left alone.
    ///
    /// `place` is given the destination at each level, and says where in it an instance of the
    /// source belongs. Records stay at their own locations.
    ///
    /// The source may lie inside the destination, and so grow while it is read. As in LLVM, the
    /// walk then also visits those new instances that sort after the one it is at. It still ends,
    /// since each level grows only from deeper ones.
    pub fn merge(
        &mut self,
        destination: SamplesId,
        source: SamplesId,
        place: impl Fn(&Samples<'p>, Location) -> Location,
    ) {
        let mut levels = Vec::new();
        if self.merge_level(destination, source) && !self[source].instances.is_empty() {
            levels.push((destination, source, None));
        }
        while let Some((destination, source, last)) = levels.last_mut() {
            let instances = &self[*source].instances;
            let next = instances.partition_point(|it| Some(instance_key(it)) <= *last);
            let Some(&instance) = instances.get(next) else {
                levels.pop();
                continue;
            };
            *last = Some(instance_key(&instance));
            let location = place(&self[*destination], instance.location);
            let child = self.ensure_instance(*destination, location, instance.name);
            if self.merge_level(child, instance.samples) {
                levels.push((child, instance.samples, None));
            }
        }
    }

    /// Adds one level of `source` to `sum`, as if its instances had been calls.
    pub fn add_outlined(&mut self, sum: SamplesId, source: SamplesId) {
        let Samples {
            mut total, checksum, attributes, mut records, mut targets, instances, ..
        } = self[source].clone();
        for Instance { location, name, samples } in instances {
            let count = self.head_estimate(samples);
            records.push(Record { location, count });
            targets.push(Target { location, name, count });
            total = total.saturating_sub(self[samples].total).wrapping_add(count);
        }
        if mem::take(&mut self.slots[sum.index()].blank) {
            (self[sum].checksum, self[sum].attributes) = (checksum, attributes);
        }
        counts::sort_and_merge(&mut records, 0);
        counts::sort_and_merge(&mut targets, 0);
        counts::add_all(&mut self[sum].records, records);
        counts::add_all(&mut self[sum].targets, targets);
        self[sum].total = self[sum].total.saturating_add(total);
        self[sum].head = self.head_estimate(sum);
    }

    /// Merges all but the instances. Returns false if the checksums forbid it.
    fn merge_level(&mut self, destination: SamplesId, source: SamplesId) -> bool {
        let Samples { name, total, head, checksum, attributes, .. } = self[source];
        if mem::take(&mut self.slots[destination.index()].blank) {
            self[destination].name = name;
            self[destination].attributes = attributes;
        }
        if ![0, checksum].contains(&self[destination].checksum) {
            return false;
        }
        let (records, targets) = (self[source].records.clone(), self[source].targets.clone());
        if let Some(merges) = &mut self.merges {
            merges.push(Merge { destination, source });
        }
        if self.tracks_witnesses {
            let mut witnesses = self.witnesses(destination);
            counts::add_all(&mut witnesses, self.witnesses(source));
            self.slots[destination.index()].witnesses = witnesses;
        }
        let sum = &mut self[destination];
        sum.checksum = checksum;
        sum.total = sum.total.saturating_add(total);
        sum.head = sum.head.saturating_add(head);
        counts::add_all(&mut sum.records, records);
        counts::add_all(&mut sum.targets, targets);
        true
    }

    fn ensure_instance(
        &mut self,
        parent: SamplesId,
        location: Location,
        name: Name<'p>,
    ) -> SamplesId {
        match self[parent].instances.binary_search_by_key(&(location, name), instance_key) {
            Ok(index) => self[parent].instances[index].samples,
            Err(index) => {
                let empty = Samples { synthetic: self[parent].synthetic, ..Samples::empty(name) };
                let samples = self.push(empty, Some(parent));
                self[parent].instances.insert(index, Instance { location, name, samples });
                samples
            }
        }
    }
}

fn instance_key<'p>(instance: &Instance<'p>) -> (Location, Name<'p>) {
    (instance.location, instance.name)
}

impl<'p> Index<SamplesId> for Store<'p> {
    type Output = Samples<'p>;

    fn index(&self, id: SamplesId) -> &Samples<'p> {
        &self.slots[id.index()].samples
    }
}

impl<'p> IndexMut<SamplesId> for Store<'p> {
    fn index_mut(&mut self, id: SamplesId) -> &mut Samples<'p> {
        // The caller may change anything, so forget the estimates that rest on these samples.
        let mut slot = &self.slots[id.index()];
        while let (Some(_), Some(parent)) = (slot.estimate.take(), slot.parent) {
            slot = &self.slots[parent.index()];
        }
        &mut self.slots[id.index()].samples
    }
}
