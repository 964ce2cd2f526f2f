//! Writes a draft in LLVM's text format.

use std::cmp::Reverse;
use std::io::{self, Write};

use crate::draft::{Context, Draft};
use crate::samples::Samples;

impl Draft {
    /// Lists the hottest function first.
    pub fn to_text(&self) -> Vec<u8> {
        let mut functions = Vec::from_iter(&self.functions);
        functions.sort_by_key(|(_, samples)| Reverse(samples.total));
        let mut out = Vec::new();
        let write = |(context, samples): (&Context, &Samples)| {
            match self.context_sensitive {
                true => write_context(&mut out, context)?,
                false => out.write_all(&context.function)?,
            }
            writeln!(out, ":{}:{}", samples.total, samples.head)?;
            write_body(&mut out, samples, 1)
        };
        functions.into_iter().try_for_each(write).expect("a vector takes every write");
        out
    }
}

fn write_context(out: &mut Vec<u8>, context: &Context) -> io::Result<()> {
    out.push(b'[');
    for (caller, location) in &context.callers {
        out.write_all(caller)?;
        write!(out, ":{location} @ ")?;
    }
    out.write_all(&context.function)?;
    write!(out, "]")
}

fn write_body(out: &mut Vec<u8>, samples: &Samples, depth: usize) -> io::Result<()> {
    for (location, record) in &samples.records {
        write!(out, "{:depth$}{location}: {}", "", record.count)?;
        let mut targets = Vec::from_iter(&record.targets);
        targets.sort_by_key(|&(_, count)| Reverse(count));
        for (name, count) in targets {
            out.push(b' ');
            out.write_all(name)?;
            write!(out, ":{count}")?;
        }
        writeln!(out)?;
    }
    for ((location, name), inlinee) in &samples.inlinees {
        write!(out, "{:depth$}{location}: ", "")?;
        out.write_all(name)?;
        writeln!(out, ":{}", inlinee.total)?;
        write_body(out, inlinee, depth + 1)?;
    }
    // A checksum after the attributes would reset them.
    if samples.checksum != 0 {
        writeln!(out, "{:depth$}!CFGChecksum: {}", "", samples.checksum)?;
    }
    if samples.attributes.bits() != 0 {
        writeln!(out, "{:depth$}!Attributes: {}", "", samples.attributes.bits())?;
    }
    Ok(())
}
