//! A function as the code generator finally has it, and what a layout makes of it.

use std::ops::Range;

use xxhash_rust::xxh32::Xxh32;

use crate::{BlockNumber, Shape};

#[derive(Clone, Debug, Default)]
pub struct Block {
    /// Debug information and labels do not count.
    pub has_instructions: bool,
    pub calls: u32,
    /// Positions in [`Function::blocks`].
    pub successors: Vec<u32>,
    pub is_landing_pad: bool,
    /// Something may depend on its distance from another block, so it has to stay in the function's
    /// own section.
    pub is_pinned: bool,
}

/// The entry comes first.
pub struct Function {
    pub blocks: Vec<Block>,
}

/// Together, the two lists have each position in [`Function::blocks`] once.
#[derive(Debug, PartialEq, Eq)]
pub struct Arrangement {
    /// The blocks that stay in the function's own section, in their new order.
    pub hot: Vec<u32>,
    /// The blocks that move to a section for cold code, in their old order.
    pub cold: Vec<u32>,
}

impl Function {
    /// It leaves out the instructions, so a layout outlasts a change of constants or registers.
    pub fn shape(&self) -> Shape {
        let mut hasher = Xxh32::new(0);
        for block in &self.blocks {
            let mut successors = block.successors.clone();
            successors.sort_unstable();
            let counts = [block.has_instructions.into(), block.calls, successors.len() as u32];
            counts.iter().chain(&successors).for_each(|word| hasher.update(&word.to_le_bytes()));
        }
        Shape(hasher.digest())
    }

    /// The number and the position of each block that has instructions.
    pub fn numbered_blocks(&self) -> impl Iterator<Item = (BlockNumber, u32)> {
        let positions = (0..).zip(&self.blocks).filter(|(_, block)| block.has_instructions);
        (0..).map(BlockNumber).zip(positions.map(|(position, _)| position))
    }

    /// Accepts any list of blocks, since it comes from a file.
    pub fn arrange(&self, hot_blocks: &[BlockNumber]) -> Arrangement {
        let mut units = Vec::from_iter(self.units().into_iter().map(Some));
        let mut hot = Vec::new();
        for number in [BlockNumber::ENTRY].iter().chain(hot_blocks) {
            hot.extend(units.get_mut(number.0 as usize).and_then(Option::take).unwrap_or_default());
        }
        let (pinned, rest): (Vec<_>, Vec<_>) =
            units.into_iter().flatten().partition(|unit| self.has(unit, |it| it.is_pinned));
        hot.extend(pinned.into_iter().flatten());
        // The exception table gives all landing pads as offsets from one place.
        let keeps_pads = hot.iter().any(|&position| self.blocks[position as usize].is_landing_pad);
        let (pads, cold): (Vec<_>, Vec<_>) =
            rest.into_iter().partition(|unit| keeps_pads && self.has(unit, |it| it.is_landing_pad));
        hot.extend(pads.into_iter().flatten());
        Arrangement { hot, cold: cold.into_iter().flatten().collect() }
    }

    /// The positions that move together, by block number. An empty block stays before the block
    /// that it falls into, and those at the end of the function stay after the last one.
    fn units(&self) -> Vec<Range<u32>> {
        let mut ends = Vec::from_iter(self.numbered_blocks().map(|(_, position)| position + 1));
        ends.pop();
        ends.push(self.blocks.len() as u32);
        let starts = [0].into_iter().chain(ends.clone());
        starts.zip(ends).map(|(start, end)| start..end).collect()
    }

    fn has(&self, unit: &Range<u32>, property: impl Fn(&Block) -> bool) -> bool {
        self.blocks[unit.start as usize..unit.end as usize].iter().any(property)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is a block: `e` is empty, `l` a landing pad, `p` pinned, and `b` none of those.
    fn function(letters: &str) -> Function {
        let block = |letter| Block {
            has_instructions: letter != 'e',
            is_landing_pad: letter == 'l',
            is_pinned: letter == 'p',
            ..Block::default()
        };
        Function { blocks: letters.chars().map(block).collect() }
    }

    fn arrange(letters: &str, hot_blocks: &[u32]) -> (Vec<u32>, Vec<u32>) {
        let hot_blocks = Vec::from_iter(hot_blocks.iter().copied().map(BlockNumber));
        let Arrangement { hot, cold } = function(letters).arrange(&hot_blocks);
        (hot, cold)
    }

    #[test]
    fn blocks_that_did_not_run_are_split_off_in_their_old_order() {
        assert_eq!(arrange("bbbbb", &[0, 4, 2]), (vec![0, 4, 2], vec![1, 3]));
    }

    #[test]
    fn empty_blocks_move_with_their_neighbours() {
        assert_eq!(arrange("ebbebbe", &[0, 2]), (vec![0, 1, 3, 4], vec![2, 5, 6]));
        assert_eq!(arrange("ee", &[]), (vec![0, 1], vec![]));
    }

    #[test]
    fn pinned_blocks_stay_and_landing_pads_stay_together() {
        assert_eq!(arrange("bplbl", &[0]), (vec![0, 1], vec![2, 3, 4]));
        assert_eq!(arrange("bplbl", &[0, 4]), (vec![0, 4, 1, 2], vec![3]));
    }

    #[test]
    fn any_list_gives_each_block_once_and_the_entry_first() {
        let mut dice = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let length = dice.usize(1..12);
            let letters = (0..length).map(|_| dice.choice(['b', 'b', 'e', 'l', 'p']).unwrap());
            let letters = String::from_iter(letters);
            let list = Vec::from_iter((0..dice.usize(..8)).map(|_| dice.u32(..14)));
            let (hot, cold) = arrange(&letters, &list);
            assert_eq!(hot[0], 0);
            let mut all = [hot, cold].concat();
            all.sort_unstable();
            assert_eq!(all, Vec::from_iter(0..length as u32), "{letters} {list:?}");
        }
    }

    #[test]
    fn the_shape_follows_the_edges_and_not_their_order() {
        let shape = |successors: &[u32]| {
            let mut function = function("bbb");
            function.blocks[0].successors = successors.into();
            function.shape()
        };
        assert_eq!(shape(&[1, 2]), shape(&[2, 1]));
        assert_ne!(shape(&[1, 2]), shape(&[1]));
        // Stored layouts are found by this value.
        assert_eq!(shape(&[1, 2]), Shape(879_216_782));
    }
}
