//! What only the binary formats have: selection, flags, symbol lists and GCC's rules.

use std::io::Write;

use sprof_profile::{Format, Guid, Name, ProfileFile, ReadOptions};

use crate::support::*;

const NESTED: &str = "\
f:9:1
 1: 5 target:5
 2: inlined:4
  1: 4
  !CFGChecksum: 2
 !CFGChecksum: 1
";
const FLAT: &str = "g:3:3\n 1: 3\n !CFGChecksum: 3\n";

fn both(flags: &str) -> Vec<u8> {
    convert(format!("{NESTED}{FLAT}"), flags)
}

/// The magic, the version and the number of sections come before the section table.
const TABLE_START: usize = 18;

/// Edits the type, flags, offset and size of the first section of a type.
fn edit_section(file: &mut [u8], code: u64, edit: impl FnOnce(&mut [u64; 4])) {
    let mut entries = file[TABLE_START..].chunks_exact_mut(32);
    let entry = entries.find(|entry| entry[..8] == code.to_le_bytes()).unwrap();
    let mut words = [0, 1, 2, 3].map(|it| u64::from_le_bytes(entry.as_chunks().0[it]));
    edit(&mut words);
    entry.copy_from_slice(words.map(u64::to_le_bytes).as_flattened());
}

/// Replaces the contents of the first section of a type.
fn replace_section(file: &mut Vec<u8>, code: u64, flags: u64, data: &[u8]) {
    let end = file.len() as u64;
    edit_section(file, code, |entry| *entry = [code, flags, end, data.len() as u64]);
    file.extend(data);
}

#[test]
fn only_wanted_profiles_are_visible() {
    let file = open(both("--extbinary"));
    let mut profile = file.load(&[b"g", b"inlined", b"absent"], None).unwrap();
    assert_eq!(print(&mut profile), FLAT);
    assert_eq!(profile.names(), [name("g")]);
    assert!(file.in_name_table(name("target")) && !file.in_name_table(name("absent")));
    assert!(!open(NESTED).in_name_table(name("target")));

    let g = profile.top_level(name("g"));
    profile.load_more(&[b"f", b"g"], None).unwrap();
    assert_eq!(print(&mut profile), format!("{NESTED}{FLAT}"));
    assert_eq!((profile.top_level(name("g")), profile.flattened(name("f"))), (g, None));
    assert_eq!(profile.call_graph().node_count(), 4);
    assert_eq!(
        profile.headers().map(|it| (it.total, it.checksum)).collect::<Vec<_>>(),
        [(3, 3), (9, 1)]
    );
}

#[test]
fn equivalent_names_are_wanted_too() {
    let file = open(both("--extbinary"));
    assert_eq!(print(&mut file.load(&[b"other"], Some(&|name| name == b"f")).unwrap()), NESTED);
}

#[test]
fn hashed_files_answer_to_either_spelling() {
    let file = open(both("--extbinary --use-md5"));
    let mut profile = file.load(&[b"g"], Some(&|_| true)).unwrap();
    let g = profile.top_level(Name::Hashed(Guid::of(b"g"))).unwrap();
    assert_eq!((profile.top_level(name("g")), profile.top_level(name("f"))), (Some(g), None));
    assert!(file.traits().md5);
}

#[test]
fn contexts_come_with_those_under_them() {
    let under = "[main:1 @ f:2 @ g]:2:2\n !CFGChecksum: 2\n";
    let own = "[main:1 @ f]:1:1\n !CFGChecksum: 1\n !Attributes: 2\n";
    let text = format!("[main]:4:4\n[main:2 @ g]:8:8\n{own}{under}");
    let file = open(convert(text, "--extbinary"));
    let mut profile = file.load(&[b"f"], None).unwrap();
    assert_eq!(print(&mut profile), format!("{under}{own}"));

    let f = profile.contexts().into_iter().find(|it| it.callers.len() == 1).unwrap().samples;
    profile.load_more(&[b"f"], None).unwrap();
    assert_eq!(print_samples(&profile.store, f), "f:2:2\n !CFGChecksum: 1\n");
    let flat = profile.flattened(name("f")).unwrap();
    assert_eq!(profile.store[flat].total, 1);
}

