//! What a build is asked to do, and how to say so to each tool.

use std::fs::{self, File};
use std::path::{self, Path, PathBuf};
use std::{env, fmt, io};

use anyhow::{Context, bail, ensure};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use sprof_hosts::Llvm;
use sprof_settings::Setting;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::fit::{Discriminators, Fit, Kind, Names};
use super::tuning::Tuning;
use crate::plugin;
use crate::toolchain::RustcOptions;

pub const LINE_TABLES: &str = "-gline-tables-only";
pub const USE_LLD: &str = "-fuse-ld=lld";
/// Probes can keep LLVM from vectorizing a loop whose pragma demands it, and clang then warns.
pub const ALLOW_SCALAR_LOOPS: &str = "-Wno-pass-failed";

/// What is escaped in the options that rustc forwards to the plugin.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

#[derive(Clone, Serialize, Deserialize)]
pub struct Optimization {
    profile: String,
    plugin: String,
    /// A hash of both files. ccache overlooks a changed plugin, sccache a changed profile, and
    /// cargo both. All of them notice a changed flag.
    fingerprint: u64,
    tuning: Tuning,
    report: Option<String>,
}

impl Optimization {
    pub fn new(profile: &Path, plugin: &Path, tuning: Tuning) -> anyhow::Result<Self> {
        let mut hasher = Xxh3::new();
        for path in [profile, plugin] {
            hash(path, &mut hasher).with_context(|| format!("cannot read {}", path.display()))?;
        }
        Ok(Self {
            profile: spell(profile)?,
            plugin: spell(plugin)?,
            fingerprint: hasher.digest(),
            tuning,
            report: None,
        })
    }

    pub fn with_report(self, folder: Option<&Path>) -> anyhow::Result<Self> {
        Ok(Self { report: folder.map(spell).transpose()?, ..self })
    }

    /// The name, after `-sprof-`, and the value of each option for the plugin.
    fn plugin_options(&self) -> impl Iterator<Item = (&'static str, String)> {
        self.tuning.plugin_options().chain(self.report.clone().map(|folder| ("report", folder)))
    }

    /// The flag that has an older clang load the plugin in time for its options.
    fn early_loading(&self) -> Option<String> {
        let llvm = plugin::version_of(Path::new(&self.plugin))?;
        llvm.clang_loads_pass_plugins_late().then(|| format!("-fplugin={}", self.plugin))
    }
}

fn hash(path: &Path, hasher: &mut Xxh3) -> anyhow::Result<()> {
    ensure!(fs::metadata(path)?.is_file(), "it is not a regular file");
    io::copy(&mut File::open(path)?, hasher)?;
    Ok(())
}

/// The absolute path, as text that every output format can carry.
fn spell(path: &Path) -> anyhow::Result<String> {
    let path = path::absolute(path).with_context(|| format!("cannot resolve {path:?}"))?;
    match path.to_str() {
        Some(text) if !text.contains(char::is_control) => Ok(text.to_owned()),
        _ => bail!("{path:?} has control characters or is not UTF-8: rename it, or link to it"),
    }
}

/// How a build may spell a folder: as the shell does, or with its links resolved.
fn spellings(folder: &Path) -> anyhow::Result<Vec<String>> {
    let real = fs::canonicalize(folder.join("."))
        .with_context(|| format!("cannot use {folder:?} as the source root"))?;
    let typed = PathBuf::from(env::var_os("PWD").unwrap_or_default()).join(folder);
    let mut logical = PathBuf::new();
    for part in typed.components() {
        if part != path::Component::ParentDir || !logical.pop() {
            logical.push(part);
        }
    }
    let is_alias = logical.is_absolute()
        && logical != real
        && fs::canonicalize(&logical).is_ok_and(|target| target == real);
    [real].into_iter().chain(is_alias.then_some(logical)).map(|it| spell(&it.join(""))).collect()
}

/// Equal for two requests that give the same objects and reports, wherever their files lie.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Stamp(u64);

impl Stamp {
    /// `None` stands for a plain build.
    pub fn of(request: Option<&Request>) -> Self {
        let essence = request.map(|Request { fit, source_root, optimization, .. }| {
            (
                fit,
                source_root,
                optimization.as_ref().map(|it| (it.fingerprint, it.tuning, &it.report)),
            )
        });
        Self(xxh3_64(&serde_json::to_vec(&essence).expect("it is plain data")))
    }
}

impl fmt::Display for Stamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

/// rustc splits its list of plugins at these.
fn is_separator_for_rustc(character: char) -> bool {
    character.is_whitespace() || character == ','
}

