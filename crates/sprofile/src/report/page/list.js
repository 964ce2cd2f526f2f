// The list of functions, with its search, its order and its filter by fate.

const ROWS_AT_A_TIME = 200;
/** Enough of the list to show the filter and the first rows. */
const LIST_HEAD_HEIGHT = 400;
const HOTTEST_FIRST = { column: 2, descending: true };

const list = { fate: null, ...HOTTEST_FIRST, found: [], chosen: null };
const listRows = byId("functions").tBodies[0];

const countsInList = (item) =>
  list.fate === null ? item.counts : (item.parts.find(([fate]) => fate === list.fate)?.[1] ?? 0);

const COLUMNS = [
  { title: "Function", key: (item) => item.name.toLowerCase() },
  { title: "File", key: (item) => baseName(item.file).toLowerCase() },
  { title: "Counts", key: countsInList, isNumber: true },
  { title: "Fixable", key: (item) => item.fixable, isNumber: true },
  { title: "Applied", key: (item) => appliedOf(item.parts) / (item.counts || 1), isNumber: true },
];

/** A search for a line opens its function at that line. */
const searchedRow = () => ({ line: placeIn(byId("search").value.trim())?.line });

function columnHead({ title, isNumber }, index) {
  const onclick = () => {
    list.descending = list.column === index ? !list.descending : Boolean(isNumber);
    list.column = index;
    showList();
  };
  const button = element("button", { onclick }, [title]);
  return element("th", { className: isNumber ? "number" : "" }, [button]);
}

/** The cell is filled as far as the function's counts were applied. */
function appliedCell({ parts, counts }) {
  const node = cell("number applied", counts && share(appliedOf(parts), counts));
  node.style.setProperty("--share", `${counts && (100 * appliedOf(parts)) / counts}%`);
  return node;
}

function functionRow(item) {
  const row = element("tr", { onclick: () => isSelecting(row) || visit(item, searchedRow()) }, [
    cell("name", Object.assign(link(item, item.name, searchedRow()), { tabIndex: -1 })),
    element("td", { className: "name faint", title: item.file }, [baseName(item.file)]),
    cell("number", grouped(countsInList(item))),
    cell("number bad", item.fixable && grouped(item.fixable)),
    appliedCell(item),
  ]);
  row.classList.toggle("chosen", item === list.chosen);
  return row;
}

/** The rows are one stop for Tab, and the arrow keys move among them. */
function makeTabStop(row) {
  listRows.querySelector("[tabindex='0']")?.setAttribute("tabindex", "-1");
  row?.querySelector("a").setAttribute("tabindex", "0");
}

function focusRow(row) {
  if (!row) return;
  makeTabStop(row);
  row.querySelector("a").focus();
}

function showMoreRows() {
  const shown = listRows.rows.length;
  listRows.append(...list.found.slice(shown, shown + ROWS_AT_A_TIME).map(functionRow));
  byId("more").hidden = listRows.rows.length === list.found.length;
  return listRows.rows[shown];
}

function whyEmpty(query, matches) {
  if (!query) return ["No report lists a function with such counts."];
  if (!matches.length) return [`No function matches “${query}”.`];
  const showAll = action(clearFilter, `Show ${counted(matches.length, "function")}`);
  return [`The filter hides all that match “${query}”. `, showAll];
}

function showFilter() {
  byId("filter").hidden = list.fate === null;
  const fate = data.fates[list.fate];
  byId("filter-title").textContent = fate?.title ?? "";
  fill(byId("filter-advice"), fate ? [meaningNote(fate), fixNote(fate.remedy)] : []);
  document.querySelectorAll(".fate button").forEach((button, index) => {
    button.ariaPressed = String(index === list.fate);
  });
}

/** Any change of what is listed, or of its order, starts the list from its top. */
function showList() {
  const query = byId("search").value.trim();
  const matches = functionsContaining(query);
  const [{ key }, sign] = [COLUMNS[list.column], list.descending ? -1 : 1];
  list.found = matches
    .filter((item) => list.fate === null || countsInList(item))
    .map((item) => [key(item), item])
    .sort(([a], [b]) => sign * ((a > b) - (a < b)))
    .map(([, item]) => item);

  byId("functions")
    .querySelectorAll("th")
    .forEach((head, index) => {
      head.ariaSort = index !== list.column ? null : list.descending ? "descending" : "ascending";
    });
  listRows.replaceChildren();
  makeTabStop(showMoreRows());
  listRows.closest(".scroll").scrollTop = 0;
  byId("no-rows").replaceChildren(...(list.found.length ? [] : whyEmpty(query, matches)));
  byId("matches").textContent = `${grouped(list.found.length)} of ${grouped(functions.length)}`;
  showFilter();
}

/** Brings the list in step with the address. It keeps its place if that has not changed. */
function followListAddress({ cause, search = "" }) {
  const index = data.fates.findIndex((fate) => fate.key === cause);
  const fate = index < 0 ? null : index;
  if (fate === list.fate && search === byId("search").value) return;
  if (fate !== list.fate) Object.assign(list, { fate }, HOTTEST_FIRST);
  byId("search").value = search;
  showList();
}

function setFilter(fate) {
  const cause = data.fates[fate]?.key;
  if (cause) return goTo({ cause });
  amendAddress({ cause });
  followListAddress(readAddress());
}

function toggleFilter(fate) {
  setFilter(list.fate === fate ? null : fate);
  if (list.fate === null) return;
  reveal(byId("function-list"), LIST_HEAD_HEIGHT);
  byId("list-title").focus({ preventScroll: true });
}

function clearFilter() {
  setFilter(null);
  byId("list-title").focus({ preventScroll: true });
}

function markChosen(item) {
  list.chosen = item;
  listRows.querySelector(".chosen")?.classList.remove("chosen");
  listRows.rows[list.found.indexOf(item)]?.classList.add("chosen");
}

function returnToList() {
  reveal(byId("function-list"), LIST_HEAD_HEIGHT);
  const row = listRows.querySelector(".chosen");
  if (row) focusRow(row);
  else byId("list-title").focus();
}

/** Enter opens the only match, or the only one of that very name. Otherwise it enters the list. */
function onSearchKey(event) {
  if (event.isComposing || !["Enter", "ArrowDown"].includes(event.key)) return;
  event.preventDefault();
  const called = new Set(functionsCalled(event.target.value.trim()));
  const meant = list.found.length > 1 ? list.found.filter((item) => called.has(item)) : list.found;
  if (event.key === "Enter" && meant.length === 1) visit(meant[0], searchedRow());
  else focusRow(listRows.rows[0]);
}

function onRowKey(event) {
  const row = event.target.closest("tr");
  const step = {
    ArrowUp: () => row.previousSibling,
    ArrowDown: () => row.nextSibling ?? showMoreRows(),
    Home: () => listRows.firstChild,
    End: () => listRows.lastChild,
  }[event.key];
  if (!step) return;
  event.preventDefault();
  focusRow(step());
}

function setUpList() {
  byId("functions").tHead.rows[0].append(...COLUMNS.map(columnHead));
  const oninput = (event) => {
    amendAddress({ search: event.target.value });
    showList();
  };
  Object.assign(byId("search"), { oninput, onkeydown: onSearchKey });
  listRows.onkeydown = onRowKey;
  byId("clear-filter").onclick = clearFilter;
  byId("more").onclick = () => focusRow(showMoreRows());
  showList();
}
