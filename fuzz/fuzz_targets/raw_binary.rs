#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| -> libfuzzer_sys::Corpus {
    sprof_fuzz::exercise_binary(data, b"\xff\xe5\xd0\xb1\xf4\xc9\x94\xa8\x53")
});
