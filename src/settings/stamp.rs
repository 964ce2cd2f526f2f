//! `-sprof-stamp`.

use sprof_stamp::Stamp;

use super::forwarded::text_option;
use crate::llvm::options;

const STAMP: &str = "sprof-stamp";

pub(super) fn register_option() {
    options::register_text(STAMP, "stamp", "Leave a note in the object, for `sprofile inspect`");
}

/// Fails with a message for the user.
pub fn stamp() -> Result<Option<Stamp>, String> {
    let text = text_option(STAMP).to_string_lossy().into_owned();
    let fault = || format!("-{STAMP} '{text}' is no stamp: take it from `sprofile flags`");
    (!text.is_empty()).then(|| Stamp::parse(&text).ok_or_else(fault)).transpose()
}
