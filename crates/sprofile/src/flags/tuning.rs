//! The mode and the settings that a command asks of the plugin.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use serde::{Deserialize, Serialize};
use sprof_settings::{Improvements, Mode, Setting, UnknownSetting};

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// How far to depart from the results of LLVM's own pass
    #[arg(long, requires = "profile", value_parser = mode_parser(), default_value_t = Mode::OF_COMMANDS)]
    mode: Mode,

    /// Turn single settings on or off
    #[arg(long, value_name = "[no-]NAME,...", requires = "profile")]
    improvements: Option<String>,
}

fn mode_parser() -> impl TypedValueParser<Value = Mode> {
    let values = Mode::ALL.map(|mode| PossibleValue::new(mode.name()).help(mode.summary()));
    PossibleValuesParser::new(values).try_map(|name| name.parse::<Mode>())
}

impl Options {
    pub fn tuning(&self) -> anyhow::Result<Tuning> {
        let list = self.improvements.as_deref().unwrap_or_default();
        Tuning::of(self.mode).adjusted(list).map_err(|it| anyhow::anyhow!("--improvements {it}"))
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Tuning {
    mode: Mode,
    improvements: Improvements,
}

impl Default for Tuning {
    fn default() -> Self {
        Self::of(Mode::OF_COMMANDS)
    }
}

impl Tuning {
    pub fn of(mode: Mode) -> Self {
        Self { mode, improvements: Improvements::of_commands(mode) }
    }

    fn adjusted(self, list: &str) -> Result<Self, UnknownSetting> {
        Ok(Self { improvements: self.improvements.adjusted(list)?, ..self })
    }

    pub fn without(self, setting: Setting) -> Self {
        Self { improvements: self.improvements.with(setting, false), ..self }
    }

    pub fn has(self, setting: Setting) -> bool {
        self.improvements[setting]
    }

    /// The name, after `-sprof-`, and the value of each option for the plugin.
    pub fn plugin_options(self) -> impl Iterator<Item = (&'static str, String)> {
        let list = self.improvements.adjustments_of(self.mode);
        let improvements = (!list.is_empty()).then_some(("improvements", list));
        [("mode", self.mode.to_string())].into_iter().chain(improvements)
    }
}
