// The view of one function.

const DEEPEST_CALL_INDENT = 12;
const CANDIDATES_SHOWN = 20;
const CALL_HEADS = [
  ["number", "Weight"],
  ["", "Call"],
  ["number", "Line"],
  ["", "Decision"],
];

/** A target is an index into `functions`, or the name of a function that is not among them. */
const linkTo = (target) =>
  typeof target === "string"
    ? element("span", { title: target }, wrappable(target))
    : link(functions[target]);

function callRow(call) {
  const callee = cell(
    "name callee",
    call.depth > 0 && span("faint", "└\u00a0"),
    linkTo(call.callee),
  );
  callee.style.setProperty("--indent", Math.min(call.depth, DEEPEST_CALL_INDENT));
  return element("tr", {}, [
    cell("number", grouped(call.weight)),
    callee,
    cell("number faint", String(call.line)),
    cell("", span(call.inlined ? "good" : "bad", call.outcome), span("faint", `: ${call.reason}`)),
  ]);
}

function inliningTable([where, calls], index) {
  const note = index === 0 && data.call_weight;
  const table = { title: "Inlining", detail: where, note, className: "calls", heads: CALL_HEADS };
  return titledTable(table, calls.map(callRow));
}

function callerRow([caller, parts]) {
  return element("tr", {}, [
    cell("number", grouped(sum(parts))),
    caller === null ? cell("", "on its own") : cell("name", "within ", linkTo(caller)),
    cell("number faint", `${share(appliedOf(parts), sum(parts))} applied`),
  ]);
}

function detailTables(details) {
  const { inlining, callers, imports } = details;
  const hasCallers = callers.some(([caller]) => caller !== null);
  const importRow = (target) => element("tr", {}, [cell("name", linkTo(target))]);
  return [
    ...sourceTables(details),
    unplacedTable(details),
    ...inlining.map(inliningTable),
    hasCallers &&
      titledTable({ title: "Where it was sampled", className: "callers" }, callers.map(callerRow)),
    titledTable(
      { title: "Imports asked of ThinLTO", className: "imports" },
      imports.map(importRow),
    ),
  ];
}

function showDetails(title, children) {
  const heading = element("h2", { id: "details-title", tabIndex: -1 }, [title]);
  const head = element("div", { className: "head" }, [
    heading,
    action(returnToList, "Back to the list"),
  ]);
  fill(byId("details"), [head, ...children]);
}

function showFunction(item) {
  const name = item.details?.signature ?? item.name;
  const title = abridged(name);
  const inBrief = "Only the hottest functions have details here. Use sprofile report --function.";
  showDetails(title, [
    element(
      "dl",
      {},
      facts([
        ["Full name", title !== name && name],
        ["Profiled as", (item.symbol !== name || item.present_symbol) && item.symbol],
        ["Compiled as", item.present_symbol],
        ["Source", item.source && `${item.source.file}:${item.source.line}`],
        ["Samples", `${grouped(item.samples)}, ${share(item.samples, total)} of the profile`],
      ]),
    ),
    bar(item.parts),
    paragraph("faint", describeParts(item.parts).join(" · ")),
    ...(item.details ? detailTables(item.details) : [paragraph("", inBrief)]),
  ]);
  const hottest = document.querySelector(".lines .hottest");
  if (hottest) markLine(hottest);
}

function candidateTable(title, items) {
  const row = (item) =>
    element("tr", {}, [
      cell("number", grouped(item.samples)),
      cell("name", link(item, item.details?.signature)),
      cell("name faint", baseName(item.file)),
    ]);
  const detail =
    items.length > CANDIDATES_SHOWN && `${CANDIDATES_SHOWN} of ${grouped(items.length)}`;
  return titledTable(
    { title, detail, className: "candidates" },
    items.slice(0, CANDIDATES_SHOWN).map(row),
  );
}

function showNamesakes(name, items) {
  showDetails(`${counted(items.length, "function")} are called ${name}`, [
    candidateTable("Choose one", items),
  ]);
}

function showUnknown(name) {
  showDetails(`No such function: ${name}`, [
    paragraph("", "Reports list only the functions that have samples or inlining decisions."),
    candidateTable("Similar names", functionsContaining(name)),
  ]);
}
