//! What a file must be for a build to keep it.

use std::path::Path;

use sprof_stamp::{Contents, Stamp};

use super::ledger::{CommandId, Edition, Origin, Product};
use crate::identity::Identity;

#[derive(Clone, Copy)]
pub struct Standard {
    /// `None` for a plain build.
    pub stamp: Option<Stamp>,
    pub edition: Edition,
    pub command: CommandId,
    /// The right stamp is not enough for a file that the ledger lacks, since its report is missing.
    pub distrusts_unknown: bool,
}

/// A file that is gone, damaged or of another kind has no code that matters.
pub fn contents(file: &Path) -> Option<Contents> {
    Contents::read(file).ok().flatten()
}

pub fn has_stamp(file: &Path, is_wanted: impl Fn(Stamp) -> bool) -> bool {
    contents(file).is_some_and(|it| it.has(is_wanted))
}

impl Standard {
    pub fn is_own(&self, stamp: Stamp) -> bool {
        Some(stamp) == self.stamp
    }

    pub fn has_other_stamp(&self, contents: &Contents) -> bool {
        contents.has(|stamp| !self.is_own(stamp))
    }

    /// Whether a file that sprof has seen being made has to be made again.
    pub fn rejects(&self, file: &Path, product: &Product) -> bool {
        let is_of_edition = product.edition == Some(self.edition);
        if Identity::of(file) == Some(product.identity) {
            return match product.origin {
                Origin::Exempt => false,
                // Another command may name a better compiler.
                Origin::Unfit => !is_of_edition || product.command != self.command,
                Origin::Compiled | Origin::Derived => !is_of_edition,
            };
        }
        // Something else has written to it since, such as an editor's plain build or `strip`.
        contents(file).is_some_and(|contents| {
            let is_whole = contents.has(|it| self.is_own(it)) && contents.unmarked_modules() == 0;
            !is_of_edition || !is_whole || self.has_other_stamp(&contents)
        })
    }
}
