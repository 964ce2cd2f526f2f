// The head of the page: what was optimized, what was left out, and what became of the counts.

const UNTRAINED_FILES_SHOWN = 5;

const gainLines = ({ verdict, evidence }) => [
  paragraph("gain", `Measured: ${verdict}.`),
  paragraph("note faint", ...withFlagsAsCode(evidence)),
];

function showHeadline() {
  const percent = percentage(data.percent);
  const measure = data.left_out ? "optimized" : "applied";
  document.title = `${percent} ${measure}: ${baseName(data.profile_path)}`;
  const className = data.percent > 0 && data.curable_percent === 0 ? "good" : "bad";
  Object.assign(byId("figure"), { textContent: percent, className });
  byId("claim").textContent = data.claim;
  const applied = `${share(appliedOf(allParts), total)} of the profile's counts were applied. `;
  fill(byId("verdict"), [
    ...data.gains.flatMap(gainLines),
    paragraph("", data.left_out && applied, data.verdict),
  ]);
  byId("facts").append(
    ...facts([["Profile", data.profile_path]]),
    element("dd", {}, [data.profile]),
    ...facts([
      ["Build", data.build],
      ["Training", data.left_out && data.training],
    ]),
  );
  fill(
    byId("warnings"),
    data.warnings.map((text) => paragraph("", `Warning: ${text}`)),
  );
  byId("overall").append(data.left_out ? timeBar() : bar(allParts));
}

function timeBar() {
  const [optimized, curable] = [data.percent, data.percent + data.curable_percent];
  const title = `${percentage(optimized)} ${data.claim}`;
  const node = element("div", { className: "bar", role: "img", title });
  const stops = `var(--applied) ${optimized}%, var(--fixable-0) 0 ${curable}%, var(--normal-0) 0`;
  node.style.background = `linear-gradient(to right, ${stops})`;
  return node;
}

function omissionEntry({ percent, place, remedy, status }) {
  const isCurable = remedy || status === "profiled";
  const swatch = span("swatch");
  swatch.style.background = isCurable ? "var(--fixable-0)" : "var(--normal-0)";
  const figure = element("b", { className: isCurable ? "bad" : "" }, [percentage(percent)]);
  return element("div", { className: "fate" }, [
    element("div", { className: "entry" }, [swatch, figure, span("name", `in ${place}`)]),
    fixNote(remedy),
  ]);
}

function showLeftOut() {
  byId("left-out").hidden = !data.left_out;
  if (!data.left_out) return;
  const { named, rest_percent } = data.left_out;
  const parts = named.concat(rest_percent ? { percent: rest_percent, place: "smaller parts" } : []);
  const nothing = paragraph("", "Less than 1% was left out.");
  fill(byId("omissions"), parts.length ? parts.map(omissionEntry) : [nothing]);
}

function showUntrained() {
  byId("untrained").hidden = !data.untrained;
  if (!data.untrained) return;
  const [sentence, { files }] = data.untrained;
  const row = ({ file, lines, file_lines, functions }) =>
    element("tr", {}, [
      cell("name", file),
      cell("number", `${grouped(lines)} of ${grouped(file_lines)}`),
      cell("name faint", functions.join(", ")),
    ]);
  const heads = [
    ["", "File"],
    ["number", "Lines"],
    ["", "Largest functions"],
  ];
  const table = plainTable({ heads }, files.slice(0, UNTRAINED_FILES_SHOWN).map(row));
  const others = files.slice(UNTRAINED_FILES_SHOWN);
  const more = action(
    () => {
      table.tBodies[0].append(...others.map(row));
      more.hidden = true;
    },
    `Show ${counted(others.length, "more file")}`,
  );
  fill(byId("untrained-files"), [paragraph("note", sentence), table, others.length > 0 && more]);
}

function lineZeroNote(counts) {
  const figure = element("b", {}, [`This includes ${share(counts, total)} on line 0. `]);
  return paragraph("note", figure, span("faint", data.line_zero));
}

/** Only the first line is a button, so that the advice below it can be selected and copied. */
function fateEntry(fate, index) {
  const swatch = span("swatch");
  swatch.style.background = colours[index];
  const isMajor = fate.class === "fixable" && !fate.minor;
  const strong = (text) => element("b", { className: isMajor ? "bad" : "" }, [text]);
  const size = (fate.class === "normal" ? "normal, " : "") + counted(fate.counts, "count");
  const button = element(
    "button",
    {
      className: "entry",
      title: "Explain this, and list its functions",
      onclick: () => toggleFilter(index),
    },
    [
      swatch,
      strong(share(fate.counts, total)),
      span("", strong(fate.title), " ", element("small", {}, [size])),
    ],
  );
  return element("div", { className: "fate" }, [
    button,
    !fate.minor && fate.class !== "recovered" && meaningNote(fate),
    isMajor && fixNote(fate.remedy),
    fate.on_line_zero && lineZeroNote(fate.on_line_zero),
  ]);
}

function showFates() {
  fill(byId("fates"), data.fates.map(fateEntry));
}
