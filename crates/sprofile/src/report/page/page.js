const ROWS_AT_A_TIME = 200;
const SMALLEST_TILE_AREA = 40;
const FILE_LABEL_HEIGHT = 16;
const DEEPEST_INDENT = 20;

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

/** Strings among the children become text nodes, so nothing here is ever parsed as markup. */
function element(tag, properties, children = []) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children) if (child) node.append(child);
  return node;
}
const span = (className, text) => element("span", { className }, [text]);
const cell = (className, ...children) => element("td", { className }, children);
const fill = (node, children) => node.replaceChildren(element("div", {}, children));

// Figures. "Parts" are pairs of an index into `data.fates` and a number of samples.

const grouped = (number) => number.toLocaleString("en-US");
const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);
const hottestFirst = (a, b) => b.samples - a.samples;

function share(part, whole) {
  const percent = whole ? (100 * part) / whole : 0;
  if (percent > 0 && percent < 0.05) return "<0.1%";
  return `${(percent < 100 ? Math.min(percent, 99.9) : 100).toFixed(1)}%`;
}

function sum(parts, ...classes) {
  const counts = ([fate]) => !classes.length || classes.includes(data.fates[fate].class);
  return parts.filter(counts).reduce((total, [, samples]) => total + samples, 0);
}
const appliedOf = (parts) => sum(parts, "applied", "recovered");

function mergedParts(items) {
  const totals = data.fates.map((_, fate) => [fate, 0]);
  for (const item of items) for (const [fate, samples] of item.parts) totals[fate][1] += samples;
  return totals.filter(([, samples]) => samples);
}

const describeParts = (parts) =>
  parts.map(([fate, samples]) => `${share(samples, sum(parts))} ${data.fates[fate].title}`);

const allParts = data.fates.map((fate, index) => [index, fate.samples]);
const total = sum(allParts);
const functions = data.functions.map((item, index) => ({
  ...item,
  index,
  samples: sum(item.parts),
  fixable: sum(item.parts, "fixable"),
  file: item.source?.file ?? item.module ?? "",
  searched: [item.name, item.symbol, item.new_name, item.present_symbol, item.source?.file]
    .join("\n")
    .toLowerCase(),
}));
const colours = data.fates.map((fate) => {
  const shades = { fixable: 4, normal: 2 }[fate.class];
  const rank = data.fates.filter((other) => other.class === fate.class).indexOf(fate);
  return shades ? `var(--${fate.class}-${rank % shades})` : `var(--${fate.class})`;
});

function gradient(parts, direction) {
  const whole = sum(parts);
  let reached = 0;
  const stops = parts.map(([fate, samples]) => {
    const from = reached;
    reached += (100 * samples) / whole;
    return `${colours[fate]} ${from}% ${reached}%`;
  });
  return whole ? `linear-gradient(to ${direction}, ${stops.join(", ")})` : "var(--rule)";
}

function bar(parts) {
  const node = element("div", { className: "bar", title: describeParts(parts).join("\n") });
  node.style.background = gradient(parts, "right");
  return node;
}

function facts(pairs) {
  const known = pairs.filter(([, fact]) => fact);
  return known.flatMap(([label, fact]) => [element("dt", {}, [label]), element("dd", {}, [fact])]);
}

const view = { fate: null, column: 2, descending: true, rows: ROWS_AT_A_TIME, chosen: null };

// The head of the page

function showHeadline() {
  const applied = share(appliedOf(allParts), total);
  const isWell = total > 0 && data.fates.every((fate) => fate.class !== "fixable" || fate.minor);
  document.title = `${applied} applied: ${baseName(data.profile_path)}`;
  Object.assign(byId("applied"), { textContent: applied, className: isWell ? "good" : "bad" });
  byId("verdict").textContent = data.verdict;
  byId("facts").append(
    ...facts([["Profile", data.profile_path], ["", data.profile], ["Build", data.build]]),
  );
  fill(byId("warnings"), data.warnings.map((text) => element("p", {}, [`Warning: ${text}`])));
  byId("overall").append(bar(allParts));
}

