// The page can be read on any screen, and with assistive technology.

import assert from "node:assert/strict";
import axe from "axe-core";
import { LONG_LINE, pages } from "./pages.js";

async function faults(tab, options) {
  const { violations } = await tab.page.evaluate((options) => axe.run(options), {
    ...options,
    resultTypes: ["violations"],
  });
  return violations.map(({ id, nodes }) => `${id}: ${nodes[0].html}: ${nodes[0].failureSummary}`);
}

/** Firefox cannot be told to prefer dark colours while it runs, so the page's rule is forced. */
function turnDark() {
  const rules = [...document.styleSheets[0].cssRules];
  rules.find((rule) => rule.conditionText?.includes("dark")).media.mediaText = "all";
}

export default {
  async "code and names wrap, and nothing is cut off"(tab) {
    const views = [
      ["interpreter", "#sweep"],
      ["mangled"],
      ["markup"],
      ["recorded"],
      ["version1", "#geo::area"],
      ["interpreter", "#execute"],
    ];
    for (const width of tab.screen.hasTouch ? [390, 320] : [1280, 920]) {
      for (const [name, hash] of views) {
        await tab.open(pages[name], hash, { ...tab.screen, width });
        assert.deepEqual(await tab.overflows(), [], `${name} at ${width} px`);
      }
      assert.equal(await tab.text(".marked .code"), LONG_LINE);
    }
  },

  async "axe-core finds no fault, in light or dark colours"(tab) {
    const views = [
      ["version1", "#geo::area"],
      ["mangled", "#geo::"],
      ["warnings"],
      ["recorded"],
      ["interpreter", "#execute"],
    ];
    for (const [name, hash] of views) {
      await tab.open(pages[name], hash);
      await tab.page.evaluate(axe.source);
      if (name === "interpreter") {
        await tab.press(".fate button", "another source path");
        await tab.search("execute");
      }
      assert.deepEqual(await faults(tab), [], `${name}, light`);
      await tab.page.evaluate(turnDark);
      assert.deepEqual(await faults(tab, { runOnly: ["color-contrast"] }), [], `${name}, dark`);
    }
  },
};
