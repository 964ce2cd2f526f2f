//! One module's view of a profile file.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::flatten::Decoded;
use crate::name_table::{NameId, NameSet, NameTable};
use crate::read::FileInfo;
use crate::read::extensible::index::SectionIndex;
use crate::summary::{Overflow, Summary};
use crate::table::{Child, ContextFrame, RootIndex, Table};
use crate::{CallGraph, Equivalence, Error, Location, Name, SamplesId, Store, Traits};

/// The profiles that a module can see: those selected for it from an extensible binary file, or
/// all of a file in any other format.
///
/// Only [`store`](Self::store) reflects edits and merges. The methods describe what was read.
pub struct Profile<'p> {
    pub store: Store<'p>,
    file: &'p FileInfo,
    /// Present for an extensible binary file, from which more can be read.
    index: Option<&'p SectionIndex>,
    decoded: Arc<Decoded>,
    /// A copy of the decoded table, with what `load_more` has added.
    extended: Option<Table>,
    /// By root index.
    imported: Vec<Option<SamplesId>>,
    flattened: FxHashMap<NameId, Option<SamplesId>>,
    warnings: Vec<String>,
}

/// A caller, and the place of its call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Frame<'p> {
    pub name: Name<'p>,
    pub location: Location,
}

/// A top-level profile and the calls that led to it.
#[derive(Clone, Debug)]
pub struct Context<'p> {
    /// Outermost first, without the leaf.
    pub callers: Vec<Frame<'p>>,
    pub samples: SamplesId,
}

/// A top-level profile or context in brief.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header<'p> {
    pub name: Name<'p>,
    pub total: u64,
    pub checksum: u64,
}

impl<'p> Profile<'p> {
    pub(crate) fn new(
        file: &'p FileInfo,
        index: Option<&'p SectionIndex>,
        decoded: Arc<Decoded>,
        warnings: Vec<String>,
    ) -> Self {
        Self {
            store: Store::new(file.traits.context_sensitive),
            file,
            index,
            decoded,
            extended: None,
            imported: Vec::new(),
            flattened: FxHashMap::default(),
            warnings,
        }
    }

    pub fn traits(&self) -> Traits {
        self.file.traits
    }

    /// The warnings about the file that have not been taken yet.
    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    /// Summarizes what was read without letting any sum wrap round, as LLVM's do.
    pub fn wide_summary(&self) -> Summary {
        let summary = match self.traits().context_sensitive {
            true => Summary::contextless(self.table(), self.name_table(), Overflow::Widen),
            false => Summary::of(self.table(), Overflow::Widen),
        };
        Summary { partial: self.file.summary.partial, ..summary }
    }

    fn table(&self) -> &Table {
        self.extended.as_ref().unwrap_or(&self.decoded.table)
    }

