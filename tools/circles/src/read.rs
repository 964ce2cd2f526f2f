//! Reads a crate's modules by following its `mod` declarations.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use syn::{Expr, ExprLit, Item, ItemMod, Lit};

use crate::modules::{Crate, Module, ModuleId};
use crate::names;

pub fn read_crate(root: &Path) -> Result<Crate> {
    let mut modules = Crate::default();
    let id = modules.add(Module { name: "crate".into(), ..Module::default() });
    read_file(&mut modules, id, root, folder_of(root))?;
    Ok(modules)
}

/// `folder` is where the files of the module's children are.
fn read_file(modules: &mut Crate, id: ModuleId, file: &Path, folder: &Path) -> Result<()> {
    let shown = file.display();
    let text = fs::read_to_string(file).with_context(|| format!("cannot read {shown}"))?;
    let syntax = syn::parse_file(&text)
        .map_err(|error| anyhow!("{shown}:{}: {error}", error.span().start().line))?;
    modules[id].file = file.to_owned();
    read_items(modules, id, &syntax.items, folder)
}

fn read_items(modules: &mut Crate, id: ModuleId, items: &[Item], folder: &Path) -> Result<()> {
    for declaration in names::collect(items, &mut modules[id]) {
        let name = names::spelling(&declaration.ident);
        let child = modules.add(Module {
            name: format!("{}::{name}", modules[id].name),
            file: modules[id].file.clone(),
            parent: Some(id),
            ..Module::default()
        });
        let subfolder = folder.join(&name);
        modules[id].children.insert(name, child);

        if let Some((_, items)) = &declaration.content {
            read_items(modules, child, items, &subfolder)?;
        } else if let Some(path) = path_attribute(declaration) {
            let file = folder_of(&modules[id].file).join(path);
            read_file(modules, child, &file, folder_of(&file))?;
        } else {
            let nested = Some(subfolder.join("mod.rs")).filter(|file| file.is_file());
            let file = nested.unwrap_or_else(|| subfolder.with_extension("rs"));
            read_file(modules, child, &file, &subfolder)?;
        }
    }
    Ok(())
}

fn path_attribute(declaration: &ItemMod) -> Option<PathBuf> {
    let attribute = declaration.attrs.iter().find(|it| it.path().is_ident("path"))?;
    match &attribute.meta.require_name_value().ok()?.value {
        Expr::Lit(ExprLit { lit: Lit::Str(path), .. }) => Some(path.value().into()),
        _ => None,
    }
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}
