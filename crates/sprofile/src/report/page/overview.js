// The head of the page, and what became of the samples.

function showHeadline() {
  const applied = share(appliedOf(allParts), total);
  document.title = `${applied} applied: ${baseName(data.profile_path)}`;
  Object.assign(byId("applied"), { textContent: applied, className: isWell ? "good" : "bad" });
  byId("verdict").textContent = data.verdict;
  byId("facts").append(...facts([["Profile", data.profile_path]]));
  byId("facts").append(element("dd", {}, [data.profile]), ...facts([["Build", data.build]]));
  fill(
    byId("warnings"),
    data.warnings.map((text) => paragraph("", `Warning: ${text}`)),
  );
  byId("overall").append(bar(allParts));
}

const withFlagsAsCode = (prose) =>
  prose.split(/(?<= )(-[\w=-]+)/).map((part, at) => (at % 2 ? element("code", {}, [part]) : part));

function lineZeroNote(samples) {
  const figure = element("b", {}, [`This includes ${share(samples, total)} on line 0. `]);
  return paragraph("note", figure, span("faint", data.line_zero));
}

/** Only the first line is a button, so that the advice below it can be selected and copied. */
function fateEntry(fate, index) {
  const swatch = span("swatch");
  swatch.style.background = colours[index];
  const isMajor = fate.class === "fixable" && !fate.minor;
  const strong = (text) => element("b", { className: isMajor ? "bad" : "" }, [text]);
  const size = (fate.class === "normal" ? "normal, " : "") + counted(fate.samples, "sample");
  const button = element(
    "button",
    { title: "List these functions", onclick: () => toggleFilter(index) },
    [
      swatch,
      strong(share(fate.samples, total)),
      span("", strong(fate.title), " ", element("small", {}, [size])),
    ],
  );
  return element("div", { className: "fate" }, [
    button,
    !fate.minor && fate.explanation && paragraph("note faint", fate.explanation),
    isMajor && paragraph("note", element("b", {}, ["Fix: "]), ...withFlagsAsCode(fate.remedy)),
    fate.on_line_zero && lineZeroNote(fate.on_line_zero),
  ]);
}

function showFates() {
  fill(byId("fates"), data.fates.map(fateEntry));
}
