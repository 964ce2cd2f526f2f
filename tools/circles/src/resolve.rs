//! Follows a path, through any re-exports, to the module that defines what it names.

use crate::modules::{Crate, ModuleId};

/// What a name stands for. It can be both a module and an item, as after `pub use read::read`.
#[derive(Clone, Copy, Default)]
pub struct Meaning {
    pub module: Option<ModuleId>,
    /// The module that defines the item.
    pub item_of: Option<ModuleId>,
}

impl Meaning {
    fn module(module: Option<ModuleId>) -> Self {
        Self { module, item_of: None }
    }

    fn or(self, other: Self) -> Self {
        Self { module: self.module.or(other.module), item_of: self.item_of.or(other.item_of) }
    }

    fn is_known(self) -> bool {
        self.module.is_some() || self.item_of.is_some()
    }
}

/// A path into another crate, or to a local variable, has no meaning here.
pub fn resolve(modules: &Crate, from: ModuleId, path: &[String]) -> Meaning {
    Resolver { modules, open_lookups: Vec::new() }.path(from, path)
}

struct Resolver<'c> {
    modules: &'c Crate,
    /// Imports may lead back to a name that is being looked up, and are not followed twice.
    open_lookups: Vec<(ModuleId, &'c str)>,
}

impl<'c> Resolver<'c> {
    fn path(&mut self, from: ModuleId, path: &'c [String]) -> Meaning {
        let mut meaning = Meaning::module(Some(from));
        for segment in path {
            // What follows an item is one of its variants or associated items.
            let Some(module) = meaning.module else { break };
            meaning = match segment.as_str() {
                "crate" => Meaning::module(Some(Crate::ROOT)),
                "self" => Meaning::module(Some(module)),
                "super" => Meaning::module(self.modules[module].parent),
                name => self.name(module, name),
            };
            // Macros can define items that no syntax tree shows.
            if !meaning.is_known() && module != from && !self.imports(module, segment) {
                meaning.item_of = Some(module);
            }
        }
        meaning
    }

    fn imports(&self, module: ModuleId, name: &str) -> bool {
        self.modules[module].imports.iter().any(|(bound, _)| bound == name)
    }

    fn name(&mut self, id: ModuleId, name: &'c str) -> Meaning {
        let module = &self.modules[id];
        let mut meaning = Meaning {
            module: module.children.get(name).copied(),
            item_of: module.items.contains(name).then_some(id),
        };
        if self.open_lookups.contains(&(id, name)) {
            return meaning;
        }
        self.open_lookups.push((id, name));
        for (_, path) in module.imports.iter().filter(|(bound, _)| bound == name) {
            meaning = meaning.or(self.path(id, path));
        }
        // A glob gives only the names that nothing else binds.
        if !meaning.is_known() && !self.imports(id, name) {
            for glob in &module.globs {
                if let Some(source) = self.path(id, &glob.path).module {
                    meaning = meaning.or(self.name(source, name));
                }
            }
        }
        self.open_lookups.pop();
        meaning
    }
}
