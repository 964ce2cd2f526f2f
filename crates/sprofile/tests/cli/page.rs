//! The page, in a real browser.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::Command;

use serde_json::{Value, json};
use sprof_report::Cause::Renamed;
use sprof_report::Fate::{Applied, Lost};
use sprof_report::{Decision, Report, Source};

use crate::scratch::{Scratch, VERSION_1, assert_has, function, report};

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
    --disable-background-networking --disable-component-update --window-size=1300,900 --dump-dom";

/// Opens the page for `folder`, runs `steps` in it, and returns what they return.
fn browse(scratch: &Scratch, folder: &str, steps: &str) -> Value {
    assert_has(&scratch.text(&["report", folder, "--html", "out/a.html"]), &["Page: out/a.html"]);
    let page = fs::read_to_string(scratch.path("out/a.html")).unwrap();
    let driver = format!(
        "<script>{{
            const all = (selector) => [...document.querySelectorAll(selector)];
            const texts = (selector) => all(selector).map((node) => node.textContent);
            const click = (selector, text) =>
                all(selector).find((node) => node.textContent.includes(text)).click();
            const listed = () => texts('#functions td:first-child');
            let result;
            try {{ result = (() => {{ {steps} }})(); }} catch (error) {{ result = error.stack; }}
            const bytes = new TextEncoder().encode(JSON.stringify(result));
            document.documentElement.textContent = `RESULT[${{bytes}}]RESULT`;
        }}</script>"
    );
    let driven = scratch.write("driven.html", page + &driver);

    let mut browser = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    browser
        .args(FLAGS.split(' '))
        .arg(format!("--user-data-dir={}", scratch.path("user").display()));
    // Chromium refuses to start its sandbox as root.
    if fs::metadata(&driven).unwrap().uid() == 0 {
        browser.arg("--no-sandbox");
    }
    let output = browser.arg(format!("file://{driven}")).output();
    let output = output.expect("chromium should be on PATH or in CHROMIUM; run scripts/setup");
    let dom = String::from_utf8_lossy(&output.stdout);
    let bytes = dom.split("RESULT").nth(1).unwrap_or_else(|| panic!("{output:?}"));
    serde_json::from_slice(&serde_json::from_str::<Vec<u8>>(bytes).unwrap()).unwrap()
}

#[test]
fn the_page_sorts_searches_filters_and_explains() {
    let steps = "
        const seen = { headline: texts('#applied'), initial: listed() };
        click('th button', 'Function');
        seen.byName = listed();
        click('th button', 'Function');
        seen.reversed = listed();
        const search = document.querySelector('#search');
        for (const query of [' GEO::', '']) {
            search.value = query;
            search.dispatchEvent(new Event('input'));
            seen.found ??= listed();
        }
        click('.fate', 'another source path');
        seen.filtered = listed();
        click('.tile', 'geo::area');
        seen.title = texts('#details h2');
        seen.counts = texts('.lines td:first-child');
        seen.calls = texts('.calls td:nth-child(even)');
        click('.calls button', 'geo::side');
        seen.followed = [texts('#details h2'), location.hash];
        const area = (node) => node.offsetWidth * node.offsetHeight;
        const unlisted = all('.tile').find((node) => node.textContent === 'in no report');
        seen.tileFits = Math.abs(area(unlisted) / area(all('#map')[0]) - 0.172) < 0.01;
        seen.requests = performance.getEntriesByType('resource').length + all('[src], [href]').length;
        return seen;";
    let expected = json!({
        "headline": ["45.0%"],
        "initial": ["geo::area", "geo::side", "scale", "rest"],
        "byName": ["geo::area", "geo::side", "rest", "scale"],
        "reversed": ["scale", "rest", "geo::side", "geo::area"],
        "found": ["geo::side", "geo::area"],
        "filtered": ["scale"],
        "title": ["geo::area(double, double)"],
        "counts": ["3,000", "500"],
        "calls": ["geo::side", "promoted and inlined: cost 35, below the threshold 3000",
                  "└ sqrt", "not inlined: no definition"],
        "followed": [["geo::side()"], "#_ZN3geo4sideEv"],
        "tileFits": true,
        "requests": 0,
    });
    assert_eq!(browse(&Scratch::new(), VERSION_1, steps), expected);
}

#[test]
fn markup_in_symbols_paths_and_source_stays_text() {
    let hostile = |place| {
        format!(
            "{place}\"'`</script><script>ran=1</script><img onerror=ran=1><!--<script>&lt;{{data}}\\"
        )
    };
    let scratch = Scratch::new();
    let mut listed = function(&hostile("symbol"), 1, &[(5, Lost(Renamed))]);
    listed.present_name = Some(hostile("present"));
    listed.source =
        Some(Source { file: scratch.write(&hostile("file"), hostile("code")), line: 1 });
    listed.bodies[0].within = Some(hostile("caller"));
    listed.imports = vec![hostile("import")];
    listed.decisions = vec![Decision {
        callee: hostile("callee"),
        parent: None,
        line: 1,
        samples: 5,
        promoted: false,
        inlined: false,
        reason: hostile("reason"),
    }];
    let mut listed = Report { module: hostile("module"), ..report(5, vec![listed]) };
    listed.profile.path = hostile("profile");
    scratch.save("r/a.json", &listed);

    let steps = "return [window.ran ?? 0, all('img').length, all('script').length, \
                 texts('header, section').join()];";
    let seen = browse(&scratch, "r", steps);
    assert_eq!([&seen[0], &seen[1], &seen[2]], [0, 0, 3], "{seen}");
    for place in "symbol present file code caller import callee reason module profile".split(' ') {
        assert_has(seen[3].as_str().unwrap(), &[&hostile(place)]);
    }
}

#[test]
fn a_large_build_is_shown_in_parts() {
    let scratch = Scratch::new();
    let functions = (1..=4000).map(|id| function(&format!("f{id}"), id, &[(id, Applied)]));
    scratch.save("r/a.json", &report(0, functions.collect()));
    let steps = "
        const rows = [listed().length];
        click('#more', '');
        rows.push(listed().length);
        click('th button', 'Samples');
        click('#functions tbody tr', '');
        return [rows, texts('#details h2'), texts('#details p').join().includes('--function')];";
    assert_eq!(browse(&scratch, "r", steps), json!([[200, 400], ["f1"], true]));
}

#[test]
fn a_page_that_cannot_be_written_is_an_error() {
    let error = Scratch::new().error(&["report", VERSION_1, "--html", "."]);
    assert_has(&error, &["cannot write .", "directory"]);
}
