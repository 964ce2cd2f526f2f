// A function's counts by line.

const TOP_LINES = 5;
const TAB_WIDTH = 4;
const DEEPEST_CODE_INDENT = 24;

/** The indentation becomes padding, so that a line that wraps stays under its own start. */
function codeSpan(code) {
  const text = code.trimStart();
  const indent = code.slice(0, code.length - text.length).replaceAll("\t", " ".repeat(TAB_WIDTH));
  const node = span("code", text);
  node.style.setProperty("--indent", Math.min(indent.length, DEEPEST_CODE_INDENT));
  return node;
}

/** What became of a line's counts, in words. */
function fateSpan(parts) {
  const describe = ([index]) => {
    const fate = data.fates[index];
    return ["normal", "fixable"].includes(fate.class) ? `lost: ${fate.title}` : fate.title;
  };
  const inPart = (part) => `${share(part[1], sum(parts))} ${describe(part)}`;
  const words = parts.map(parts.length > 1 ? inPart : describe).join(", ");
  return span(`line-fate ${sum(parts, "fixable") ? "bad" : "faint"}`, words);
}

function lineRow({ parts, counts }, most, place, code) {
  const count = cell("number", counts && grouped(counts));
  if (counts) count.style.background = `rgb(var(--heat) / ${0.08 + (0.8 * counts) / most})`;
  const text = element("div", { className: "line" }, [codeSpan(code), counts && fateSpan(parts)]);
  return element("tr", {}, [count, cell("number faint", place), cell("", text)]);
}

/** The source around the counts, and above it the hottest lines, each of which leads there. */
function sourceTables({ lines: listed, source_note }) {
  const lines = listed.map(([number, code, parts], index) => ({
    number,
    code,
    parts,
    index,
    counts: sum(parts),
  }));
  const hottest = lines
    .filter((line) => line.counts)
    .sort(hottestFirst)
    .slice(0, TOP_LINES);
  const most = hottest[0]?.counts;

  const rows = lines.map((line) => {
    const row = lineRow(line, most, String(line.number), line.code);
    row.dataset.line = line.number;
    row.classList.toggle("gap", line.number > lines[line.index - 1]?.number + 1);
    row.classList.toggle("hottest", line === hottest[0]);
    return row;
  });
  const topRow = (line) => {
    const jump = () => goToRow(rows[line.index]);
    const button = Object.assign(action(jump, String(line.number)), {
      title: "Show this line in the source",
    });
    return lineRow(line, most, button, line.code.trimStart());
  };
  return [
    lines.length > 2 * TOP_LINES &&
      titledTable(
        { title: "Hottest lines", className: "code-table top-lines" },
        hottest.map(topRow),
      ),
    titledTable({ title: "Source", note: source_note, className: "code-table lines" }, rows),
  ];
}

/** These stand apart from the source, where they would pass for its hottest lines. */
function unplacedTable({ unplaced, has_line_zero }) {
  const row = ([place, parts]) =>
    element("tr", {}, [
      cell("number", grouped(sum(parts))),
      cell("place", place),
      cell("faint", describeParts(parts).join(", ")),
    ]);
  const table = {
    title: "Counts without a source line",
    note: has_line_zero && data.line_zero,
    className: "unplaced",
  };
  return titledTable(table, unplaced.map(row));
}