/// Where clang allows it, a flag is one word with its value, since build systems reorder words.
#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    fit: Fit,
    /// The spellings of one folder, each ending in a slash.
    source_root: Vec<String>,
    /// `None` for the build to be profiled.
    optimization: Option<Optimization>,
    /// The plugin that gives probes to a build by rustc, where no optimization names it.
    prober: Option<String>,
}

impl Request {
    pub fn new(fit: Fit, optimization: Option<Optimization>) -> Self {
        Self { fit, source_root: Vec::new(), optimization, prober: None }
    }

    /// Has the plugin leave source locations to the passes after it.
    pub fn keep_locations(&mut self) {
        if let Some(optimization) = &mut self.optimization {
            optimization.tuning = optimization.tuning.without(Setting::OmitLineTracking);
        }
    }

    pub fn with_source_root(mut self, folder: Option<&Path>) -> anyhow::Result<Self> {
        self.source_root = folder.map(spellings).transpose()?.unwrap_or_default();
        if let Some(root) = self.source_root.iter().find(|root| root.contains('=')) {
            bail!("clang cannot strip {root} from paths, because it contains '=': rename it");
        }
        Ok(self)
    }

    pub fn with_names(self, names: Names) -> Self {
        Self { fit: Fit { names, ..self.fit }, ..self }
    }

    /// rustc has no flag for probes, so even its build for profiling needs the plugin for them.
    pub fn with_prober(
        self,
        plugin: impl FnOnce() -> anyhow::Result<PathBuf>,
    ) -> anyhow::Result<Self> {
        let is_needed = self.profiles_with_probes();
        Ok(Self { prober: is_needed.then(|| spell(&plugin()?)).transpose()?, ..self })
    }

    /// If rustc would split the plugin's path, leaves only its name, and returns the folder that
    /// rustc must then have on its library path.
    pub fn with_plugin_for_rustc(mut self) -> (Self, Option<PathBuf>) {
        let plugin = self.optimization.as_mut().map(|it| &mut it.plugin).or(self.prober.as_mut());
        let folder = plugin.and_then(|plugin| {
            let (folder, name) = plugin.rsplit_once('/')?;
            let folder = folder.contains(is_separator_for_rustc).then(|| PathBuf::from(folder))?;
            *plugin = name.to_owned();
            Some(folder)
        });
        (self, folder)
    }

    /// Swaps the plugin for the one beside it that fits a compiler. That is asked for its version
    /// only if there is a choice, since a lone plugin refuses another host by itself.
    pub fn fitted_to(mut self, compiler: impl FnOnce() -> Option<Llvm>) -> anyhow::Result<Self> {
        let Some(optimization) = &mut self.optimization else { return Ok(self) };
        let named = Path::new(&optimization.plugin);
        let Some(llvm) = (plugin::versions(named).len() > 1).then(compiler).flatten() else {
            return Ok(self);
        };
        let fitting = plugin::fitting(named, llvm)?;
        if fitting != named {
            let mut hasher = Xxh3::with_seed(optimization.fingerprint);
            hash(&fitting, &mut hasher)?;
            (optimization.plugin, optimization.fingerprint) = (spell(&fitting)?, hasher.digest());
        }
        Ok(self)
    }

    pub fn optimizes(&self) -> bool {
        self.optimization.is_some()
    }

    pub fn profiles_with_probes(&self) -> bool {
        self.fit.kind == Kind::Probe && !self.optimizes()
    }

    pub fn kind(&self) -> Kind {
        self.fit.kind
    }

    pub fn names(&self) -> Names {
        self.fit.names
    }

    pub fn profile(&self) -> Option<&Path> {
        self.optimization.as_ref().map(|it| Path::new(&it.profile))
    }

    pub fn report(&self) -> Option<&Path> {
        self.optimization.as_ref()?.report.as_deref().map(Path::new)
    }

