// Opens pages in real browsers, and acts on them with mouse, touch and keyboard.

import assert from "node:assert/strict";
import { accessSync, constants } from "node:fs";
import { delimiter, resolve } from "node:path";
import { after, before, describe, test } from "node:test";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

/** Generous, since the machine may be busy. No test waits for it when all is well. */
const PATIENCE_MS = 120_000;

const SCREENS = {
  desktop: { width: 1280, height: 800 },
  phone: { width: 390, height: 844, hasTouch: true },
};

const BROWSERS = {
  Chromium: () => ({
    executablePath: findProgram("CHROMIUM", ["chromium"]),
    // Chromium refuses to start its sandbox as root.
    args: ["--disable-gpu", "--disable-quic", "--disable-component-update"].concat(
      process.getuid() === 0 ? ["--no-sandbox"] : [],
    ),
  }),
  Firefox: () => ({
    browser: "firefox",
    executablePath: findProgram("FIREFOX", ["firefox-esr", "firefox"]),
  }),
};

function findProgram(variable, names) {
  for (const name of process.env[variable] ? [process.env[variable]] : names) {
    for (const path of process.env.PATH.split(delimiter).map((folder) => resolve(folder, name))) {
      try {
        accessSync(path, constants.X_OK);
        return path;
      } catch {}
    }
  }
  throw new Error(`${names[0]} should be on PATH or in ${variable}; run scripts/setup`);
}

let visits = 0;

/** A tab, as its user sees and handles it. */
class Tab {
  constructor(page, screen) {
    Object.assign(this, { page, screen, errors: [] });
    page.setDefaultTimeout(PATIENCE_MS);
    page.on("pageerror", (error) => this.errors.push(error.message));
  }

  async open(file, hash = "", screen = this.screen) {
    await this.page.setViewport(screen);
    // An address that differed only in its hash would not load the page afresh.
    await this.page.goto(`${pathToFileURL(file)}?${++visits}${hash}`);
    await this.settle();
  }

  /** Lets the events of the last action arrive, and the page draw their result. */
  settle() {
    const frame = (done) => requestAnimationFrame(() => setTimeout(done));
    return this.page.evaluate(`new Promise(${frame}).then(() => new Promise(${frame}))`);
  }

  /** Runs `read` in the page on each match. Puppeteer's `$$eval` takes a message for each. */
  map(selector, read) {
    return this.page.evaluate(
      `[...document.querySelectorAll(${JSON.stringify(selector)})].map(${read})`,
    );
  }

  texts(selector) {
    return this.map(selector, (node) => node.textContent);
  }

  async text(selector) {
    return (await this.texts(selector)).join("\n");
  }

  /** The text of each cell of each row. */
  rows(selector) {
    return this.map(selector, (row) => [...row.cells].map((cell) => cell.textContent));
  }

  listed() {
    return this.texts("#functions td:first-child");
  }

  title() {
    return this.text("#details h2");
  }

  async find(selector, text = "") {
    const search = (selector, text) =>
      [...document.querySelectorAll(selector)].find((node) => node.textContent.includes(text));
    const node = (await this.page.evaluateHandle(search, selector, text)).asElement();
    assert.ok(node, `no ${selector} has "${text}"`);
    return node;
  }

  /** A click, or on a phone a tap. */
  async press(selector, text) {
    const node = await this.find(selector, text);
    await node.evaluate((node) => node.scrollIntoView({ block: "center" }));
    await this.settle();
    await (this.screen.hasTouch ? node.tap() : node.click());
    await this.settle();
  }

  async keys(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
    await this.settle();
  }

  async search(query) {
    await this.page.$eval("#search", (input) => (input.focus(), input.select()));
    await this.keys("Backspace");
    await this.page.keyboard.type(query);
    await this.settle();
  }

  focused() {
    return this.page.evaluate(() => document.activeElement.textContent);
  }

  /** Whether it is on the screen, and neither covered nor scrolled out of its pane. */
  async sees(selector, text) {
    return (await this.find(selector, text)).evaluate((node) => {
      const { left, top, height } = node.getClientRects()[0] ?? {};
      return height > 0 && node.contains(document.elementFromPoint(left + 4, top + height / 2));
    });
  }

  /** What is cut off, or needs scrolling sideways. The labels of the map are short by design. */
  async overflows() {
    const excess = (node) =>
      node.clientWidth > 0 &&
      node.scrollWidth > node.clientWidth + 1 &&
      node.outerHTML.slice(0, 80);
    return (await this.map("html, body :not(#map, #map *, input)", excess)).filter(Boolean);
  }
}

/**
 * Runs each of `tests` in each browser on each screen. `SPROF_BROWSER` names the only one to use.
 * A test gets a tab, and fails if the page's script throws.
 */
export function inEveryBrowser(tests) {
  const names = process.env.SPROF_BROWSER ? [process.env.SPROF_BROWSER] : Object.keys(BROWSERS);
  for (const name of names) {
    describe(name, () => {
      let browser, page;
      before(async () => {
        browser = await puppeteer.launch({ ...BROWSERS[name](), timeout: PATIENCE_MS });
        page = await browser.newPage();
      });
      after(() => browser?.close());

      for (const [size, screen] of Object.entries(SCREENS)) {
        for (const [title, steps] of Object.entries(tests)) {
          test(`${size}: ${title}`, async () => {
            const tab = new Tab(page.removeAllListeners("pageerror"), screen);
            await steps(tab);
            assert.deepEqual(tab.errors, []);
          });
        }
      }
    });
  }
}
