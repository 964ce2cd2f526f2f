//! What one command line asks of a C or C++ compiler.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

// These are the lists of clang's driver. A module interface becomes code in one step or in two.
const SOURCE_EXTENSIONS: &str = "c i C cc CC cp cpp CPP cxx CXX c++ C++ ii m mi mm M mii \
    cppm ccm cxxm c++m iim pcm";
const HEADER_EXTENSIONS: &str = "h H hh hpp hxx";
const OTHER_SOURCE_EXTENSIONS: &str = "s S sx asm ll cu cui hip cl clcpp hlsl";
const SOURCE_LANGUAGES: &str = "c c++ cpp-output c++-cpp-output c++-module c++-module-cpp-output \
    pcm objective-c objective-c++ objective-c-cpp-output objective-c++-cpp-output";

/// Options whose value is the next word.
const WITH_VALUE: &str = "-o -x -l -L -I -D -U -B -F -T -A -G -b -e -u -z -MF -MJ -MQ -MT \
    -Xanalyzer -Xarch_device -Xarch_host -Xassembler -Xclang -Xclangas -Xcuda-fatbinary \
    -Xcuda-ptxas -Xlinker -Xoffload-linker -Xopenmp-target -Xpreprocessor -arch -cxx-isystem \
    -dependency-dot -dependency-file -dumpdir -fdebug-compilation-dir -fmodules-user-build-path \
    -ftrapv-handler -idirafter -iframework -imacros -imultilib -include -include-pch -iprefix \
    -iquote -isysroot -isystem -isystem-after -ivfsoverlay -iwithprefix -iwithprefixbefore \
    -iwithsysroot -meabi -mllvm -mthread-model -resource-dir -rpath -serialize-diagnostics -specs \
    -stdlib++-isystem -target -vfsoverlay -working-directory --config --define-macro --for-linker \
    --force-link --imacros --include --include-directory --language --library-directory --output \
    --param --prefix --rtlib --serialize-diagnostics --std --stdlib --sysroot --undefine-macro";

/// With one of these, the compiler makes no code.
const WITHOUT_CODE: &str = "-E -M -MM -### -cc1 -cc1as -fsyntax-only -emit-ast -fdriver-only \
    --analyze --dependencies --help --preprocess --user-dependencies --version";

const INSTRUMENTING: &str = "-fprofile-generate -fprofile-instr-generate -fcs-profile-generate";
const USING_PROFILE: &str = "-fprofile-use -fprofile-instr-use -fprofile-sample-use -fauto-profile";
const RECORDING_COMMAND: &str =
    "-frecord-gcc-switches -frecord-command-line -grecord-gcc-switches -grecord-command-line";

/// How the names start that build systems give their test programs, or the folders of those.
const CONFIGURE_TESTS: &str = "conftest CMakeScratch CMakeTmp CompilerIdC _CMakeLTOTest- cmTC_ \
    meson-private .sconf_temp .conf_check_ flag_check";

/// How the names of targets start that have no Linux. Each is also a prefix of compilers' names.
const BARE_TARGETS: &str = "wasm bpf avr nvptx amdgcn arm-none thumb riscv32 x86_64-w64 i686-w64";

/// In the order of clang's phases. The earliest that a flag asks for is the last to run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Product {
    Nothing,
    /// A header or a module interface, which has no code yet.
    Precompiled,
    Assembly,
    Object,
    #[default]
    Linked,
}

#[derive(Debug, Default)]
pub struct Invocation {
    pub product: Product,
    /// C and C++ files.
    pub sources: Vec<PathBuf>,
    headers: Vec<PathBuf>,
    /// Such as assembly files.
    other_sources: Vec<PathBuf>,
    objects: Vec<PathBuf>,
    libraries: Vec<String>,
    library_folders: Vec<PathBuf>,
    output: Option<PathBuf>,
    language: Option<String>,
    target: Option<String>,
    /// It has `-fuse-ld` or `--ld-path`.
    pub names_linker: bool,
    /// All the flags that decide which linker runs.
    pub linker_flags: Vec<String>,
    pub lto: bool,
    /// It has `-flto` or `-fno-lto`.
    pub decides_lto: bool,
    pub function_sections: bool,
    /// The last word to the linker on identical code is `--icf=all`.
    pub folds_all: bool,
    /// The word before was the linker's `--icf`, without its value.
    awaits_icf: bool,
    /// It counts for an instrumented profile of the build's own.
    instruments: bool,
    /// It may store its command line in the object.
    pub records_command: bool,
    /// The last word on debug information is that there be no line tables.
    pub refuses_line_tables: bool,
    /// A pass after the loader reads source locations, and the module does not show it.
    pub reads_locations: bool,
}