const withFlagsAsCode = (prose) =>
  prose.split(/(?<= )(-[\w=-]+)/).map((part, at) => (at % 2 ? element("code", {}, [part]) : part));

function fateButton(fate, index) {
  const swatch = span("swatch");
  swatch.style.background = colours[index];
  const isMajor = fate.class === "fixable" && !fate.minor;
  const kind = fate.class === "normal" ? "normal, " : "";
  const button = element("button", { className: "fate", title: "List these functions" }, [
    swatch,
    element("b", { className: isMajor ? "bad" : "" }, [share(fate.samples, total)]),
    element("span", {}, [
      element("b", { className: isMajor ? "bad" : "" }, [fate.title]),
      element("small", {}, [kind + counted(fate.samples, "sample")]),
    ]),
    !fate.minor && fate.explanation && span("note faint", fate.explanation),
    isMajor && element("span", { className: "note" }, [
      element("b", {}, ["Fix: "]),
      ...withFlagsAsCode(fate.remedy),
    ]),
  ]);
  button.onclick = () => {
    view.fate = view.fate === index ? null : index;
    document.querySelectorAll(".fate").forEach((other, at) => {
      other.ariaPressed = String(at === view.fate);
    });
    showTable();
  };
  return button;
}

// The map

function placed(node, { x, y, width, height }) {
  const [left, top] = [Math.round(x), Math.round(y)];
  const size = { width: `${Math.round(x + width) - left}px`, height: `${Math.round(y + height) - top}px` };
  Object.assign(node.style, { left: `${left}px`, top: `${top}px`, ...size });
  return node;
}

/** Sorts items, and replaces those that are too small to see by one. */
function lumped(items, least, noun) {
  const small = items.filter((item) => item.samples < least);
  if (small.length < 2) return items.toSorted(hottestFirst);
  const parts = mergedParts(small);
  const rest = { name: counted(small.length, noun), parts, samples: sum(parts) };
  return [...items.filter((item) => item.samples >= least), rest].sort(hottestFirst);
}

function filesOfMap() {
  const byFile = new Map();
  for (const item of functions.filter(({ samples }) => samples)) {
    if (!byFile.has(item.file)) byFile.set(item.file, []);
    byFile.get(item.file).push(item);
  }
  const files = [...byFile].map(([path, members]) => {
    const parts = mergedParts(members);
    return { name: baseName(path) || "no source", path, members, parts, samples: sum(parts) };
  });
  const listed = new Map(mergedParts(functions));
  const parts = allParts
    .map(([fate, samples]) => [fate, samples - (listed.get(fate) ?? 0)])
    .filter(([, samples]) => samples > 0);
  return parts.length ? [...files, { name: "in no report", parts, samples: sum(parts) }] : files;
}

function tile(item, area) {
  const heading = `${item.name}: ${share(item.samples, total)} of the profile`;
  const title = [heading, ...describeParts(item.parts)].join("\n");
  const hasRoom = area.width > 36 && area.height > 15;
  const node = element("div", { className: "tile", title }, [hasRoom && item.name]);
  node.style.background = gradient(item.parts, "bottom");
  if ("index" in item) {
    node.dataset.index = item.index;
    node.onclick = () => visit(item.index);
  }
  return placed(node, area);
}

function showMap() {
  const map = byId("map");
  const whole = { x: 0, y: 0, width: map.clientWidth, height: map.clientHeight };
  const least = (total * SMALLEST_TILE_AREA) / (whole.width * whole.height);
  map.replaceChildren();
  for (const [file, outer] of squarify(lumped(filesOfMap(), 4 * least, "other file"), whole)) {
    const area = { ...outer, width: Math.max(outer.width - 2, 1), height: Math.max(outer.height - 2, 1) };
    if (file.members && area.width > 44 && area.height > 2.5 * FILE_LABEL_HEIGHT) {
      const label = element("div", { className: "file", title: file.path }, [file.name]);
      map.append(placed(label, { ...area, height: FILE_LABEL_HEIGHT }));
      area.y += FILE_LABEL_HEIGHT;
      area.height -= FILE_LABEL_HEIGHT;
    }
    const members = lumped(file.members ?? [file], least, "other function");
    for (const [item, inner] of squarify(members, area)) map.append(tile(item, inner));
  }
}

