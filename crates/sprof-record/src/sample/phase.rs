//! Sorts traces into kinds of work, each of which has a speed of its own.

use rustc_hash::FxHashMap;
use sprof_symbolize::Place;
use sprof_weigh::Phase;

use super::layout::Layout;
use crate::x86_64::replay::{Block, Step};

/// How many steps of a trace are looked at to name its phase.
const PHASE_VOTES: usize = 512;

/// Traces that spend most of their steps in the same block are taken to run at the same speed.
#[derive(Default)]
pub struct Phases(FxHashMap<Place, Phase>);

impl Phases {
    pub fn of(&mut self, trace: &[Step], blocks: &[Block], layout: &Layout) -> Option<Phase> {
        let mut random = fastrand::Rng::with_seed(trace.len() as u64);
        let votes = (0..PHASE_VOTES).map_while(|_| random.choice(trace));
        let mut votes: Vec<usize> = votes.map(|step| step.block.index()).collect();
        votes.sort_unstable();
        let most = votes.chunk_by(usize::eq).map(<[_]>::len).max()?;
        // The blocks of one loop are about level, and chance must not choose among them.
        let leaders = votes.chunk_by(usize::eq).filter(|votes| 3 * votes.len() >= 2 * most);
        let address = leaders.map(|votes| blocks[votes[0]].start).min()?;
        // The place in its file is the same in every process.
        let place = layout.place(address).unwrap_or(Place { address, ..Place::default() });
        let next = Phase(self.0.len() as u32);
        Some(*self.0.entry(place).or_insert(next))
    }
}
