//! Every binary of a run is profiled, in the form in which it is shipped.

use std::fs;

use crate::studio::{LINES, PROBES, PROFILE, Studio};

const SHARED: &[&str] = &["-shared", "-fpic"];

#[test]
fn libraries_are_profiled_whether_linked_or_loaded() {
    let studio = Studio::new();
    studio.build("library", &[LINES, SHARED].concat());
    for (link, command) in [
        (&["-ldl", "-Wl,--no-as-needed", "./library"][..], &["./client"][..]),
        (&["-ldl"], &["./client", "./library"]),
    ] {
        studio.build("client", &[LINES, link].concat());
        studio.record(command).succeeded().said(&["profiled: client, library"]);
        studio.assert_sampled(&["in_client", "in_library"]);

        let narrowed = studio.record(&[&["--binary", "library"], command].concat());
        narrowed.succeeded().said(&["/client\", which is not among"]);
        studio.assert_sampled(&["in_library"]);
        assert_eq!(studio.counts("in_client"), None);
    }
}

#[test]
fn a_call_into_a_library_has_its_target() {
    let studio = Studio::new();
    studio.build("contexts", &[LINES, SHARED, &["-Dmain=in_library"]].concat());
    studio.build("idler", &[LINES, &["./contexts"]].concat());
    studio.record(&["./idler"]).succeeded();
    studio.assert_calls("leaf", "seldom", 4.0, 1.1);
    assert!(studio.read(PROFILE).contains(" leaf:"), "the calls go through the PLT");
}

#[test]
fn programs_that_a_shell_starts_are_profiled_even_if_it_removes_them() {
    let studio = Studio::with("conduct");
    studio.build("contexts", LINES);
    studio.record(&["sh", "-c", "./conduct work && rm conduct && ./contexts"]).succeeded();
    studio.assert_sampled(&["in_main", "leaf"]);
}

#[test]
fn a_library_that_cannot_be_profiled_is_named_with_its_share() {
    let studio = Studio::new();
    for (library, client, reason) in
        [(&[][..], LINES, "neither line tables"), (LINES, PROBES, "no pseudo probes")]
    {
        studio.build("library", &[library, SHARED].concat());
        studio.build("client", &[client, &["-ldl"]].concat());
        let run = studio.record(&["./client", "./library"]).succeeded();
        run.said(&["left out: ", "%) in ", "/library\", which has ", reason]);
        assert_eq!(studio.counts("in_library"), None);
    }
}

#[test]
fn code_without_probes_is_a_warning_unless_it_is_rusts_standard_library() {
    let studio = Studio::new();
    for (symbol, is_fixable) in [
        ("_ZN3app5write17h0123456789abcdefE", true),
        ("_ZN4core3fmt5write17h0123456789abcdefE", false),
    ] {
        studio.build("library", &["-c", &format!("-Din_library={symbol}")]);
        let alias = format!("-Wl,--defsym=in_library={symbol},--export-dynamic");
        studio.build("client", &[PROBES, &["library", &alias]].concat());
        let run = studio.record(&["./client"]).succeeded();
        assert_eq!(run.err.contains("not built with the flags"), is_fixable, "{}", run.err);
        studio.assert_sampled(&["in_client"]);
    }
}

#[test]
fn a_stripped_binary_is_read_from_its_debug_file() {
    let studio = Studio::new();
    fs::create_dir_all(studio.path("symbols/.build-id/ab")).unwrap();
    for (flags, id, debug_file) in [
        (LINES, "none", "contexts.debug"),
        (PROBES, "none", "contexts.debug"),
        (LINES, "0xabcdef01", "symbols/.build-id/ab/cdef01.debug"),
    ] {
        studio.build("contexts", &[flags, &[&format!("-Wl,--build-id={id}")]].concat());
        studio.run_llvm("llvm-objcopy", &["--only-keep-debug", "contexts", debug_file]);
        let link = format!("--add-gnu-debuglink={debug_file}");
        let keep = "--keep-section=.pseudo_probe*";
        studio.run_llvm("llvm-objcopy", &["--strip-all", "--wildcard", keep, &link, "contexts"]);
        studio.record(&["--debug-dir", "symbols", "./contexts"]).succeeded();
        studio.assert_calls("leaf", "seldom", 4.0, 1.1);

        fs::write(studio.path(debug_file), "of another build").unwrap();
        studio.record(&["--binary", "contexts", "true"]).exited(2).said(&["no debug file"]);
    }
}

