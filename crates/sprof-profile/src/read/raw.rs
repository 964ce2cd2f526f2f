//! LLVM's raw binary format: a summary, a name table, then one function after another.

use bytes::Bytes;

use super::FileInfo;
use super::binary::{self, BodyReader};
use super::cursor::Cursor;
use crate::name_table::{NameId, NameTable};
use crate::table::builder::Builder;
use crate::table::{ContextFrame, Table};
use crate::{Error, ReadOptions, Summary, Traits};

pub(super) fn read(file: &Bytes, options: &ReadOptions) -> Result<(FileInfo, Table), Error> {
    let cursor = &mut Cursor::over_file(file);
    let mut names = NameTable::of_strings(file.clone());
    let (summary, ids) = header(cursor, &mut names).map_err(Error::while_opening)?;

    let flow_sensitive = options.flow_sensitive;
    let mut warnings = Vec::new();
    let mut reader = BodyReader {
        names: &names,
        ids: &ids,
        flow_sensitive,
        has_vtables: false,
        warnings: &mut warnings,
    };
    let mut builder = Builder::default();
    while !cursor.is_at_end() {
        let head = cursor.number()?;
        let context = [ContextFrame::leaf(binary::lookup(cursor, &ids)?)];
        reader.read(cursor, &mut builder, &context, head)?;
    }
    let (table, _) = builder.finish();

    // The format has no end mark, so only the summary can show a cut between two functions.
    let (found, promised) = (table.roots().len() as u64, summary.num_functions);
    let traits = Traits { flow_sensitive, ..Traits::default() };
    if found < promised {
        warnings.push(format!(
            "the profile looks truncated: its summary counts {promised} functions, but it holds \
             {found}; copy or generate it again"
        ));
    }
    let own_lines = Default::default();
    Ok((FileInfo { traits, summary, names, has_vtables: false, warnings, own_lines }, table))
}

fn header(cursor: &mut Cursor<'_>, names: &mut NameTable) -> Result<(Summary, Vec<NameId>), Error> {
    binary::magic_and_version(cursor)?;
    let summary = binary::summary(cursor)?;
    Ok((summary, binary::string_list(cursor, names)?))
}
