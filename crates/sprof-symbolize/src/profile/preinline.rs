//! Has `llvm-profgen` decide from the contexts what is to be inlined.

use std::ffi::OsString;
use std::path::Path;

use object::{Object, ObjectSection};
use sprof_hosts::Llvm;
use sprof_profile::{ProfileFile, ReadOptions};
use sprof_writer::Draft;

use super::tool::{Tool, ToolError};
use crate::binary::Binary;

#[derive(Debug, thiserror::Error)]
pub enum PreinlinerError {
    #[error(
        "llvm-profgen is of LLVM {found}, and pre-inlining needs one of LLVM {range}\n\
         Give its path with --profgen, or use `--kind cs`.",
        range = Llvm::range()
    )]
    Version { found: Llvm },

    #[error(transparent)]
    Tool(#[from] ToolError),
}

pub struct Preinliner {
    tool: Tool,
    /// The user named it, so no other may take its place.
    is_given: bool,
}

impl Preinliner {
    pub fn find(given: Option<&Path>) -> Result<Self, PreinlinerError> {
        let tool = given.map_or_else(|| Tool::find("llvm-profgen"), Tool::at)?;
        match tool.version() {
            // It may be unable to decode the probes.
            Some(found) if !found.is_supported() => Err(PreinlinerError::Version { found }),
            _ => Ok(Self { tool, is_given: given.is_some() }),
        }
    }

    /// Returns the nested profile, and all that the tool had to say.
    pub fn run(&self, binary: &Binary, contexts: &Draft) -> Result<(Draft, String), String> {
        let mut options: Vec<OsString> =
            vec![Tool::option("--binary=", &binary.file.path), "--format=text".into()];
        options
            .extend(binary.debug_file.iter().map(|it| Tool::option("--debug-binary=", &it.path)));
        let own = (!self.is_given).then(|| profgen_of_compiler(binary)).flatten();
        let tool = own.as_ref().unwrap_or(&self.tool);
        let converted = tool.convert(&contexts.to_text(), "--llvm-sample-profile=", &options);
        let converted = converted.map_err(|error: ToolError| error.to_string())?;
        let file = ProfileFile::from_bytes(converted.profile, &ReadOptions::default());
        let draft = file.and_then(|file| Draft::import(&file));
        let draft = draft.map_err(|error| format!("llvm-profgen made a bad profile: {error}"))?;
        Ok((Draft { flow_sensitive: contexts.flow_sensitive, ..draft }, converted.messages))
    }
}

/// Versions decide differently, so that of the clang which built the binary is best.
fn profgen_of_compiler(binary: &Binary) -> Option<Tool> {
    let contents = binary.file.contents().ok()?;
    let comments = contents.elf().ok()?.section_by_name(".comment")?.data().ok()?;
    let llvm = Llvm::parse(String::from_utf8_lossy(comments).split_once("clang version ")?.1)?;
    Tool::at(format!("llvm-profgen-{llvm}").as_ref()).ok().filter(|_| llvm.is_supported())
}
