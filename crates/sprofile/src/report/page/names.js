// Finding functions by name, and linking to them. The address names the function that is open,
// so that links and the back button work.

const LONGEST_NAME = 60;

/** Drops template arguments from a long name, the innermost first, until it is short enough. */
function abridged(name) {
  // Brackets that have been emptied become one character, so that the next round sees past them.
  const emptied = "\0";
  const spelled = (text) => text.replaceAll(emptied, "<...>");
  let [text, before] = [name, null];
  while (text !== before && spelled(text).length > LONGEST_NAME) {
    [text, before] = [text.replace(/<[^<>]*>/g, emptied), text];
  }
  return spelled(text);
}

/** A qualified name has no spaces, so this tells the browser where it may wrap. */
const wrappable = (name) =>
  abridged(name)
    .split(/(?<=::)/)
    .flatMap((part) => [part, element("wbr", {})]);

const namesOf = (item) =>
  [item.symbol, item.name, item.details?.signature, item.present_symbol, item.new_name].filter(
    Boolean,
  );

const searchedText = functions.map((item) =>
  [...namesOf(item), item.file].join("\n").toLowerCase(),
);

function functionsContaining(query) {
  const part = query.toLowerCase();
  return functions.filter((item) => searchedText[item.index].includes(part));
}

/** A symbol names one function. Overloads and static functions may share any other name. */
function functionsCalled(name) {
  const exact = functions.find((item) => item.symbol === name);
  const isCalled = (known) => known === name || known.startsWith(`${name}.__uniq.`);
  return exact ? [exact] : functions.filter((item) => namesOf(item).some(isCalled));
}

function nameInAddress() {
  const name = location.hash.slice(1);
  try {
    return decodeURIComponent(name).trim();
  } catch {
    return name;
  }
}

const addressOf = (item) => `#${encodeURIComponent(item.symbol)}`;

function visit(item) {
  // The browser reports nothing if the address stays the same, but the function has to be shown.
  if (location.hash === addressOf(item)) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = addressOf(item);
}

function link(item, text = item.name) {
  const onclick = (event) => {
    event.stopPropagation();
    const isForAnotherTab = event.ctrlKey || event.metaKey || event.shiftKey;
    if (isForAnotherTab) return;
    event.preventDefault();
    visit(item);
  };
  return element("a", { href: addressOf(item), title: text, onclick }, wrappable(text));
}
