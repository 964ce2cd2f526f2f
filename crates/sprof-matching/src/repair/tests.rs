use sprof_profile::Location;

use super::*;
use crate::Match;
use crate::fixture::{self, Function, Module, function, profile};

const EVERYTHING: Scope = Scope::EXPLANATIONS;

fn with_repairs(functions: Vec<Function>, profiles: &[String], check: impl FnOnce(&Matches)) {
    let (module, file) = (Module(functions), fixture::file(profiles));
    check(&find(&file, &module.survey(), &module, EVERYTHING).unwrap());
}

/// Where each profiled line goes, with 0 for a line that is dropped.
fn placement(old: &str, new: &'static str) -> Vec<u32> {
    let mut placed = Vec::new();
    with_repairs(vec![function("f", new)], &[profile("f", old)], |repairs| {
        let moves = repairs.for_symbol(b"f").and_then(|repair| repair.locations.as_ref());
        let lines = (1..).zip(old.split_whitespace()).filter(|&(_, word)| word != "-");
        placed.extend(lines.map(|(offset, _)| {
            let old = Location::new(offset, 0);
            moves.map_or(Some(old), |moves| moves.present(old)).map_or(0, |new| new.offset)
        }));
    });
    placed
}

fn certain_name(repairs: &Matches, symbol: &str) -> Option<String> {
    repairs
        .for_symbol(symbol.as_bytes())
        .filter(|repair| repair.is_certain)
        .map(|repair| repair.profile_name.to_string())
}

#[test]
fn a_fresh_function_needs_no_repair_although_the_profile_lacks_lines() {
    with_repairs(vec![function("f", "x x g - x h x")], &[profile("f", "x - g - - h")], |repairs| {
        assert!(repairs.is_empty())
    });
}

#[test]
fn a_library_call_that_the_optimizer_rewrote_is_no_edit() {
    assert_eq!(placement("x puts x - x x", "x printf x - puts x"), [1, 2, 3, 5, 6]);
}

#[test]
fn a_stray_line_is_no_edit() {
    assert_eq!(placement("x g - - x", "x - g - x"), [1, 2, 5]);
    assert_eq!(placement("x x - - - - - - x", "x x x"), [1, 2, 9]);
}

#[test]
fn code_without_a_line_is_no_edit() {
    let profile = profile("f", "x - x") + " 6054: 10\n";
    with_repairs(vec![function("f", "x x x")], &[profile], |repairs| assert!(repairs.is_empty()));

    let late = Function { first_line: (1 << 16) - 9, ..function("f", "x x x x") };
    let profile = self::profile("f", "x x - x - - - - x");
    with_repairs(vec![late], &[profile], |repairs| assert!(repairs.is_empty()));
}

#[test]
fn a_tail_call_on_the_line_of_its_condition_is_no_edit() {
    assert_eq!(placement("x g x x - x", "x x g x x x"), [1, 2, 3, 4, 6]);
    assert_eq!(placement("x x g", "x x x - g x"), [1, 2, 3]);
}

#[test]
fn lines_are_placed_by_their_pattern_alone() {
    assert_eq!(placement("x x - x x x", "x - x - x x - - x"), [1, 3, 5, 6, 9]);
    assert_eq!(placement("x - - x x - x", "x x x - x"), [1, 2, 3, 5]);
}

#[test]
fn the_samples_of_a_deleted_line_land_nowhere() {
    assert_eq!(placement("x a b c x", "x a c x"), [1, 2, 0, 3, 4]);
}

#[test]
fn an_indirect_call_matches_its_only_target() {
    assert_eq!(placement("g - x", "- x * - x"), [3, 5]);
}

#[test]
fn any_blank_lines_are_undone() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..200 {
        let old: Vec<_> = (0..random.usize(3..40))
            .map(|_| ["x", "x", "x", "g", "h"][random.usize(..5)])
            .collect();
        let new: Vec<_> = old
            .iter()
            .flat_map(|&word| if random.u8(..5) == 0 { vec!["-", word] } else { vec![word] })
            .collect();
        let expected: Vec<_> =
            (1..).zip(&new).filter(|&(_, &word)| word != "-").map(|(offset, _)| offset).collect();
        // A last line that has moved alone looks like a stray of the optimizer's.
        if expected[old.len() - 2] as usize == old.len() - 1 {
            continue;
        }
        assert_eq!(placement(&old.join(" "), new.join(" ").leak()), expected, "{new:?}");
    }
}

