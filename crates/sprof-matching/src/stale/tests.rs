use sprof_profile::Guid;

use super::*;
use crate::Matches;
use crate::fixture::{self, Function, Module, function, profile};

const RENAMES: RenameOptions = RenameOptions {
    similarity: 80,
    min_blocks: 5,
    min_anchors: 3,
    read_candidates: true,
    max_functions: None,
    before_thin_link: false,
};
const LLVM_22: Rules = Rules {
    renames_reach_records: true,
    always_reads_again: false,
    base_name_suffices: true,
    similarity_ignores_new_calls: true,
    pairs_unique_base_names: false,
    flattens_candidates: false,
    probed_names_are_in_use: false,
    copies_contested_records: false,
    first_rename_wins: false,
    moves_follow_renames: false,
    later_move_wins: false,
};
const EVERYTHING: Options = Options {
    match_locations: true,
    match_renames: Some(RENAMES),
    diff_callers: true,
    max_anchors: u32::MAX,
    statistics: true,
    rules: LLVM_22,
};

struct Outcome {
    /// The profile's line for each of the first function's first eight.
    lines: Vec<u32>,
    /// The name of the record that each function is bound to.
    records: Vec<Option<String>>,
    findings: Findings,
}

/// A checksum, if given, is that of every function in the module.
fn run(
    functions: Vec<Function>,
    profiles: &[String],
    checksum: Option<u64>,
    options: Options,
) -> Outcome {
    let (module, file) = (Module(functions), fixture::file(profiles));
    let mut survey = module.survey();
    survey.checksums =
        checksum.map(|sum| survey.functions.iter().map(|it| (Guid::of(it.symbol), sum)).collect());
    let (mut binding, records) =
        Binding::new(&file, &survey, Matches::default(), None, false).unwrap();
    let mut profile = records.profile;
    let findings = match_functions(
        &file,
        (&survey, &module),
        &module.ids(),
        (&mut binding, &mut profile),
        options,
    )
    .unwrap();

    let ids =
        Vec::from_iter(survey.functions.iter().map(|it| binding.record(&mut profile, it.symbol)));
    let first = &profile.store[ids[0].unwrap()];
    let line = |offset| binding.locate(first, Location::new(offset, 0)).unwrap().offset;
    let records = ids.iter().map(|id| id.map(|id| profile.store[id].name.to_string())).collect();
    Outcome { lines: (1..=8).map(line).collect(), records, findings }
}

#[test]
fn calls_move_and_other_lines_stay() {
    let edited = || vec![function("f", "x - a x - - b")];
    let profiles = [profile("f", "x a x b")];
    let outcome = run(edited(), &profiles, None, EVERYTHING);
    assert_eq!(outcome.lines, [1, 2, 2, 4, 5, 6, 4, 8]);
    let statistics = outcome.findings.statistics.unwrap().key_values();
    assert!(statistics.contains(&("NumRecoveredCallsites", 2)));

    let limited = run(edited(), &profiles, None, Options { max_anchors: 1, ..EVERYTHING });
    assert_eq!(limited.lines, [1, 2, 3, 4, 5, 6, 7, 8]);
    let statistics = limited.findings.statistics.unwrap().key_values();
    assert!(statistics.contains(&("NumMismatchedCallsites", 2)));
}

#[test]
fn a_fitting_checksum_keeps_probes_in_place() {
    let profiles = [profile("f", "a") + " !CFGChecksum: 7\n"];
    let fresh = run(vec![function("f", "- a")], &profiles, Some(7), EVERYTHING);
    assert_eq!((fresh.lines[1], fresh.findings.checksum_mismatches), (2, vec![]));
    let stale = run(vec![function("f", "- a")], &profiles, Some(8), EVERYTHING);
    assert_eq!((stale.lines[1], stale.findings.checksum_mismatches), (1, vec![FunctionId(0)]));
}

#[test]
fn a_rename_needs_more_than_four_anchors_in_five() {
    let profiles = [profile("main", "old"), profile("old", "a b c d e")];
    let record = |body, options| {
        let functions = vec![function("main", "new"), function("new", body)];
        run(functions, &profiles, None, options).records.remove(1)
    };
    assert_eq!(record("a b c d e", EVERYTHING).as_deref(), Some("old"));
    assert_eq!(record("a b c d z", EVERYTHING), None);
    assert_eq!(record("a b c d e", Options { match_renames: None, ..EVERYTHING }), None);
}

#[test]
fn a_shared_base_name_is_a_rename_whatever_the_code() {
    let profiles = [profile("main", "A::get"), profile("A::get", "x")];
    let functions = vec![function("main", "B::get"), function("B::get", "a b")];
    assert_eq!(run(functions, &profiles, None, EVERYTHING).records[1].as_deref(), Some("A::get"));
}
