use fastrand::Rng;

use super::augment::Augmenter;
use super::dag::{Dag, DagArc};
use super::maximize;
use super::model::Model;
use super::network::{ArcId, Network, Node, SINK, SOURCE, UNBOUNDED};
use crate::cfg::{Cfg, Edges};
use crate::inference::Options;
use crate::inference::function::FlowFunction;
use crate::testing::{extreme_samples, for_seeds, random_cfg, random_samples};

fn network_of(cfg: &Cfg, sampled: &[Option<u64>]) -> Network {
    Model::new(&FlowFunction::new(cfg, &Edges::new(cfg), sampled), &Options::default()).network
}

fn random_network(rng: &mut Rng, max_blocks: u32) -> Network {
    let cfg = random_cfg(rng, max_blocks);
    network_of(&cfg, &random_samples(rng, &cfg))
}

fn residuals(network: &Network) -> Vec<u64> {
    (0..network.arc_count() as ArcId).map(|arc| network.residual(arc)).collect()
}

/// A flow is optimal if it empties the source and no cycle of open arcs has a negative cost.
fn assert_optimal(network: &Network) {
    assert!(network.arcs_from(SOURCE).all(|(arc, _)| network.residual(arc) == 0));
    let mut distances = vec![0; network.node_count()];
    let settles = (0..=network.node_count()).any(|_| {
        let before = distances.clone();
        for id in (0..network.arc_count() as ArcId).filter(|&id| network.residual(id) > 0) {
            let (tail, arc) = (network.tail(id) as usize, network.arc(id));
            let head = arc.head as usize;
            distances[head] = distances[head].min(distances[tail] + arc.cost());
        }
        distances == before
    });
    assert!(settles, "a cycle would lower the cost");
}

#[test]
fn the_flow_is_optimal_wherever_the_budget_ends() {
    for_seeds(500, |rng| {
        let mut network = random_network(rng, 30);
        maximize(&mut network, rng.bool(), [0, 3, 10, usize::MAX][rng.usize(..4)]);
        assert_optimal(&network);
    });
}

#[test]
fn extreme_counts_are_solved_past_the_budget() {
    for_seeds(200, |rng| {
        let cfg = random_cfg(rng, 30);
        let mut network = network_of(&cfg, &extreme_samples(rng, &cfg));
        maximize(&mut network, rng.bool(), 20);
        assert_optimal(&network);
    });
}

#[test]
fn shortcuts_change_no_flow() {
    for_seeds(300, |rng| {
        let (max_blocks, evenly) = ([10, 30, 120][rng.usize(..3)], rng.u8(..4) > 0);
        let mut expected = random_network(&mut rng.clone(), max_blocks);
        let mut network = random_network(rng, max_blocks);
        maximize_plainly(&mut expected, evenly);
        maximize(&mut network, evenly, usize::MAX);
        assert_eq!(residuals(&network), residuals(&expected));
    });
}

/// Runs every search to its end, and explores the whole network in every round.
fn maximize_plainly(network: &mut Network, evenly: bool) {
    let mut augmenter = Augmenter::new(network);
    while let Some((distances, path)) = search_plainly(network) {
        while let bottleneck @ 1.. = network.bottleneck(&path, UNBOUNDED) {
            let dag = PlainDagSearch::find(network, &distances, (bottleneck / 2).max(1));
            if !(evenly && augmenter.augment(network, &dag)) {
                network.saturate(&path, UNBOUNDED);
                break;
            }
        }
    }
}

fn search_plainly(network: &Network) -> Option<(Vec<i64>, Vec<ArcId>)> {
    let mut distances = vec![i64::MAX; network.node_count()];
    let mut parents = vec![None; network.node_count()];
    distances[SOURCE as usize] = 0;
    let mut queue = vec![SOURCE];
    while !queue.is_empty() {
        let node = queue.remove(0);
        if distances[node as usize] > distances[SINK as usize] {
            continue;
        }
        for (id, arc) in network.arcs_from(node).filter(|&(id, _)| network.residual(id) > 0) {
            let distance = distances[node as usize] + arc.cost();
            if distance < distances[arc.head as usize] {
                distances[arc.head as usize] = distance;
                parents[arc.head as usize] = Some(id);
                if !queue.contains(&arc.head) {
                    queue.push(arc.head);
                }
            }
        }
    }
    let previous = |&arc: &ArcId| parents[network.tail(arc) as usize];
    let path = std::iter::successors(Some(parents[SINK as usize]?), previous).collect();
    Some((distances, path))
}

struct PlainDagSearch {
    usable: Vec<Vec<(ArcId, Node)>>,
    entries: Vec<u32>,
    on_path: Vec<bool>,
    positions: Vec<Option<u32>>,
    dag: Dag,
}

impl PlainDagSearch {
    fn find(network: &Network, distances: &[i64], min_residual: u64) -> Dag {
        let count = network.node_count();
        let distance = |node: Node| distances[node as usize];
        let usable_from = |tail: Node| {
            let arcs = network.arcs_from(tail).filter(|&(id, arc)| {
                tail != SINK
                    && arc.head != SOURCE
                    && distance(tail).max(distance(arc.head)) <= distance(SINK)
                    && distance(tail) + arc.cost() == distance(arc.head)
                    && network.residual(id) >= min_residual
            });
            arcs.map(|(id, arc)| (id, arc.head)).collect()
        };
        let mut dag_search = Self {
            usable: (0..count as Node).map(usable_from).collect(),
            entries: vec![0; count],
            on_path: vec![false; count],
            positions: vec![None; count],
            dag: Dag::default(),
        };
        dag_search.visit(SOURCE as usize);
        dag_search.dag
    }

    /// Returns whether the node is accepted.
    fn visit(&mut self, node: usize) -> bool {
        if self.positions[node].is_some() || self.on_path[node] || self.entries[node] == 10 {
            return self.positions[node].is_some();
        }
        self.entries[node] += 1;
        self.on_path[node] = true;
        let arcs = self.usable[node].clone();
        let mut accepted = node == SINK as usize;
        arcs.iter().for_each(|&(_, head)| accepted |= self.visit(head as usize));
        self.on_path[node] = false;
        if accepted {
            let dag_arc = |(arc, head)| Some(DagArc { arc, head: self.positions[head as usize]? });
            self.dag.push(arcs.into_iter().filter_map(dag_arc));
            self.positions[node] = Some(self.dag.len() as u32 - 1);
        }
        accepted
    }
}