impl Invocation {
    /// The arguments must have their response files expanded.
    pub fn parse(arguments: &[OsString]) -> Self {
        let mut invocation = Self::default();
        let mut words = arguments.iter();
        while let Some(word) = words.next() {
            let text = word.to_string_lossy();
            if text == "--" {
                words.by_ref().for_each(|file| invocation.take_file(Path::new(file)));
            } else if is_among(&text, WITH_VALUE) {
                invocation.take_value(&text, words.next().map_or(OsStr::new(""), |it| it));
            } else if let Some(option @ ("-o" | "-x" | "-l" | "-L" | "-B")) = text.get(..2) {
                invocation.take_value(option, OsStr::from_bytes(&word.as_bytes()[2..]));
            } else if text.starts_with('-') && text != "-" {
                invocation.take_flag(&text);
            } else {
                invocation.take_file(Path::new(word));
            }
        }
        if invocation.files().count() == invocation.headers.len() {
            invocation.stop_at(Product::Precompiled);
        }
        invocation
    }

    fn take_value(&mut self, option: &str, value: &OsStr) {
        let text = || value.to_string_lossy().into_owned();
        match option {
            "-o" | "--output" => self.output = Some(value.into()),
            "-x" | "--language" => self.language = (value != "none").then(text),
            "-l" => self.libraries.push(text()),
            "-L" | "--library-directory" => self.library_folders.push(value.into()),
            "-B" => self.linker_flags.push(format!("-B{}", text())),
            "-target" | "--target" => self.target = Some(text()),
            "-Xlinker" | "--for-linker" => self.take_linker_word(&text()),
            _ => {}
        }
    }

    fn take_linker_word(&mut self, word: &str) {
        let option = word.strip_prefix("--").or(word.strip_prefix('-')).unwrap_or_default();
        if let Some(level) = option.strip_prefix("icf=").or(self.awaits_icf.then_some(word)) {
            self.folds_all = level == "all";
        }
        self.awaits_icf = option == "icf";
    }

    fn stop_at(&mut self, product: Product) {
        self.product = self.product.min(product);
    }

    fn take_flag(&mut self, flag: &str) {
        match flag.split_once('=').unwrap_or((flag, "")) {
            _ if is_among(flag, WITHOUT_CODE) => self.stop_at(Product::Nothing),
            ("--precompile" | "-fmodule-header", _) => self.stop_at(Product::Precompiled),
            ("-S" | "--assemble", _) => self.stop_at(Product::Assembly),
            ("-c" | "--compile", _) => self.stop_at(Product::Object),
            (option, _) if is_among(option, INSTRUMENTING) => self.instruments = true,
            (option, _) if is_among(option, RECORDING_COMMAND) => self.records_command = true,
            (option @ ("--output" | "--language" | "--target" | "--for-linker"), value) => {
                self.take_value(option, value.as_ref());
            }
            (option @ ("-flto" | "-fno-lto"), _) => {
                (self.lto, self.decides_lto) = (option == "-flto", true);
            }
            ("-fstack-usage" | "-fmemory-profile-use", _) => self.reads_locations = true,
            ("-ffunction-sections", _) => self.function_sections = true,
            ("-fno-function-sections", _) => self.function_sections = false,
            ("-fuse-ld" | "--ld-path", _) => {
                self.names_linker = true;
                self.linker_flags.push(flag.to_owned());
            }
            ("-g0" | "-ggdb0" | "-gline-directives-only", _) => self.refuses_line_tables = true,
            ("-g" | "-g1" | "-g2" | "-g3" | "-ggdb" | "-ggdb1" | "-ggdb2" | "-ggdb3", _) => {
                self.refuses_line_tables = false;
            }
            _ if flag.starts_with("-Wl,") => {
                let files = flag.split(',').filter(|it| it.ends_with(".a") || it.ends_with(".o"));
                self.objects.extend(files.map(PathBuf::from));
                flag.split(',').skip(1).for_each(|word| self.take_linker_word(word));
            }
            _ => {}
        }
    }

