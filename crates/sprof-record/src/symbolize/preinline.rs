//! Has `llvm-profgen` decide from the contexts what is to be inlined.

use std::ffi::OsString;
use std::path::Path;

use sprof_profile::{ProfileFile, ReadOptions};
use sprof_writer::{Draft, Tool, ToolError};

use crate::binary::Binary;
use crate::error::Error;

/// Other versions decide differently, or cannot decode the probes.
const LLVM_VERSION: u32 = 22;

pub struct Preinliner(Tool);

impl Preinliner {
    pub fn find(given: Option<&Path>) -> Result<Self, Error> {
        let tool = given.map_or_else(|| Tool::find("llvm-profgen", None), Tool::at)?;
        match tool.version() {
            Some(found) if found != LLVM_VERSION => {
                Err(Error::ProfgenVersion { found, needed: LLVM_VERSION })
            }
            _ => Ok(Self(tool)),
        }
    }

    /// Returns the nested profile, and all that the tool had to say.
    pub fn run(&self, binary: &Binary, contexts: &Draft) -> Result<(Draft, String), String> {
        let mut options: Vec<OsString> =
            vec![Tool::option("--binary=", &binary.file.path), "--format=text".into()];
        options
            .extend(binary.debug_file.iter().map(|it| Tool::option("--debug-binary=", &it.path)));
        let converted = self.0.convert(&contexts.to_text(), "--llvm-sample-profile=", &options);
        let converted = converted.map_err(|error: ToolError| error.to_string())?;
        let file = ProfileFile::from_bytes(converted.profile, &ReadOptions::default());
        let draft = file.map_err(Into::into).and_then(|file| Draft::import(&file));
        let draft = draft.map_err(|error| format!("llvm-profgen made a bad profile: {error}"))?;
        Ok((Draft { flow_sensitive: contexts.flow_sensitive, ..draft }, converted.messages))
    }
}
