#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let summary = sprof_fuzz::exercise(data);

    // Trailing spaces, CRLF and comment rows must change nothing.
    if let Ok(text) = str::from_utf8(data) {
        let untidy = text.replace('\n', " \r\n  # comment\r\n");
        assert_eq!(sprof_fuzz::exercise(untidy.as_bytes()), summary);
    }
});
