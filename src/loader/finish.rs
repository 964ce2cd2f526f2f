//! The finish stage: leaves the module with what later passes need, and nothing that hinders them.

use super::imports;
use super::inline::targets;
use super::survey::ELIGIBLE;
use crate::llvm::{Analyses, Bodies, Module};
use crate::probes;
use crate::settings::Finishing;

/// Returns whether the module changed in a way that invalidates analyses.
pub fn run<'a>(
    module: Module<'a>,
    analyses: Analyses<'a>,
    bodies: &mut Bodies<'a>,
    settings: Finishing,
) -> bool {
    if settings.mark_inline_definitions {
        targets::mark_inline_definitions(module);
    }
    if settings.mark_own_copies {
        imports::mark_own_copies(module);
    }
    if settings.trim_imports {
        imports::trim(module, bodies);
    }
    if settings.as_instrumented {
        analyses.present_summary_as_instrumented();
    }
    if settings.is_final {
        // The attribute would also keep code that was compiled without it from being inlined.
        module.functions().for_each(|function| function.remove_attribute(ELIGIBLE));
    }
    if let Some(removal) = settings.remove_probes {
        probes::remove(module, bodies, removal);
    }
    let strips = settings.remove_locations && !needs_locations(module);
    if strips {
        module.strip_debug_info(bodies);
    }
    // Quirk: LLVM does not take the removal of probes for a change.
    strips || settings.is_final
}

fn needs_locations(module: Module) -> bool {
    module.emits_debug_info()
        || module.emits_remarks()
        || module.has_named_metadata(probes::DESCRIPTORS)
}