    /// The options that are LLVM's own.
    fn llvm_options(&self) -> &'static [&'static str] {
        match self.fit.discriminators {
            Discriminators::Base => &[],
            Discriminators::FlowSensitive => &["-enable-fs-discriminator"],
            Discriminators::UndeclaredFlowSensitive => {
                &["-enable-fs-discriminator", "-profile-isfs"]
            }
        }
    }

    /// The options of LLVM and of the plugin, for a host that takes both.
    fn options(&self) -> impl Iterator<Item = String> {
        let of_plugin = self.optimization.iter().flat_map(Optimization::plugin_options);
        let of_llvm = self.llvm_options().iter().map(|option| option.to_string());
        of_llvm.chain(of_plugin.map(|(name, value)| format!("-sprof-{name}={value}")))
    }

    pub fn compile_flags(&self) -> Vec<String> {
        [vec![LINE_TABLES.to_owned()], self.clang_flags()].concat()
    }

    pub fn link_flags(&self) -> Vec<String> {
        self.optimizes().then(|| USE_LLD.to_owned()).into_iter().chain(self.lld_flags()).collect()
    }

    /// For a compile, without a level of debug information.
    pub fn clang_flags(&self) -> Vec<String> {
        let mut flags = Vec::new();
        if self.fit.names == Names::Unique {
            flags.push("-funique-internal-linkage-names");
        }
        // -ffunction-sections would make LLVM's order of the probes repeatable, but it would also
        // let a linker's --icf=all fold functions that the plain build keeps apart.
        flags.push(match self.fit.kind {
            Kind::Line => "-fdebug-info-for-profiling",
            Kind::Probe => "-fpseudo-probe-for-profiling",
        });
        if self.profiles_with_probes() {
            // Calling contexts come from walking the stack.
            flags.extend(["-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer"]);
            flags.push(ALLOW_SCALAR_LOOPS);
        }
        let mut flags: Vec<_> = flags.into_iter().map(String::from).collect();
        // The unique names of static functions hash the source path, after this mapping.
        flags.extend(self.source_root.iter().map(|root| format!("-fmacro-prefix-map={root}=")));
        if let Some(Optimization { profile, plugin, fingerprint, .. }) = &self.optimization {
            flags.extend([
                format!("-fprofile-sample-use={profile}"),
                format!("-fpass-plugin={plugin}"),
                // clang accepts and ignores this. Caches would drop a -D after preprocessing.
                format!("-frandom-seed={fingerprint}"),
            ]);
        }
        flags.extend(self.optimization.as_ref().and_then(Optimization::early_loading));
        // A plain -mllvm would also reach the assembler, which has no plugin to accept it.
        let for_compiler = |option| ["-Xclang=-mllvm".to_owned(), format!("-Xclang={option}")];
        flags.extend(self.options().flat_map(for_compiler));
        flags
    }

    /// For clang, when it links with lld.
    pub fn lld_flags(&self) -> Vec<String> {
        let Some(Optimization { profile, plugin, fingerprint, .. }) = &self.optimization else {
            return Vec::new();
        };
        let for_lld = [
            format!("--lto-sample-profile={profile}"),
            format!("--load-pass-plugin={plugin}"),
            // lld parses LLVM's options before it loads pass plugins.
            format!("--mllvm=-load={plugin}"),
            // The keys of the ThinLTO cache cover LLVM's options, but not plugins.
            format!("--mllvm=-rng-seed={fingerprint}"),
        ];
        let options = self.options().map(|option| format!("--mllvm={option}"));
        // -Wl would split a path at its commas.
        for_lld.into_iter().chain(options).map(|it| format!("--for-linker={it}")).collect()
    }

    /// Without a level of debug information.
    pub fn rustc_flags(&self, spelling: &RustcOptions) -> anyhow::Result<Vec<String>> {
        ensure!(self.source_root.is_empty(), "rustc needs no --source-root: leave it out");
        let mut flags = vec![spelling.debug_info_for_profiling.clone()];
        flags.extend(self.llvm_options().iter().map(|option| format!("-Cllvm-args={option}")));
        if let Some(Optimization { profile, fingerprint, .. }) = &self.optimization {
            flags.extend([
                format!("{}={profile}", spelling.profile_sample_use),
                format!("--cfg=sprof_{fingerprint}"),
            ]);
        }
        if let Some(plugin) =
            self.optimization.as_ref().map(|it| &it.plugin).or(self.prober.as_ref())
        {
            ensure!(
                !plugin.contains(is_separator_for_rustc),
                "rustc would split {plugin} at its spaces and commas: \
                 link to it from a plainer path, and give that as --plugin"
            );
            flags.push(format!("-Zllvm-plugins={plugin}"));
        }
        flags.extend(self.forwarded_options().map(|it| format!("-Cllvm-args={it}")));
        Ok(flags)
    }

    /// rustc refuses the options of a plugin, which therefore finds them inside one of LLVM's.
    fn forwarded_options(&self) -> Option<String> {
        let probes = (self.fit.kind == Kind::Probe).then_some(("insert-probes", "true".into()));
        let options = self.optimization.iter().flat_map(Optimization::plugin_options).chain(probes);
        let escape =
            |(name, value): (_, String)| format!("{name}={}", utf8_percent_encode(&value, ESCAPED));
        let list: Vec<_> = options.map(escape).collect();
        (!list.is_empty()).then(|| format!("-sample-profile-file=sprof:{}", list.join(",")))
    }
}
