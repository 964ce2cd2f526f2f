// Finding one's way to a function, and to its hottest line.

import assert from "node:assert/strict";
import { pages } from "./pages.js";

const CAUSE = [".fate button", "another source path"];

export default {
  async "a function opens at its hottest source line, with the top lines listed"(tab) {
    await tab.open(pages.interpreter);
    await tab.press("#functions a", "execute");
    const top = (await tab.rows(".top-lines tr")).map(([counts, line]) => `${line}: ${counts}`);
    assert.deepEqual(top, ["900: 5,000", "897: 299", "893: 298", "889: 297", "885: 296"]);
    assert.ok(await tab.sees(".top-lines tr", "5,000"));
    assert.ok(await tab.sees(".lines .marked", "result = operand"));

    await tab.press(".top-lines button", "885");
    assert.ok(await tab.sees(".lines .marked", "step(885)"));
  },

  async "line 0 is named, and kept apart from the source"(tab) {
    await tab.open(pages.interpreter, "#execute");
    assert.deepEqual(await tab.rows(".unplaced tr"), [
      ["9,756", "line 0", "100.0% no instruction at the location"],
    ]);
    assert.doesNotMatch(await tab.text(".code-table"), /9,756/);
    assert.match(await tab.text("#details .note"), /optimizer gives line 0/);
    assert.match(await tab.text("#fates"), /This includes 7\.7% on line 0/);
  },

  async "the weight of a call is not passed off as counts"(tab) {
    await tab.open(pages.interpreter, "#finish_call");
    const [heads, row] = await tab.rows(".calls tr");
    assert.deepEqual([heads[0], row[0]], ["Weight", "110,838"]);
    assert.match(await tab.text("#details .note"), /many times the callee's counts/);
    await tab.press(".calls a", "move_results");
    assert.match(await tab.text("#details dl"), /Counts7,599/);
  },

  async "a cause, a search or another order starts the list from its top"(tab) {
    await tab.open(pages.interpreter);
    const changes = [
      [() => tab.press("th button", "Function"), "cold0"],
      [() => tab.press(...CAUSE), "sweep"],
      [() => tab.search("cold"), "cold0"],
    ];
    for (const [change, first] of changes) {
      await tab.page.$eval("#function-list .scroll", (pane) => (pane.scrollTop = 2000));
      await change();
      assert.equal((await tab.listed())[0], first);
      assert.ok(await tab.sees("#functions tbody a"), first);
    }
  },

  async "an address opens the function that it names"(tab) {
    const titles = {
      sweep: "sweep(State*)",
      "sweep(State*)": "sweep(State*)",
      _ZL5sweepP5State: "sweep(State*)",
      search: "search",
    };
    for (const [name, title] of Object.entries(titles)) {
      await tab.open(pages.interpreter, `#${name}`);
      assert.equal(await tab.focused(), title);
      assert.ok(await tab.sees("#details h2"), name);
    }
  },

  async "an address that names no function, or several, says so"(tab) {
    for (const name of ["nosuch", "100%", "swee"]) {
      await tab.open(pages.interpreter, `#${name}`);
      assert.ok(await tab.sees("#details h2", `No such function: ${name}`));
    }
    assert.deepEqual(await tab.texts(".candidates a"), ["sweep(State*)"]);

    await tab.open(pages.interpreter, "#twin");
    assert.equal(await tab.title(), "2 functions are called twin");
    await tab.press(".candidates tr:last-child a");
    assert.match(await tab.text("#details dl"), /vm\.c:50/);
    await tab.page.evaluate(
      () => new Promise((done) => (addEventListener("hashchange", () => done()), history.back())),
    );
    assert.equal(await tab.title(), "2 functions are called twin");
  },

  async "what a cause, a tile, a row or a link opens comes into view"(tab) {
    await tab.open(pages.interpreter);
    await tab.press(...CAUSE);
    assert.ok(await tab.sees("#functions tbody a", "sweep"));
    await tab.press("#clear-filter");
    const steps = [
      [".tile", "execute"],
      [".tile", "execute"],
      ["#functions tbody tr", "finish_call"],
      [".calls a", "move_results"],
    ];
    for (const [selector, name] of steps) {
      await tab.press(selector, name);
      assert.ok(await tab.sees("#details h2", name), selector);
    }
    await tab.press("#details button", "Back to the list");
    assert.ok(await tab.sees("#functions .chosen a", "move_results"));
  },

  async "the keyboard opens a function, and the focus follows"(tab) {
    await tab.open(pages.interpreter);
    for (const [query, title] of [
      ["finish", "finish_call"],
      ["search", "search"],
    ]) {
      await tab.search(query);
      await tab.keys("Enter");
      assert.deepEqual([await tab.title(), await tab.focused()], [title, title]);
    }

    await tab.search("cold");
    await tab.keys("Enter", "ArrowDown", "ArrowDown", "ArrowUp", "Enter");
    assert.deepEqual([await tab.title(), await tab.focused()], ["cold1", "cold1"]);
    await tab.keys("Tab", "Enter");
    assert.equal(await tab.focused(), "cold1");
    await tab.keys("Tab");
    assert.equal(await tab.focused(), "Show more");
  },

  async "dragging over a flag selects it, and does nothing else"(tab) {
    await tab.open(pages.interpreter);
    const flag = await tab.find(".fate code", "-sprof-mode");
    await flag.scrollIntoView();
    const { x, y, width, height } = await flag.boundingBox();
    const { mouse } = tab.page;
    await mouse.move(x + 1, y + height / 2);
    await mouse.down();
    await mouse.move(x + width - 1, y + height / 2, { steps: 3 });
    await mouse.up();
    await tab.settle();
    assert.equal(await tab.page.evaluate(() => getSelection().toString()), "-sprof-mode=improved");
    assert.deepEqual(await tab.texts("[aria-pressed='true']"), []);
  },

  async "a lost call leads to its row in the caller, with the reason"(tab) {
    await tab.open(pages.calls);
    await tab.press(".fate button", "not inlined again");
    await tab.press("#functions a", "modulo");
    await tab.press(".callers a", "execute");
    assert.equal(await tab.title(), "execute");
    const reason = "the profile has this call on line 0, so it matches no call in the source";
    assert.deepEqual(await tab.rows(".lost-calls .marked"), [
      ["400", "modulo", "0", `not inlined again: ${reason}`],
    ]);
    assert.ok(await tab.sees(".lost-calls .marked .callee"));
  },

  async "a minor cause shows its meaning, its fix and one of its functions"(tab) {
    await tab.open(pages.calls, "#execute");
    await tab.press(".fate button", "no debug information");
    assert.ok(await tab.sees("#filter p", "matched to code through line tables"));
    assert.ok(await tab.sees("#filter p", "Fix: Compile with -gline-tables-only"));
    assert.ok(await tab.sees("#functions .chosen a", "bare"));
    assert.equal(await tab.title(), "bare");
  },

  async "the fate of a line, and the share applied, are in words"(tab) {
    await tab.open(pages.interpreter);
    await tab.search("sweep");
    assert.deepEqual(await tab.texts("#functions .applied"), ["0.0%"]);
    const filled = (node) => node.style.getPropertyValue("--share");
    assert.deepEqual(await tab.map("#functions .applied", filled), ["0%"]);
    await (tab.screen.hasTouch ? tab.press("#functions a") : tab.keys("Enter"));
    assert.ok(await tab.sees(".lines .line-fate", "lost: another source path"));
    await tab.open(pages.interpreter, "#finish_call");
    assert.ok(await tab.sees(".lines .line-fate", "applied"));
  },

  async "a search finds a line or a relative path, and nothing that is hidden"(tab) {
    await tab.open(pages.calls);
    const searches = {
      "lapi.c:60": ["index2value"],
      "./lua/lapi.c": ["index2value", "lua_settop"],
      "api.c:60": [],
      "lapi.c:70": [],
      42: ["answer42"],
      _ZL11index: ["index2value"],
    };
    for (const [query, found] of Object.entries(searches)) {
      await tab.search(query);
      assert.deepEqual(await tab.listed(), found, query);
    }
    await tab.search("lua/lapi.c:63:5");
    await tab.keys("Enter");
    assert.ok(await tab.sees(".lines .marked", "step(63)"));
  },

  async "the line of a call leads to the source in which it is written"(tab) {
    const calls = { 150: "execute", 25: "modulo" };
    for (const [line, title] of Object.entries(calls)) {
      await tab.open(pages.calls, "#execute");
      await tab.press(".call-line a", line);
      assert.equal(await tab.title(), title);
      assert.ok(await tab.sees(".lines .marked", `step(${line})`), line);
    }
    await tab.open(pages.calls, "#execute");
    assert.deepEqual(await tab.texts(".call-line:not(:has(a))"), ["0", "7"]);
  },

  async "a reload keeps the filter, the search and the function"(tab) {
    await tab.open(pages.interpreter);
    await tab.press(...CAUSE);
    await tab.search("cold29");
    await tab.press("#functions a", "cold291");
    const view = async () => [
      await tab.text("#filter-title"),
      await tab.listed(),
      await tab.title(),
    ];
    const before = await view();
    await tab.page.reload();
    await tab.settle();
    assert.deepEqual(await view(), before);
    assert.deepEqual([before[1].length, before[2]], [11, "cold291"]);
    assert.match(before[0], /another source path/);
  },

  async "a filter that hides the matches of a search can be cleared"(tab) {
    await tab.open(pages.interpreter);
    for (const way of [["#clear-filter"], ["#no-rows button", "Show 1 function"]]) {
      await tab.press(...CAUSE);
      await tab.search("execute");
      assert.deepEqual(await tab.listed(), []);
      assert.ok(await tab.sees("#filter", "another source path"));
      assert.ok(await tab.sees(...way));
      await tab.press(...way);
      assert.deepEqual(await tab.listed(), ["execute"]);
      assert.deepEqual(await tab.texts("[aria-pressed='true']"), []);
    }
    await tab.search("nosuch");
    assert.equal(await tab.text("#no-rows"), "No function matches “nosuch”.");
  },
};