#[test]
fn flat_sections_can_be_skipped() {
    let options = ReadOptions { skip_flat: true, ..ReadOptions::default() };
    let file = open_with(both("--extbinary --split-layout"), options);
    assert_eq!(print(&mut file.load(&[b"f", b"g"], None).unwrap()), NESTED);
}

#[test]
fn the_symbol_list_can_be_cut_off() {
    assert!(!open(both("--extbinary")).has_symbol_list());
    for flags in ["--extbinary", "--extbinary --use-md5 --compress-all-sections"] {
        let bytes = convert_with_symbols(FLAT, flags, Some("a\nb\nc\n"));
        for (cutoff, expected) in [(u64::MAX, 3), (3, 3), (2, 2), (0, 0)] {
            let options = ReadOptions { symbol_list_cutoff: cutoff, ..ReadOptions::default() };
            let file = open_with(&bytes, options);
            let listed = [b"a", b"b", b"c", b"g"].map(|symbol| file.lists_symbol(symbol));
            assert_eq!(listed, [0, 1, 2, 3].map(|index| index < expected));
            assert!(file.has_symbol_list());
        }
    }
}

#[test]
fn flags_set_the_traits() {
    assert!(open(both("--extbinary --gen-partial-profile")).summary().partial);
    assert!(!open(both("--extbinary")).traits().keeps_uniq_suffix);
    assert!(open(convert("f.__uniq.1:1:1\n", "--extbinary")).traits().keeps_uniq_suffix);
}

#[test]
fn metadata_of_a_masked_instance_makes_a_nameless_one() {
    let text = "f:4:0\n 1.257: g:4\n  1.256: 4\n  !CFGChecksum: 2\n !CFGChecksum: 1\n";
    let mut file = convert(text, "--extbinary");
    edit_section(&mut file, 1, |entry| entry[1] |= 1 << 34);
    let expected = "f:4:0\n 1.1: g:4\n  1: 4\n 1.257: :0\n  !CFGChecksum: 2\n !CFGChecksum: 1\n";
    assert_eq!(tidy(file), expected);
}

#[test]
fn vtable_counts_are_read_past() {
    let text = "f:9:1\n 1: 5\n 1.1: vtables v:5\n 1.257: vtables v:1\n 2: g:4\n  1: vtables w:4\n";
    let mut bytes = convert(text, "--extbinary --extbinary-write-vtable-type-prof");
    assert_eq!(tidy(&bytes), "f:9:1\n 1: 5\n 2: g:4\n");
    assert_eq!(open(&bytes).load_all().unwrap().take_warnings(), [""; 0]);

    edit_section(&mut bytes, 1, |entry| entry[1] |= 1 << 34);
    let warnings = open(&bytes).load_all().unwrap().take_warnings();
    assert!(matches!(&warnings[..], [only] if only.starts_with("Duplicate vtable type v at")));
}

#[test]
fn a_name_table_may_be_unsorted_or_repeat_a_name() {
    let mut bytes = convert("b:9:1\n 1: 4294967295 c:4 d:5\n 1.65536: 7\n", "--extbinary");
    for (names, targets) in [("b\0z\0a", "a:5 z:4"), ("b\0c\0c", "c:9"), ("b\0\0c", ":4 c:5")] {
        replace_section(&mut bytes, 2, 0, format!("\x03{names}\0").as_bytes());
        let expected = format!("b:9:1\n 1: 4294967295 {targets}\n 1.65536: 7\n");
        assert_eq!(print(&mut open(&bytes).load(&[b"b"], None).unwrap()), expected);
    }
}

