//! A crate's modules as plain data: the names that each one binds and the paths that it mentions.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, IndexMut};
use std::path::PathBuf;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleId(usize);

/// The segments of a path such as `super::store::Store`.
pub type Segments = Vec<String>;

#[derive(Default)]
pub struct Module {
    /// The path from the crate's root, such as `crate::read::text`.
    pub name: String,
    pub file: PathBuf,
    pub parent: Option<ModuleId>,
    pub children: BTreeMap<String, ModuleId>,
    /// The names of the items that are defined here, other than modules.
    pub items: BTreeSet<String>,
    /// Each name that a `use` binds, with the path that it stands for.
    pub imports: Vec<(String, Segments)>,
    /// The paths before each `::*`.
    pub globs: Vec<Mention>,
    /// Every other path, in a `use` or anywhere else.
    pub mentions: Vec<Mention>,
}

pub struct Mention {
    pub path: Segments,
    pub line: usize,
}

#[derive(Default)]
pub struct Crate(Vec<Module>);

impl Crate {
    /// The module that was added first.
    pub const ROOT: ModuleId = ModuleId(0);

    pub fn add(&mut self, module: Module) -> ModuleId {
        self.0.push(module);
        ModuleId(self.0.len() - 1)
    }

    pub fn ids(&self) -> impl Iterator<Item = ModuleId> {
        (0..self.0.len()).map(ModuleId)
    }
}

impl Index<ModuleId> for Crate {
    type Output = Module;

    fn index(&self, id: ModuleId) -> &Module {
        &self.0[id.0]
    }
}

impl IndexMut<ModuleId> for Crate {
    fn index_mut(&mut self, id: ModuleId) -> &mut Module {
        &mut self.0[id.0]
    }
}
