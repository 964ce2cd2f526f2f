//! Small files, cut at every point and with every byte changed.

use sprof_profile::Error;

use crate::support::*;

const NESTED: &str = "\
f:900:1
 1: 500 g:300 h:200
 2.1: g:400
  1: 400
  !CFGChecksum: 2
 !CFGChecksum: 1
g:3:3
 1: 3
 !CFGChecksum: 2
";
const CONTEXTS: &str = "[f]:9:1\n 1: 9 g:9\n !Attributes: 1\n[f:1 @ g]:4:4\n 1: 4\n";

fn binaries() -> Vec<Vec<u8>> {
    vec![
        convert(NESTED.replace('!', "#"), "--binary"),
        convert_with_symbols(NESTED, "--extbinary", Some("f\ncold\n")),
        convert(NESTED, "--extbinary --use-md5"),
        convert(NESTED, "--extbinary --compress-all-sections"),
        convert(NESTED, "--extbinary --split-layout"),
        convert(CONTEXTS, "--extbinary"),
        gcc_file(&[GCC_FUNCTION]),
    ]
}

/// Uses a file as a compiler would, and returns the warnings.
fn exercise(bytes: &[u8]) -> Result<Vec<String>, Error> {
    let file = try_open(bytes)?;
    let mut profile = file.load(&[b"f"], None)?;
    profile.load_more(&[b"g"], None)?;
    profile.call_graph();
    for name in profile.names() {
        profile.flattened(name);
    }
    file.lists_symbol(b"cold");
    print(&mut profile);
    Ok(profile.take_warnings())
}

#[test]
fn no_cut_of_a_binary_file_goes_unnoticed() {
    for file in binaries() {
        assert_eq!(exercise(&file).unwrap(), [""; 0]);
        for length in 0..file.len() {
            let report = match exercise(&file[..length]) {
                Ok(warnings) => warnings.concat(),
                Err(error) => error.to_string(),
            };
            let is_explained = report.contains("truncated") || length < 8;
            assert!(is_explained && !report.is_empty(), "{length} bytes: {report:?}");
        }
    }
}

#[test]
fn any_changed_byte_gives_a_result_or_an_explained_error() {
    for mut file in binaries().into_iter().chain([NESTED.into(), CONTEXTS.into()]) {
        for index in 0..file.len() {
            let original = file[index];
            let flips = (0..8).map(|bit| original ^ 1 << bit);
            for byte in flips.chain([0, 0x7f, 0x80, 0xff, b'\n', b' ', b':']) {
                file[index] = byte;
                if let Err(error) = exercise(&file) {
                    assert!(error.to_string().contains("\nnote: "), "{error}");
                }
            }
            file[index] = original;
        }
    }
}
