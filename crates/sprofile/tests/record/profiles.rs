//! The profiles are of the right kind and the right code, and count executions.

use sprof_profile::{ProfileFile, ReadOptions};
use sprof_writer::Note;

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
    studio.record(&["--format=extbinary", "--slowdown=10", "./contexts"]).succeeded();
    let note = Note::read(&studio.path(PROFILE)).unwrap();
    let expected = [note.sampling_error <= Note::GOOD_ERROR, false, false];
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

/// With a thread for each function the ratio rests on timing, so the benchmark measures that.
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
    for between in ["call", "clock", "throw", "generated"] {
        studio.record(&["./punctuated", between]).succeeded();
        studio.assert_calls("early", "late", 1.0, 2.0);
    }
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
