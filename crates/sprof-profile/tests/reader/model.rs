//! Names, head estimates, merging, flattening and the call graph.

use sprof_profile::{Guid, Location, Name, ProfileFile, SuffixPolicy, Traits};

use crate::support::*;

#[test]
fn a_file_can_be_shared_by_threads() {
    let file: ProfileFile = open("f:1:1\n 1: g:3\n  1: 3\n");
    let total = || {
        let mut profile = file.load(&[b"f"], None).unwrap();
        let id = profile.flattened(name("g")).unwrap();
        profile.store[id].total += 1;
        profile.store[id].total
    };
    let totals =
        std::thread::scope(|it| [it.spawn(total), it.spawn(total)].map(|it| it.join().ok()));
    assert_eq!(totals, [Some(4); 2]);
}

#[test]
fn guids_are_the_low_half_of_md5() {
    assert_eq!(Guid::of(b"abc"), Guid(0xb04f_d23c_9850_0190));
    let md5 = Traits { md5: true, ..Traits::default() };
    assert_eq!(md5.name(b"abc"), Name::Hashed(Guid::of(b"abc")));
    assert_eq!(md5.name(b""), name(""));
}

#[test]
fn suffixes_are_cut_by_policy() {
    let cut = |symbol: &'static str, policy: Option<&str>, keeps_uniq_suffix| {
        let policy = SuffixPolicy::from_attribute(policy.map(str::as_bytes));
        let traits = Traits { keeps_uniq_suffix, ..Traits::default() };
        str::from_utf8(traits.canonical(symbol.as_bytes(), policy)).unwrap()
    };
    assert_eq!(cut("f.cold.1", None, true), "f");
    assert_eq!(cut("f.llvm.1", Some("none"), true), "f.llvm.1");
    assert_eq!(cut("f.part.1.llvm.2", Some("selected"), true), "f");
    assert_eq!(cut("f.llvm.2.part.1", Some("selected"), true), "f.llvm.2");
    assert_eq!(cut("f.llvm.2.cold", Some("selected"), true), "f.llvm.2.cold");
    assert_eq!(cut("f.__uniq.3.llvm.2", Some("selected"), true), "f.__uniq.3");
    assert_eq!(cut("f.__uniq.3.llvm.2", Some("selected"), false), "f");
}

#[test]
fn head_estimates_come_from_the_lowest_location() {
    for (text, expected) in [
        ("f:9:5\n 2: 7\n 1: 3\n", 3),
        ("f:9:5\n 1: 99\n 1: g:4\n  1: 4\n 1: h:2\n  5: 2\n", 6),
        ("f:9:5\n 1: 8\n 2: g:4\n  1: 4\n", 8),
        ("f:9:5\n 1: 0\n", 1),
        ("f:0:5\n", 0),
        ("[f]:9:5\n 1: 3\n", 5),
        ("[f]:9:0\n 1: 3\n", 3),
    ] {
        let file = open(text);
        let mut profile = file.load_all().unwrap();
        let id = profile.contexts()[0].samples;
        assert_eq!(profile.store.head_estimate(id), expected, "{text}");
    }
}

#[test]
fn head_estimates_follow_a_merge_into_an_instance() {
    let file = open("f:9:0\n 1: g:4\n  1: h:4\n   1: 4\nh:5:0\n 1: 5\n");
    let mut profile = file.load_all().unwrap();
    let [f, h] = ["f", "h"].map(|it| profile.top_level(name(it)).unwrap());
    let store = &mut profile.store;
    assert_eq!(store.head_estimate(f), 4);
    let inner = store[store[f].instances()[0].samples].instances()[0].samples;
    store.merge(inner, h, |_, location| location);
    assert_eq!(store.head_estimate(f), 9);
}

#[test]
fn merging_moves_instances_but_not_records() {
    let file =
        open("a:5:1\n 1: 5 x:5\nb:7:2\n 0: 1\n 1: 2 w:1 x:1\n 2: g:4\n  1: 4\n  !Attributes: 1\n");
    let mut profile = file.load_all().unwrap();
    let [a, b] = ["a", "b"].map(|it| profile.top_level(name(it)).unwrap());
    let store = &mut profile.store;
    store.mark_synthetic(a);
    store.merge(a, b, |_, location| Location::new(location.offset + 10, 0));
    let expected = "a:12:3\n 0: 1\n 1: 7 w:1 x:6\n 12: g:4\n  1: 4\n  !Attributes: 1\n";
    assert_eq!(print_samples(store, a), expected);
    let created = &store[store[a].instances()[0].samples];
    assert!(created.synthetic && !created.from_file && store[a].from_file && !store[b].synthetic);
}

