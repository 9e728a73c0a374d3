// The spec of a heat map, and the grid of its cells that can be read.

/** The `cells` are rows of boxes. Any `veil` of finer boxes greys out where no rows lie. */
function mapSpec(chart, width) {
  const { colour } = chart,
    cells = chart.cells.flat().filter((cell) => cell.value != null);
  const [params, ticks] = labelled("colour", colour);
  const scale = { domain: colour.domain, clamp: true, nice: false, zero: false, ...colour.scale };
  const legend = {
    ...ticks,
    title: colour.title,
    orient: "top",
    gradientLength: Math.min(240, width - 130),
    gradientThickness: 10,
  };
  const boxOf = ({ x: [x, x2], y: [y, y2], value, solid = 1 }) => ({
    x,
    x2,
    y,
    y2,
    value,
    opacity: FAINT / 2 + (1 - FAINT / 2) * solid,
  });
  const boxes = {
    x2: { field: "x2" },
    y2: { field: "y2" },
    opacity: { field: "opacity", type: "quantitative", scale: null },
  };
  const middle = ([from, to]) => (from + to) / 2;
  const layers = [
    {
      mark: { type: "rect", clip: true },
      data: { values: cells.map(boxOf) },
      encoding: { ...boxes, color: { field: "value", type: "quantitative", scale, legend } },
    },
    {
      mark: { type: "rect", clip: true, color: NO_ROWS },
      data: {
        values: (chart.veil ?? []).map(boxOf).map((box) => ({ ...box, opacity: 1 - box.opacity })),
      },
      encoding: boxes,
    },
    {
      mark: { type: "circle", size: 4, color: INK, opacity: 0.55 },
      data: {
        values: cells
          .filter((cell) => cell.isDotted)
          .map((cell) => ({ x: middle(cell.x), y: middle(cell.y) })),
      },
    },
  ];
  const height = chart.y.isLabelled ? Math.max(chart.y.labels.length * 16, 160) : 240;
  const least = chart.x.isLabelled
    ? 12 * chart.x.labels.length + Math.min(longest(chart.y.labels), 0.45 * width) + 24
    : 0;
  const spec = framed(chart.x, chart.y, Math.max(width, least), height, layers);
  spec.params.push(...params);
  spec.config.view.fill = chart.background ?? NO_ROWS;
  return { spec, grid: chart.y.isLabelled ? chart.cells : [...chart.cells].reverse(), along: "x" };
}