#[test]
fn hashes_may_have_variable_length() {
    let mut file = convert("f:1:2\n", "--extbinary");
    replace_section(&mut file, 2, 1 << 32, &[1, 0x81, 0x01]);
    assert_eq!(tidy(file), "129:1:2\n");
}

#[test]
fn version_104_is_read_as_103_is() {
    let mut file = both("--extbinary");
    file[9] = 104;
    assert_eq!(tidy(file), tidy(both("--extbinary")));
}

#[test]
fn newer_files_are_refused() {
    let unsupported = "Unsupported sample profile format version";
    let mut file = both("--extbinary");
    edit_section(&mut file, 2, |entry| entry[1] |= 1 << 40);
    assert_fails(&file, 0, &format!("profile reading failed: {unsupported}"), "flag bit 40");
    file[9] = 105;
    assert_fails(&file, 0, &format!("Could not open profile: {unsupported}"), "version 105");
}

#[test]
fn declared_sizes_are_checked_against_the_bytes_present() {
    let huge = [0xff, 0xff, 0xff, 0xff, 0x0f, 0x01, 0x00];
    let mut file = both("--extbinary");
    replace_section(&mut file, 2, 0, &huge);
    assert_fails(&file, 0, "Truncated profile data", "4294967295 entries");
    replace_section(&mut file, 2, 1, &huge);
    assert_fails(&file, 0, "profile reading failed: Uncompress failure", "cannot expand");
}

#[test]
fn a_wrong_or_missing_offset_table_is_not_passed_over() {
    let mut bytes = both("--extbinary");
    // Name 1 is `g`, and offset 0 is where `f` starts.
    replace_section(&mut bytes, 4, 0, &[1, 1, 0]);
    let error = open(&bytes).load(&[b"g"], None).err().unwrap();
    assert!(error.to_string().contains("puts g here, but this is f"), "{error}");

    edit_section(&mut bytes, 4, |entry| entry[0] = 99);
    let warnings = open(&bytes).load(&[b"g"], None).unwrap().take_warnings();
    assert!(warnings[0].contains("no function offset table"));
}

#[test]
fn gcc_totals_are_computed_and_aliases_count_once() {
    assert_eq!(tidy(gcc_file(&[GCC_FUNCTION])), "f:15:2\n 1.2: 10 h:9\n 3: g:5\n  4: 5\n");
    let twice = gcc_file(&[GCC_FUNCTION, GCC_FUNCTION]);
    assert_eq!(tidy(&twice), "f:15:4\n 1.2: 10 h:9\n 3: g:5\n  4: 5\n");
    assert_eq!((open(&twice).format(), open(&twice).summary().total_count), (Format::Gcc, 15));

    let truncated = "profile reading failed: Truncated function name table";
    assert_fails(gcc_file(&[&[0, 0, 3, 0, 0]]), 0, truncated, "name 3");
}

#[test]
fn mapped_files_read_the_same_after_their_pages_are_released() {
    let body: String = (1..200).map(|offset| format!(" {offset}: 1000000000000\n")).collect();
    let text: String = (1000..2500).map(|index| format!("f{index}:1:1\n{body}")).collect();
    let mut stored = tempfile::NamedTempFile::new().unwrap();
    stored.write_all(&convert(&text, "--extbinary")).unwrap();
    let file = ProfileFile::open(stored.path(), &ReadOptions::default()).unwrap();
    for _ in 0..2 {
        assert!(print(&mut file.load(&[], Some(&|_| true)).unwrap()) == text);
    }
}

#[cfg(unix)]
#[test]
fn a_pipe_can_hold_any_format() {
    use std::os::fd::AsRawFd;
    for flags in ["--text", "--extbinary"] {
        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(&convert(NESTED, flags)).unwrap();
        drop(writer);
        let path = format!("/dev/fd/{}", reader.as_raw_fd());
        let file = ProfileFile::open(path.as_ref(), &ReadOptions::default()).unwrap();
        assert_eq!(print(&mut file.load_all().unwrap()), NESTED);
    }
}
