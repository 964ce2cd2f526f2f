/**
 * Divides a rectangle among items, which are sorted by falling `counts`. Each strip takes items
 * for as long as that makes its cells more square. Returns [item, rectangle] pairs.
 */
function squarify(items, { x, y, width, height }) {
  const cells = [];
  let remaining = items.reduce((sum, item) => sum + item.counts, 0);
  let start = 0;
  while (start < items.length && width > 0 && height > 0) {
    const side = Math.min(width, height);
    const scale = (width * height) / remaining;
    const worstRatio = (sum, last) => {
      const square = ((sum * scale) / side) ** 2;
      return Math.max((items[start].counts * scale) / square, square / (last.counts * scale));
    };
    let end = start + 1;
    let sum = items[start].counts;
    while (
      end < items.length &&
      worstRatio(sum + items[end].counts, items[end]) <= worstRatio(sum, items[end - 1])
    ) {
      sum += items[end++].counts;
    }

    const thickness = (sum * scale) / side;
    const isColumn = width >= height;
    let along = 0;
    for (const item of items.slice(start, end)) {
      const length = (item.counts / sum) * side;
      cells.push([
        item,
        isColumn
          ? { x, y: y + along, width: thickness, height: length }
          : { x: x + along, y, width: length, height: thickness },
      ]);
      along += length;
    }
    if (isColumn) [x, width] = [x + thickness, width - thickness];
    else [y, height] = [y + thickness, height - thickness];
    remaining -= sum;
    start = end;
  }
  return cells;
}
