//! Which functions an indirect call may be promoted to, by us or by LLVM's own promotion pass.

use std::cell::LazyCell;

use rustc_hash::FxHashMap;
use sprof_inlining::stack::LEAST_ALLOWANCE;
use sprof_matching::Linkage;
use sprof_profile::Guid;

use crate::llvm::{Analyses, Bodies, Function, Module};
use crate::settings::Promotion;

/// Tells an inline definition from the bodies that a ThinLTO link imports, which have its linkage.
const INLINE_DEFINITION: &str = "sprof-inline-definition";

/// C allows an inline definition to differ from the external one, which a pointer leads to.
fn is_inline_definition(function: Function) -> bool {
    let is_mangled = matches!(function.name(), [b'_', b'Z' | b'R', ..]);
    function.linkage() == Linkage::AvailableExternally && !is_mangled
}

/// Call this before a ThinLTO link.
pub fn mark_inline_definitions(module: Module) {
    let definitions = module.functions().filter(|&function| is_inline_definition(function));
    definitions.for_each(|function| function.add_attribute(INLINE_DEFINITION, ""));
}

/// Why a direct call of `callee`, which may then be inlined, could break the program.
pub fn obstacle<'a>(
    analyses: Analyses<'a>,
    settings: Promotion,
    caller: Function<'a>,
    callee: Function<'a>,
) -> Option<&'static str> {
    let is_inline_only = || match settings.after_import {
        true => {
            callee.linkage() == Linkage::AvailableExternally
                && callee.has_attribute(INLINE_DEFINITION)
        }
        false => is_inline_definition(callee),
    };
    if !callee.is_defined() {
        None
    } else if callee.is_always_inline() && !analyses.targets_allow_inlining(caller, callee) {
        // LLVM would inline it without a check, and the back end would die.
        Some("the target needs other processor features")
    } else if !settings.safe_promotion {
        None
    } else if (callee.is_always_inline() && callee.is_interposable()) || is_inline_only() {
        Some("the pointer may lead to another definition of the target")
    } else if callee.has_variable_arguments() {
        // LLVM would promote even a `musttail` call of another type, to invalid IR.
        Some("the target has variable arguments")
    } else if callee.never_returns() {
        // The linker may take its definition from a build without our traps. There it may have no
        // code at all, and so the address of the function after it.
        Some("the target does not return")
    } else {
        // No inliner would ask whether the caller's stack has room for it.
        (callee.is_always_inline() && callee.frame_size() > LEAST_ALLOWANCE)
            .then_some("the target has a large stack frame")
    }
}

/// A promoted call knows its target by address, so the linker must not fold another into it.
pub fn prepare(settings: Promotion, callee: Function) {
    if settings.safe_promotion {
        callee.make_address_significant();
    }
}

/// For a link that does not annotate. The compile could not judge the targets in other modules, and
/// LLVM's own promotion pass is about to use them.
pub fn review_value_profiles<'a>(
    module: Module<'a>,
    analyses: Analyses<'a>,
    bodies: &Bodies<'a>,
    settings: Promotion,
) {
    let functions = LazyCell::new(|| by_guid(module));
    for caller in module.functions().filter(|it| it.is_defined()) {
        for call in bodies.of(caller).calls().filter(|it| it.is_indirect()) {
            let mut profile = call.value_profile(settings.max_targets);
            let before = profile.clone();
            for target in before.pairs.iter().map(|pair| Guid(pair.guid)) {
                for &callee in functions.get(&target).into_iter().flatten() {
                    match obstacle(analyses, settings, caller, callee) {
                        Some(_) => profile.mark(target),
                        None => prepare(settings, callee),
                    }
                }
            }
            if profile != before {
                profile.keep_best(settings.max_targets);
                call.set_value_profile(&profile);
            }
        }
    }
}

/// LLVM also knows a function by its name without a suffix, such as the one that ThinLTO adds.
pub fn by_guid(module: Module<'_>) -> FxHashMap<Guid, Vec<Function<'_>>> {
    let mut functions = FxHashMap::<_, Vec<_>>::default();
    for function in module.functions() {
        let name = function.name();
        for end in (1..=name.len()).filter(|&end| name.get(end).is_none_or(|&it| it == b'.')) {
            functions.entry(Guid::of(&name[..end])).or_default().push(function);
        }
    }
    functions
}
