// Starts the page, and keeps the open function in step with the address.

/** Enough of a function's view to show its name and its hottest lines. */
const DETAILS_HEAD_HEIGHT = 600;

/** Under a filter, the first of its functions. Otherwise the one with the most to fix, or the hottest. */
function showDefault() {
  const worst = functions.reduce((a, b) => (b.fixable > a.fixable ? b : a), functions[0]);
  const usual = isWell ? functions[0] : worst;
  const item = list.fate === null ? usual : (list.found[0] ?? functions.find(countsInList));
  markChosen(item);
  if (item) showFunction(item);
  else showDetails(`No report lists a function${usual ? " with such counts" : ""}`, []);
}

function showNamed(address) {
  const { name } = address;
  const called = functionsCalled(name);
  markChosen(called.length === 1 ? called[0] : null);
  if (called.length === 1) showFunction(called[0]);
  else if (called.length) showNamesakes(name, called);
  else showUnknown(name);
  reveal(byId("details"), DETAILS_HEAD_HEIGHT);
  const row = pickedRow(address);
  if (row) goToRow(row);
  else byId("details-title").focus({ preventScroll: true });
}

function followAddress() {
  const address = readAddress();
  followListAddress(address);
  if (address.name) showNamed(address);
  else showDefault();
}

showHeadline();
showLeftOut();
showUntrained();
showFates();
setUpList();
showMap();
followAddress();
addEventListener("hashchange", followAddress);
addEventListener("resize", showMap);
// While it loads, the browser goes to any element that has the function's name, such as `search`.
addEventListener("load", () => byId(readAddress().name) && setTimeout(followAddress));
