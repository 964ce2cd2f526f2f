//! Writing the page. `../page` tests what it shows, in real browsers.

use crate::scratch::{Scratch, VERSION_1, assert_has};

#[test]
fn the_page_is_written_beside_the_text() {
    let scratch = Scratch::new();
    let text = scratch.text(&["report", VERSION_1, "--html", "new/a.html"]);
    assert_has(&text, &["45.0%", "Page: new/a.html"]);
    let page = std::fs::read_to_string(scratch.path("new/a.html")).unwrap();
    assert_has(&page, &["<!doctype html>", "geo::area", "</html>"]);
}

#[test]
fn a_page_that_cannot_be_written_is_an_error() {
    let error = Scratch::new().error(&["report", VERSION_1, "--html", "."]);
    assert_has(&error, &["cannot write .", "directory"]);
}
