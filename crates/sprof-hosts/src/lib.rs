//! The versions of LLVM that sprof runs in. LLVM's C++ interface changes with each, so each has
//! a plugin of its own.

use std::{fmt, iter};

/// The section of a plugin that holds the number of its LLVM, as text.
pub const VERSION_SECTION: &str = ".sprof.llvm";

/// A major version of LLVM.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Llvm(pub u32);

impl Llvm {
    pub const OLDEST: Self = Self(19);
    pub const NEWEST: Self = Self(23);
    /// What Cargo builds for unless a feature names another.
    pub const DEFAULT: Self = Self(22);

    /// Newest first.
    pub fn supported() -> impl Iterator<Item = Self> {
        (Self::OLDEST.0..=Self::NEWEST.0).rev().map(Self)
    }

    /// The order in which to look for a version where nothing else decides.
    pub fn preferred() -> impl Iterator<Item = Self> {
        iter::once(Self::DEFAULT).chain(Self::supported().filter(|&it| it != Self::DEFAULT))
    }

    pub fn is_supported(self) -> bool {
        (Self::OLDEST..=Self::NEWEST).contains(&self)
    }

    /// The supported versions, for messages.
    pub fn range() -> String {
        format!("{} to {}", Self::OLDEST, Self::NEWEST)
    }

    /// Takes a version such as `19`, `19.1.7` or `23.0.0git`.
    pub fn parse(version: &str) -> Option<Self> {
        version.trim().split('.').next()?.parse().ok().map(Self)
    }

    /// Whether its clang parses `-mllvm` before it loads pass plugins, and so refuses their options
    /// unless `-fplugin` has loaded them already.
    pub fn clang_loads_pass_plugins_late(self) -> bool {
        self < Self(22)
    }

    /// Whether a plugin can add a pass to its code generator, as a layout needs.
    pub fn has_machine_hooks(self) -> bool {
        self >= Self(21)
    }

    /// The name under which its plugin is installed beside those for other versions.
    pub fn plugin_name(self) -> String {
        format!("libsprof-{self}.so")
    }

    /// The options that have Cargo build its plugin.
    pub fn cargo_options(self) -> [String; 2] {
        ["--no-default-features".into(), format!("--features=llvm{self}")]
    }

    /// What to tell a user who lacks its plugin.
    pub fn how_to_get_plugin(self) -> String {
        if !self.is_supported() {
            return format!("sprof runs in LLVM {}", Self::range());
        }
        format!(
            "to get {}, install sprof's wheel or tar archive, or install the headers of LLVM {self} \
             (Debian: llvm-{self}-dev) and build sprof with `cmake -DLLVM_CONFIG=llvm-config-{self}`",
            self.plugin_name()
        )
    }
}

impl fmt::Display for Llvm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// CMake and the scripts take their list of versions from these features.
    #[test]
    fn each_version_has_a_feature() {
        let manifest = include_str!("../../../Cargo.toml");
        let feature = |line: &str| Llvm::parse(line.strip_prefix("llvm")?.split_once(" = ")?.0);
        assert!(manifest.lines().rev().filter_map(feature).eq(Llvm::supported()));
        assert!(manifest.contains(&format!("default = [\"llvm{}\"]", Llvm::DEFAULT)));
    }

    #[test]
    fn a_version_is_known_by_its_first_number() {
        assert_eq!(Llvm::parse("23.0.0git\n"), Some(Llvm(23)));
        assert_eq!(Llvm::parse("git"), None);
    }
}
