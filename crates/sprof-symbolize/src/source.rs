//! What leads from the machine code of one binary to its source.

pub mod body;
mod discriminator;
mod dwarf;
mod lines;
mod probes;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::PathBuf;

use object::Object;

use crate::binary::{Binary, FunctionId, MachineCode, Segments, section};
use crate::kind::Kind;
use body::Body;
use discriminator::Encoding;
use dwarf::{CallAddress, Callees, DebugInfo};

/// LLVM defines this symbol in code that has flow-sensitive discriminators.
const FLOW_SENSITIVE_MARK: &str = "__llvm_fs_discriminator__";

pub struct SourceMap<'a> {
    pub binary: &'a Binary,
    pub code: MachineCode,
    pub flow_sensitive: bool,
    bodies: BTreeMap<FunctionId, Vec<Body>>,
    callees: Callees,
    /// The `.dwo` files of sampled code that are missing, or of another build.
    pub missing_files: Vec<PathBuf>,
}

pub struct Request<'a> {
    pub kind: Kind,
    pub debug_folders: &'a [PathBuf],
    /// Whether some calls have to be told apart by the name of their callee.
    pub needs_callees: bool,
}

impl<'a> SourceMap<'a> {
    pub fn read(
        binary: &'a Binary,
        sampled: &BTreeSet<FunctionId>,
        request: &Request,
    ) -> io::Result<Self> {
        let contents = binary.file.contents()?;
        let code = MachineCode { segments: Segments::of(&contents.elf()?), contents };
        let debug_contents = binary.debug_file.as_ref().unwrap_or(&binary.file).contents()?;
        let debug = debug_contents.elf()?;
        let flow_sensitive = debug.symbol_by_name(FLOW_SENSITIVE_MARK).is_some();

        let info = match request.kind == Kind::Line || request.needs_callees {
            true => dwarf::read(&debug, binary, sampled, request.debug_folders)?,
            false => DebugInfo::default(),
        };
        let bodies = if request.kind == Kind::Line {
            let encoding =
                if flow_sensitive { Encoding::FlowSensitive } else { Encoding::Components };
            let bodies = info.subprograms.iter().map(|(&id, twins)| {
                let mut instructions = Vec::from_iter(code.instructions(&binary.functions[id]));
                instructions.sort_by_key(|instruction| instruction.address);
                (id, lines::bodies(twins, &instructions, encoding))
            });
            bodies.collect()
        } else {
            let stripped = code.contents.elf()?;
            let file =
                if debug.section_by_name(".pseudo_probe").is_some() { &debug } else { &stripped };
            let (probes, descriptors) =
                (section(file, ".pseudo_probe")?, section(file, ".pseudo_probe_desc")?);
            probes::bodies(&probes, &descriptors, &binary.functions).map_err(|_| {
                io::Error::other("its pseudo probes are damaged, or of an unknown LLVM")
            })?
        };
        let DebugInfo { callees, missing_files, .. } = info;
        Ok(Self { binary, code, flow_sensitive, bodies, callees, missing_files })
    }

    /// All the functions of the source that this code stands for.
    pub fn bodies(&self, function: FunctionId) -> &[Body] {
        self.bodies.get(&function).map_or(&[], Vec::as_slice)
    }

    pub fn is_folded(&self, function: FunctionId) -> bool {
        let bodies = self.bodies(function);
        bodies.len() > 1 || bodies.iter().any(|body| body.was_folded)
    }

    /// The body of a function that shares its code with no other.
    pub fn sole_body(&self, function: FunctionId) -> Option<&Body> {
        self.bodies(function).first().filter(|_| !self.is_folded(function))
    }

    /// The function that the source names in the direct call which ends at `end`.
    pub fn callee(&self, start: Option<u64>, end: u64) -> Option<&[u8]> {
        // Twins have the same calls, but may name other twins in them.
        self.binary.functions.at(end - 1).filter(|&caller| !self.is_folded(caller))?;
        let by_start = || self.callees.get(&CallAddress::Start(start?));
        self.callees.get(&CallAddress::End(end)).or_else(by_start).map(|name| &**name)
    }
}
