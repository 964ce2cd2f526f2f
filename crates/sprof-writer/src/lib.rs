//! Builds, adds up and writes LLVM sample profiles.
//!
//! A [`Draft`] is a profile that can be edited. It is written as text, which `llvm-profdata`
//! converts to the binary format. A [`Note`] at the end of the file tells how it was recorded.

mod draft;
mod import;
mod note;
mod samples;
mod text;
mod tool;

pub use draft::{Context, Draft};
pub use import::ImportError;
pub use note::{Build, Note};
pub use samples::{Name, Record, Samples};
pub use tool::{Tool, ToolError};

/// Turns a draft into the contents of a file.
pub enum Encoder {
    Text,
    /// With the `llvm-profdata` that converts the text.
    ExtensibleBinary(Tool),
}

impl Encoder {
    pub fn encode(&self, draft: &Draft, note: Option<&Note>) -> Result<Vec<u8>, ToolError> {
        let mut contents = draft.to_text();
        if let Self::ExtensibleBinary(profdata) = self {
            let mut options = vec!["merge".into(), "--sample".into(), "--extbinary".into()];
            options.extend(draft.flow_sensitive.then(|| "--profile-isfs".into()));
            let list =
                (!draft.symbols.is_empty()).then(|| tool::list_file(&draft.symbols)).transpose()?;
            options.extend(list.iter().map(|it| Tool::option("--prof-sym-list=", it.path())));
            contents = profdata.convert(&contents, "", &options)?.profile;
            contents.push(b'\n');
        }
        contents.extend(note.map(|note| format!("{note}\n")).unwrap_or_default().bytes());
        Ok(contents)
    }
}