    fn take_file(&mut self, file: &Path) {
        let list = match self.language.as_deref() {
            Some(language) if is_among(language, SOURCE_LANGUAGES) => &mut self.sources,
            Some(language) if language.contains("header") => &mut self.headers,
            Some(_) => &mut self.other_sources,
            None if has_extension(file, SOURCE_EXTENSIONS) => &mut self.sources,
            None if has_extension(file, HEADER_EXTENSIONS) => &mut self.headers,
            None if has_extension(file, OTHER_SOURCE_EXTENSIONS) => &mut self.other_sources,
            None => &mut self.objects,
        };
        list.push(file.to_owned());
    }

    fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.sources.iter().chain(&self.headers).chain(&self.other_sources).chain(&self.objects)
    }

    /// Whether this only asks the compiler something, as configure scripts and Makefiles do.
    pub fn is_query(&self, folder: &Path) -> bool {
        let is_of_test = |path: &Path| {
            // Only the last few parts count, since a project may lie anywhere.
            let mut parts = path.iter().rev().take(4).filter_map(OsStr::to_str);
            parts.any(|part| starts_with_any(part, CONFIGURE_TESTS))
        };
        self.product == Product::Nothing
            || self.files().next().is_none()
            || self.output.as_deref() == Some(Path::new("/dev/null"))
            || self.files().chain(&self.output).any(|file| is_of_test(&folder.join(file)))
    }

    /// Whether what this makes is to be the same in every build. sprof records only programs for
    /// Linux, and the loaders of other code, such as eBPF, may refuse the sections that it adds.
    pub fn is_exempt(&self, program: &OsStr) -> bool {
        let name = Path::new(program).file_name().unwrap_or_default().to_string_lossy();
        let is_for_linux = match &self.target {
            Some(target) => target.contains("linux") && !starts_with_any(target, BARE_TARGETS),
            None => !starts_with_any(&name, BARE_TARGETS),
        };
        !is_for_linux
            || self.instruments
            || self.product == Product::Precompiled
            || (self.product != Product::Linked && self.sources.is_empty())
    }

    pub fn outputs(&self) -> Vec<PathBuf> {
        let named_after_sources = |extension| {
            let names =
                self.sources.iter().chain(&self.other_sources).flat_map(|it| it.file_name());
            names.map(|name| Path::new(name).with_extension(extension)).collect()
        };
        match (&self.output, self.product) {
            (Some(output), _) => vec![output.clone()],
            (None, Product::Nothing | Product::Precompiled) => Vec::new(),
            (None, Product::Linked) => vec!["a.out".into()],
            (None, Product::Assembly) => named_after_sources("s"),
            (None, Product::Object) => named_after_sources("o"),
        }
    }

    /// The target that it names, by a flag or by the name of its `program`.
    pub fn target<'a>(&'a self, program: &'a OsStr) -> Option<&'a str> {
        let name = Path::new(program).file_name().and_then(OsStr::to_str);
        self.target.as_deref().or(name.filter(|name| name.contains("linux")))
    }

    /// Whether it needs no object or library.
    pub fn stands_alone(&self) -> bool {
        self.objects.is_empty() && self.libraries.is_empty()
    }

    /// The files to link, without the libraries that the linker finds in its own folders.
    pub fn link_inputs(&self) -> Vec<PathBuf> {
        let find = |library: &String| {
            let names = match library.strip_prefix(':') {
                Some(name) => vec![name.to_owned()],
                None => vec![format!("lib{library}.so"), format!("lib{library}.a")],
            };
            let candidates_in = |folder| names.iter().map(move |name| Path::join(folder, name));
            self.library_folders.iter().flat_map(|it| candidates_in(it)).find(|it| it.is_file())
        };
        self.objects.iter().cloned().chain(self.libraries.iter().filter_map(find)).collect()
    }
}

