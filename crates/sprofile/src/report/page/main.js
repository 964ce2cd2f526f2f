// Starts the page, and keeps the open function in step with the address.

/** Enough of a function's view to show its name and its hottest lines. */
const DETAILS_HEAD_HEIGHT = 600;

/** The one with the most to fix, or else the hottest. */
function showDefault() {
  const worst = functions.reduce((a, b) => (b.fixable > a.fixable ? b : a), functions[0]);
  const item = isWell ? functions[0] : worst;
  markChosen(item);
  if (item) showFunction(item);
  else showDetails("No report lists a function", []);
}

function showNamed(name) {
  const called = functionsCalled(name);
  markChosen(called.length === 1 ? called[0] : null);
  if (called.length === 1) showFunction(called[0]);
  else if (called.length) showNamesakes(name, called);
  else showUnknown(name);
  reveal(byId("details"), DETAILS_HEAD_HEIGHT);
  byId("details-title").focus({ preventScroll: true });
}

function followAddress() {
  const name = nameInAddress();
  if (name) showNamed(name);
  else showDefault();
}

showHeadline();
showFates();
setUpList();
showMap();
followAddress();
addEventListener("hashchange", followAddress);
addEventListener("resize", showMap);
// While it loads, the browser goes to any element that has the function's name, such as `search`.
addEventListener("load", () => byId(nameInAddress()) && setTimeout(followAddress));
