//! The mode and the settings that a command asks of the plugin.

use serde::{Deserialize, Serialize};
use sprof_settings::{Improvements, Mode, Setting, UnknownSetting};
use xxhash_rust::xxh3::xxh3_64;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Tuning {
    mode: Mode,
    improvements: Improvements,
    /// The wrapper turns on ThinLTO where the build has no LTO of its own.
    pub adds_lto: bool,
}

impl Default for Tuning {
    fn default() -> Self {
        Self::of(Mode::OF_COMMANDS)
    }
}

impl Tuning {
    pub fn of(mode: Mode) -> Self {
        Self { mode, improvements: Improvements::of_commands(mode), adds_lto: false }
    }

    pub fn adjusted(self, list: &str) -> Result<Self, UnknownSetting> {
        Ok(Self { improvements: self.improvements.adjusted(list)?, ..self })
    }

    pub fn mode(self) -> Mode {
        self.mode
    }

    /// The settings that depart from the mode, as the plugin takes them.
    pub fn adjustments(self) -> String {
        self.improvements.adjustments_of(self.mode)
    }

    /// The hash by which a stamp names all of it but the mode.
    pub(crate) fn digest(self) -> u32 {
        let lto = if self.adds_lto { "+lto" } else { "" };
        xxh3_64((self.adjustments() + lto).as_bytes()) as u32
    }

    pub fn with(self, setting: Setting) -> Self {
        Self { improvements: self.improvements.with(setting, true), ..self }
    }

    pub fn without(self, setting: Setting) -> Self {
        Self { improvements: self.improvements.with(setting, false), ..self }
    }

    pub fn has(self, setting: Setting) -> bool {
        self.improvements[setting]
    }

    /// The name, after `-sprof-`, and the value of each option for the plugin.
    pub fn plugin_options(self) -> impl Iterator<Item = (&'static str, String)> {
        let list = self.adjustments();
        let improvements = (!list.is_empty()).then_some(("improvements", list));
        [("mode", self.mode.to_string())].into_iter().chain(improvements)
    }
}
