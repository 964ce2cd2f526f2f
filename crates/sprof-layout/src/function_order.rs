//! Orders functions by call-chain clustering (Ottoni and Maher, CGO 2017).

use crate::graph::{Graph, Link, Node};

/// Functions gain nothing from being neighbours once they span more than this many bytes.
const LARGEST_CLUSTER: u64 = 64 << 10;
/// A cluster does not join a caller's that is so many times colder, which would spread it out.
const LARGEST_DILUTION: f64 = 8.0;

/// From the hottest function down, each takes its cluster to the end of its main caller's.
pub fn order(graph: &Graph) -> Vec<usize> {
    let functions = 0..graph.nodes.len();
    let mut members = Vec::from_iter(functions.clone().map(|function| vec![function]));
    let (mut cluster_of, mut sums) = (Vec::from_iter(functions), graph.nodes.clone());
    let main_calls = main_calls(graph);
    for callee in graph.hottest_first(members.iter().cloned()) {
        let Some(call) = main_calls[callee] else { continue };
        let (front, back) = (cluster_of[call.from], cluster_of[callee]);
        let sum = Node::of_all([sums[front], sums[back]]);
        let is_worthwhile = sum.size <= LARGEST_CLUSTER
            && sum.count * LARGEST_DILUTION >= sums[front].count.max(sums[back].count);
        if front != back && is_worthwhile {
            let moved = std::mem::take(&mut members[back]);
            moved.iter().for_each(|&function| cluster_of[function] = front);
            members[front].extend(moved);
            sums[front] = sum;
        }
    }
    graph.hottest_first(members.into_iter())
}

/// The most frequent call to each function.
fn main_calls(graph: &Graph) -> Vec<Option<Link>> {
    let mut calls = vec![None::<Link>; graph.nodes.len()];
    for &call in &graph.links {
        if calls[call.to].is_none_or(|other| other.count < call.count) {
            calls[call.to] = Some(call);
        }
    }
    calls
}

#[cfg(test)]
mod tests {
    use super::*;

    fn order_of(nodes: &[(u64, f64)], calls: &[(usize, usize, f64)]) -> Vec<usize> {
        let nodes = nodes.iter().map(|&(size, count)| Node { size, count }).collect();
        let links = calls.iter().map(|&(from, to, count)| Link { from, to, count }).collect();
        order(&Graph { nodes, links })
    }

    #[test]
    fn a_function_follows_its_main_caller() {
        let nodes = [(100, 10.0), (100, 30.0), (100, 40.0), (100, 25.0)];
        assert_eq!(order_of(&nodes, &[(0, 2, 10.0), (1, 2, 30.0), (2, 1, 1.0)]), [1, 2, 3, 0]);
    }

    #[test]
    fn a_hot_function_does_not_join_a_large_cold_caller() {
        assert_eq!(order_of(&[(10_000, 1.0), (100, 1000.0)], &[(0, 1, 1.0)]), [1, 0]);
    }
}
