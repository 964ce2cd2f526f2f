// Showing the names of functions, and finding functions by name or by place.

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

const lowered = (texts) => texts.filter(Boolean).map((text) => text.toLowerCase());

/** The file and the line in a query such as `lapi.c:60`. A compiler's column may follow. */
function placeIn(query) {
  const [, path, line] = query.match(/^([^:]+):(\d+)(?::\d+)?:?$/) ?? [];
  return path ? { path, line: Number(line) } : null;
}

/** Reports have absolute paths, so the start of a relative one cannot be compared. */
const withoutDots = (path) => path.replace(/^(\.\.?\/)+/, "/").replaceAll("/./", "/");

function isAt(item, { path, line }) {
  const [file, wanted] = [`/${item.file.toLowerCase()}`, withoutDots(path)];
  const first = item.source?.line;
  const isInFile = file.endsWith(wanted.startsWith("/") ? wanted : `/${wanted}`);
  return isInFile && first <= line && line <= Math.max(first, item.last_line);
}

/**
 * A query matches the names that the list shows. It matches a folder, a parameter or a symbol only
 * if it is spelled like one, since their hashes and prefixes would match almost anything.
 */
function functionsContaining(query) {
  const part = query.toLowerCase();
  const place = placeIn(part);
  if (place) return functions.filter((item) => isAt(item, place));
  const matches = (item) => {
    const signature = part.includes("(") && item.details?.signature;
    const names = lowered([item.name, item.new_name, baseName(item.file), signature]);
    return (
      names.some((name) => name.includes(part)) ||
      (part.includes("/") && `/${item.file.toLowerCase()}`.includes(withoutDots(part))) ||
      (/^_[zr]|\./.test(part) &&
        lowered([item.symbol, item.present_symbol]).some((symbol) => symbol.startsWith(part)))
    );
  };
  return functions.filter(matches);
}

/** A symbol names one function. Overloads and static functions may share any other name. */
function functionsCalled(name) {
  const exact = functions.find((item) => item.symbol === name);
  const isCalled = (known) => known === name || known.startsWith(`${name}.__uniq.`);
  return exact ? [exact] : functions.filter((item) => namesOf(item).some(isCalled));
}
