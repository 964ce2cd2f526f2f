// The address holds what the page shows, so that links, a reload and the back button work. It is
// `#NAME?cause=...&search=...`, and `line` or `callee` may pick a row in the function's view.

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** A name that was typed may have a question mark too, as in Rust's `?Sized`. */
function readAddress() {
  const [name, query] = location.hash.slice(1).split(/\?(?=\w+=)/);
  return { ...Object.fromEntries(new URLSearchParams(query)), name: decoded(name).trim() };
}

function spellAddress({ name, ...fields }) {
  const query = String(new URLSearchParams(Object.entries(fields).filter(([, value]) => value)));
  return `#${encodeURIComponent(name ?? "")}${query && `?${query}`}`;
}

/** Notes a change that is already shown, and that the back button need not undo. */
function amendAddress(fields) {
  history.replaceState(null, "", spellAddress({ ...readAddress(), ...fields }));
}

/** The list keeps its filter and its search, unless `fields` has others. */
function goTo(fields) {
  const { cause, search } = readAddress();
  const address = spellAddress({ cause, search, ...fields });
  if (address !== location.hash) history.pushState(null, "", address);
  dispatchEvent(new HashChangeEvent("hashchange"));
}

const visit = (item, row) => goTo({ name: item.symbol, ...row });

function link(item, text = item.name, row = {}) {
  const onclick = (event) => {
    event.stopPropagation();
    const isForAnotherTab = event.ctrlKey || event.metaKey || event.shiftKey;
    if (isForAnotherTab) return;
    event.preventDefault();
    visit(item, row);
  };
  const href = spellAddress({ name: item.symbol, ...row });
  return element("a", { href, title: text, onclick }, wrappable(text));
}
