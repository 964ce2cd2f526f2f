//! Copies a profile that was read into a draft.

use sprof_profile::{ProfileFile, SamplesId, Store};

use crate::draft::{Context, Draft};
use crate::samples::{Name, Samples};

/// Far above what compilers inline, and well within the stack.
const MAX_DEPTH: usize = 1000;

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error(transparent)]
    Unreadable(#[from] sprof_profile::Error),

    #[error("it has MD5 hashes in place of names; use `llvm-profdata merge --sample --use-md5`")]
    HashedNames,

    #[error("it has flow-sensitive discriminators; use `llvm-profdata merge --sample`")]
    FlowSensitive,

    #[error("it has calls that are inlined more than {MAX_DEPTH} deep")]
    TooDeep,
}

impl Draft {
    /// Leaves out the file's counts of vtables.
    pub fn import(file: &ProfileFile) -> Result<Self, ImportError> {
        let traits = file.traits();
        // The reader drops the bits that only the code generator uses.
        if traits.flow_sensitive {
            return Err(ImportError::FlowSensitive);
        }
        let mut draft = Self { context_sensitive: traits.context_sensitive, ..Self::default() };
        draft.symbols.extend(file.listed_symbols().map(Name::from));
        let mut profile = file.load_all()?;
        for context in profile.contexts() {
            let callers = context.callers.iter().map(|it| Ok((name(it.name)?, it.location)));
            let callers = callers.collect::<Result<_, ImportError>>()?;
            let function = name(profile.store[context.samples].name)?;
            draft.add(Context { callers, function }, copy(&profile.store, context.samples, 0)?);
        }
        Ok(draft)
    }
}

fn name(name: sprof_profile::Name) -> Result<Name, ImportError> {
    name.text().map(Name::from).ok_or(ImportError::HashedNames)
}

fn copy(store: &Store, id: SamplesId, depth: usize) -> Result<Samples, ImportError> {
    if depth > MAX_DEPTH {
        return Err(ImportError::TooDeep);
    }
    let source = &store[id];
    let mut samples = Samples {
        total: source.total,
        head: source.head,
        checksum: source.checksum,
        attributes: source.attributes,
        ..Samples::default()
    };
    for record in source.records() {
        samples.record(record.location).count = record.count;
    }
    for target in source.targets() {
        samples.record(target.location).add_target(name(target.name)?, target.count);
    }
    for instance in source.instances() {
        *samples.inlinee(instance.location, &name(instance.name)?) =
            copy(store, instance.samples, depth + 1)?;
    }
    Ok(samples)
}
