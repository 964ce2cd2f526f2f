//! Finds a hammock: the few blocks between a branch and the point where all its paths meet again.

use std::collections::BTreeSet;

use crate::cfg::{BlockId, Cfg};

/// A larger one is too dear to run whole, as conditional moves would.
const MOST_BLOCKS: usize = 8;

/// The blocks after `start` and before `join`, which has to post-dominate it. There are none if
/// they are too many, or have a loop.
pub fn between(cfg: &Cfg, start: BlockId, join: BlockId) -> Option<BTreeSet<BlockId>> {
    // So few blocks have few paths, and each is followed to its end.
    let (mut paths, mut blocks) = (vec![vec![start]], BTreeSet::new());
    while let Some(path) = paths.pop() {
        for next in
            BTreeSet::from_iter(cfg.successors(*path.last()?)).into_iter().filter(|&&it| it != join)
        {
            blocks.insert(*next);
            if path.contains(next) || blocks.len() > MOST_BLOCKS {
                return None;
            }
            paths.push([&path[..], &[*next]].concat());
        }
    }
    Some(blocks)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cfg::Terminator;

    fn cfg(blocks: impl IntoIterator<Item = Vec<u32>>) -> Cfg {
        let mut cfg = Cfg::default();
        for successors in blocks {
            cfg.push_block(Terminator::Other, successors.into_iter().map(BlockId));
        }
        cfg
    }

    #[test]
    fn nested_choices_are_one_hammock_and_a_loop_is_none() {
        let cfg = cfg([vec![1, 2], vec![4], vec![3, 4], vec![4], vec![0, 5], vec![]]);
        assert_eq!(between(&cfg, BlockId(0), BlockId(4)), Some([1, 2, 3].map(BlockId).into()));
        assert_eq!(between(&cfg, BlockId(4), BlockId(5)), None);
    }

    #[test]
    fn an_arm_with_a_loop_of_its_own_is_none() {
        assert_eq!(between(&cfg([vec![1, 2], vec![1, 2], vec![]]), BlockId(0), BlockId(2)), None);
    }

    #[test]
    fn a_long_arm_is_none() {
        let arm = |length: u32| {
            let join = length + 1;
            let chain = (2..=join).map(|next| vec![next]);
            between(
                &cfg([vec![1, join]].into_iter().chain(chain).chain([vec![]])),
                BlockId(0),
                BlockId(join),
            )
        };
        assert_eq!([arm(8), arm(9)].map(|it| it.map(|blocks| blocks.len())), [Some(8), None]);
    }
}