#[test]
fn a_copy_takes_the_profile_of_its_original() {
    with_repairs(
        vec![function("f.cfi", "x"), function("f", "")],
        &[profile("f", "x")],
        |repairs| {
            assert_eq!(certain_name(repairs, "f.cfi").as_deref(), Some("f"));
        },
    );
}

#[test]
fn static_functions_are_matched_as_a_file() {
    let functions = || vec![function("init.__uniq.9", "x x"), function("step.__uniq.9", "x x x")];
    let profiles = [
        profile("init.__uniq.1", "x x"),
        profile("init.__uniq.2", "x x"),
        profile("step.__uniq.2", "x x x"),
    ];
    with_repairs(functions(), &profiles, |repairs| {
        assert_eq!(certain_name(repairs, "init.__uniq.9").as_deref(), Some("init.__uniq.2"));
    });
    with_repairs(functions(), &profiles[..2], |repairs| {
        assert_eq!(certain_name(repairs, "init.__uniq.9"), None)
    });
}

#[test]
fn a_rename_is_found_through_its_caller_or_its_body() {
    let profiles =
        [profile("main", "x old x"), profile("old", "x x - x"), profile("lone", "x a - b c")];
    let functions = vec![
        function("main", "x new x"),
        function("new", "x x - x"),
        function("alone", "x a - b c"),
    ];
    with_repairs(functions, &profiles, |repairs| {
        assert_eq!(certain_name(repairs, "new").as_deref(), Some("old"));
        assert_eq!(certain_name(repairs, "alone").as_deref(), Some("lone"));
    });
}

#[test]
fn look_alikes_are_not_paired_on_a_guess() {
    let profiles = [profile("main", "x A::get x"), profile("A::get", "x a b x")];
    let functions = vec![function("main", "x B::get x"), function("B::get", "x a b x")];
    with_repairs(functions, &profiles, |repairs| assert!(repairs.is_empty()));

    let dense = "x x x x x x x x x x x x";
    with_repairs(vec![function("cold", dense)], &[profile("elsewhere", dense)], |repairs| {
        assert_eq!(certain_name(repairs, "cold"), None);
    });

    let twins = vec![function("left", "x a b x"), function("right", "x a b x")];
    with_repairs(twins, &[profile("old", "x a b x")], |repairs| assert!(repairs.is_empty()));
}

#[test]
fn a_common_pair_of_calls_proves_no_rename() {
    let body = "lock x x unlock";
    with_repairs(vec![function("pop", body)], &[profile("bump", body)], |repairs| {
        assert_eq!(certain_name(repairs, "pop"), None);
    });
}

#[test]
fn a_short_function_that_other_files_call_is_not_taken_over() {
    let check = |old, new, expected: Option<&str>, outsiders: &[String]| {
        let profiles = [&[profile("run", "sum"), profile(old, "x x x")], outsiders].concat();
        with_repairs(vec![function("run", "log"), function(new, "x x x")], &profiles, |repairs| {
            assert_eq!(certain_name(repairs, new).as_deref(), expected);
        });
    };
    for (old, new) in [("sum", "log"), ("init.__uniq.1", "init.__uniq.9")] {
        check(old, new, Some(old), &[]);
        check(old, new, None, &[profile("outsider", old)]);
    }
}

#[test]
fn a_repair_survives_the_way_to_the_link_only_with_its_profile() {
    with_repairs(vec![function("f.cfi", "- x g")], &[profile("f", "x g")], |repairs| {
        let repair = repairs.for_symbol(b"f.cfi").unwrap();
        let bytes = repair.encode(5);
        assert_eq!(Match::decode(&bytes, 5).as_ref(), Some(repair));
        assert_eq!(Match::decode(&bytes, 6), None);
        // What users have stored as `sprof.repairs.v1` must keep its meaning.
        let stored = b"\x05\x05f.cfi\0\x01f\x01\x01\x02\x01\0\x02\0\x02\0\x03\0\0";
        assert_eq!(Match::decode(stored, 5).as_ref(), Some(repair));
    });
}

/// A Rust symbol of the legacy mangling.
fn legacy(name: &str, hash: u64) -> &'static str {
    format!("_ZN{}{name}17h{hash:016x}E", name.len()).leak()
}

