//! Written profiles mean to LLVM what its own do, and stored ones still open.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use sprof_profile::{ProfileFile, ReadOptions};
use sprof_writer::{Draft, EncodeError, Format, Note, Status, encode};

const LINES: &str =
    "f.__uniq.1:90:3\n 1: 40 g:30 h:10\n 2.257: 20\n 3: g:30\n  1: 30\ng:7:7\n 0: 7\n";
const NESTED_PROBES: &str = "f:90:3\n 1: 60\n 3: g:30\n  1: 30\n  !CFGChecksum: 5\n  !Attributes: 6\n \
                             !CFGChecksum: 9\ng:30:30\n 1: 30\n !CFGChecksum: 5\n";
const CONTEXTS: &str = "[f]:9:1\n 1: 9\n !CFGChecksum: 9\n[g]:4:4\n 1: 4\n !CFGChecksum: 5\n\
                        [f:2 @ g]:8:8\n 1: 8\n !CFGChecksum: 5\n !Attributes: 1\n\
                        [f:2 @ g:1 @ h]:3:3\n 1: 3\n !CFGChecksum: 6\n";

fn open(contents: &[u8]) -> ProfileFile {
    ProfileFile::from_bytes(contents.to_vec(), &ReadOptions::default()).unwrap()
}

fn draft(contents: &[u8]) -> Draft {
    Draft::import(&open(contents)).unwrap()
}

fn binary(draft: &Draft) -> Vec<u8> {
    let note = Note::read(&stored("coverage-v1.prof"));
    encode(draft, note.as_ref(), Format::ExtensibleBinary).unwrap()
}

fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored").join(name)
}

fn output_of(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// What `llvm-profdata merge` makes of a profile.
fn converted(profile: &[u8], options: &[&str]) -> Vec<u8> {
    let config = env::var("LLVM_CONFIG").unwrap_or("llvm-config-22".to_owned());
    let tools = String::from_utf8(output_of(Command::new(config).arg("--bindir"))).unwrap();
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in"), profile).unwrap();
    let mut tool = Command::new(Path::new(tools.trim_end()).join("llvm-profdata"));
    output_of(
        tool.current_dir(&folder).args(["merge", "--sample", "in", "-o", "out"]).args(options),
    );
    fs::read(folder.path().join("out")).unwrap()
}

#[test]
fn every_kind_is_written_with_the_contents_that_llvm_gives_it() {
    let variants: [&[&str]; 4] =
        [&[], &["--use-md5"], &["--profile-isfs"], &["--gen-partial-profile"]];
    for (text, options) in
        [LINES, NESTED_PROBES, CONTEXTS].iter().flat_map(|it| variants.map(|options| (it, options)))
    {
        let llvms = converted(text.as_bytes(), &[&["--extbinary"], options].concat());
        let ours = binary(&draft(&llvms));
        assert_eq!(converted(&ours, &["--text"]), converted(&llvms, &["--text"]), "{options:?}");
        assert_eq!(open(&ours).traits(), open(&llvms).traits(), "{text} {options:?}");
        assert_eq!(open(&ours).summary(), open(&llvms).summary(), "{text} {options:?}");
    }
}

#[test]
fn a_function_is_loaded_with_the_contexts_under_it() {
    let file = open(&binary(&draft(CONTEXTS.as_bytes())));
    let totals = |name: &[u8]| {
        Vec::from_iter(file.load(&[name], None).unwrap().headers().map(|it| it.total))
    };
    assert_eq!(totals(b"f"), [9, 8, 3]);
    assert_eq!(totals(b"g"), [8, 3, 4]);
}

#[test]
fn names_and_their_hashes_add_up() {
    let mut sum = draft(LINES.as_bytes());
    sum.merge(draft(&converted(LINES.as_bytes(), &["--extbinary", "--use-md5"])));
    let mut twice = draft(LINES.as_bytes());
    twice.scale(2.0);
    let expected = draft(&converted(&twice.to_text(), &["--extbinary", "--use-md5"]));
    assert_eq!(sum.functions, expected.functions);
    assert_eq!(encode(&sum, None, Format::Text), Err(EncodeError::HashedNames));
}

#[test]
fn no_file_is_written_that_llvm_would_refuse() {
    let large = draft(b"f:1:1\n 70000.1: 1\n");
    assert_eq!(encode(&large, None, Format::ExtensibleBinary), Err(EncodeError::LargeOffset));
}

#[test]
fn stored_profiles_open_whole() {
    let text = fs::read(stored("coverage-v1.prof")).unwrap();
    for (name, share) in [
        ("recording-v1.prof", None),
        ("recording-v1.extbin", None),
        ("coverage-v1.prof", Some(0.75)),
        ("coverage-v1.extbin", Some(0.75)),
    ] {
        let note = Note::read(&stored(name)).unwrap();
        assert_eq!((note.samples, note.builds.len()), (900, 1), "{name}");
        assert_eq!(note.coverage.share(Status::Profiled), share, "{name}");
        assert_eq!(draft(&fs::read(stored(name)).unwrap()), draft(&text), "{name}");
    }
    assert_eq!(encode(&draft(&text), Note::of_file(&text).as_ref(), Format::Text).unwrap(), text);
}

#[test]
fn a_note_outlasts_other_line_ends_and_data_of_later_versions() {
    let text = fs::read_to_string(stored("coverage-v1.prof")).unwrap();
    let later = format!("{text}# sprof.unknown.v7 data\n\n").replace("kernel", "new-reason");
    let coverage = Note::of_file(later.replace('\n', "\r\n").as_bytes()).unwrap().coverage;
    assert_eq!(coverage.parts()[1].functions, ["deflate"]);
    assert_eq!(coverage.share(Status::Other), Some(0.0625));
}

#[test]
fn coverage_adds_up_only_if_each_part_has_it() {
    let [new, old] =
        ["coverage-v1.prof", "recording-v1.prof"].map(|it| Note::read(&stored(it)).unwrap());
    assert_eq!(Note::of_sum(&[(&new, 1.0), (&new, 1.0)]).coverage, new.coverage.scaled(2.0));
    assert_eq!(Note::of_sum(&[(&new, 1.0), (&old, 1.0)]).coverage.parts(), []);
}
