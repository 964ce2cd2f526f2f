use sprof_profile::{Location, Name, Profile, ProfileFile, ReadOptions};

use super::*;

/// Runs `check` on a profile in which each context has the given total.
fn with_tree(contexts: &[(&str, u64)], check: impl for<'p> FnOnce(ContextTree<'p>, Profile<'p>)) {
    let text: String =
        contexts.iter().map(|(context, n)| format!("[{context}]:{n}:{n}\n 1: {n}\n")).collect();
    let file = ProfileFile::from_bytes(text.into_bytes(), &ReadOptions::default()).unwrap();
    let mut profile = file.load_all().unwrap();
    check(ContextTree::new(profile.contexts(), &profile.store, None), profile);
}

fn name(text: &str) -> Name<'_> {
    Name::Text(text.as_bytes())
}

fn line(offset: u32) -> Location {
    Location { offset, discriminator: 0 }
}

#[test]
fn a_base_gathers_all_but_the_inlined_contexts() {
    with_tree(&[("f", 1), ("a:1 @ f", 10), ("b:1 @ f", 100)], |mut tree, mut profile| {
        let in_a = tree.child(tree.base(name("a")).unwrap(), line(1), name("f")).unwrap();
        tree.mark_inlined(tree.samples(in_a).unwrap());
        let base = tree.build_base(name("f"), &mut profile.store).unwrap();
        assert_eq!(profile.store[base].total, 101);
        assert!(profile.store[base].synthetic);
        assert_eq!(tree.child(tree.base(name("b")).unwrap(), line(1), name("f")), None);
    });
}

#[test]
fn callees_follow_their_promoted_caller() {
    let contexts = [("a:1 @ f", 1), ("a:1 @ f:2 @ g", 10), ("b:1 @ f:2 @ g", 100), ("b:1 @ f", 1)];
    with_tree(&contexts, |mut tree, mut profile| {
        let base = tree.build_base(name("f"), &mut profile.store).unwrap();
        let totals: Vec<_> = tree.callees_of(base).map(|id| profile.store[id].total).collect();
        assert_eq!(totals, [110]);
    });
}

#[test]
fn recursion_through_one_call_loses_the_inner_samples() {
    let contexts = [("f", 1), ("f:2 @ f", 10), ("f:2 @ f:2 @ f", 100), ("f:2 @ f:3 @ f", 1000)];
    with_tree(&contexts, |mut tree, mut profile| {
        let base = tree.build_base(name("f"), &mut profile.store).unwrap();
        assert_eq!(profile.store[base].total, 1011);
    });
}

#[test]
fn an_edge_needs_samples_at_both_ends_to_have_weight() {
    with_tree(&[("a", 1), ("a:1 @ f", 10), ("b:1 @ f", 100)], |tree, profile| {
        let edges = tree.call_edges(&profile.store, |_, location| location);
        let mut found: Vec<_> =
            edges.iter().map(|e| (tree.function_name(e.caller), e.weight)).collect();
        found.sort();
        assert_eq!(found, [(name("a"), 10), (name("b"), 0)]);
    });
}
