//! Shorthands, a printer and `llvm-profdata`.

use std::fmt::Write;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use once_cell::sync::Lazy;
use sprof_profile::{Error, Name, Profile, ProfileFile, ReadOptions, SamplesId, Store};

pub fn try_open(bytes: impl AsRef<[u8]>) -> Result<ProfileFile, Error> {
    ProfileFile::from_bytes(bytes.as_ref().to_vec(), &ReadOptions::default())
}

#[track_caller]
pub fn open(bytes: impl AsRef<[u8]>) -> ProfileFile {
    open_with(bytes, ReadOptions::default())
}

#[track_caller]
pub fn open_with(bytes: impl AsRef<[u8]>, options: ReadOptions) -> ProfileFile {
    ProfileFile::from_bytes(bytes.as_ref().to_vec(), &options).unwrap()
}

pub fn name(text: &str) -> Name<'_> {
    Name::Text(text.as_bytes())
}

/// Asserts that reading everything fails, with this first line and a note that has `hint`.
#[track_caller]
pub fn assert_fails(bytes: impl AsRef<[u8]>, line: u32, first: &str, hint: &str) {
    let error = try_open(bytes).and_then(|file| file.load_all().map(drop)).unwrap_err();
    let diagnostic = &error.diagnostics()[0];
    let (message, notes) = diagnostic.message.split_once("\nnote: ").unwrap();
    assert_eq!((diagnostic.line, message), (line, first));
    assert!(notes.contains(hint), "{hint:?} is not in {notes:?}");
}

/// Everything in a file, as tidy text with the profiles sorted.
#[track_caller]
pub fn tidy(bytes: impl AsRef<[u8]>) -> String {
    print(&mut open(bytes).load_all().unwrap())
}

pub fn print(profile: &mut Profile<'_>) -> String {
    let mut texts = Vec::new();
    for context in profile.contexts() {
        let mut title = profile.store[context.samples].name.to_string();
        if profile.traits().context_sensitive {
            let callers =
                context.callers.iter().map(|it| format!("{}:{} @ ", it.name, it.location));
            title = format!("[{}{title}]", callers.collect::<String>());
        }
        texts.push(print_titled(&title, &profile.store, context.samples));
    }
    texts.sort();
    texts.concat()
}

pub fn print_samples(store: &Store<'_>, id: SamplesId) -> String {
    print_titled(&store[id].name.to_string(), store, id)
}

fn print_titled(title: &str, store: &Store<'_>, id: SamplesId) -> String {
    format!("{title}:{}:{}\n{}", store[id].total, store[id].head, body(store, id, " "))
}

fn body(store: &Store<'_>, id: SamplesId, indent: &str) -> String {
    let (samples, mut text) = (&store[id], String::new());
    for record in samples.records() {
        write!(text, "{indent}{}: {}", record.location, record.count).unwrap();
        for target in samples.targets_at(record.location) {
            write!(text, " {}:{}", target.name, target.count).unwrap();
        }
        text.push('\n');
    }
    for instance in samples.instances() {
        let callee = &store[instance.samples];
        writeln!(text, "{indent}{}: {}:{}", instance.location, callee.name, callee.total).unwrap();
        text += &body(store, instance.samples, &format!("{indent} "));
    }
    if samples.checksum != 0 {
        writeln!(text, "{indent}!CFGChecksum: {}", samples.checksum).unwrap();
    }
    if samples.attributes.bits() != 0 {
        writeln!(text, "{indent}!Attributes: {}", samples.attributes.bits()).unwrap();
    }
    text
}

static LLVM_PROFDATA: Lazy<PathBuf> = Lazy::new(|| {
    let config = env::var_os("LLVM_CONFIG").unwrap_or("llvm-config-22".into());
    let output = Command::new(config).arg("--bindir").output();
    let output = output.expect("install LLVM 22, or set LLVM_CONFIG to its llvm-config");
    PathBuf::from(String::from_utf8(output.stdout).unwrap().trim()).join("llvm-profdata")
});

/// Runs `llvm-profdata merge --sample`.
pub fn convert(input: impl AsRef<[u8]>, flags: &str) -> Vec<u8> {
    convert_with_symbols(input, flags, None)
}

pub fn convert_with_symbols(
    input: impl AsRef<[u8]>,
    flags: &str,
    symbols: Option<&str>,
) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in"), input).unwrap();
    let mut command = Command::new(&*LLVM_PROFDATA);
    command.current_dir(&folder).args(["merge", "--sample", "in", "-o", "out"]);
    if let Some(symbols) = symbols {
        fs::write(folder.path().join("symbols"), symbols).unwrap();
        command.arg("--prof-sym-list=symbols");
    }
    let output = command.args(flags.split_whitespace()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    fs::read(folder.path().join("out")).unwrap()
}

/// Little-endian words, as in GCC's format.
pub fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// A GCC profile with the names `f`, `g` and `h`.
pub fn gcc_file(functions: &[&[u32]]) -> Vec<u8> {
    let names = [0, 0xaa00_0000, 0, 3, 1, b'f'.into(), 1, b'g'.into(), 1, b'h'.into()];
    let start = [0xac00_0000, 0, functions.len() as u32];
    [b"adcg*704".to_vec(), words(&names), words(&start), words(&functions.concat())].concat()
}

/// `f`, with a head count of 2, a call to `h` at 1.2, and `g` inlined at 3.
#[rustfmt::skip]
pub const GCC_FUNCTION: &[u32] = &[
    2, 0,  0, 1, 1,
    0x1_0002, 1, 10, 0,  7, 2, 0, 9, 0,
    0x3_0000,  1, 1, 0,  0x4_0000, 0, 5, 0,
];
