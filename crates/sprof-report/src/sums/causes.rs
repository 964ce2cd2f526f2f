//! What each cause of a loss means to the user, and what to do about it.

use crate::format::{Cause, Fate};

/// Whether a build of the very source that was profiled has this loss too.
pub fn is_normal(cause: Cause) -> bool {
    matches!(
        cause,
        Cause::NoInstruction | Cause::NotInlined | Cause::ZeroTotal | Cause::Precompiled
    )
}

pub fn improved_mode_helps(cause: Cause) -> bool {
    use Cause::{
        ChecksumChanged, CrateHash, Folded, LinesMoved, OtherModule, Renamed, Renumbered,
        SourcePath,
    };
    matches!(
        cause,
        SourcePath
            | LinesMoved
            | ChecksumChanged
            | Renamed
            | Renumbered
            | CrateHash
            | Folded
            | OtherModule
    )
}

pub fn title(cause: Cause) -> &'static str {
    match cause {
        Cause::NoInstruction => "no instruction at the location",
        Cause::LinesMoved => "lines moved",
        Cause::ChecksumChanged => "checksum changed",
        Cause::NoDebugInfo => "no debug information",
        Cause::NoProbes => "no probes",
        Cause::NotOptimized => "not optimized",
        Cause::NotInlined => "not inlined again",
        Cause::OtherModule => "callee in another module",
        Cause::SourcePath => "another source path (.__uniq)",
        Cause::Renamed => "renamed",
        Cause::CutAtDot => "name cut at a dot",
        Cause::Split => "split by the compiler",
        Cause::Renumbered => "renumbered",
        Cause::CrateHash => "another crate hash",
        Cause::Folded => "folded with a twin",
        Cause::ZeroTotal => "total of 0",
        Cause::NotInBuild => "not in this build",
        Cause::Precompiled => "precompiled library",
    }
}

pub fn describe(fate: Fate) -> String {
    match fate {
        Fate::Applied => "applied".to_owned(),
        Fate::Recovered(cause) => format!("recovered: {}", title(cause)),
        Fate::Lost(cause) => title(cause).to_owned(),
    }
}

pub fn explanation(cause: Cause) -> &'static str {
    match cause {
        Cause::NoInstruction => {
            "The profile comes from optimized code, which has locations that the code lacks at \
             this stage. Their blocks get counts from other lines."
        }
        Cause::LinesMoved => {
            "Lines were added or removed inside these functions, so their counts were dropped or \
             went to the wrong lines."
        }
        Cause::ChecksumChanged => {
            "The control flow of these functions is not the one that was profiled."
        }
        Cause::NoDebugInfo => {
            "Counts are matched to code through line tables, and inlined ones through the symbols \
             in them. This code lacks one or the other."
        }
        Cause::NoProbes => "The profile is probe-based, but this code has no probes.",
        Cause::NotOptimized => {
            "These functions were compiled at -O0, or lack the attribute use-sample-profile."
        }
        Cause::NotInlined => {
            "These were inlined in the profiled binary but not here, and their own code could not \
             take the counts over."
        }
        Cause::OtherModule => {
            "These were inlined across modules in the profiled binary, and the caller's module \
             does not have their code."
        }
        Cause::SourcePath => {
            "The symbol of a static function has a hash of its source path, and the profiled \
             build spelled that path differently."
        }
        Cause::Renamed => "These functions had another name or signature when they were profiled.",
        Cause::CutAtDot => {
            "LLVM looks for a function under the part of its symbol before the first dot. That \
             loses OpenMP regions, target_clones, and the methods of Rust traits."
        }
        Cause::Split => {
            "These are pieces, such as the body of a coroutine, that the compiler splits off only \
             after it has applied the profile."
        }
        Cause::Renumbered => {
            "The symbols of lambdas, closures and OpenMP regions are numbered in order, and one \
             has been added or removed. Their counts were dropped or went to another."
        }
        Cause::CrateHash => {
            "Rust symbols have a hash of the crate's version, features and dependencies, and one \
             of those has changed."
        }
        Cause::Folded => {
            "Another function with the same machine code was folded into each of these, and its \
             counts were recorded under this name."
        }
        Cause::ZeroTotal => {
            "These functions ran so seldom that the profile gives them a total of 0. The loader \
             skips such a function, as LLVM's does."
        }
        Cause::NotInBuild => {
            "No report has these functions. They were deleted or compiled without -sprof-report, \
             or the profile is of another program."
        }
        Cause::Precompiled => "Rust's standard library comes compiled, so no profile changes it.",
    }
}

pub fn remedy(cause: Cause) -> &'static str {
    match cause {
        Cause::NoInstruction | Cause::NotInlined | Cause::ZeroTotal | Cause::Precompiled => {
            "Nothing needs to be done."
        }
        Cause::LinesMoved | Cause::ChecksumChanged | Cause::Renamed | Cause::Renumbered => {
            "Profile the current source."
        }
        Cause::CrateHash => "Profile a build with the same Cargo.lock, features and compiler.",
        Cause::CutAtDot | Cause::Split => "Build with -sprof-mode=improved.",
        Cause::Folded => "Link the build that is profiled without --icf.",
        Cause::NoDebugInfo => "Compile with -gline-tables-only -fdebug-info-for-profiling.",
        Cause::NoProbes => "Compile with -fpseudo-probe-for-profiling.",
        Cause::NotOptimized => "Compile from source with -O1 or higher and -fprofile-sample-use.",
        Cause::OtherModule => "Build with -flto=thin, and load the plugin into the linker too.",
        Cause::SourcePath => {
            "Pass each source file as the profiled build did (a.c and ./a.c differ), with \
             -funique-internal-linkage-names in both builds or in neither."
        }
        Cause::NotInBuild => {
            "Check that this is the right profile, and rebuild everything with -sprof-report."
        }
    }
}

/// Where [`remedy`] speaks of clang's flags, what a user of Cargo can do.
pub fn remedy_in_cargo(cause: Cause) -> Option<&'static str> {
    match cause {
        Cause::NoDebugInfo | Cause::NoProbes | Cause::NotOptimized => {
            Some("Build the crate by `cargo sprof` or `sprofile build`, with an opt-level above 0.")
        }
        Cause::OtherModule => Some("Set lto = \"thin\" or codegen-units = 1 in Cargo's profile."),
        Cause::NotInBuild => Some(
            "Check that this is the right profile, and that the same targets and features are built.",
        ),
        Cause::Folded | Cause::SourcePath => Some("Profile the current source."),
        _ => None,
    }
}

pub const LINE_ZERO: &str = "The optimizer gives line 0 to code that it makes up or merges from \
    several lines, so no line of the source can claim its counts.";

pub const IMPROVED_MODE: &str = "Or build with -sprof-mode=improved.";
