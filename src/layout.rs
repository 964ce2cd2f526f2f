//! Lays out machine code by the profile's layouts, or labels its blocks so that those can be made.
//!
//! Only the loader knows which of the profile's names a function has. It therefore leaves a note on
//! the function, which the code generator finds, also in an LTO link.

use bstr::ByteSlice;
use rustc_hash::FxHashMap;
use sprof_layout::{Identity, Key, Label, Layout};
use sprof_settings::{Improvements, Setting};

use crate::llvm::{Function, MachineCode, MachineTraits};

/// The note that has a function's key.
const KEY: &str = "sprof.key";
/// The note that has the layouts with that key, one to a line.
const LAYOUTS: &str = "sprof.layouts";

#[derive(Clone, Copy)]
pub enum Task {
    Label,
    Arrange,
}

impl Task {
    pub fn of(improvements: Improvements) -> Option<Self> {
        let label = improvements[Setting::LabelBlocks].then_some(Self::Label);
        label.or(improvements[Setting::ApplyLayout].then_some(Self::Arrange))
    }

    /// `section` is sprof's own data in the profile.
    pub fn leave_notes<'ir>(
        self,
        section: &[u8],
        functions: impl Iterator<Item = (Function<'ir>, Key)>,
    ) {
        match self {
            Self::Label => functions.for_each(|(it, key)| it.set_blob(KEY, &key.0.to_le_bytes())),
            Self::Arrange => note_layouts(section, functions),
        }
    }
}

fn note_layouts<'ir>(section: &[u8], functions: impl Iterator<Item = (Function<'ir>, Key)>) {
    let mut lines = FxHashMap::<u64, Vec<&[u8]>>::default();
    Layout::lines(section).for_each(|(key, line)| lines.entry(key.0).or_default().push(line));
    if lines.is_empty() {
        return;
    }
    for (function, key) in functions {
        if let Some(lines) = lines.get(&key.0) {
            function.set_blob(LAYOUTS, &lines.join(&b'\n'));
        }
    }
}

/// Does what the function's note asks for, if it has one.
pub fn run(code: MachineCode) {
    let key = code.function.blob(KEY).try_into().ok().map(u64::from_le_bytes).map(Key);
    let layouts = Vec::from_iter(code.function.blob(LAYOUTS).lines().filter_map(Layout::parse));
    if (key.is_none() && layouts.is_empty()) || !is_free_to_move(&code.traits()) {
        return;
    }
    match key {
        Some(key) => label(code, key),
        None => arrange(code, &layouts),
    }
}

/// On other targets, a branch may not reach another section.
fn is_free_to_move(traits: &MachineTraits) -> bool {
    traits.is_x86_elf
        && traits.has_small_code_model
        && !(traits.has_own_section || traits.has_block_sections)
        && !(traits.has_offset_tables || traits.has_split_stack)
}

fn label(code: MachineCode, key: Key) {
    let blocks = code.blocks();
    let function = Identity { key, shape: blocks.described().shape() };
    for (block, position) in blocks.described().numbered_blocks() {
        blocks.label(position, Label { function, block });
    }
}

/// A function that has changed since the recording keeps its rank, and the compiler's own order.
fn arrange(code: MachineCode, layouts: &[Layout]) {
    let (function, blocks) = (code.function, code.blocks());
    let shape = blocks.described().shape();
    let fitting = layouts.iter().find(|layout| layout.function.shape == shape);
    // GNU ld and gold sort these sections by name. lld sorts them by its call graph.
    function.set_section_prefix(&format!("sorted.{:07}", fitting.unwrap_or(&layouts[0]).rank));
    let name = function.name().as_bstr();
    match fitting.map(|layout| blocks.described().arrange(&layout.hot_blocks)) {
        Some(arrangement) => {
            log::debug!("laying out {name}, with {} cold blocks", arrangement.cold.len());
            blocks.arrange(&arrangement);
        }
        None => log::debug!("{name} has changed since its layout was recorded"),
    }
}
