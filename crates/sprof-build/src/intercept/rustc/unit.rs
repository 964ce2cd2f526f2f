//! What one command line asks of rustc.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use crate::request::Kind;

pub const KEEP_BITCODE: &str = "-Cembed-bitcode=yes";

/// Options whose value may be the next word.
const WITH_VALUE: &str = "-A -C -D -F -L -W -Z -l -o --allow --cap-lints --cfg --check-cfg \
    --codegen --color --crate-name --crate-type --deny --diagnostic-width --edition --emit \
    --error-format --explain --extern --forbid --force-warn --json --out-dir --print \
    --remap-path-prefix --sysroot --target --warn";

#[derive(Default)]
pub struct Unit {
    pub source: Option<PathBuf>,
    /// The crates that it uses, as far as they hold code.
    pub dependencies: Vec<PathBuf>,
    pub has_mangling: bool,
    name: Option<String>,
    crate_types: Vec<String>,
    /// It has LTO, refuses it, or links in a way that rules it out.
    decides_lto: bool,
    emits: Option<String>,
    prints: bool,
    pub target: Option<String>,
    optimizes: bool,
    /// It makes or uses a profile of the build's own.
    has_own_profile: bool,
    output: Option<PathBuf>,
    output_folder: PathBuf,
    name_suffix: String,
    debuginfo: Option<String>,
    strip: Option<String>,
}

impl Unit {
    pub fn parse(arguments: &[OsString]) -> Self {
        // Cargo moves a very long command into a file, with one word on each line.
        let expand = |word: &OsString| {
            let word = word.to_string_lossy();
            let file = word.strip_prefix('@').and_then(|file| fs::read_to_string(file).ok());
            file.map_or(vec![word.to_string()], |text| text.lines().map(String::from).collect())
        };
        let (mut unit, mut words) = (Self::default(), arguments.iter().flat_map(expand));
        while let Some(word) = words.next() {
            if WITH_VALUE.split_ascii_whitespace().any(|option| option == word) {
                unit.take(&word, &words.next().unwrap_or_default());
            } else if word.starts_with("--") {
                let (option, value) = word.split_once('=').unwrap_or((&word, ""));
                unit.take(option, value);
            } else if word.starts_with('-') {
                let (option, value) = word.split_at_checked(2).unwrap_or_default();
                unit.take(option, value);
            } else {
                unit.source = Some(word.into());
            }
        }
        unit
    }

    fn take(&mut self, option: &str, value: &str) {
        match option {
            "-C" | "--codegen" => self.take_codegen(value),
            "-O" => self.optimizes = true,
            "-g" => self.debuginfo = Some("2".to_owned()),
            "-o" => self.output = Some(value.into()),
            "--out-dir" => self.output_folder = value.into(),
            "--crate-name" => self.name = Some(value.to_owned()),
            "--crate-type" => self.crate_types.extend(value.split(',').map(String::from)),
            "--test" => self.crate_types.push("bin".to_owned()),
            "--emit" => self.emits.get_or_insert_default().push_str(&format!("{value},")),
            "--print" => self.prints |= !matches!(value, "link-args" | "native-static-libs"),
            "--target" => self.target = Some(value.to_owned()),
            "--extern" => {
                let file = value.split_once('=').map(|(_, file)| PathBuf::from(file));
                self.dependencies
                    .extend(file.filter(|it| it.extension() != Some("rmeta".as_ref())));
            }
            _ => {}
        }
    }

    fn take_codegen(&mut self, option: &str) {
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        match &*name.replace('_', "-") {
            "opt-level" => self.optimizes = value != "0",
            "extra-filename" => self.name_suffix = value.to_owned(),
            "symbol-mangling-version" => self.has_mangling = true,
            "profile-generate" | "profile-use" => self.has_own_profile = true,
            "lto" | "linker-plugin-lto" | "prefer-dynamic" => self.decides_lto = true,
            "debuginfo" => self.debuginfo = Some(value.to_owned()),
            "strip" => self.strip = Some(value.to_owned()),
            _ => {}
        }
    }

    fn emits(&self, what: &str) -> bool {
        let kinds = self.emits.as_deref().unwrap_or("link").split(',');
        kinds.filter_map(|it| it.split('=').next()).any(|kind| kind == what)
    }

    /// Cargo and build scripts ask the compiler questions, and `cargo check` makes no code.
    pub fn is_query(&self) -> bool {
        self.source.is_none() || self.prints || !(self.emits("link") || self.emits("obj"))
    }

