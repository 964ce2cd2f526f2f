// The map of files and functions.

const SMALLEST_TILE_AREA = 40;
const FILE_LABEL_HEIGHT = 16;

function placed(node, { x, y, width, height }) {
  const [left, top] = [Math.round(x), Math.round(y)];
  const size = {
    width: `${Math.round(x + width) - left}px`,
    height: `${Math.round(y + height) - top}px`,
  };
  Object.assign(node.style, { left: `${left}px`, top: `${top}px`, ...size });
  return node;
}

/** Sorts items, and replaces those that are too small to see by one. */
function lumped(items, least, noun) {
  const small = items.filter((item) => item.counts < least);
  if (small.length < 2) return items.toSorted(hottestFirst);
  const parts = mergedParts(small);
  const rest = { name: counted(small.length, noun), parts, counts: sum(parts) };
  return [...items.filter((item) => item.counts >= least), rest].sort(hottestFirst);
}

function filesOfMap() {
  const byFile = new Map();
  for (const item of functions.filter(({ counts }) => counts)) {
    if (!byFile.has(item.file)) byFile.set(item.file, []);
    byFile.get(item.file).push(item);
  }
  const files = [...byFile].map(([path, members]) => {
    const parts = mergedParts(members);
    return { name: baseName(path) || "no source", path, members, parts, counts: sum(parts) };
  });
  const listed = new Map(mergedParts(functions));
  const parts = allParts
    .map(([fate, counts]) => [fate, counts - (listed.get(fate) ?? 0)])
    .filter(([, counts]) => counts > 0);
  return parts.length ? [...files, { name: "in no report", parts, counts: sum(parts) }] : files;
}

function tile(item, area) {
  const heading = `${item.name}: ${share(item.counts, total)} of the profile`;
  const title = [heading, ...describeParts(item.parts)].join("\n");
  const hasRoom = area.width > 36 && area.height > 15;
  const node = element("div", { className: "tile", title }, [hasRoom && abridged(item.name)]);
  node.style.background = gradient(item.parts, "bottom");
  if ("index" in item) {
    node.dataset.index = item.index;
    node.onclick = () => visit(item);
  }
  return placed(node, area);
}

function showMap() {
  const map = byId("map");
  const whole = { x: 0, y: 0, width: map.clientWidth, height: map.clientHeight };
  const least = (total * SMALLEST_TILE_AREA) / (whole.width * whole.height);
  map.replaceChildren();
  for (const [file, outer] of squarify(lumped(filesOfMap(), 4 * least, "other file"), whole)) {
    const area = {
      ...outer,
      width: Math.max(outer.width - 2, 1),
      height: Math.max(outer.height - 2, 1),
    };
    if (file.members && area.width > 44 && area.height > 2.5 * FILE_LABEL_HEIGHT) {
      const label = element("div", { className: "file", title: file.path }, [file.name]);
      map.append(placed(label, { ...area, height: FILE_LABEL_HEIGHT }));
      area.y += FILE_LABEL_HEIGHT;
      area.height -= FILE_LABEL_HEIGHT;
    }
    const members = lumped(file.members ?? [file], least, "other function");
    for (const [item, inner] of squarify(members, area)) map.append(tile(item, inner));
  }
}