#[test]
fn a_conflicting_checksum_cancels_a_merge() {
    let file = open("a:1:0\n !CFGChecksum: 1\n !Attributes: 2\nb:2:0\n !CFGChecksum: 2\nc:4:0\n");
    let mut profile = file.load_all().unwrap();
    let sum = profile.store.add_empty(name("sum"));
    for source in ["a", "b", "c", "a"] {
        let source = profile.top_level(name(source)).unwrap();
        profile.store.merge(sum, source, |_, location| location);
    }
    assert_eq!(print_samples(&profile.store, sum), "a:2:0\n !CFGChecksum: 1\n !Attributes: 2\n");
}

#[test]
fn a_source_inside_its_destination_grows_while_it_is_read() {
    let file = open("f:100:0\n 1: f:10\n  1: f:3\n   2: g:1\n");
    let mut profile = file.load_all().unwrap();
    let f = profile.top_level(name("f")).unwrap();
    let source = profile.store[f].instances()[0].samples;
    profile.store.merge(f, source, |_, location| location);
    let expected = "f:110:0\n 1: f:13\n  1: f:3\n   2: g:1\n  2: g:1\n 2: g:1\n";
    assert_eq!(print_samples(&profile.store, f), expected);
}

#[test]
fn flattening_turns_instances_into_calls() {
    let file = open("f:50:9\n 1: 10\n 2: g:40\n  1: 4\n  2: 36 h:2\ng:5:9\n 1: 5\n");
    let mut profile = file.load_all().unwrap();
    let [f, g] = ["f", "g"].map(|it| profile.flattened(name(it)).unwrap());
    assert_eq!(print_samples(&profile.store, f), "f:14:10\n 1: 10\n 2: 4 g:4\n");
    assert_eq!(print_samples(&profile.store, g), "g:45:9\n 1: 9\n 2: 36 h:2\n");
    assert_eq!((profile.flattened(name("g")), profile.flattened(name("h"))), (Some(g), None));
}

#[test]
fn the_call_graph_has_targets_and_instances() {
    let file = open("f:50:9\n 1: 10 h:0\n 2: g:40\n  1: 4\n  2: 36 f:2\nlone:1:1\n");
    let graph = file.load_all().unwrap().call_graph();
    let edges = graph.edges().iter();
    let mut edges: Vec<_> = edges
        .map(|edge| {
            format!("{} {} {}", graph.name(edge.caller), graph.name(edge.callee), edge.weight)
        })
        .collect();
    edges.sort();
    assert_eq!(edges, ["f g 4", "f h 0", "g f 2"]);
    assert_eq!(graph.node_count(), 4);
    assert_eq!(graph.find(name("lone")).map(|node| graph.name(node)), Some(name("lone")));
    assert_eq!(graph.find(name("absent")), None);
}

/// `f`, then `g` within itself to the given depth, then one count of 5.
fn nest(depth: usize) -> Vec<u8> {
    let levels = [0, 1, 0x1_0000, 1].repeat(depth);
    gcc_file(&[&[vec![0, 0, 0], levels, vec![1, 0, 0x1_0000, 0, 5, 0]].concat()])
}

#[test]
fn the_deepest_nest_needs_no_deep_stack() {
    let depth = sprof_profile::limits::NESTING_DEPTH;
    let file = open(nest(depth));
    let mut profile = file.load_all().unwrap();
    let flat = profile.flattened(name("g")).unwrap();
    assert_eq!(profile.store[flat].head, 5 * depth as u64);

    let f = profile.top_level(name("f")).unwrap();
    let store = &mut profile.store;
    let mut level = store.add_empty(name("copy"));
    store.merge(level, f, |_, location| location);
    store.mark_synthetic(level);
    for _ in 0..depth {
        level = store[level].instances()[0].samples;
        assert_eq!(store.head_estimate(level), 5);
    }
    assert!(store[level].synthetic);

    let too_much = "profile reading failed: Too much profile data";
    assert_fails(nest(depth + 1), 0, too_much, "levels of inlining");
}
