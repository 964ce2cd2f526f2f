// The view of one function.

const CANDIDATES_SHOWN = 20;

function detailTables(item) {
  const { inlining, callers, imports, lost_calls } = item.details;
  const importRow = (target) => element("tr", {}, [cell("name", linkTo(target))]);
  return [
    ...sourceTables(item.details),
    unplacedTable(item.details),
    lostCallTable(lost_calls),
    ...inlining.map(inliningTable),
    callerTable(item, callers),
    titledTable(
      { title: "Imports asked of ThinLTO", className: "imports" },
      imports.map(importRow),
    ),
  ];
}

/** The row of the open function that the address picks, if any. A lost call comes first. */
function pickedRow({ line, callee }) {
  const rows = (selector) => [...byId("details").querySelectorAll(selector)];
  const index = callee && functionsCalled(callee)[0]?.index;
  return line
    ? rows(".lines tr").find((row) => row.dataset.line === line)
    : rows("tr[data-callee]").find((row) => row.dataset.callee === String(index));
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
        ["Counts", `${grouped(item.counts)}, ${share(item.counts, total)} of the profile`],
      ]),
    ),
    bar(item.parts),
    paragraph("faint", describeParts(item.parts).join(" · ")),
    ...(item.details ? detailTables(item) : [paragraph("", inBrief)]),
  ]);
  const hottest = document.querySelector(".lines .hottest");
  if (hottest) markRow(hottest);
}

function candidateTable(title, items) {
  const row = (item) =>
    element("tr", {}, [
      cell("number", grouped(item.counts)),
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
    paragraph("", "Reports list only the functions that have counts or inlining decisions."),
    candidateTable("Similar names", functionsContaining(name)),
  ]);
}
