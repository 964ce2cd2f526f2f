// What the page shows of each kind of build.

import assert from "node:assert/strict";
import { TEMPLATE, hostile, pages } from "./pages.js";

export default {
  async "the list sorts, searches and filters"(tab) {
    await tab.open(pages.version1);
    assert.equal(await tab.text("#figure"), "45.0%");
    assert.deepEqual(await tab.listed(), ["geo::area", "geo::side", "scale", "rest"]);
    await tab.press("th button", "Function");
    assert.deepEqual(await tab.listed(), ["geo::area", "geo::side", "rest", "scale"]);
    await tab.press("th button", "Function");
    await tab.search(" GEO::");
    assert.deepEqual(await tab.listed(), ["geo::side", "geo::area"]);
    await tab.search("");
    await tab.press(".fate button", "another source path");
    assert.deepEqual(await tab.listed(), ["scale"]);
  },

  async "the map's areas are counts, and the page loads nothing"(tab) {
    await tab.open(pages.version1);
    const area = async (...what) =>
      (await tab.find(...what)).evaluate((it) => it.offsetWidth * it.offsetHeight);
    assert.ok(
      Math.abs((await area(".tile", "in no report")) / (await area("#map")) - 0.172) < 0.01,
    );
    assert.deepEqual(await tab.texts("[src], [href]:not(a[href^='#'])"), []);
  },

  async "ThinLTO imports, recovered counts and missing source"(tab) {
    await tab.open(pages.version1, "#geo::area");
    assert.match(await tab.text("#fates"), /5\.0%recovered: lines moved/);
    assert.match(await tab.text("#details"), /14\.3% recovered: lines moved.*could not be read/);
    assert.deepEqual(await tab.rows(".lines tr"), [
      ["3,000", "11", "33.3% applied, 66.7% lost: no instruction at the location"],
      ["", "12", ""],
      ["500", "14", "recovered: lines moved"],
    ]);
    assert.deepEqual(await tab.rows(".calls tbody tr"), [
      ["3,000", "geo::side", "12", "promoted and inlined: cost 35, below the threshold 3000"],
      ["0", "└\u00a0sqrt", "21", "not inlined: no definition"],
    ]);
    await tab.press(".imports a", "geo::side");
    assert.equal(await tab.title(), "geo::side()");
    assert.equal(await tab.page.evaluate(() => location.hash), "#_ZN3geo4sideEv");
    assert.deepEqual(await tab.rows(".callers tr"), [
      ["3,000", "within geo::area", "100.0% applied"],
    ]);
  },

  async "warnings, and code without debug information"(tab) {
    await tab.open(pages.warnings);
    assert.ok(await tab.sees("#warnings p", "other.json"));
    assert.deepEqual(await tab.rows(".unplaced tr"), [
      ["5", "offset +3", "100.0% no debug information"],
    ]);
  },

  async probes(tab) {
    await tab.open(pages.probes);
    assert.match(await tab.text("#facts"), /probe-based.*improved mode/);
    assert.deepEqual(await tab.rows(".lines .marked"), [
      ["70", "2", "return 1;recovered: checksum changed"],
    ]);
    assert.deepEqual(await tab.rows(".unplaced tr"), [
      ["90", "probe 4", "100.0% checksum changed"],
    ]);
  },

  async "Rust and C++ names"(tab) {
    await tab.open(pages.mangled, "#geo::area");
    const drop = "<alloc::vec::Vec<T> as core::ops::drop::Drop>::drop";
    const template = "parser::parse<container::ordered_hashmap<...> >";
    assert.deepEqual(await tab.listed(), [
      "geo::area",
      "geo::area",
      "geo::operator<",
      drop,
      "mycrate::example",
      template,
    ]);
    assert.deepEqual(await tab.texts(".candidates a"), [
      "geo::area(double, double)",
      "geo::area(double)",
    ]);

    await tab.open(pages.mangled, `#${drop}`);
    assert.equal(await tab.title(), drop);
    await tab.open(pages.mangled, `#${TEMPLATE}`);
    await tab.press("#details summary");
    assert.match(await tab.text("#details details[open]"), /(container::ordered_hashmap<){9}int>/);
  },

  async "a recorded probe profile leads with the training's CPU time"(tab) {
    await tab.open(pages.recorded);
    assert.equal(await tab.text("h1"), "50.0% of the training's CPU time is in optimized code");
    assert.match(await tab.text("#verdict"), /^100\.0% of the profile's counts were applied/);
    assert.match(await tab.text("#facts"), /probe-based, 100 counts.*900 samples/);
    assert.ok(
      await tab.sees("#omissions .entry", "37.5%in code of app that sprof did not compile"),
    );
    assert.match(await tab.text("#omissions"), /Fix: Unless it is assembly.*12\.5%in the kernel/);
    const untrained = () => tab.rows("#untrained tbody tr");
    assert.deepEqual((await untrained())[0], ["part9.c", "10 of 10", "unused9"]);
    await tab.press("#untrained button", "Show 5 more files");
    assert.equal((await untrained()).length, 10);
  },

  async "3,000 functions with long C++ names all have their details"(tab) {
    await tab.open(pages.templates);
    assert.equal(await tab.text("#matches"), "3,000 of 3,000");
    await tab.search("step2999<");
    await tab.keys("Enter");
    assert.equal(await tab.title(), "parser::step2999<container::ordered_hashmap<...> >()");
    assert.deepEqual(await tab.rows(".lines .marked"), [["1", "2", "applied"]]);
    await tab.press(".calls .callee a");
    assert.match(await tab.title(), /^parser::step0000</);
    assert.deepEqual(await tab.overflows(), []);
  },

  async "10,000 functions"(tab) {
    await tab.open(pages.large);
    assert.equal(await tab.text("#matches"), "10,000 of 10,000");
    assert.equal((await tab.listed()).length, 200);
    await tab.press("#more");
    assert.equal((await tab.listed()).length, 400);
    await tab.search("f1");
    await tab.keys("Enter");
    assert.equal(await tab.title(), "f1");
    assert.match(await tab.text("#details p"), /--function/);
  },

  async "no functions"(tab) {
    await tab.open(pages.empty);
    assert.equal(await tab.title(), "No report lists a function");
    assert.match(await tab.text("#fates"), /100\.0%not in this build/);
  },

  async "markup in symbols, paths, source and the address stays text"(tab) {
    const effects = () => [window.ran ?? 0, document.images.length, document.scripts.length];
    await tab.open(pages.markup);
    assert.deepEqual(await tab.page.evaluate(effects), [0, 0, 2]);
    const titles = await tab.map("[title]", (node) => node.title);
    const text = (await tab.text("header, section")) + titles.join();
    for (const place of "symbol present file code caller import callee reason module profile untrained".split(
      " ",
    )) {
      assert.ok(text.includes(hostile(place)), place);
    }
    await tab.open(pages.markup, `#${encodeURIComponent(hostile("address"))}`);
    assert.equal(await tab.title(), `No such function: ${hostile("address")}`);
    assert.deepEqual(await tab.page.evaluate(effects), [0, 0, 2]);
  },
};