/// Whether a word gives the compile a profile of the build's own.
pub fn names_profile(word: &OsStr) -> bool {
    word.to_str().and_then(|it| it.split('=').next()).is_some_and(|it| is_among(it, USING_PROFILE))
}

fn starts_with_any(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|start| word.starts_with(start))
}

fn has_extension(file: &Path, extensions: &str) -> bool {
    file.extension().and_then(OsStr::to_str).is_some_and(|it| is_among(it, extensions))
}

pub fn is_among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Invocation {
        Invocation::parse(&Vec::from_iter(line.split(' ').map(OsString::from)))
    }

    #[test]
    fn the_values_of_options_are_not_files() {
        let compile = parse("-O2 -MT x.o -MF x.d -include pre.h -I inc -c lib/x.c -Xclang y.c");
        assert_eq!(compile.sources, [Path::new("lib/x.c")]);
        assert_eq!(compile.outputs(), [Path::new("x.o")]);
        assert!(compile.link_inputs().is_empty());
    }

    #[test]
    fn a_language_overrules_the_extension() {
        let link = parse("-xc++ a.txt -x assembler b.c -x none c.o -Wl,--whole-archive,d.a -oapp");
        assert_eq!(link.sources, [Path::new("a.txt")]);
        assert_eq!(link.link_inputs(), ["c.o", "d.a"].map(Path::new));
        assert_eq!((link.product, link.outputs()), (Product::Linked, vec!["app".into()]));
    }

    #[test]
    fn the_last_flag_of_a_kind_counts() {
        let compile = parse("-O2 -g0 -flto=thin -O0 -g -fno-lto a.c");
        assert!(!compile.refuses_line_tables && !compile.lto);
        assert!(parse("-g -g0 a.c").refuses_line_tables);
    }

    #[test]
    fn folding_is_found_in_every_spelling() {
        for line in ["-Wl,-O1,--icf=all", "-Xlinker --icf -Xlinker all", "--for-linker=-icf=all"] {
            assert!(parse(line).folds_all, "{line}");
            assert!(!parse(&format!("{line} -Wl,--icf,none,all")).folds_all, "{line}");
        }
    }

    #[test]
    fn questions_and_configure_tests_are_told_from_work() {
        let is_query = |folder: &str, line| parse(line).is_query(Path::new(folder));
        for line in ["-v", "-E -c a.c", "-MM a.c", "-xc - -o /dev/null", "-o conftest conftest.c"] {
            assert!(is_query("/p", line), "{line}");
        }
        assert!(is_query("/p/CMakeFiles/CMakeScratch/TryCompile-x", "-c src.c"));
        assert!(is_query("/p", "-c /usr/share/ABI.c -o CMakeFiles/cmTC_1.dir/ABI.c.o"));
        assert!(is_query("/p/meson-private/tmp1", "testfile.c -o output.exe"));
        assert!(!is_query("/p", "-MD -c a.c -o CMakeFiles/a.dir/a.c.o"));
    }

    #[test]
    fn a_header_is_precompiled_even_without_c() {
        for line in ["-flto -x c-header a.txt -o a.pch", "a.hpp", "--precompile a.cppm"] {
            assert!(parse(line).is_exempt("clang".as_ref()), "{line}");
        }
        assert_eq!(parse("-c a.pcm").sources, [Path::new("a.pcm")]);
    }

    #[test]
    fn only_code_for_linux_gets_flags() {
        let is_exempt = |program: &str, line| parse(line).is_exempt(program.as_ref());
        assert!(is_exempt("clang", "-target bpf -c a.c") && is_exempt("wasm32-wasi-clang", "a.c"));
        assert!(!is_exempt("clang-22", "--target=aarch64-linux-musl -c a.c"));
        assert!(
            !is_exempt("x86_64-conda-linux-gnu-clang", "a.c") && !is_exempt("musl-clang", "a.c")
        );
    }
}
