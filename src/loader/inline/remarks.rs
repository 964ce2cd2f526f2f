//! The inliner's remarks, piece for piece as LLVM words them.

use std::ffi::CStr;

use super::Inliner;
use crate::llvm::{Call, Function, Phase, Remark};

/// Why a call was selected.
#[derive(Clone, Copy)]
pub(super) enum Motive {
    Hotness,
    Size,
}

impl<'a> Inliner<'_, '_, 'a> {
    pub(super) fn remark_pass(&self) -> &'static CStr {
        match self.turn.loader.settings.phase {
            _ if !self.settings.phase_in_remarks => c"sample-profile-inline",
            Phase::None => c"main-sample-profile-inline",
            Phase::ThinPreLink | Phase::FullPreLink => c"prelink-sample-profile-inline",
            Phase::ThinPostLink | Phase::FullPostLink => c"postlink-sample-profile-inline",
        }
    }

    pub(super) fn remark_attempt(&self, call: Call<'a>, motive: Motive) {
        let Some(callee) = call.callee() else { return };
        self.turn.remarks.emit(|| {
            let remark =
                self.analysis("InlineAttempt", call).text("previous inlining reattempted for ");
            let motive = match motive {
                Motive::Hotness => "hotness: '",
                Motive::Size => "size: '",
            };
            self.naming_both(remark.text(motive), callee)
        });
    }

    pub(super) fn remark_incompatible(&self, call: Call<'a>) {
        self.turn.remarks.emit(|| self.analysis("InlineFail", call).text("incompatible inlining"));
    }

    pub(super) fn remark_not_repeated(&self, call: Call<'a>, callee: Function<'a>) {
        self.turn.remarks.emit(|| {
            self.naming_both(
                self.analysis("NotInline", call).text("previous inlining not repeated: '"),
                callee,
            )
        });
    }

    fn analysis(&self, name: &'static str, call: Call<'a>) -> Remark<'a> {
        Remark::analysis(self.remark_pass(), name, *call)
    }

    fn naming_both(&self, remark: Remark<'a>, callee: Function<'a>) -> Remark<'a> {
        remark
            .function("Callee", callee)
            .text("' into '")
            .function("Caller", self.turn.function)
            .text("'")
    }
}