    fn name_table(&self) -> &'p NameTable {
        &self.file.names
    }

    fn import(&mut self, root: RootIndex) -> SamplesId {
        let names = self.name_table();
        let table = self.extended.as_ref().unwrap_or(&self.decoded.table);
        let import = || self.store.import(table, names, table.root_node(root));
        self.imported.resize(table.roots().len(), None);
        *self.imported[root.index()].get_or_insert_with(import)
    }

    /// The context-free profile of a function, always under the same id. A context-sensitive
    /// file has none, and a hashed name finds none in a file of strings.
    pub fn top_level(&mut self, name: Name<'_>) -> Option<SamplesId> {
        if self.traits().context_sensitive {
            return None;
        }
        let root = self.table().find_function(self.name_table().find(name)?)?;
        Some(self.import(root))
    }

    /// Reads the profiles of more functions from an extensible binary file. Call it before any
    /// merge. After an error the profile is of no further use.
    ///
    /// As in LLVM, loaded contexts of these functions are read again, and so is everything that
    /// `equivalent` accepts. Their counts double, under the ids that they have, and their
    /// attributes are cleared.
    pub fn load_more(
        &mut self,
        names: &[&[u8]],
        equivalent: Option<Equivalence<'_>>,
    ) -> Result<(), Error> {
        self.extend(names, equivalent, false)
    }

    /// The same as LLVM 20 does it: also if none of the functions is missing, and with all the
    /// attributes restored.
    pub fn load_again(
        &mut self,
        names: &[&[u8]],
        equivalent: Option<Equivalence<'_>>,
    ) -> Result<(), Error> {
        self.extend(names, equivalent, true)
    }

    fn extend(
        &mut self,
        names: &[&[u8]],
        equivalent: Option<Equivalence<'_>>,
        thoroughly: bool,
    ) -> Result<(), Error> {
        let Some(index) = self.index else { return Ok(()) };
        let name_table = self.name_table();
        let is_loaded =
            |id| !self.traits().context_sensitive && self.table().find_function(id).is_some();
        let ids = names.iter().map(|name| name_table.find(Name::Text(name)));
        let missing: Vec<_> = ids.filter(|id| !id.is_some_and(is_loaded)).collect();
        if (missing.is_empty() && !thoroughly)
            || (equivalent.is_none() && missing.iter().all(Option::is_none))
        {
            return Ok(());
        }
        let mut wanted = NameSet::new(name_table);
        for id in missing.into_iter().flatten() {
            wanted.insert(id);
        }
        let table = self.extended.take().unwrap_or_else(|| self.decoded.table.clone());
        let (table, read) = index.load_more(
            table,
            name_table,
            &wanted,
            equivalent,
            thoroughly,
            &mut self.warnings,
        )?;
        for root in read {
            if let Some(&Some(id)) = self.imported.get(root.index()) {
                self.store.overwrite(id, &table, name_table, table.root_node(root));
            }
        }
        self.extended = Some(table);
        Ok(())
    }

    /// The sum of all instances or contexts of a function, always under the same id. It leaves
    /// out whatever [`load_more`](Self::load_more) has added.
    pub fn flattened(&mut self, name: Name<'_>) -> Option<SamplesId> {
        let (names, context_sensitive) = (self.name_table(), self.traits().context_sensitive);
        let name = names.find(name)?;
        let occurrences = self.decoded.occurrences(context_sensitive);
        let flatten = || occurrences.flatten(name, &self.decoded.table, names, &mut self.store);
        *self.flattened.entry(name).or_insert_with(flatten)
    }

    /// Each context, in the order in which it was read. Context-free profiles come without callers.
    pub fn contexts(&mut self) -> Vec<Context<'p>> {
        let names = self.name_table();
        let frame =
            |frame: &ContextFrame| Frame { name: names.get(frame.name), location: frame.location };
        let roots = self.table().roots();
        let contexts = roots.map(|root| {
            let frames = self.table().context(root);
            let callers = frames[..frames.len() - 1].iter().map(frame).collect();
            Context { callers, samples: self.import(root) }
        });
        contexts.collect()
    }

    /// Each top-level profile or context, in the order in which it was read.
    pub fn headers(&self) -> impl Iterator<Item = Header<'p>> {
        let (table, names) = (self.table(), self.name_table());
        table.roots().map(move |root| {
            let node = &table[table.root_node(root)];
            Header { name: names.get(node.name), total: node.total, checksum: node.checksum }
        })
    }

    /// The top-level profiles that have call-site samples of any of these functions, at any depth.
    pub fn inliners_of<'n>(&self, functions: impl IntoIterator<Item = Name<'n>>) -> Vec<Name<'p>> {
        let (table, names) = (self.table(), self.name_table());
        let mut wanted = NameSet::new(names);
        functions
            .into_iter()
            .filter_map(|name| names.find(name))
            .for_each(|id| _ = wanted.insert(id));
        let mut pending = Vec::<&Child>::new();
        let roots = table.roots().map(|root| &table[table.root_node(root)]);
        let inliners = roots.filter(|root| {
            pending.clear();
            pending.extend(table.children(root));
            while let Some(child) = pending.pop() {
                if wanted.contains(table[child.node].name) {
                    return true;
                }
                pending.extend(table.children(&table[child.node]));
            }
            false
        });
        inliners.map(|root| names.get(root.name)).collect()
    }

    /// The distinct names of top-level profiles, instances and call targets. The same file always
    /// gives the same order.
    pub fn names(&self) -> Vec<Name<'p>> {
        let (table, names) = (self.table(), self.name_table());
        let mut seen = NameSet::new(names);
        let mentions = table.nodes().flat_map(|(_, node)| {
            [node.name].into_iter().chain(table.calls(node).iter().map(|call| call.name))
        });
        mentions.filter(|&id| seen.insert(id)).map(|id| names.get(id)).collect()
    }

    /// The call graph of a context-free profile.
    pub fn call_graph(&self) -> CallGraph<'p> {
        CallGraph::new(self.table(), self.name_table())
    }
}