#[test]
fn split_debug_information_may_be_packed_or_moved_and_is_named_if_missing() {
    let studio = Studio::new();
    for version in ["-gdwarf-4", "-gdwarf-5"] {
        studio.build("contexts", &[version, "-gsplit-dwarf"]);
        let dwo = "contexts-contexts.dwo";
        studio.run_llvm("llvm-dwp", &[dwo, "-o", "contexts.dwp"]);
        fs::create_dir_all(studio.path("moved")).unwrap();
        fs::rename(studio.path(dwo), studio.path("moved").join(dwo)).unwrap();
        studio.record(&["./contexts"]).succeeded();
        studio.assert_calls("leaf", "seldom", 4.0, 1.1);

        fs::remove_file(studio.path("contexts.dwp")).unwrap();
        studio.record(&["./contexts"]).exited(2).said(&[dwo]);
        studio.record(&["--debug-dir", "moved", "./contexts"]).succeeded();
    }
}

#[test]
fn two_code_segments_may_share_a_page_of_the_file() {
    let studio = Studio::new();
    let link = ["-ffunction-sections", "-fuse-ld=lld", "-Wl,-T,far.ld"];
    let script = "SECTIONS { .far 0x800000 : { *(.text.seldom) } } INSERT BEFORE .text;";
    fs::write(studio.path("far.ld"), script).unwrap();
    studio.build("contexts", &[LINES, &link].concat());
    studio.record(&["./contexts"]).succeeded();
    studio.assert_calls("leaf", "seldom", 4.0, 1.1);
}

#[test]
fn the_probes_of_an_outlined_part_count_for_its_origin() {
    let studio = Studio::new();
    studio.build("outlined", &[PROBES, &["-mllvm", "-enable-partial-inlining"]].concat());
    assert!(studio.run_llvm("llvm-nm", &["outlined"]).contains("update.1."));
    for kind in ["probe", "cs"] {
        studio.record(&["--kind", kind, "./outlined"]).succeeded();
        let text = studio.as_llvm_reads_it();
        assert!(text.contains(" leaf:") && text.contains("scramble"), "{text}");
        assert!(text.starts_with("update:") || text.contains("update]:"), "{text}");
        assert!(!text.contains("update.1"), "{text}");
    }
}

#[test]
fn a_function_may_lie_in_several_sections() {
    let studio = Studio::new();
    studio.build("outlined", &[LINES, &["-fbasic-block-sections=all"]].concat());
    studio.record(&["./outlined"]).succeeded();
    let profile = studio.read(PROFILE);
    assert!(profile.starts_with("update:") && profile.contains(" leaf:"), "{profile}");
}

#[test]
fn a_function_needs_no_symbol_for_its_lines() {
    let studio = Studio::with("contexts");
    studio.run_llvm("llvm-objcopy", &["--strip-symbol=leaf", "contexts"]);
    studio.record(&["./contexts"]).succeeded();
    studio.assert_calls("leaf", "seldom", 4.0, 1.1);
}

fn with_folded_twins(flags: &[&str]) -> Studio {
    let studio = Studio::new();
    let fold = ["-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=all"];
    studio.build("twins", &[flags, &fold].concat());
    studio
}

#[test]
fn folded_functions_get_the_samples_of_their_own_calls() {
    for flags in [LINES, &[LINES, PROBES].concat()] {
        let studio = with_folded_twins(flags);
        studio.record(&["./twins", "direct"]).succeeded();
        studio.assert_calls("often", "seldom", 3.0, 1.1);
        let profile = studio.read(PROFILE);
        assert!(!profile.contains("idle") && profile.contains(" often:"), "{profile}");
        let own_lines = profile.split_once("\noften:").map_or(&*profile, |(_, rest)| rest);
        assert!(flags != LINES || own_lines.lines().take(4).any(|it| it.starts_with(" 4:")));
    }
}

#[test]
fn a_pointer_to_folded_functions_credits_none_of_them() {
    for flags in [LINES, PROBES] {
        let studio = with_folded_twins(flags);
        studio.record(&["./twins", "indirect"]).succeeded().said(&["folded", "--icf=none"]);
        let profile = studio.read(PROFILE);
        assert!(!["idle", "seldom", "often"].iter().any(|it| profile.contains(it)), "{profile}");
    }
}
