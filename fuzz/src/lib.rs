//! Uses a profile as the plugin does, and checks what the model promises.

use libfuzzer_sys::Corpus;
use sprof_profile::{Profile, ProfileFile, ReadOptions, SamplesId, Store, Summary};

/// Keeps the fuzzer on the format that has this signature.
pub fn exercise_binary(data: &[u8], signature: &[u8]) -> Corpus {
    if !data.starts_with(signature) {
        return Corpus::Reject;
    }
    exercise(data);
    Corpus::Keep
}

/// Returns the summary under each set of options, where the file opens.
pub fn exercise(data: &[u8]) -> [Option<Summary>; 2] {
    let unusual = ReadOptions {
        flow_sensitive: true,
        skip_flat: true,
        contextless_summary: Some(false),
        symbol_list_cutoff: 2,
    };
    [ReadOptions::default(), unusual].map(|options| {
        let file = ProfileFile::from_bytes(data.to_vec(), &options)
            .inspect_err(|error| assert!(error.to_string().contains("\nnote: ")))
            .ok()?;
        file.lists_symbol(b"f");
        let remapped = file.load(&[], Some(&|name| name.len() == 1));
        for profile in [file.load(&[b"f"], None), remapped, file.load_all()].into_iter().flatten() {
            exercise_profile(profile);
        }
        Some(file.summary().clone())
    })
}

fn exercise_profile(mut profile: Profile<'_>) {
    profile.contexts();
    if profile.load_more(&[b"main", b"g"], None).is_err() {
        return;
    }
    let graph = profile.call_graph();
    for name in profile.names() {
        assert_eq!(graph.find(name).map(|node| graph.name(node)), Some(name));
        if let Some(flat) = profile.flattened(name) {
            check(&profile.store, flat);
        }
    }

    let contexts = profile.contexts();
    assert_eq!(contexts.len(), profile.headers().count());
    let store = &mut profile.store;
    let sum = store.add_empty(sprof_profile::Name::Text(b"sum"));
    for context in contexts {
        check(store, context.samples);
        store.merge(sum, context.samples, |_, location| location);
    }
    if let Some(&inner) = store[sum].instances().first() {
        store.merge(sum, inner.samples, |_, location| location);
    }
    store.mark_synthetic(sum);
    check(store, sum);
}

fn check(store: &Store<'_>, root: SamplesId) {
    let mut pending = vec![root];
    while let Some(id) = pending.pop() {
        let samples = &store[id];
        let (targets, instances) = (samples.targets(), samples.instances());
        assert!(samples.records().is_sorted_by(|a, b| a.location < b.location));
        assert!(targets.is_sorted_by(|a, b| (a.location, a.name) < (b.location, b.name)));
        assert!(instances.is_sorted_by(|a, b| (a.location, a.name) < (b.location, b.name)));
        assert!(targets.iter().all(|target| samples.count_at(target.location).is_some()));
        assert!(samples.total == 0 || store.head_estimate(id) > 0);
        pending.extend(instances.iter().map(|instance| instance.samples));
    }
}
