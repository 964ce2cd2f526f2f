//! What one command line asks of a C or C++ compiler.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// Response files may include each other, even in a circle.
const MAX_RESPONSE_DEPTH: usize = 8;

const SOURCE_EXTENSIONS: &str = "c i C cc cp cpp cxx CPP c++ ii cppm ccm cxxm m mm M";
const HEADER_EXTENSIONS: &str = "h H hh hpp hxx";
const OTHER_SOURCE_EXTENSIONS: &str = "s S sx asm ll";

/// Options whose value is the next word.
const WITH_VALUE: &str = "-o -x -l -L -I -D -U -B -F -T -e -u -z -MF -MJ -MQ -MT -Xassembler \
    -Xclang -Xlinker -Xpreprocessor -arch -idirafter -imacros -include -include-pch -iprefix \
    -iquote -isysroot -isystem -iwithprefix -mllvm -rpath -target --config --param \
    --serialize-diagnostics --sysroot";

/// With one of these, the compiler makes no code.
const WITHOUT_CODE: &str = "-E -M -MM -### -cc1 -cc1as -fsyntax-only --analyze --help --version";

const STRIPPING: &str = "-s -S --strip-all --strip-debug";

/// Names that Autoconf, CMake and Meson give their test programs, or the folders of those.
const CONFIGURE_TESTS: &str = "conftest CMakeScratch CMakeTmp CompilerIdC CompilerIdCXX \
    _CMakeLTOTest-C _CMakeLTOTest-CXX meson-private";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Product {
    Nothing,
    Assembly,
    Object,
    #[default]
    Linked,
}

