//! The JSON file in which one run of the loader tells what it did with the profile.
//!
//! The plugin writes it and `sprofile report` reads it. Users keep these files, so a change
//! that an older file does not survive needs a new [`VERSION`] and a migration.
//!
//! The fields named `samples` hold sums of the profile's counts, as in LLVM. Messages call these
//! *counts*, and keep *samples* for the recorder's stops. Each count belongs to exactly one [`Body`].

use std::cmp::Ordering;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
pub use sprof_settings::Mode;

pub const FORMAT: &str = "sprof-report";
/// Version 3 lacks [`Report::sources`], [`Body::call`], [`Decision::function_line`] and
/// [`Cause::ZeroTotal`]. Version 2 also lacks [`Mode::Safe`], and version 1 the causes from
/// [`Cause::CutAtDot`] to [`Cause::Folded`].
pub const VERSION: u32 = 4;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// Always [`FORMAT`].
    pub format: String,
    pub version: u32,
    /// LLVM's identifier of the module: the source file, or in a link the object file.
    pub module: String,
    pub phase: Phase,
    pub mode: Mode,
    pub profile: Profile,
    /// The time that the loader took, without that for the report.
    pub seconds: f64,
    /// Those that have samples or decisions, by name.
    pub functions: Vec<Function>,
    /// The project's own code in the module, with or without counts. A link lists none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<SourceFile>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceFile {
    /// Spelled as [`Source::file`] is.
    pub file: String,
    pub functions: Vec<Defined>,
}

/// A function as the source has it, so all instances of a template are one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Defined {
    /// Without its scope and its template arguments.
    pub name: String,
    pub line: u32,
    /// How many of its lines have code.
    pub size: u32,
    /// Its names in the profile, if that has any. They are spelled as [`Function::name`] is.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub profiled_as: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    None,
    ThinltoPreLink,
    ThinltoPostLink,
    LtoPreLink,
    LtoPostLink,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Profile {
    /// Absolute, unless the profile came through a pipe.
    pub path: String,
    /// Equal for copies of one profile, and different once it has been recorded anew.
    pub fingerprint: String,
    pub probe_based: bool,
    pub context_sensitive: bool,
    /// Of the whole file. What no report of a build lists is [`Cause::NotInBuild`].
    pub samples: u64,
}

/// A function as the profile names it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Function {
    /// Mangled. For a profile with MD5 names, the GUID in decimal if the module lacks the name.
    pub name: String,
    /// What the module calls it, if that differs by more than a suffix which is always ignored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub present_name: Option<String>,
    /// Known if the module has the function's code.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    /// This and the next two are sums over `bodies`, for readers of a single file.
    pub samples: u64,
    pub applied: u64,
    pub lost: BTreeMap<Cause, u64>,
    pub bodies: Vec<Body>,
    /// About the calls in this function, in the order in which they were made.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub decisions: Vec<Decision>,
    /// What ThinLTO is asked to import for it, named as `name` is.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub imports: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// Joined to the directory of the compilation.
    pub file: String,
    pub line: u32,
}

/// One set of a function's samples: its own, an inlined instance's or a calling context's.
///
/// Several reports can list the same body. They agree on its `id` and on the place and count
/// of each record, and differ in the fates.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Body {
    /// A hash of its place in the profile, below 2^53 so that any JSON reader keeps it whole.
    pub id: u64,
    /// The outermost caller, for an instance or a context.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub within: Option<String>,
    /// Only for an instance that was lost because its call was not inlined.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call: Option<CallSite>,
    /// Those with a count above 0, in the profile's order.
    pub records: Vec<Record>,
}

/// Where the profiled binary had inlined an instance.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CallSite {
    /// The function whose source has the call. It may itself have been inlined.
    pub caller: String,
    /// The line offset or probe id.
    pub offset: u32,
    /// In today's source, or 0 if unknown.
    pub line: u32,
    /// Whether the caller's own counts were lost too.
    pub caller_is_lost: bool,
}

/// The line offset or probe id, the discriminator, the count, the line in today's source
/// (0 if unknown) and what became of the count. An array, since there are many.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record(pub u32, pub u32, pub u64, pub u32, pub Fate);

/// Where reports disagree about a record, the least fate is the truth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    Applied,
    /// Applied, but only because stale matching overcame this.
    Recovered(Cause),
    Lost(Cause),
}

impl Ord for Fate {
    fn cmp(&self, other: &Self) -> Ordering {
        // Only a compile can tell that a count went to other code. The link then takes the same count for
        // applied, so what the compile found comes first.
        let rank = |fate: &Self| match *fate {
            Self::Recovered(cause) => (0, Some(cause)),
            Self::Lost(cause @ (Cause::LinesMoved | Cause::Renumbered | Cause::Folded)) => {
                (1, Some(cause))
            }
            Self::Applied => (2, None),
            Self::Lost(cause) => (3, Some(cause)),
        };
        rank(self).cmp(&rank(other))
    }
}

impl PartialOrd for Fate {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Why samples were not applied. Those known for sure come before those inferred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// The code is as it was, but no instruction that can carry a count has this location.
    /// Some loss of this kind is normal: the profile was taken from optimized code.
    NoInstruction,
    /// Lines were added or removed, so the count was dropped or went to another line.
    LinesMoved,
    /// The function's control flow is not the one that was profiled.
    ChecksumChanged,
    NoDebugInfo,
    /// The profile is probe-based and the module has no probes.
    NoProbes,
    /// The function lacks `use-sample-profile`, or was compiled at `-O0` from contexts.
    NotOptimized,
    /// The callee was inlined in the profiled binary but not now, and its own code did not
    /// take the samples over: it had its turn already, or the call is indirect or gone.
    NotInlined,
    /// The same, because the callee is defined in another module.
    OtherModule,
    /// The name of a static function has another `.__uniq` hash of its source path.
    SourcePath,
    Renamed,
    /// LLVM looks for a symbol under the part before its first dot, which is another's or nobody's.
    CutAtDot,
    /// The samples are those of a piece that is split off only after the profile is applied.
    Split,
    /// A lambda, a closure or an OpenMP region has another number.
    Renumbered,
    /// A Rust symbol has other hashes.
    CrateHash,
    /// The samples are those of a function that was folded into this one.
    Folded,
    /// The profile gives the function a total of 0, so the loader skips it, whatever its counts.
    ZeroTotal,
    /// No module defines the function. The plugin never writes this.
    NotInBuild,
    /// The same, for a function of Rust's precompiled standard library.
    Precompiled,
}

/// What became of one call that the profile or a replay file wanted inlined.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    pub callee: String,
    /// The index of the decision whose inlining brought this call into the function.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<u32>,
    /// Of the call, in the source of the function that it was written in.
    pub line: u32,
    /// The first line of that function, or 0 if unknown.
    #[serde(default)]
    pub function_line: u32,
    /// The total of the callee's instance, or 0 without one.
    pub samples: u64,
    /// The call was indirect, and now has a direct branch for this callee.
    pub promoted: bool,
    pub inlined: bool,
    /// A phrase such as "cost 35, below the threshold 3000".
    pub reason: String,
}
