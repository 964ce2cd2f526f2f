//! Random text with repeats and in any order, against what `llvm-profdata` makes of it.

use std::fmt::Write;

use fastrand::Rng;
use sprof_profile::{Guid, Profile};

use crate::support::*;

const SEEDS: std::ops::Range<u64> = 0..6;
const NAMES: [&str; 7] = ["main", "f", "fa", "_Z3barv", "g.llvm.1", "Z", "h"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Line,
    Probe,
    Context,
}

struct Generator {
    rng: Rng,
    kind: Kind,
    text: String,
}

impl Generator {
    fn text(seed: u64, kind: Kind) -> String {
        let mut generator = Self { rng: Rng::with_seed(seed), kind, text: String::new() };
        for _ in 0..25 {
            generator.profile();
        }
        generator.text
    }

    fn name(&mut self) -> usize {
        self.rng.usize(..NAMES.len())
    }

    fn count(&mut self) -> u64 {
        self.rng.u64(..1 << 44) >> self.rng.u32(..50)
    }

    fn location(&mut self) -> String {
        format!("{}{}", self.rng.u32(..4), ["", "", ".1", ".300"][self.rng.usize(..4)])
    }

    fn profile(&mut self) {
        let leaf = self.name();
        let mut title = NAMES[leaf].to_owned();
        if self.kind == Kind::Context {
            for _ in 0..self.rng.u32(..3) {
                title = format!("{}:{} @ {title}", NAMES[self.name()], self.location());
            }
            title = format!("[{title}]");
        }
        let (total, head) = (self.count(), self.count());
        writeln!(self.text, "{title}:{total}:{head}").unwrap();
        self.body(leaf, 1);
    }

    fn body(&mut self, function: usize, depth: usize) {
        let indent = " ".repeat(depth);
        for _ in 0..self.rng.u32(..6) {
            let (location, count) = (self.location(), self.count());
            if self.kind != Kind::Context && depth < 4 && self.rng.u32(..3) == 0 {
                let callee = self.name();
                writeln!(self.text, "{indent}{location}: {}:{count}", NAMES[callee]).unwrap();
                self.body(callee, depth + 1);
                continue;
            }
            write!(self.text, "{indent}{location}: {count}").unwrap();
            for _ in 0..self.rng.u32(..4) {
                let (target, count) = (self.name(), self.count());
                write!(self.text, " {}:{count}", NAMES[target]).unwrap();
            }
            self.text.push('\n');
        }
        // One value for each function, since LLVM picks among conflicting ones by hash order.
        if self.kind != Kind::Line {
            writeln!(self.text, "{indent}!CFGChecksum: {}", 1000 + function).unwrap();
            writeln!(self.text, "{indent}!Attributes: {}", function ^ 2).unwrap();
        }
    }
}

fn cases() -> impl Iterator<Item = (Kind, String)> {
    let kinds = [Kind::Line, Kind::Probe, Kind::Context].into_iter();
    kinds.flat_map(|kind| SEEDS.map(move |seed| (kind, Generator::text(seed, kind))))
}

#[test]
fn every_encoding_holds_the_same_samples_and_summary() {
    for (kind, text) in cases() {
        let original = open(&text);
        let mut encodings = vec!["--text", "--extbinary", "--extbinary --compress-all-sections"];
        if kind == Kind::Line {
            encodings.extend(["--binary", "--extbinary --split-layout"]);
        }
        for flags in encodings {
            let converted = open(convert(&text, flags));
            let wanted = NAMES.map(str::as_bytes);
            assert_eq!(print(&mut converted.load(&wanted, None).unwrap()), tidy(&text), "{flags}");
            assert_eq!(print(&mut converted.load_all().unwrap()), tidy(&text), "{flags}");
            assert_eq!(converted.summary(), original.summary(), "{flags}");
            assert_eq!(converted.traits().probe_based, kind != Kind::Line);
            assert_eq!(converted.traits().context_sensitive, kind == Kind::Context);
        }
    }
}

#[test]
fn hashed_names_hold_the_same_samples() {
    // Zero-padded and behind a letter, these sort as the hashes do.
    let padded = |name: &str| format!("n{:020}", Guid::of(name.as_bytes()).0);
    for (_, text) in cases() {
        let is_break = |it: char| " :[]\n".contains(it);
        let renamed = text.split_inclusive(is_break).map(|piece| {
            let word = piece.trim_end_matches(is_break);
            if NAMES.contains(&word) { piece.replace(word, &padded(word)) } else { piece.into() }
        });
        let mut expected = tidy(renamed.collect::<String>());
        for name in NAMES {
            expected = expected.replace(&padded(name), &Guid::of(name.as_bytes()).0.to_string());
        }
        let file = open(convert(&text, "--extbinary --use-md5"));
        let actual = print(&mut file.load(&NAMES.map(str::as_bytes), None).unwrap());
        assert_eq!(sorted_profiles(&actual), sorted_profiles(&expected));
    }
}

fn sorted_profiles(text: &str) -> Vec<String> {
    let mut profiles: Vec<_> = text.replace("\n ", "| ").lines().map(String::from).collect();
    profiles.sort();
    profiles
}

fn print_flattened(profile: &mut Profile<'_>) -> String {
    let ids: Vec<_> = NAMES.iter().filter_map(|it| profile.flattened(name(it))).collect();
    ids.into_iter().map(|id| print_samples(&profile.store, id)).collect()
}

#[test]
fn flattening_agrees_with_llvm() {
    for (kind, text) in cases() {
        let flat = convert(&text, "--text --convert-sample-profile-layout=flat");
        let actual = print_flattened(&mut open(&text).load_all().unwrap());
        assert_eq!(sorted_profiles(&actual), sorted_profiles(&tidy(flat)), "{kind:?}");
    }
}