#[test]
fn rust_functions_are_found_under_other_hashes() {
    let (old, new) = (|n| legacy("generic", n), |n: u64| legacy("generic", 10 + n));
    let profiles = [
        profile(legacy("main", 1), &format!("{} {}", old(1), old(2))),
        profile(old(1), "x x"),
        profile(old(2), "x x"),
        profile(old(3), "x x"),
    ];
    let functions = vec![
        function(legacy("main", 2), format!("- {} {}", new(1), new(2)).leak()),
        function(new(2), "x x"),
        function(new(1), "x x"),
        function(new(4), "x x"),
    ];
    with_repairs(functions, &profiles, |repairs| {
        assert_eq!(certain_name(repairs, legacy("main", 2)).as_deref(), Some(legacy("main", 1)));
        assert_eq!(certain_name(repairs, new(1)).as_deref(), Some(old(1)));
        assert_eq!(certain_name(repairs, new(2)).as_deref(), Some(old(2)));
        assert_eq!(certain_name(repairs, new(4)), None);
    });
}

#[test]
fn a_cold_instance_of_a_fresh_build_takes_no_other_instance() {
    let (body, other) = ("a b x c x", "d e x f x");
    let profiles =
        [profile(legacy("generic", 1), body), profile("_RNvCs1_4dice4rollCs2_3app", other)];
    let functions =
        vec![function(legacy("generic", 2), body), function("_RNvCs1_4dice4rollCs3_3lib", other)];
    with_repairs(functions, &profiles, |repairs| assert!(repairs.is_empty()));
}

#[test]
fn a_v0_symbol_is_found_once_its_crate_has_another_hash() {
    let (old, new) = ("_RNvCs1_4dice4roll", "_RNvCsXy7_4dice4roll");
    with_repairs(vec![function(new, "x")], &[profile(old, "x")], |repairs| {
        assert_eq!(certain_name(repairs, new).as_deref(), Some(old));
    });
}

#[test]
fn regions_that_swapped_numbers_swap_back_and_an_edited_one_stays() {
    let [first, second] = ["f.omp_outlined", "f.omp_outlined.1"];
    let profiles = [profile(first, "x a"), profile(second, "b x x")];
    with_repairs(vec![function(first, "b x x"), function(second, "x a")], &profiles, |repairs| {
        assert_eq!(certain_name(repairs, first).as_deref(), Some(second));
        assert_eq!(certain_name(repairs, second).as_deref(), Some(first));
    });
    with_repairs(vec![function(first, "x - a"), function(second, "b x x")], &profiles, |repairs| {
        assert_eq!(certain_name(repairs, first).as_deref(), Some(first));
        assert_eq!(certain_name(repairs, second), None);
    });
}

#[test]
fn the_pieces_of_a_coroutine_survive_the_way_to_the_link() {
    with_repairs(vec![function("f", "x x")], &[profile("f.resume", "x x")], |repairs| {
        let repair = repairs.for_symbol(b"f").unwrap();
        let stored = b"\x05\x01f\0\x01f\0\0\0\x01\0\x08f.resume\x05";
        assert_eq!(repair.encode(5), stored);
        assert_eq!(Match::decode(stored, 5).as_ref(), Some(repair));
    });
}

#[test]
fn strays_near_the_end_of_a_fresh_function_are_no_edit() {
    assert_eq!(placement("g - - - x", "g - x"), [1, 5]);
    assert_eq!(placement("x x - - x - x", "x - - - - - - x"), [1, 2, 5, 7]);
    assert_eq!(placement("x - x", "x - - x"), [1, 3]);
    assert_eq!(placement("x - x - x - - - x", "x x - - x"), [1, 3, 5, 9]);
    assert_eq!(placement("x x x - - x", "x - x x - x"), [1, 2, 3, 6]);
}

#[test]
fn a_cold_file_does_not_take_the_samples_of_a_shared_header() {
    let functions = vec![function("len.__uniq.9", "x x x"), function("cap.__uniq.9", "x - x x")];
    let profiles = [
        profile("serve", "len.__uniq.1 cap.__uniq.1"),
        profile("len.__uniq.1", "x x x"),
        profile("cap.__uniq.1", "x - x x"),
    ];
    with_repairs(functions, &profiles, |repairs| assert!(repairs.is_empty()));
}
