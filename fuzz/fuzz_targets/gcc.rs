#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| -> libfuzzer_sys::Corpus {
    sprof_fuzz::exercise_binary(data, b"adcg*704\0")
});