    /// Whether what this makes is to be the same in every build. Cargo compiles the dependencies of
    /// build scripts and procedural macros without optimization, so they are among those.
    pub fn is_exempt(&self) -> bool {
        let is_build_script = self.name.as_ref().is_some_and(|it| it.starts_with("build_script_"));
        let is_for_linux = self.target.as_ref().is_none_or(|target| target.contains("linux"));
        let is_macro = self.crate_types.iter().any(|it| it == "proc-macro");
        !self.optimizes || is_macro || is_build_script || !is_for_linux || self.has_own_profile
    }

    /// The file in the output folder that has the crate's name between these two.
    fn named(&self, prefix: &str, extension: &str) -> PathBuf {
        let stem = self.source.as_deref().and_then(Path::file_stem).unwrap_or_default();
        let name = self.name.clone().unwrap_or_else(|| stem.to_string_lossy().into_owned());
        self.output_folder.join(format!("{prefix}{name}{}{extension}", self.name_suffix))
    }

    /// All that it might write. The source itself may say which kind of crate it is.
    pub fn outputs(&self) -> Vec<PathBuf> {
        let kinds = [("", ""), ("", ".o"), ("lib", ".rlib"), ("lib", ".so"), ("lib", ".a")];
        let named = || kinds.map(|(prefix, extension)| self.named(prefix, extension)).to_vec();
        self.output.clone().map_or_else(named, |output| vec![output])
    }

    /// The file in which it tells Cargo what the crate depends on.
    pub fn dependency_file(&self) -> Option<PathBuf> {
        (self.emits("dep-info") && self.output.is_none()).then(|| self.named("", ".d"))
    }

    /// The flags that add ThinLTO. Every crate keeps its bitcode, and rustc can use that only where
    /// it makes nothing but final products.
    pub fn lto_flags(&self) -> &'static [&'static str] {
        let is_final = |kind: &String| matches!(&**kind, "bin" | "cdylib" | "staticlib");
        let links = !self.crate_types.is_empty() && self.crate_types.iter().all(is_final);
        if links && !self.decides_lto { &[KEEP_BITCODE, "-Clto=thin"] } else { &[KEEP_BITCODE] }
    }

    /// Probes need rustc's line tables, and lines its limited debug information. In the optimized
    /// build, what the user did not ask for is removed again in the link.
    pub fn debug_flags(&self, kind: Kind, optimizes: bool) -> Vec<&'static str> {
        let level = self.debuginfo.as_deref().unwrap_or("0");
        let mut flags = Vec::new();
        if !matches!(level, "1" | "limited" | "2" | "full") {
            flags.push(match kind {
                Kind::Line => "-Cdebuginfo=limited",
                Kind::Probe => "-Cdebuginfo=line-tables-only",
            });
        }
        if !optimizes {
            flags.extend(["-Cstrip=none", "-Csplit-debuginfo=off"]);
        } else if matches!(level, "0" | "none")
            && matches!(self.strip.as_deref(), None | Some("none"))
        {
            flags.push("-Cstrip=debuginfo");
        }
        flags
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn unit(line: &str) -> Unit {
        Unit::parse(&line.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn only_optimized_crates_for_linux_get_flags() {
        for line in ["-O a.rs", "--edition 2021 a.rs -C opt-level=s --target=aarch64-linux-musl"] {
            assert!(!unit(line).is_query() && !unit(line).is_exempt(), "{line}");
        }
        for line in ["-vV", "- --print=file-names", "-O --emit=dep-info,metadata a.rs"] {
            assert!(unit(line).is_query(), "{line}");
        }
        for more in ["-Copt-level=0", "--crate-type proc-macro", "--target wasm32-wasip1"] {
            assert!(unit(&format!("-O a.rs {more}")).is_exempt(), "{more}");
        }
    }

    #[test]
    fn outputs_are_named_as_rustc_names_them() {
        let unit =
            unit("--crate-name a b.rs --emit=dep-info,link -C extra-filename=-1 --out-dir d");
        assert!(unit.outputs().contains(&"d/liba-1.rlib".into()));
        assert_eq!(unit.dependency_file(), Some("d/a-1.d".into()));
    }

    #[test]
    fn the_optimized_build_ships_the_debug_information_that_was_asked_for() {
        let flags = |line| unit(line).debug_flags(Kind::Line, true).join(" ");
        assert_eq!(flags("a.rs"), "-Cdebuginfo=limited -Cstrip=debuginfo");
        assert_eq!(flags("-C strip=symbols"), "-Cdebuginfo=limited");
        assert_eq!(flags("-C debuginfo=line-tables-only"), "-Cdebuginfo=limited");
        assert_eq!(flags("-C debuginfo=0 -Cdebuginfo=2"), "");
        let for_probes = unit("a.rs").debug_flags(Kind::Probe, true);
        assert_eq!(for_probes, ["-Cdebuginfo=line-tables-only", "-Cstrip=debuginfo"]);
    }
}
