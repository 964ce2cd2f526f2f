//! Turns counts by address into counts of the blocks that the plugin has labelled.

use std::collections::BTreeMap;
use std::ops::Range;

use object::{Object, ObjectSection};
use sprof_layout::{BlockNumber, Label, Traffic};

use crate::binaries::{Binaries, BinaryId, Place};
use crate::binary::{Binary, MachineCode, Segments, Unfit};
use crate::counts::{Counts, Site};

pub fn measure(counts: &Counts, binaries: &Binaries) -> Traffic {
    let labelled = binaries.iter().filter_map(|(id, entry)| {
        Some((id, LabelledCode::read(entry.binary.as_ref().ok()?).ok()?))
    });
    let labelled = BTreeMap::<BinaryId, _>::from_iter(labelled);
    let mut traffic = Traffic::default();
    for (site, count) in &counts.sites {
        if let Some(code) = labelled.get(&site.start.binary) {
            code.count(site, *count, &mut traffic);
        }
    }
    traffic
}

struct Block {
    /// With the padding that follows it.
    addresses: Range<u64>,
    label: Label,
}

struct LabelledCode {
    /// In the order of their addresses.
    blocks: Vec<Block>,
    code: MachineCode,
}

impl LabelledCode {
    fn read(binary: &Binary) -> Result<Self, Unfit> {
        let contents = binary.file.contents()?;
        let elf = contents.elf()?;
        let sections = elf.sections().filter(|section| section.name() == Ok(Label::SECTION));
        let read = |it: object::read::elf::ElfSection64<'_, '_>| {
            Vec::from_iter(Label::read_section(it.address(), it.data().unwrap_or_default()))
        };
        let mut starts = Vec::from_iter(sections.flat_map(read));
        starts.sort_unstable();
        let next_starts = starts.iter().skip(1).map(|&(start, _)| start).chain([u64::MAX]);
        let blocks = starts.iter().zip(next_starts).filter_map(|(&(start, label), next)| {
            let function = &binary.functions[binary.functions.at(start)?];
            Some(Block { addresses: start..next.min(function.ranges[0].end), label })
        });
        let (blocks, segments) = (blocks.collect(), Segments::of(&elf));
        Ok(Self { blocks, code: MachineCode { contents, segments } })
    }

    /// A site ends at any call or branch, but it may fall through the starts of several blocks.
    fn count(&self, site: &Site, count: f64, traffic: &mut Traffic) {
        let first = self.blocks.partition_point(|it| it.addresses.start < site.start.address);
        let entered = (first..).zip(&self.blocks[first..]);
        for (index, block) in entered.take_while(|(_, it)| it.addresses.start <= site.last) {
            traffic.add_runs(block.label, block.size(), count);
            let is_start_of_site = index == first && block.addresses.start == site.start.address;
            let source = match is_start_of_site.then(|| self.jump_to(site)).flatten() {
                Some(jump) => self.containing(jump),
                None if block.label.block == BlockNumber::ENTRY => None,
                None => index.checked_sub(1).map(|previous| &self.blocks[previous]),
            };
            if let Some(source) = source {
                traffic.add_transfers(source.label, block.label, count);
            }
        }
    }

    /// The address of the instruction that led to the site. A return does not count, since the
    /// caller falls through its call.
    fn jump_to(&self, site: &Site) -> Option<u64> {
        let Place { binary, address } = site.edge?.source;
        let is_return = || self.code.instruction_at(address).is_some_and(|it| it.is_return);
        (binary == site.start.binary && !is_return()).then_some(address)
    }

    fn containing(&self, address: u64) -> Option<&Block> {
        let after = self.blocks.partition_point(|block| block.addresses.start <= address);
        self.blocks[..after].last().filter(|block| block.addresses.contains(&address))
    }
}

impl Block {
    fn size(&self) -> u64 {
        self.addresses.end.saturating_sub(self.addresses.start)
    }
}