// The function table

const samplesInView = (item) =>
  view.fate === null ? item.samples : (item.parts.find(([fate]) => fate === view.fate)?.[1] ?? 0);

const COLUMNS = [
  { title: "Function", key: (item) => item.name.toLowerCase() },
  { title: "File", key: (item) => baseName(item.file).toLowerCase() },
  { title: "Samples", key: samplesInView, isNumber: true },
  { title: "Fixable", key: (item) => item.fixable, isNumber: true },
  { title: "Applied", key: (item) => appliedOf(item.parts) / (item.samples || 1), isNumber: true },
];

function columnHead({ title, isNumber }, index) {
  const onclick = () => {
    view.descending = view.column === index ? !view.descending : Boolean(isNumber);
    view.column = index;
    showTable();
  };
  const button = element("button", { onclick }, [title]);
  return element("th", { className: isNumber ? "number" : "" }, [button]);
}

function functionRow(item) {
  const row = element("tr", { onclick: () => visit(item.index) }, [
    element("td", { className: "clip", title: item.name }, [element("button", {}, [item.name])]),
    element("td", { className: "clip faint", title: item.file }, [baseName(item.file)]),
    cell("number", grouped(samplesInView(item))),
    cell("number bad", item.fixable && grouped(item.fixable)),
    cell("", bar(item.parts)),
  ]);
  row.dataset.index = item.index;
  row.classList.toggle("chosen", item.index === view.chosen);
  return row;
}

function showTable() {
  const query = byId("search").value.trim().toLowerCase();
  const { key } = COLUMNS[view.column];
  const sign = view.descending ? -1 : 1;
  const found = functions
    .filter((item) => item.searched.includes(query) && (view.fate === null || samplesInView(item)))
    .map((item) => [key(item), item])
    .sort(([a], [b]) => sign * ((a > b) - (a < b)));
  const table = byId("functions");
  table.querySelectorAll("th").forEach((head, index) => {
    head.ariaSort = index !== view.column ? null : view.descending ? "descending" : "ascending";
  });
  table.tBodies[0].replaceChildren(...found.slice(0, view.rows).map(([, item]) => functionRow(item)));
  byId("more").hidden = found.length <= view.rows;
  const filter = view.fate === null ? "" : `, counting only: ${data.fates[view.fate].title}`;
  byId("matches").textContent = `${grouped(found.length)} of ${grouped(functions.length)}${filter}`;
}

// One function

function link(target) {
  if (typeof target === "string") return target;
  const onclick = () => visit(target);
  return element("button", { className: "link", onclick }, [functions[target].name]);
}

function titledTable(title, note, className, rows) {
  if (!rows.length) return null;
  return element("div", {}, [
    element("h3", {}, [title, note && element("small", {}, [note])]),
    element("div", { className: "scroll" }, [element("table", { className }, rows)]),
  ]);
}

function lineRows(lines) {
  const most = lines.reduce((most, [, , parts]) => Math.max(most, sum(parts)), 0);
  return lines.map(([place, code, parts], index) => {
    const samples = sum(parts);
    const count = cell("number", samples && grouped(samples));
    if (samples) count.style.background = `rgb(var(--heat) / ${0.08 + (0.8 * samples) / most})`;
    const row = element("tr", { title: describeParts(parts).join("\n") }, [
      count,
      cell("", samples && bar(parts)),
      cell("number faint", place),
      cell("code clip", code),
    ]);
    row.classList.toggle("gap", index > 0 && Number(place) > Number(lines[index - 1][0]) + 1);
    row.classList.toggle("hottest", samples === most);
    return row;
  });
}

