use fastrand::Rng;

use super::{Cost, Network, Segment};
use crate::testing::for_seeds;

fn random_curve(rng: &mut Rng, widest: u64) -> Vec<Segment> {
    let (mut end, mut unit_cost) = (0, rng.i128(-9..4));
    let segment = |_| {
        end += rng.u64(1..=widest);
        unit_cost += rng.i128(0..4);
        Segment { end, unit_cost }
    };
    (0..3).map(segment).collect()
}

/// Has self-loops, parallel arcs and many ties.
fn random_network(rng: &mut Rng, max_nodes: u32) -> Network {
    let (nodes, widest) = (rng.u32(1..=max_nodes), [1, 3, 1000, u64::MAX / 3][rng.usize(..4)]);
    let mut network = Network::default();
    for node in 1..nodes {
        network.add(rng.u32(..node), node, random_curve(rng, widest));
    }
    for _ in 0..rng.u32(..3 * nodes) {
        network.add(rng.u32(..nodes), rng.u32(..nodes), random_curve(rng, widest));
    }
    network
}

/// With convex costs, a circulation is optimal if one more unit round any cycle costs no less.
fn assert_optimal(network: &Network, flows: &[u64]) {
    let mut balances = vec![0; network.node_count()];
    let mut moves: Vec<(usize, usize, Cost)> = Vec::new();
    for (arc, &flow) in flows.iter().enumerate() {
        let [tail, head] = network.ends[arc].map(|node| node as usize);
        balances[tail] -= i128::from(flow);
        balances[head] += i128::from(flow);
        let curve = &network.curves[arc];
        let below = curve.iter().find(|segment| segment.end >= flow).expect("within capacity");
        moves.extend((flow > 0).then_some((head, tail, -below.unit_cost)));
        moves.extend(curve.iter().find(|s| s.end > flow).map(|s| (tail, head, s.unit_cost)));
    }
    assert!(balances.iter().all(|&balance| balance == 0), "flow is not conserved");

    let mut distances = vec![0; balances.len()];
    let settles = (0..=distances.len()).any(|_| {
        let before = distances.clone();
        for &(from, to, cost) in &moves {
            distances[to] = distances[to].min(distances[from] + cost);
        }
        distances == before
    });
    assert!(settles, "a cycle would lower the cost");
}

#[test]
fn a_cycle_fills_while_it_pays() {
    let segment = |end, unit_cost| Segment { end, unit_cost };
    let mut network = Network::default();
    network.add(0, 1, [segment(4, -5), segment(7, -3), segment(20, -1)]);
    network.add(1, 0, [segment(100, 2)]);
    assert_eq!(network.solve(), [7, 7]);
}

#[test]
fn the_circulation_is_optimal() {
    for (seeds, max_nodes) in [(1000, 20), (30, 300)] {
        for_seeds(seeds, |rng| {
            let network = random_network(rng, max_nodes);
            assert_optimal(&network, &network.solve());
        });
    }
}
