//! The profiles are of the right kind and the right code, and count executions.

use sprof_profile::{ProfileFile, ReadOptions};
use sprof_writer::{Note, Status};

use crate::studio::{LINES, PROBES, PROFILE, PROGRAMS, Run, SPROFILE, Studio};

/// The entry count that a compile with the profile gives to a function.
fn entry_count(ir: &str, function: &str) -> Option<u64> {
    let is_definition = |line: &&str| line.starts_with("define") && line.contains(function);
    let node = ir.lines().find(is_definition)?.split_once("!prof ")?.1.split(' ').next()?;
    let count = ir.split_once(&format!("\n{node} = !{{!\"function_entry_count\", i64 "))?.1;
    count.split(['}', ',']).next()?.parse().ok()
}

#[test]
fn every_kind_guides_a_compile() {
    let kinds: [(&[&str], &[&str], &str); 6] = [
        (LINES, &[], "line-based"),
        (LINES, &["--format", "extbinary"], "line-based"),
        (PROBES, &[], "probe-based"),
        (PROBES, &["--kind", "cs"], "context-sensitive"),
        (PROBES, &["--kind", "preinlined"], "pre-inlined"),
        (PROBES, &["--kind", "preinlined", "--format", "extbinary"], "pre-inlined"),
    ];
    let studio = Studio::new();
    for (flags, options, name) in kinds {
        studio.build("contexts", flags);
        studio.record(&[options, &["./contexts"]].concat()).succeeded().said(&[name]);
        let text = studio.as_llvm_reads_it();
        assert_eq!(text.contains("!CFGChecksum"), flags == PROBES, "{name}\n{text}");
        assert_eq!(text.contains(" @ "), name == "context-sensitive", "{name}\n{text}");
        assert_eq!(text.contains("!Attributes: 2"), name == "pre-inlined", "{name}\n{text}");

        studio.build(
            "contexts",
            &[flags, &["-fprofile-sample-use=app.prof", "-S", "-emit-llvm"]].concat(),
        );
        let ir = studio.read("contexts");
        assert!(entry_count(&ir, "@leaf(") > Some(1000), "{name}\n{ir}");
        assert!(entry_count(&ir, "@never(") < Some(2), "{name}\n{ir}");
    }
}

#[test]
fn a_good_recording_lists_the_functions_that_never_ran_and_a_merge_keeps_them() {
    let studio = Studio::with("contexts");
    let listed = || {
        let file = ProfileFile::open(&studio.path(PROFILE), &ReadOptions::default()).unwrap();
        ["never", "leaf", "inlined"].map(|name| file.lists_symbol(name.as_bytes()))
    };
    let record = |runs: u32| {
        let script = format!("for run in $(seq {runs}); do ./contexts; done");
        studio.record(&["--format=extbinary", "--slowdown=10", "sh", "-c", &script]).succeeded();
        Note::read(&studio.path(PROFILE)).unwrap().sampling_error
    };
    assert!([6, 40].into_iter().any(|runs| record(runs) <= Note::GOOD_ERROR));
    let expected = [true, false, false];
    assert_eq!(listed(), expected);
    let merge = ["merge", "--format", "extbinary", "-o", PROFILE, PROFILE];
    Run::of(studio.command(SPROFILE).args(merge)).succeeded();
    assert_eq!(listed(), expected);
}

/// The profile up to the functions without samples, which come last.
fn sampled_functions(studio: &Studio) -> String {
    let text = studio.as_llvm_reads_it();
    text.split_inclusive('\n').take_while(|line| !line.ends_with(":0:0\n")).collect()
}

/// Both get the same counts of blocks and branches.
#[test]
fn lines_and_probes_are_those_of_llvm_profgen() {
    let studio = Studio::new();
    for (program, flags) in [("outlined", LINES), ("outlined", PROBES), ("punctuated", LINES)] {
        studio.build(program, flags);
        studio.record(&["--unsymbolized", ".", &format!("./{program}"), "throw"]).succeeded();
        let ours = sampled_functions(&studio);
        let inputs =
            [format!("--binary={program}"), format!("--unsymbolized-profile={program}.counts")];
        let options = ["--use-offset=0", "--ignore-stack-samples", "--format=text", "-o", PROFILE];
        studio.run_llvm("llvm-profgen", &[&[&*inputs[0], &*inputs[1]], &options[..]].concat());
        assert_eq!(ours, sampled_functions(&studio), "{program} {flags:?}");
    }
}

#[test]
fn calls_are_counted_however_the_program_is_linked() {
    let studio = Studio::new();
    for link in [
        ["-fpie", "-pie"],
        ["-fno-pie", "-no-pie"],
        ["-fpie", "-fuse-ld=lld"],
        ["-fno-pie", "-static"],
    ] {
        studio.build("contexts", &[LINES, &link].concat());
        studio.record(&["./contexts"]).succeeded();
        studio.assert_calls("leaf", "seldom", 4.0, 1.1);
        assert_eq!(studio.counts("never"), None);
    }
}

#[test]
fn debug_information_may_be_full_split_or_compressed() {
    let studio = Studio::new();
    for flags in [&["-g"][..], &["-g", "-gsplit-dwarf"], &["-gdwarf-4", "-gz"]] {
        studio.build("contexts", flags);
        studio.record(&["./contexts"]).succeeded();
        studio.assert_calls("leaf", "seldom", 4.0, 1.1);
    }
}

