// The calls in a function, and the functions that it was inlined into.

const DEEPEST_CALL_INDENT = 12;

const callHeads = (figure, verdict) => [
  ["number", figure],
  ["", "Call"],
  ["number", "Line"],
  ["", verdict],
];

/** A target is an index into `functions`, or the name of a function that is not among them. */
const linkTo = (target, row) =>
  typeof target === "string"
    ? element("span", { title: target }, wrappable(target))
    : link(functions[target], undefined, row);

function lineLink({ line, written_in }) {
  if (written_in === null) return line !== null && String(line);
  const node = link(functions[written_in], String(line), { line });
  return Object.assign(node, { title: `Show this line of ${functions[written_in].name}` });
}

function callRow(call) {
  const callee = cell(
    "name callee",
    call.depth > 0 && span("faint", "└\u00a0"),
    linkTo(call.callee),
  );
  callee.style.setProperty("--indent", Math.min(call.depth, DEEPEST_CALL_INDENT));
  const row = element("tr", {}, [
    cell("number", grouped(call.weight)),
    callee,
    cell("number faint call-line", lineLink(call)),
    cell("", span(call.inlined ? "good" : "bad", call.outcome), span("faint", `: ${call.reason}`)),
  ]);
  if (typeof call.callee === "number") row.dataset.callee = call.callee;
  return row;
}

function inliningTable([where, calls], index) {
  const [note, heads] = [index === 0 && data.call_weight, callHeads("Weight", "Decision")];
  const table = { title: "Inlining", detail: where, note, className: "calls", heads };
  return titledTable(table, calls.map(callRow));
}

function lostCallTable(calls) {
  const table = {
    title: "Calls whose counts were lost",
    note: "The profiled binary had inlined these calls, and this build did not.",
    className: "calls lost-calls",
    heads: callHeads("Counts", "Reason"),
  };
  return titledTable(table, calls.map(callRow));
}

/** Each caller's link leads to its row for the call of `item`. */
function callerTable(item, callers) {
  const row = ([caller, parts]) =>
    element("tr", {}, [
      cell("number", grouped(sum(parts))),
      caller === null
        ? cell("", "on its own")
        : cell("name", "within ", linkTo(caller, { callee: item.symbol })),
      cell("number faint", `${share(appliedOf(parts), sum(parts))} applied`),
    ]);
  const wasInlined = callers.some(([caller]) => caller !== null);
  return (
    wasInlined && titledTable({ title: "Where it ran", className: "callers" }, callers.map(row))
  );
}
