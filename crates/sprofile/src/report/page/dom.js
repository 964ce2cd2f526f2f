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

/** Nothing, if there are no rows. `heads` are pairs of a column's class and title. */
function titledTable({ title, detail, note, className, heads }, rows) {
  if (!rows.length) return null;
  const head = ([className, text]) => element("th", { className }, [text]);
  const table = element("table", { className }, [
    heads && element("thead", {}, [element("tr", {}, heads.map(head))]),
    element("tbody", {}, rows),
  ]);
  return element("div", {}, [
    element("h3", {}, [title, detail && " ", detail && element("small", {}, [detail])]),
    note && paragraph("note faint", note),
    element("div", { className: "scroll", tabIndex: 0, role: "group", ariaLabel: title }, [table]),
  ]);
}