#[derive(Debug, Default)]
pub struct Invocation {
    pub product: Product,
    /// C and C++ files, and headers to precompile.
    pub sources: Vec<PathBuf>,
    /// Such as assembly files.
    other_sources: Vec<PathBuf>,
    objects: Vec<PathBuf>,
    libraries: Vec<String>,
    library_folders: Vec<PathBuf>,
    output: Option<PathBuf>,
    language: Option<String>,
    /// As named by `-fuse-ld` or `--ld-path`.
    pub linker: Option<String>,
    pub lto: bool,
    pub function_sections: bool,
    /// The last word to the linker on identical code is `--icf=all`.
    pub folds_all: bool,
    /// The word before was the linker's `--icf`, without its value.
    awaits_icf: bool,
    pub optimizes: bool,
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
            } else if let Some(option @ ("-o" | "-x" | "-l" | "-L")) = text.get(..2) {
                invocation.take_value(option, OsStr::from_bytes(&word.as_bytes()[2..]));
            } else if text.starts_with('-') && text != "-" {
                invocation.take_flag(&text);
            } else {
                invocation.take_file(Path::new(word));
            }
        }
        invocation
    }

    fn take_value(&mut self, option: &str, value: &OsStr) {
        let text = || value.to_string_lossy().into_owned();
        match option {
            "-o" => self.output = Some(value.into()),
            "-x" => self.language = (value != "none").then(text),
            "-l" => self.libraries.push(text()),
            "-L" => self.library_folders.push(value.into()),
            "-Xlinker" => self.take_linker_word(&text()),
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

    fn take_flag(&mut self, flag: &str) {
        let stop_at =
            |product: Product, wanted| if product == Product::Nothing { product } else { wanted };
        match flag.split_once('=').unwrap_or((flag, "")) {
            _ if is_among(flag, WITHOUT_CODE) => self.product = Product::Nothing,
            ("-S", _) => self.product = stop_at(self.product, Product::Assembly),
            ("-c" | "--precompile", _) => self.product = stop_at(self.product, Product::Object),
            ("-flto", _) => self.lto = true,
            ("-fstack-usage" | "-fmemory-profile-use", _) => self.reads_locations = true,
            ("-fno-lto", _) => self.lto = false,
            ("-ffunction-sections", _) => self.function_sections = true,
            ("-fno-function-sections", _) => self.function_sections = false,
            ("--for-linker", word) => self.take_linker_word(word),
            ("-fuse-ld" | "--ld-path", linker) => self.linker = Some(linker.to_owned()),
            ("-g0" | "-ggdb0" | "-gline-directives-only", _) => self.refuses_line_tables = true,
            ("-g" | "-g1" | "-g2" | "-g3" | "-ggdb" | "-ggdb1" | "-ggdb2" | "-ggdb3", _) => {
                self.refuses_line_tables = false;
            }
            _ if flag.starts_with("-O") => self.optimizes = flag != "-O0",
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
            Some(language) if language.starts_with('c') || language.starts_with("objective") => {
                &mut self.sources
            }
            Some(_) => &mut self.other_sources,
            None if is_source(file) || has_extension(file, HEADER_EXTENSIONS) => &mut self.sources,
            None if has_extension(file, OTHER_SOURCE_EXTENSIONS) => &mut self.other_sources,
            None => &mut self.objects,
        };
        list.push(file.to_owned());
    }

    /// Whether this only asks the compiler something, as configure scripts and Makefiles do.
    pub fn is_query(&self, folder: &Path) -> bool {
        let mut files =
            self.sources.iter().chain(&self.other_sources).chain(&self.objects).peekable();
        let is_of_test = |path: &Path| {
            let stems = path.iter().filter_map(|part| Path::new(part).file_stem()?.to_str());
            // Only the last few parts count, since a project may lie anywhere.
            stems.rev().take(4).any(|stem| is_among(stem, CONFIGURE_TESTS))
        };
        self.product == Product::Nothing
            || files.peek().is_none()
            || self.output.as_deref() == Some(Path::new("/dev/null"))
            || files.chain(&self.output).any(|file| is_of_test(&folder.join(file)))
    }

    pub fn outputs(&self) -> Vec<PathBuf> {
        let named_after_sources = |extension| {
            let names =
                self.sources.iter().chain(&self.other_sources).flat_map(|it| it.file_name());
            names.map(|name| Path::new(name).with_extension(extension)).collect()
        };
        match (&self.output, self.product) {
            (Some(output), _) => vec![output.clone()],
            (None, Product::Linked) => vec!["a.out".into()],
            (None, Product::Assembly) => named_after_sources("s"),
            (None, _) => named_after_sources("o"),
        }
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

pub fn is_source(file: &Path) -> bool {
    has_extension(file, SOURCE_EXTENSIONS)
}

fn has_extension(file: &Path, extensions: &str) -> bool {
    file.extension().and_then(OsStr::to_str).is_some_and(|it| is_among(it, extensions))
}

fn is_among(word: &str, list: &str) -> bool {
    list.split_ascii_whitespace().any(|listed| listed == word)
}

/// Replaces each `@file` with its words. One that cannot be read is left to the compiler.
pub fn expand_response_files(arguments: &[OsString]) -> Vec<OsString> {
    let mut expanded = Vec::new();
    expand_into(&mut expanded, arguments, MAX_RESPONSE_DEPTH);
    expanded
}

fn expand_into(expanded: &mut Vec<OsString>, arguments: &[OsString], depth: usize) {
    for word in arguments {
        let file = word.as_bytes().strip_prefix(b"@").map(|it| Path::new(OsStr::from_bytes(it)));
        // Reading a pipe would take its contents from the compiler.
        let text = file.filter(|it| depth > 0 && it.is_file()).and_then(|it| fs::read(it).ok());
        match text.and_then(|it| shlex::bytes::split(sprof_files::strip_byte_order_mark(&it))) {
            Some(words) => {
                let words = words.iter().map(|it| it.trim_ascii_end()).filter(|it| !it.is_empty());
                let words: Vec<_> = words.map(|it| OsString::from_vec(it.to_vec())).collect();
                expand_into(expanded, &words, depth - 1);
            }
            None => expanded.push(word.clone()),
        }
    }
}

/// The arguments of a link, without those that would drop symbols or line tables.
pub fn without_stripping(arguments: &[OsString]) -> Vec<OsString> {
    let mut kept: Vec<OsString> = Vec::new();
    for word in arguments {
        let text = word.to_str().unwrap_or_default();
        if kept.last().is_some_and(|last| last == "-Xlinker") && is_among(text, STRIPPING) {
            kept.pop();
        } else if let Some(list) = text.strip_prefix("-Wl,") {
            let rest: Vec<_> = list.split(',').filter(|it| !is_among(it, STRIPPING)).collect();
            kept.extend((!rest.is_empty()).then(|| format!("-Wl,{}", rest.join(",")).into()));
        } else if text != "-s" {
            kept.push(word.clone());
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<OsString> {
        line.split(' ').map(OsString::from).collect()
    }

    fn parse(line: &str) -> Invocation {
        Invocation::parse(&words(line))
    }

    #[test]
    fn the_values_of_options_are_not_files() {
        let compile = parse("-O2 -MT x.o -MF x.d -include pre.h -I inc -c lib/x.c -Xclang y.c");
        assert_eq!(compile.sources, [Path::new("lib/x.c")]);
        assert_eq!(compile.outputs(), [Path::new("x.o")]);
        assert!(compile.optimizes && compile.link_inputs().is_empty());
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
        assert!(!compile.optimizes && !compile.refuses_line_tables && !compile.lto);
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
        assert!(is_query("/p/meson-private/tmp1", "testfile.c -o output.exe"));
        assert!(!is_query("/p", "-MD -c a.c -o CMakeFiles/a.dir/a.c.o"));
    }

    #[test]
    fn stripping_is_dropped_in_every_spelling() {
        let link = words("-s a.o -Wl,-s -Wl,-O1,--strip-all,-z,now -Xlinker -S -Xlinker -E");
        assert_eq!(without_stripping(&link), words("a.o -Wl,-O1,-z,now -Xlinker -E"));
    }

    #[test]
    fn response_files_are_read_as_saved_and_a_circle_ends() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("flags");
        let reference = [OsString::from(format!("@{}", file.display()))];
        fs::write(&file, "\u{feff}-c\r\n\r\n'a b.c'\r\n").unwrap();
        assert_eq!(expand_response_files(&reference), ["-c", "a b.c"]);
        fs::write(&file, reference[0].as_bytes()).unwrap();
        assert_eq!(expand_response_files(&reference), reference);
    }
}
