// Building and showing elements.

const LONGEST_UNFOLDED = 200;
const FOLDED_LENGTH = 30;

const byId = (id) => document.getElementById(id);

/** Strings among the children become text nodes, so nothing here is ever parsed as markup. */
function element(tag, properties, children = []) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children) if (child) node.append(child);
  return node;
}

const span = (className, ...children) => element("span", { className }, children);
const cell = (className, ...children) => element("td", { className }, children);
const paragraph = (className, ...children) => element("p", { className }, children);
const action = (onclick, text) => element("button", { className: "link", onclick }, [text]);
const fill = (node, children) => node.replaceChildren(element("div", {}, children));

/** The symbol of a template can fill a screen, so a long text shows in full only on request. */
function folded(text) {
  if (text.length <= LONGEST_UNFOLDED) return text;
  const summary = element("summary", {}, [`${text.slice(0, FOLDED_LENGTH)}…`]);
  return element("details", {}, [summary, text]);
}

function facts(pairs) {
  const known = pairs.filter(([, fact]) => fact);
  const entry = ([label, fact]) => [element("dt", {}, [label]), element("dd", {}, [folded(fact)])];
  return known.flatMap(entry);
}

/** A drag that selects text ends in a click, which is not meant as one. */
const isSelecting = (node) =>
  !getSelection().isCollapsed && node.contains(getSelection().focusNode);

/** Scrolls to `node` unless its first `height` pixels are on the screen. */
function reveal(node, height) {
  const box = node.getBoundingClientRect();
  if (box.top < 0 || box.top + Math.min(height, box.height) > innerHeight) node.scrollIntoView();
}

/** `heads` are pairs of a column's class and title. */
function plainTable({ className = "", heads }, rows) {
  const head = ([className, text]) => element("th", { className }, [text]);
  return element("table", { className }, [
    heads && element("thead", {}, [element("tr", {}, heads.map(head))]),
    element("tbody", {}, rows),
  ]);
}

/** Marks a row, and scrolls the pane of its table so that the row is in the middle. */
function markRow(row) {
  row.parentNode.querySelector(".marked")?.classList.remove("marked");
  row.classList.add("marked");
  const pane = row.closest(".scroll");
  pane.scrollTop = row.offsetTop - (pane.clientHeight - row.offsetHeight) / 2;
}

/** Also scrolls the page to the row, and moves the focus there. */
function goToRow(row) {
  markRow(row);
  row.closest(".scroll").scrollIntoView({ block: "nearest" });
  row.tabIndex = -1;
  row.focus({ preventScroll: true });
}

/** Returns nothing if there are no rows. */
function titledTable({ title, detail, note, ...layout }, rows) {
  if (!rows.length) return null;
  const table = plainTable(layout, rows);
  return element("div", {}, [
    element("h3", {}, [title, detail && " ", detail && element("small", {}, [detail])]),
    note && paragraph("note faint", note),
    element("div", { className: "scroll", tabIndex: 0, role: "group", ariaLabel: title }, [table]),
  ]);
}
