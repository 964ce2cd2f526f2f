//! The profiles are of the right kind and the right code, and count executions.

use crate::studio::{LINES, PROBES, PROFILE, PROGRAMS, Run, SPROFILE, Studio, llvm};

/// Converts the profile with LLVM's own reader, and returns the text.
fn as_llvm_reads_it(studio: &Studio) -> String {
    let mut profdata = studio.command(llvm("llvm-profdata"));
    Run::of(profdata.args(["merge", "--sample", "--text", PROFILE])).succeeded().out
}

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
        let text = as_llvm_reads_it(&studio);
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
fn contexts_need_no_frame_pointers() {
    let studio = Studio::new();
    studio.build("contexts", &[PROBES, &["-fomit-frame-pointer"]].concat());
    studio.record(&["--kind", "cs", "./contexts"]).succeeded();
    let profile = studio.read(PROFILE);
    let calls_of_leaf = |caller: &str| -> f64 {
        let is_wanted = |line: &&str| {
            line.starts_with("[main:") && line.contains(caller) && line.contains("@ leaf]")
        };
        let head = |line: &str| line.rsplit(':').next().unwrap().parse::<f64>().unwrap();
        profile.lines().filter(is_wanted).map(head).sum()
    };
    let ratio = calls_of_leaf("@ often:") / calls_of_leaf("@ seldom:");
    assert!((2.8..3.2).contains(&ratio), "{profile}");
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

#[test]
fn a_library_is_profiled_whether_linked_or_loaded() {
    let studio = Studio::new();
    studio.build("library", &[LINES, &["-shared", "-fpic"]].concat());
    for (link, command) in [
        (&["-ldl", "-Wl,--no-as-needed", "./library"][..], &["./client"][..]),
        (&["-ldl"], &["./client", "./library"]),
    ] {
        studio.build("client", &[LINES, link].concat());
        studio.record(&[&["--binary", "library"], command].concat()).succeeded();
        studio.assert_sampled(&["in_library"]);
        assert_eq!(studio.counts("in_client"), None);

        studio.record(command).succeeded();
        studio.assert_sampled(&["in_client"]);
        assert_eq!(studio.counts("in_library"), None);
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
fn code_after_a_system_call_or_a_look_at_the_clock_gets_its_share() {
    let studio = Studio::with("punctuated");
    for between in ["call", "clock"] {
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