/// With a thread for each function the ratio rests on timing, so `sprof-weigh` tests that on
/// stored recordings.
#[test]
fn equally_called_functions_get_equal_counts_whatever_they_cost() {
    let studio = Studio::with("unequal");
    for dear in ["longer", "slower", "farther"] {
        studio.record(&["./unequal", dear, "mixed", "3000000"]).succeeded();
        studio.assert_calls(dear, "cheap", 1.0, 1.25);
    }
}

#[test]
fn code_after_a_call_of_the_kernel_or_of_generated_code_or_a_catch_gets_its_share() {
    let studio = Studio::with("punctuated");
    for between in ["call", "write", "clock", "throw", "generated"] {
        let run = studio.record(&["./punctuated", between]).succeeded();
        assert!(!run.err.contains("ended early"), "{between}: {}", run.err);
        studio.assert_calls("early", "late", 1.0, 2.0);
    }
}

/// If whole traces counted, `early` would seem to run five times as much as `late`.
#[test]
fn traces_that_end_early_keep_the_proportions_of_loops_and_the_user_is_told() {
    let studio = Studio::with("punctuated");
    studio.record(&["./punctuated", "wait"]).succeeded().said(&["ended early"]);
    let turns = |function: &str| -> Option<f64> {
        let profile = format!("\n{}", studio.read(PROFILE));
        let body = profile.split_once(&format!("\n{function}:"))?.1;
        body.lines().find_map(|line| line.strip_prefix(" 2: "))?.parse().ok()
    };
    let ratio = turns("early").unwrap() / turns("late").unwrap();
    assert!((0.5..2.5).contains(&ratio), "{ratio}");
}

#[test]
fn a_trace_goes_on_through_gathers() {
    if is_x86_feature_detected!("avx2") {
        let studio = Studio::new();
        studio.build("gathers", &[LINES, &["-mavx2"]].concat());
        studio.record(&["./gathers"]).succeeded();
        studio.assert_calls("always", "sometimes", 10.0, 1.1);
    }
}

#[test]
fn code_that_was_copied_to_other_pages_is_profiled() {
    let studio = Studio::new();
    for link in [
        ["-fpie", "-pie"],
        ["-fno-pie", "-no-pie"],
        ["-fpie", "-fuse-ld=lld"],
        ["-fpic", "-shared"],
    ] {
        studio.build("remapped", &[LINES, &link].concat());
        let program = if link[1] == "-shared" { "./client" } else { "./remapped" };
        if program == "./client" {
            studio.run_llvm("clang", &["./remapped", "-o", program]);
        }
        studio.record(&[program]).succeeded();
        studio.assert_sampled(&["on_huge_pages"]);
    }
}

/// The program gives each part a quarter of its CPU time, by its own clock.
#[test]
fn the_profile_tells_how_the_time_divided() {
    let (studio, source) = (Studio::new(), format!("{PROGRAMS}/divided.c"));
    studio.run_llvm("clang", &["-O2", "-DPLAIN", "-c", &source]);
    studio.build("divided", &[PROBES, &["divided.o"]].concat());
    studio.record(&["--format=extbinary", "./divided"]).succeeded();
    let coverage = Note::read(&studio.path(PROFILE)).unwrap().coverage;
    for status in [Status::Profiled, Status::NoFlags, Status::System, Status::Kernel] {
        assert!((0.1..0.45).contains(&coverage.share(status).unwrap()), "{coverage:?}");
    }
    assert!((0.8..1.2).contains(&coverage.seconds()), "{coverage:?}");
    let plain = coverage.parts().iter().find(|part| part.status == Status::NoFlags).unwrap();
    assert_eq!((plain.binary.as_deref(), &*plain.functions[0]), (Some("divided"), "in_plain_part"));
}

#[test]
fn a_program_that_makes_no_system_calls_spends_next_to_no_time_in_the_kernel() {
    let studio = Studio::with("steady");
    studio.record(&["./steady", "1000"]).succeeded();
    let coverage = Note::read(&studio.path(PROFILE)).unwrap().coverage;
    assert!(coverage.share(Status::Kernel).unwrap_or(0.0) < 0.1, "{coverage:?}");
}

#[test]
fn a_rust_program_is_profiled() {
    let studio = Studio::new();
    let flags = Run::of(studio.command(SPROFILE).args(["flags", "--for", "rustc"])).succeeded().out;
    let mut rustc = studio.command("rustc");
    rustc.env("RUSTC_BOOTSTRAP", "1").args([
        "-O",
        "--edition=2024",
        &format!("{PROGRAMS}/words.rs"),
    ]);
    Run::of(rustc.args(flags.split_whitespace())).succeeded();

    let expected = Run::of(&mut studio.command(studio.path("words"))).succeeded().out;
    assert_eq!(studio.record(&["./words"]).succeeded().out, expected);
    studio.assert_calls("count_word", "next_word", 1.0, 1.25);

    Run::of(rustc.args(["-Zprofile-sample-use=app.prof", "--emit=llvm-ir"])).succeeded();
    assert!(entry_count(&studio.read("words.ll"), "@count_word(") > Some(1000));
}
