//! Maps the machine code of a function to places in its source, for lines and probes alike.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;
use sprof_profile::Location;
use sprof_writer::{Name, Samples};

/// The function itself, or a callee that was inlined into it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ScopeId(u32);

impl ScopeId {
    pub const OUTERMOST: Self = Self(0);
}

#[derive(Clone)]
struct Scope {
    parent: ScopeId,
    call: Location,
    name: Name,
    checksum: u64,
}

/// An instruction or a probe.
#[derive(Clone, Copy)]
pub struct Point {
    pub address: u64,
    pub scope: ScopeId,
    pub location: Location,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// `copies` is how many turns of an unrolled or vectorized loop one execution stands for.
    Instruction {
        size: u8,
        copies: u16,
    },
    BlockProbe,
    CallProbe,
}

/// The location of the probe at a function's entry.
pub const ENTRY_PROBE: Location = Location::new(1, 0);

#[derive(Clone)]
pub struct Body {
    /// Each comes after its parent.
    scopes: Vec<Scope>,
    scope_ids: FxHashMap<(ScopeId, Location, Name), ScopeId>,
    /// In the order of their addresses, once `sort` has run.
    pub points: Vec<Point>,
    /// Whether the linker has dropped this function's own code in favour of a twin's.
    pub was_folded: bool,
}

impl Body {
    pub fn new(name: Name, checksum: u64) -> Self {
        let scope = Scope { parent: ScopeId::OUTERMOST, call: Location::default(), name, checksum };
        let (scope_ids, points) = Default::default();
        Self { scopes: vec![scope], scope_ids, points, was_folded: false }
    }

    pub fn name(&self) -> &Name {
        &self.scopes[0].name
    }

    pub fn checksum(&self) -> u64 {
        self.scopes[0].checksum
    }

    pub fn has_inlinees(&self) -> bool {
        self.scopes.len() > 1
    }

    /// Copies of one call site share a scope.
    pub fn inlinee(
        &mut self,
        parent: ScopeId,
        call: Location,
        name: &Name,
        checksum: u64,
    ) -> ScopeId {
        *self.scope_ids.entry((parent, call, name.clone())).or_insert_with(|| {
            self.scopes.push(Scope { parent, call, name: name.clone(), checksum });
            ScopeId(self.scopes.len() as u32 - 1)
        })
    }

    pub fn sort(&mut self) {
        self.points.sort_by_key(|point| point.address);
    }

    /// The last point that can be a call, and lies before `end`.
    pub fn call_before(&self, end: u64) -> Option<&Point> {
        let before = &self.points[..self.points.partition_point(|point| point.address < end)];
        before.iter().rev().find(|point| point.role != Role::BlockProbe)
    }

    /// The function and id of each block probe in that code, or else of the last one before it.
    pub fn block_probes_for(&self, code: RangeInclusive<u64>) -> Vec<(&Name, u32)> {
        let before = &self.points[..self.points.partition_point(|it| it.address <= *code.end())];
        let mut probes = before.iter().rev().filter(|it| it.role == Role::BlockProbe);
        let last = probes.next();
        let all = last.into_iter().chain(probes.take_while(|it| code.contains(&it.address)));
        all.map(|it| (&self.scopes[it.scope.0 as usize].name, it.location.offset)).collect()
    }

    /// The function and id of each probe that may have come last before a call in the unoptimized
    /// code. If the last one here was inlined, that is the probe of a call. A call that has a probe
    /// of its own gives none.
    pub fn probes_before_bare_call(&self, call: u64) -> BTreeSet<(Name, u32)> {
        let before = &self.points[..self.points.partition_point(|it| it.address <= call)];
        let last = before.chunk_by(|a, b| a.address == b.address).next_back().unwrap_or_default();
        let is_bare = !last.iter().any(|it| it.address == call && it.role == Role::CallProbe);
        let is_probe = |it: &&Point| !matches!(it.role, Role::Instruction { .. });
        let stacks = last.iter().filter(|_| is_bare).filter(is_probe);
        stacks.flat_map(|it| self.inline_stack(it)).map(|(name, at)| (name, at.offset)).collect()
    }

    /// The function and location of a point, then those of each call that it was inlined through.
    pub fn inline_stack(&self, point: &Point) -> impl Iterator<Item = (Name, Location)> {
        let outer = |&(id, _): &(ScopeId, Location)| {
            let scope = &self.scopes[id.0 as usize];
            (id != ScopeId::OUTERMOST).then_some((scope.parent, scope.call))
        };
        std::iter::successors(Some((point.scope, point.location)), outer)
            .map(|(id, location)| (self.scopes[id.0 as usize].name.clone(), location))
    }

    /// `executions` tells how often an address ran. Each call has its address, callee and count.
    ///
    /// Code that did not run gets a count of 0, which tells the compiler that it is cold.
    pub fn samples(&self, executions: impl Fn(u64) -> u64, calls: &[(u64, Name, u64)]) -> Samples {
        let new = |scope: &Scope| Samples { checksum: scope.checksum, ..Samples::default() };
        let mut all = Vec::from_iter(self.scopes.iter().map(new));
        for point in &self.points {
            count(&mut all[point.scope.0 as usize], point, executions(point.address));
        }
        for (address, callee, count) in calls {
            if let Some(point) = self.call_before(address + 1).filter(|it| it.address == *address) {
                let record = all[point.scope.0 as usize].record(point.location);
                record.add_target(callee.clone(), *count);
                // Like `llvm-profgen`, this raises the count to that of the calls only outside
                // inlined code.
                if point.scope == ScopeId::OUTERMOST {
                    record.count = record.count.max(record.targets.values().sum());
                }
            }
        }
        for (index, scope) in self.scopes.iter().enumerate().skip(1).rev() {
            let inlinee = std::mem::take(&mut all[index]);
            if !inlinee.records.is_empty() || !inlinee.inlinees.is_empty() {
                let parent = &mut all[scope.parent.0 as usize];
                parent.total = parent.total.saturating_add(inlinee.total);
                parent.inlinees.insert((scope.call, scope.name.clone()), inlinee);
            }
        }
        all.swap_remove(0)
    }
}

/// Counts as `llvm-profgen` does, since LLVM's thresholds for inlining are tuned to that.
fn count(samples: &mut Samples, point: &Point, executions: u64) {
    let count = &mut samples.record(point.location).count;
    let weight = match point.role {
        Role::Instruction { size, copies } => {
            *count = executions.saturating_mul(copies.into()).max(*count);
            executions.saturating_mul(size.into())
        }
        Role::BlockProbe | Role::CallProbe => {
            *count = count.saturating_add(executions);
            executions
        }
    };
    samples.total = samples.total.saturating_add(weight);
}
