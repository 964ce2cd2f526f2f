//! Keeps the translations of code that the program generates, for as long as that stays the same.

use rustc_hash::FxHashMap;

use super::arena::Arena;
use super::assembler::CodeAddress;
use super::translate::Translation;

#[derive(Default)]
pub struct GeneratedCode {
    /// Each with the bytes that it was made from.
    translations: FxHashMap<u64, (Box<[u8]>, Translation)>,
    /// Those that the current replay has compared with the guest's memory.
    checked: FxHashMap<u64, Translation>,
    /// The jumps that lead straight to those, and where each led before.
    links: Vec<(CodeAddress, CodeAddress)>,
}

impl GeneratedCode {
    /// Makes the next replay come back to the host before it runs any of the translations.
    pub fn distrust(&mut self, arena: &mut Arena) {
        self.links.drain(..).for_each(|(jump_end, stub)| arena.redirect(jump_end, stub));
        self.checked.drain().for_each(|(address, _)| arena.forget_target(address));
    }

    pub fn checked(&self, address: u64) -> Option<Translation> {
        self.checked.get(&address).copied()
    }

    /// Returns the translation of the `bytes` that the guest has at `address` now.
    pub fn check(
        &mut self,
        address: u64,
        bytes: &[u8],
        translate: impl FnOnce() -> Translation,
    ) -> Translation {
        let known = self.translations.get(&address).filter(|(source, _)| bytes.starts_with(source));
        let translation = known.map(|&(_, translation)| translation).unwrap_or_else(|| {
            let new = translate();
            let length =
                if new.source_length == 0 { bytes.len() } else { new.source_length.into() };
            self.translations.insert(address, (bytes[..length].into(), new));
            new
        });
        self.checked.insert(address, translation);
        translation
    }

    pub fn on_link(&mut self, target: u64, jump_end: CodeAddress, stub: CodeAddress) {
        if self.checked.contains_key(&target) {
            self.links.push((jump_end, stub));
        }
    }
}
