// The report's figures. "Parts" are pairs of an index into `data.fates` and a sum of counts.

const data = JSON.parse(byId("data").textContent);

const grouped = (number) => number.toLocaleString("en-US");
const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
const baseName = (path) => path.slice(path.lastIndexOf("/") + 1);
const hottestFirst = (a, b) => b.counts - a.counts;

const share = (part, whole) => percentage(whole ? (100 * part) / whole : 0);

function percentage(percent) {
  if (percent > 0 && percent < 0.05) return "<0.1%";
  return `${(percent < 100 ? Math.min(percent, 99.9) : 100).toFixed(1)}%`;
}

function sum(parts, ...classes) {
  const counts = ([fate]) => !classes.length || classes.includes(data.fates[fate].class);
  return parts.filter(counts).reduce((total, [, counts]) => total + counts, 0);
}
const appliedOf = (parts) => sum(parts, "applied", "recovered");

function mergedParts(items) {
  const totals = data.fates.map((_, fate) => [fate, 0]);
  for (const item of items) for (const [fate, counts] of item.parts) totals[fate][1] += counts;
  return totals.filter(([, counts]) => counts);
}

const describeParts = (parts) =>
  parts.map(([fate, counts]) => `${share(counts, sum(parts))} ${data.fates[fate].title}`);

const allParts = data.fates.map((fate, index) => [index, fate.counts]);
const total = sum(allParts);
const isWell = total > 0 && data.fates.every((fate) => fate.class !== "fixable" || fate.minor);

const functions = data.functions.map((item, index) => ({
  ...item,
  index,
  counts: sum(item.parts),
  fixable: sum(item.parts, "fixable"),
  file: item.source?.file ?? item.module ?? "",
}));

const colours = data.fates.map((fate) => {
  const shades = { fixable: 4, normal: 2 }[fate.class];
  const rank = data.fates.filter((other) => other.class === fate.class).indexOf(fate);
  return shades ? `var(--${fate.class}-${rank % shades})` : `var(--${fate.class})`;
});

function gradient(parts, direction) {
  const whole = sum(parts);
  let reached = 0;
  const stops = parts.map(([fate, counts]) => {
    const from = reached;
    reached += (100 * counts) / whole;
    return `${colours[fate]} ${from}% ${reached}%`;
  });
  return whole ? `linear-gradient(to ${direction}, ${stops.join(", ")})` : "var(--rule)";
}

function bar(parts) {
  const title = describeParts(parts).join("\n") || "no counts";
  const node = element("div", { className: "bar", role: "img", title });
  node.style.background = gradient(parts, "right");
  return node;
}
