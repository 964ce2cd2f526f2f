//! Replaces each chain of arcs by a single arc. This more than halves a typical network.

use super::network::{Cost, Network, Node, Segment, without_empty};

/// Returns the smaller network, and the arc in it that each of the given one's arcs is part of.
pub(super) fn contract(network: &Network) -> (Network, Vec<usize>) {
    let onward = onward_arcs(network);
    let mut fresh = 0..;
    let numbers: Vec<Option<Node>> =
        onward.iter().map(|arc| if arc.is_none() { fresh.next() } else { None }).collect();

    let mut contracted = Network::default();
    let mut chain_of_arc = vec![0; network.ends.len()];
    let mut sum = CurveSum::default();
    for (first, &[tail, _]) in network.ends.iter().enumerate() {
        let Some(start) = numbers[tail as usize] else { continue };
        let head = |arc: usize| network.ends[arc][1] as usize;
        for arc in std::iter::successors(Some(first), |&arc| onward[head(arc)]) {
            chain_of_arc[arc] = contracted.ends.len();
            sum.add(&network.curves[arc]);
            if let Some(end) = numbers[head(arc)] {
                contracted.add(start, end, sum.take());
            }
        }
    }
    (contracted, chain_of_arc)
}

/// For each node inside a chain, the arc that leaves it.
fn onward_arcs(network: &Network) -> Vec<Option<usize>> {
    let mut degrees = vec![[0; 2]; network.node_count()];
    let mut onward = vec![None; degrees.len()];
    for (arc, &[tail, head]) in network.ends.iter().enumerate() {
        degrees[tail as usize][0] += 1;
        degrees[head as usize][1] += 1;
        onward[tail as usize] = (tail != 0).then_some(arc);
    }
    onward.iter().zip(degrees).map(|(arc, degree)| arc.filter(|_| degree == [1, 1])).collect()
}

/// Adds up cost curves.
#[derive(Default)]
struct CurveSum {
    first_cost: Cost,
    /// Where the unit cost rises and by how much, or with None where a curve ends.
    breakpoints: Vec<(u64, Option<Cost>)>,
}

impl CurveSum {
    fn add(&mut self, curve: &[Segment]) {
        self.first_cost += curve[0].unit_cost;
        self.breakpoints.extend(curve.iter().enumerate().map(|(index, segment)| {
            (segment.end, curve.get(index + 1).map(|next| next.unit_cost - segment.unit_cost))
        }));
    }

    /// Yields the sum, and starts a new one.
    fn take(&mut self) -> impl Iterator<Item = Segment> {
        self.breakpoints.sort_unstable();
        let mut unit_cost = Some(std::mem::take(&mut self.first_cost));
        let segments = self.breakpoints.drain(..).map_while(move |(end, rise)| {
            let segment = Segment { end, unit_cost: unit_cost? };
            unit_cost = rise.map(|rise| segment.unit_cost + rise);
            Some(segment)
        });
        without_empty(segments)
    }
}
