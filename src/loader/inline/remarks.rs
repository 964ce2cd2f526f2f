//! The inliner's remarks, piece for piece as LLVM words them.

use std::ffi::CStr;

use crate::llvm::{Call, Function, Phase, Remark, RemarkEmitter};

#[derive(Clone, Copy)]
pub struct Remarks<'a> {
    pub emitter: RemarkEmitter<'a>,
    pub pass: &'static CStr,
    caller: Function<'a>,
}

impl<'a> Remarks<'a> {
    pub fn new(emitter: RemarkEmitter<'a>, caller: Function<'a>, phase: Option<Phase>) -> Self {
        let pass = match phase {
            None => c"sample-profile-inline",
            Some(Phase::None) => c"main-sample-profile-inline",
            Some(Phase::ThinPreLink | Phase::FullPreLink) => c"prelink-sample-profile-inline",
            Some(Phase::ThinPostLink | Phase::FullPostLink) => c"postlink-sample-profile-inline",
        };
        Self { emitter, pass, caller }
    }

    /// A call that is not hot has been selected for its size.
    pub fn attempt(self, call: Call<'_, 'a>, is_hot: bool) {
        let Some(callee) = call.callee() else { return };
        self.emitter.emit(|| {
            let remark = Remark::analysis(self.pass, "InlineAttempt", *call)
                .text("previous inlining reattempted for ")
                .text(if is_hot { "hotness: '" } else { "size: '" });
            self.naming_both(remark, callee)
        });
    }

    pub fn incompatible(self, call: Call<'_, 'a>) {
        let remark = || Remark::analysis(self.pass, "InlineFail", *call);
        self.emitter.emit(|| remark().text("incompatible inlining"));
    }

    pub fn not_repeated(self, call: Call<'_, 'a>, callee: Function<'a>) {
        self.emitter.emit(|| {
            let remark = Remark::analysis(self.pass, "NotInline", *call);
            self.naming_both(remark.text("previous inlining not repeated: '"), callee)
        });
    }

    fn naming_both<'b>(self, remark: Remark<'b>, callee: Function<'b>) -> Remark<'b>
    where
        'a: 'b,
    {
        remark.function("Callee", callee).text("' into '").function("Caller", self.caller).text("'")
    }
}
