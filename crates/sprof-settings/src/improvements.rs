//! A set of settings, and how `-sprof-improvements` adjusts one.

use std::ops::Index;
use std::{error, fmt};

use serde::{Deserialize, Serialize};

use crate::{Mode, Setting};

/// The settings that are on. Whatever one of them requires is on too.
///
/// Its serialized form is for passing between the processes of one version, not for storing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Improvements(u64);

const _: () = assert!(Setting::ALL.len() <= u64::BITS as usize);

impl Improvements {
    /// What the plugin does in `mode`.
    pub fn of_mode(mode: Mode) -> Self {
        all().filter(|it| it.is_default_in(mode)).fold(Self(0), |set, it| set.with(it, true))
    }

    /// What every command asks for in `mode`. A command knows whether a build reads locations.
    pub fn of_commands(mode: Mode) -> Self {
        Self::of_mode(mode).with(Setting::OmitLineTracking, mode == Mode::Improved)
    }

    /// Turns a setting on together with what it requires, or off together with what requires it.
    #[must_use]
    pub fn with(self, setting: Setting, is_on: bool) -> Self {
        let bit = 1 << setting as u32;
        if is_on {
            setting.requires().into_iter().fold(Self(self.0 | bit), |set, it| set.with(it, true))
        } else {
            let dependents = all().filter(|it| it.requires() == Some(setting));
            dependents.fold(Self(self.0 & !bit), |set, it| set.with(it, false))
        }
    }

    /// Applies a list such as `NAME,no-NAME`, from left to right.
    pub fn adjusted(self, list: &str) -> Result<Self, UnknownSetting> {
        let mut words = list.split(',').map(str::trim).filter(|word| !word.is_empty());
        words.try_fold(self, |set, word| {
            let name = word.strip_prefix("no-").unwrap_or(word);
            let setting = Setting::named(name).ok_or_else(|| UnknownSetting(word.into()))?;
            Ok(set.with(setting, name == word))
        })
    }

    /// The list that adjusts the settings of `mode` to these. It is empty if they are the same.
    pub fn adjustments_of(self, mode: Mode) -> String {
        let changed = all().filter(|&it| self[it] != it.is_default_in(mode));
        let word = |it: Setting| format!("{}{}", if self[it] { "" } else { "no-" }, it.name());
        Vec::from_iter(changed.map(word)).join(",")
    }

    /// The first mode that has all of these settings, or else the last.
    pub fn mode(self) -> Mode {
        let covers = |&mode: &Mode| self.0 & !Self::of_mode(mode).0 == 0;
        Mode::ALL.into_iter().find(covers).unwrap_or(Mode::Improved)
    }
}

impl Index<Setting> for Improvements {
    type Output = bool;

    fn index(&self, setting: Setting) -> &bool {
        if self.0 >> setting as u32 & 1 == 1 { &true } else { &false }
    }
}

fn all() -> impl Iterator<Item = Setting> {
    Setting::ALL.iter().copied()
}

#[derive(Debug)]
pub struct UnknownSetting(String);

impl fmt::Display for UnknownSetting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let known = Vec::from_iter(all().map(Setting::name));
        write!(f, "has '{}', but knows only {}", self.0, known.join(", "))
    }
}

impl error::Error for UnknownSetting {}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Group;

    fn adjusted(mode: Mode, list: &str) -> Improvements {
        Improvements::of_mode(mode).adjusted(list).unwrap()
    }

    #[test]
    fn safe_mode_has_what_keeps_the_answers_and_exact_mode_nothing() {
        for setting in all() {
            assert!(!Improvements::of_mode(Mode::Exact)[setting]);
            let is_safe = Improvements::of_mode(Mode::Safe)[setting];
            assert_eq!(is_safe, setting.group() == Group::Answers, "{setting:?}");
        }
    }

    #[test]
    fn a_mode_has_what_its_settings_require() {
        for (mode, setting) in Mode::ALL.into_iter().flat_map(|it| all().map(move |s| (it, s))) {
            assert_eq!(Improvements::of_mode(mode)[setting], setting.is_default_in(mode));
        }
    }

    #[test]
    fn a_setting_brings_what_it_requires_and_takes_along_what_requires_it() {
        assert!(adjusted(Mode::Exact, "static-prior")[Setting::ScalableInference]);
        assert!(!adjusted(Mode::Improved, "no-scalable-inference")[Setting::StaticPrior]);
        assert!(adjusted(Mode::Improved, "no-static-prior")[Setting::ScalableInference]);
    }

    #[test]
    fn the_last_word_wins_and_stray_spaces_and_commas_do_not_matter() {
        let list = " no-match-copies, ,match-copies , no-match-folded,";
        assert_eq!(adjusted(Mode::Improved, list), adjusted(Mode::Improved, "no-match-folded"));
        let error = Improvements::of_mode(Mode::Safe).adjusted("no-such").unwrap_err();
        assert!(error.to_string().starts_with("has 'no-such', but knows only safe-promotion, "));
    }

    #[test]
    fn a_set_survives_the_way_from_a_command_to_the_plugin() {
        for (mode, setting) in Mode::ALL.into_iter().flat_map(|it| all().map(move |s| (it, s))) {
            for is_on in [false, true] {
                let asked = Improvements::of_commands(mode).with(setting, is_on);
                assert_eq!(adjusted(mode, &asked.adjustments_of(mode)), asked);
            }
        }
    }

    #[test]
    fn a_set_is_reported_as_the_first_mode_that_covers_it() {
        for mode in Mode::ALL {
            assert_eq!(Improvements::of_commands(mode).mode(), mode);
        }
        assert_eq!(adjusted(Mode::Exact, "safe-promotion").mode(), Mode::Safe);
        assert_eq!(adjusted(Mode::Safe, "match-copies").mode(), Mode::Improved);
    }
}
