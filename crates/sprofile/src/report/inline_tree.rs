//! Arranges a function's decisions as a tree.

use std::cmp::Reverse;

use sprof_report::Decision;

/// Each decision with its depth, after the one that exposed it. Hotter calls come first.
pub fn walk(decisions: &[Decision]) -> Vec<(usize, &Decision)> {
    let mut roots = Vec::new();
    let mut children = vec![Vec::new(); decisions.len()];
    let mut by_heat: Vec<_> = (0..decisions.len()).collect();
    by_heat.sort_by_key(|&index| (decisions[index].samples, Reverse(index)));
    for index in by_heat {
        // A parent was decided earlier. Ignoring any other keeps a damaged file free of cycles.
        match decisions[index].parent.map(|it| it as usize).filter(|&parent| parent < index) {
            Some(parent) => children[parent].push(index),
            None => roots.push((0, index)),
        }
    }

    let mut pending = roots;
    let mut rows = Vec::with_capacity(decisions.len());
    while let Some((depth, index)) = pending.pop() {
        rows.push((depth, &decisions[index]));
        pending.extend(children[index].iter().map(|&child| (depth + 1, child)));
    }
    rows
}

pub fn outcome(decision: &Decision) -> &'static str {
    match (decision.promoted, decision.inlined) {
        (true, true) => "promoted and inlined",
        (true, false) => "promoted, not inlined",
        (false, true) => "inlined",
        (false, false) => "not inlined",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn walked(calls: &[(&str, Option<u32>, u64)]) -> String {
        let decision = |&(callee, parent, samples): &(&str, _, _)| Decision {
            callee: callee.to_owned(),
            parent,
            samples,
            line: 1,
            function_line: 1,
            promoted: false,
            inlined: true,
            reason: String::new(),
        };
        let decisions: Vec<_> = calls.iter().map(decision).collect();
        walk(&decisions).iter().map(|(depth, it)| format!("{depth}{} ", it.callee)).collect()
    }

    #[test]
    fn children_follow_their_parent_by_heat() {
        let calls = [("a", None, 5), ("b", None, 9), ("c", Some(0), 1), ("d", Some(0), 4)];
        assert_eq!(walked(&calls), "0b 0a 1d 1c ");
    }

    #[test]
    fn impossible_parents_lose_no_decision() {
        assert_eq!(walked(&[("a", Some(1), 0), ("b", Some(0), 0), ("c", Some(9), 0)]), "0a 1b 0c ");
    }
}
