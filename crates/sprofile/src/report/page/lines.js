// A function's samples by line.

const TOP_LINES = 5;
const TAB_WIDTH = 4;
const DEEPEST_CODE_INDENT = 24;

/** The indentation becomes padding, so that a line that wraps stays under its own start. */
function codeCell(code) {
  const text = code.trimStart();
  const indent = code.slice(0, code.length - text.length).replaceAll("\t", " ".repeat(TAB_WIDTH));
  const node = cell("code", text);
  node.style.setProperty("--indent", Math.min(indent.length, DEEPEST_CODE_INDENT));
  return node;
}

function lineRow({ parts, samples }, most, place, code) {
  const count = cell("number", samples && grouped(samples));
  if (samples) count.style.background = `rgb(var(--heat) / ${0.08 + (0.8 * samples) / most})`;
  const cells = [
    count,
    cell("fates", samples && bar(parts)),
    cell("number faint", place),
    codeCell(code),
  ];
  return element("tr", {}, cells);
}

function markLine(row) {
  row.parentNode.querySelector(".marked")?.classList.remove("marked");
  row.classList.add("marked");
  const pane = row.closest(".scroll");
  pane.scrollTop = row.offsetTop - (pane.clientHeight - row.offsetHeight) / 2;
}

/** The source around the samples, and above it the hottest lines, each of which leads there. */
function sourceTables({ lines: listed, source_note }) {
  const lines = listed.map(([number, code, parts], index) => ({
    number,
    code,
    parts,
    index,
    samples: sum(parts),
  }));
  const hottest = lines
    .filter((line) => line.samples)
    .sort(hottestFirst)
    .slice(0, TOP_LINES);
  if (!hottest.length) return [];
  const most = hottest[0].samples;

  const rows = lines.map((line) => {
    const row = lineRow(line, most, String(line.number), line.code);
    row.classList.toggle("gap", line.number > lines[line.index - 1]?.number + 1);
    row.classList.toggle("hottest", line === hottest[0]);
    return row;
  });
  const topRow = (line) => {
    const jump = () => {
      markLine(rows[line.index]);
      rows[line.index].closest(".scroll").scrollIntoView({ block: "nearest" });
    };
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
    title: "Samples without a source line",
    note: has_line_zero && data.line_zero,
    className: "unplaced",
  };
  return titledTable(table, unplaced.map(row));
}
