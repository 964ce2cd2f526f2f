// Writes reports, and has `sprofile` make pages of them.

import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const HERE = dirname(fileURLToPath(import.meta.url));
const TARGET = process.env.CARGO_TARGET_DIR ?? join(HERE, "../../../../target");
const SPROFILE = process.env.SPROFILE ?? resolve(TARGET, "release/sprofile");

const scratch = mkdtempSync(join(tmpdir(), "sprof-page-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));

function write(name, text) {
  const path = join(scratch, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
  return path;
}

function pageOf(folder) {
  const page = join(mkdtempSync(join(scratch, "page-")), "new folder/report.html");
  execFileSync(SPROFILE, ["report", folder, "--html", page], { stdio: "pipe" });
  return page;
}

const sumOf = (functions) =>
  functions
    .flatMap((it) => it.bodies.flatMap((body) => body.records))
    .reduce((sum, it) => sum + it[2], 0);

/** Saves a report in `folder`, and returns the folder's path. */
function save(folder, functions, { profile, ...fields } = {}) {
  const report = {
    ...{
      format: "sprof-report",
      version: 1,
      module: "a.c",
      phase: "none",
      mode: "exact",
      seconds: 0,
    },
    profile: {
      ...{ path: "/gone/a.prof", fingerprint: "f1", probe_based: false, context_sensitive: false },
      samples: sumOf(functions),
      ...profile,
    },
    functions,
    ...fields,
  };
  return dirname(write(`${folder}/a.json`, JSON.stringify(report)));
}

let lastId = 0;

/** `counts` are a line, its count and optionally their fate. */
function listed(name, source, counts, { within, call, ...fields } = {}) {
  const record = ([line, count, fate = "applied"]) => [
    (line - (source?.line ?? 0)) & 0xffff,
    0,
    count,
    source ? line : 0,
    fate,
  ];
  const bodies = [{ id: ++lastId, within, call, records: counts.map(record) }];
  return { name, source, samples: 0, applied: 0, lost: {}, bodies, ...fields };
}

const call = (callee, samples, fields) => ({
  callee,
  line: 12,
  samples,
  promoted: false,
  inlined: true,
  reason: "cost 35, below the threshold 3000",
  ...fields,
});

const range = (length) => Array.from({ length }, (_, index) => index);
const OTHER_PATH = { lost: "source-path" };
const NO_INSTRUCTION = { lost: "no-instruction" };

export const LONG_LINE = `result = ${range(12)
  .map((at) => `operand_number_${at}`)
  .join(" + ")};`;

/** An interpreter that was compiled under another path than it was profiled. */
function interpreter() {
  const code = range(1000).map((at) =>
    at + 1 === 900 ? `\t\t${LONG_LINE}` : `  step(${at + 1});`,
  );
  const file = write("vm.c", code.join("\n"));
  const at = (line) => ({ file, line });
  const hashed = (name, hash) =>
    `_ZL${name.length}${name}P5State.__uniq.${String(hash).repeat(39)}`;
  const lost = (name, hash, line, count) =>
    listed(hashed(name, hash), at(line), [[line + 1, count, OTHER_PATH]], {
      present_name: hashed(name, 9),
    });
  const dispatch = range(200).map((step) => [101 + 4 * step, 100 + step]);
  return save("interpreter", [
    listed("execute", at(100), [...dispatch, [900, 5000], [0, 9756, NO_INSTRUCTION]]),
    listed("finish_call", at(10), [[11, 9601]], { decisions: [call("move_results", 110838)] }),
    listed("move_results", at(20), [[21, 7599]], { within: "finish_call" }),
    lost("sweep", 1, 30, 8000),
    lost("twin", 1, 40, 700),
    lost("twin", 2, 50, 600),
    listed("search", at(60), [[61, 500]]),
    listed("search_and_replace_in_every_string_of_the_whole_table", at(70), [[71, 400]]),
    ...range(300).map((id) =>
      listed(`cold${id}`, at(80), [
        [81, 300 - id, OTHER_PATH],
        [82, 1],
      ]),
    ),
  ]);
}

/** A call that the profile has on line 0, a minor loss, and numbers hidden in a hash and a path. */
function calls() {
  const code = range(200).map((at) => `  step(${at + 1});`);
  const [vm, api] = ["lvm.c", "lapi.c"].map((it) => write(`v42/lua/${it}`, code.join("\n")));
  const decisions = [
    call("modulo", 900, { line: 150, function_line: 100 }),
    call("answer42", 90, { line: 25, function_line: 20, parent: 0 }),
    call("answer42", 9, { line: 7, function_line: 5 }),
  ];
  const site = { caller: "execute", offset: -100 & 0xffff, line: 0, caller_is_lost: false };
  const modulo = (counts, call) =>
    listed("modulo", { file: vm, line: 20 }, [counts], { within: "execute", call });
  const functions = [
    listed("execute", { file: vm, line: 100 }, [[101, 9000]], { decisions }),
    modulo([21, 100]),
    modulo([21, 400, { lost: "not-inlined" }], site),
    listed("_ZL11index2valuev.__uniq.1424242", { file: api, line: 60 }, [
      [61, 300],
      [63, 200],
    ]),
    listed("lua_settop", { file: api, line: 180 }, [[181, 50]]),
    listed("answer42", { file: vm, line: 10 }, [[11, 40]]),
    listed("bare", undefined, [[3, 5, { lost: "no-debug-info" }]]),
  ];
  return save("calls", functions, { version: 4 });
}

/** A profile of `sprofile record`, which tells how the training's CPU time divided. */
function recorded() {
  const coverage = [
    { status: "profiled", seconds: 1, binary: "app" },
    { status: "no-flags", seconds: 0.75, binary: "app", functions: ["deflate"] },
    { status: "kernel", seconds: 0.25 },
  ];
  const lines = [
    "f:100:1\n 1: 100\n !CFGChecksum: 1",
    ...coverage.map((part) => `# sprof.coverage.v1 ${JSON.stringify(part)}`),
    "# sprof.recording.v1 samples=900 error=0.08 unit=1\n",
  ];
  const path = write("recorded.prof", lines.join("\n"));
  const [, fingerprint] = String(execFileSync(SPROFILE, ["show", path])).match(/Fingerprint +(.*)/);
  const sources = range(10).map((at) => ({
    file: `/gone/part${at}.c`,
    functions: [{ name: `unused${at}`, line: 1, size: at + 1 }],
  }));
  const functions = [listed("f", { file: "/gone/f.c", line: 1 }, [[2, 100]])];
  const profile = { path, fingerprint, probe_based: true };
  return save("recorded", functions, { version: 4, sources, profile });
}

const nested = (depth) => (depth ? `N9container15ordered_hashmapI${nested(depth - 1)}EE` : "i");
export const TEMPLATE = `_ZN6parser5parseI${nested(9)}EEvv`;

function mangled() {
  const source = { file: "/gone/lib.rs", line: 1 };
  const symbols = [
    "_ZN3geo4areaEdd",
    "_ZN3geo4areaEd",
    "_ZN3geoltERKNS_5PointES2_",
    "_ZN66_$LT$alloc..vec..Vec$LT$T$GT$$u20$as$u20$core..ops..drop..Drop$GT$4drop17h0123456789abcdefE",
    "_RNvCs15kBYyAo9fc_7mycrate7example",
    TEMPLATE,
  ];
  const chain = range(30).map((depth) =>
    call(TEMPLATE, 9, { parent: depth ? depth - 1 : undefined }),
  );
  return save(
    "mangled",
    symbols.map((it, at) => listed(it, source, [[2, 90 - at]], { decisions: chain })),
  );
}

function templates() {
  const symbol = (id) => `_ZN6parser8step${String(id).padStart(4, "0")}I${nested(9)}EEvv`;
  const instance = (id) =>
    listed(symbol(id), { file: `/gone/${id % 100}.h`, line: 1 }, [[2, 3000 - id]], {
      decisions: [call(symbol((id + 1) % 3000), 9)],
    });
  return save("templates", range(3000).map(instance));
}

function probes() {
  const records = [
    [1, 0, 70, 2, { recovered: "checksum-changed" }],
    [4, 0, 90, 0, { lost: "checksum-changed" }],
  ];
  const source = { file: write("probed.c", "int probed() {\r\n\treturn 1;\r\n}"), line: 1 };
  const functions = [listed("probed", source, [], { bodies: [{ id: 1, records }] })];
  return save("probes", functions, { mode: "improved", profile: { probe_based: true } });
}

function warnings() {
  write("warnings/other.json", "{}");
  return save("warnings", [listed("f", undefined, [[3, 5, { lost: "no-debug-info" }]])]);
}

export const hostile = (place) =>
  `${place}"'\`</script><script>ran=1</script><img onerror=ran=1><!--<script>&lt;{data}\\`;

function markup() {
  const source = { file: write(hostile("file"), hostile("code")), line: 1 };
  const only = listed(hostile("symbol"), source, [[1, 5, { lost: "renamed" }]], {
    present_name: hostile("present"),
    within: hostile("caller"),
    imports: [hostile("import")],
    decisions: [call(hostile("callee"), 5, { reason: hostile("reason") })],
  });
  const untrained = { name: hostile("untrained"), line: 1, size: 1 };
  return save("markup", [only], {
    sources: [{ file: "/gone/a.c", functions: [untrained] }],
    module: hostile("module"),
    profile: { path: hostile("profile") },
  });
}

const numbered = (id) =>
  listed(`f${id + 1}`, { file: `/gone/${id % 100}.c`, line: 1 }, [[2, id + 1]]);

export const pages = {
  version1: pageOf(join(HERE, "../fixtures/version-1")),
  interpreter: pageOf(interpreter()),
  calls: pageOf(calls()),
  recorded: pageOf(recorded()),
  mangled: pageOf(mangled()),
  templates: pageOf(templates()),
  probes: pageOf(probes()),
  warnings: pageOf(warnings()),
  markup: pageOf(markup()),
  empty: pageOf(save("empty", [], { profile: { samples: 10 } })),
  large: pageOf(save("large", range(10_000).map(numbered))),
};