function callRow(call) {
  const callee = cell("clip", call.depth > 0 && span("faint", "└ "), link(call.callee));
  callee.style.cssText = `width: 40%; padding-left: ${6 + 14 * Math.min(call.depth, DEEPEST_INDENT)}px`;
  return element("tr", {}, [
    cell("number", grouped(call.samples)),
    callee,
    cell("number faint", `line ${call.line}`),
    cell("", span(call.inlined ? "good" : "bad", call.outcome), span("faint", `: ${call.reason}`)),
  ]);
}

function callerRow([caller, parts]) {
  return element("tr", {}, [
    cell("number", grouped(sum(parts))),
    caller === null ? cell("", "on its own") : cell("clip", "within ", link(caller)),
    cell("number faint", `${share(appliedOf(parts), sum(parts))} applied`),
  ]);
}

function detailTables({ lines, source_note, inlining, callers, imports }) {
  const hasCallers = callers.some(([caller]) => caller !== null);
  const importRow = (target) => element("tr", {}, [cell("clip", link(target))]);
  return [
    titledTable("Hot lines", source_note, "lines", lineRows(lines)),
    ...inlining.map(([where, calls]) => titledTable("Inlining", where, "calls", calls.map(callRow))),
    hasCallers && titledTable("Where it was sampled", null, "callers", callers.map(callerRow)),
    titledTable("Imports asked of ThinLTO", null, "imports", imports.map(importRow)),
  ];
}

function showFunction(item) {
  view.chosen = item.index;
  const title = item.details?.signature ?? item.name;
  const inBrief = "Only the hottest functions have details here. Use sprofile report --function.";
  fill(byId("details"), [
    element("h2", {}, [title]),
    element("dl", {}, facts([
      ["Profiled as", (item.symbol !== title || item.present_symbol) && item.symbol],
      ["Compiled as", item.present_symbol],
      ["Source", item.source && `${item.source.file}:${item.source.line}`],
      ["Samples", `${grouped(item.samples)}, ${share(item.samples, total)} of the profile`],
    ])),
    bar(item.parts),
    element("p", { className: "faint" }, [describeParts(item.parts).join(" · ")]),
    ...(item.details ? detailTables(item.details) : [element("p", {}, [inBrief])]),
  ]);
  const hottest = document.querySelector(".lines .hottest");
  const pane = hottest?.closest(".scroll");
  if (pane) pane.scrollTop = hottest.offsetTop - pane.clientHeight / 2;
  for (const row of byId("functions").tBodies[0].rows) {
    row.classList.toggle("chosen", Number(row.dataset.index) === item.index);
  }
}

/** The address names the function, so that links to it and the back button work. */
function visit(index) {
  location.hash = encodeURIComponent(functions[index].symbol);
  showFunction(functions[index]);
  byId("details").querySelector("h2").scrollIntoView({ block: "nearest" });
}

/** Without a function in the address, opens the one with the most to fix, or the hottest. */
function followAddress() {
  const named = functions.find((item) => `#${encodeURIComponent(item.symbol)}` === location.hash);
  const worst = functions.reduce((a, b) => (b.fixable > a.fixable ? b : a), functions[0]);
  const isWell = byId("applied").className === "good";
  const item = named ?? (isWell ? functions[0] : worst);
  if (item && item.index !== view.chosen) showFunction(item);
}

showHeadline();
fill(byId("fates"), data.fates.map(fateButton));
byId("functions").tHead.rows[0].append(...COLUMNS.map(columnHead));
byId("search").oninput = showTable;
byId("more").onclick = () => {
  view.rows += ROWS_AT_A_TIME;
  showTable();
};
showTable();
followAddress();
showMap();
addEventListener("hashchange", followAddress);
addEventListener("resize", showMap);
