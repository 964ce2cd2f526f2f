//! Collects the names that one module binds and the paths that it mentions.

use proc_macro2::{Ident, TokenStream, TokenTree};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Attribute, ForeignItem, ImplItem, Item, ItemMod, Meta, Token, UseTree};

use crate::modules::{Mention, Module, Segments};

/// Enters `items` into `module`, and returns the child modules that they declare.
pub fn collect<'i>(items: &'i [Item], module: &mut Module) -> Vec<&'i ItemMod> {
    let mut collector = Collector { module, children: Vec::new() };
    for item in items.iter().filter(|item| !is_for_tests(attributes(item))) {
        collector.module.items.extend(defined_names(item).into_iter().map(spelling));
        collector.visit_item(item);
    }
    collector.children
}

pub fn spelling(name: &Ident) -> String {
    name.unraw().to_string()
}

fn defined_names(item: &Item) -> Vec<&Ident> {
    match item {
        Item::Const(it) => vec![&it.ident],
        Item::Enum(it) => vec![&it.ident],
        Item::Fn(it) => vec![&it.sig.ident],
        Item::Macro(it) => it.ident.iter().collect(),
        Item::Static(it) => vec![&it.ident],
        Item::Struct(it) => vec![&it.ident],
        Item::Trait(it) => vec![&it.ident],
        Item::Type(it) => vec![&it.ident],
        Item::Union(it) => vec![&it.ident],
        Item::ForeignMod(block) => block.items.iter().filter_map(foreign_name).collect(),
        _ => Vec::new(),
    }
}

fn foreign_name(item: &ForeignItem) -> Option<&Ident> {
    match item {
        ForeignItem::Fn(it) => Some(&it.sig.ident),
        ForeignItem::Static(it) => Some(&it.ident),
        _ => None,
    }
}

fn attributes(item: &Item) -> &[Attribute] {
    match item {
        Item::Const(it) => &it.attrs,
        Item::Fn(it) => &it.attrs,
        Item::Impl(it) => &it.attrs,
        Item::Mod(it) => &it.attrs,
        Item::Struct(it) => &it.attrs,
        Item::Use(it) => &it.attrs,
        _ => &[],
    }
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    let conditions = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    conditions.filter_map(|attribute| attribute.parse_args().ok()).any(|it| implies_test(&it))
}

fn implies_test(condition: &Meta) -> bool {
    match condition {
        Meta::Path(path) => path.is_ident("test"),
        Meta::List(list) if list.path.is_ident("all") => list
            .parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated)
            .is_ok_and(|terms| terms.iter().any(implies_test)),
        _ => false,
    }
}

fn mention(path: &[&Ident]) -> Option<Mention> {
    let line = path.last()?.span().start().line;
    Some(Mention { path: path.iter().copied().map(spelling).collect(), line })
}

struct Collector<'m, 'i> {
    module: &'m mut Module,
    children: Vec<&'i ItemMod>,
}

impl Collector<'_, '_> {
    fn enter_use(&mut self, prefix: &[&Ident], tree: &UseTree) {
        match tree {
            UseTree::Path(it) => self.enter_use(&[prefix, &[&it.ident]].concat(), &it.tree),
            UseTree::Group(it) => it.items.iter().for_each(|tree| self.enter_use(prefix, tree)),
            UseTree::Glob(_) => self.module.globs.extend(mention(prefix)),
            UseTree::Name(it) => self.enter_import(prefix, &it.ident, None),
            UseTree::Rename(it) => self.enter_import(prefix, &it.ident, Some(&it.rename)),
        }
    }

    fn enter_import(&mut self, prefix: &[&Ident], last: &Ident, alias: Option<&Ident>) {
        let path = if last == "self" { prefix.to_vec() } else { [prefix, &[last]].concat() };
        if let Some(name) = alias.or(path.last().copied()) {
            let segments: Segments = path.iter().copied().map(spelling).collect();
            self.module.imports.push((spelling(name), segments));
        }
        self.module.mentions.extend(mention(&path));
    }

    /// The input of a macro has no syntax tree, so every run of `a::b::c` in it counts as a path.
    fn enter_tokens(&mut self, tokens: &TokenStream) {
        let tokens = Vec::from_iter(tokens.clone());
        let mut path = Vec::new();
        let mut colons = 0;
        for token in &tokens {
            match token {
                TokenTree::Punct(mark) if mark.as_char() == ':' => {
                    colons += 1;
                    continue;
                }
                TokenTree::Ident(name) if colons == 2 => path.push(name),
                _ => {
                    self.module.mentions.extend(mention(&path));
                    path.clear();
                    match token {
                        TokenTree::Ident(name) => path.push(name),
                        TokenTree::Group(group) => self.enter_tokens(&group.stream()),
                        _ => {}
                    }
                }
            }
            colons = 0;
        }
        self.module.mentions.extend(mention(&path));
    }
}

impl<'i> Visit<'i> for Collector<'_, 'i> {
    fn visit_item_mod(&mut self, child: &'i ItemMod) {
        self.children.push(child);
    }

    fn visit_item_use(&mut self, item: &'i syn::ItemUse) {
        // A leading `::` names another crate.
        if item.leading_colon.is_none() {
            self.enter_use(&[], &item.tree);
        }
    }

    fn visit_impl_item(&mut self, item: &'i ImplItem) {
        if !matches!(item, ImplItem::Fn(method) if is_for_tests(&method.attrs)) {
            visit::visit_impl_item(self, item);
        }
    }

    fn visit_path(&mut self, path: &'i syn::Path) {
        if path.leading_colon.is_none() {
            let segments = Vec::from_iter(path.segments.iter().map(|segment| &segment.ident));
            self.module.mentions.extend(mention(&segments));
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &'i syn::Macro) {
        self.visit_path(&call.path);
        self.enter_tokens(&call.tokens);
    }

    fn visit_meta_list(&mut self, attribute: &'i syn::MetaList) {
        self.enter_tokens(&attribute.tokens);
    }

    /// `pub(in crate::x)` says who may use an item, and uses nothing itself.
    fn visit_visibility(&mut self, _: &'i syn::Visibility) {}
}
