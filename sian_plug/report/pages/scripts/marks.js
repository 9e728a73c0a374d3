// Turns one panel of a chart into a Vega-Lite spec, and into the grid of points that can be read.

const LINE_MARK = { type: "line", invalid: "break-paths-filter-domains", strokeJoin: "round" };
// From the bottom up. Each has its look, and the channel that its size sets, with the usual value.
const MARKS = {
  bars: [{ type: "rect" }],
  band: [{ type: "area", orient: "vertical", fillOpacity: 0.18, invalid: LINE_MARK.invalid }],
  line: [LINE_MARK, "strokeWidth", 2],
  dashed: [{ ...LINE_MARK, strokeDash: [5, 4] }, "strokeWidth", 1.5],
  whiskers: [{ type: "rule" }, "strokeWidth", 1.3],
  dashes: [{ type: "point", shape: "stroke", strokeWidth: 2 }, "size", 220],
  rings: [{ type: "point", strokeWidth: 1.5 }, "size", 60],
  dots: [{ type: "point", filled: true }, "size", 45],
  text: [{ type: "text", align: { expr: "datum.align" }, fontSize: 12 }],
};
const PATHS = ["band", "line", "dashed"];

const given = (field, type = "nominal") => ({ field, type, scale: null });

function readoutAt(lines, ...index) {
  const written = (parts) => {
    const lacking = parts.find((part) => part.unit && valueAt(part.values, ...index) == null);
    if (lacking) return lacking.otherwise;
    const own = (part) => valueAt(part.unit ? part.values : part, ...index);
    return parts.map((part) => (part.unit ? amount(own(part), part) : own(part))).join("");
  };
  return () => lines.map(written).filter(Boolean);
}

/** Curves, bars and dots. Labels that don't fit side by side get a row each. */
function seriesSpec(chart, panel, width) {
  const isTurned = chart.in_rows || (chart.x.is_labelled && !fitsAcross(chart.x, width));
  const [x, y] = isTurned ? ["y", "x"] : ["x", "y"];
  const [along, up] = [chart.x, chart.y].map(straightened);
  const pixel = (axis) => (axis.domain[1] - axis.domain[0]) / (width - 70);

  const points = chart.series.map((series, path) =>
    series.x.map((place, i) => {
      const own = (name) => valueAt(series[name], i, panel);
      const [aside, onwards] = isTurned ? [0, series.nudge] : [series.nudge, 0];
      return {
        [x]: along.at(place) + aside * pixel(along),
        [y]: own("y") == null ? null : own("y") + onwards * pixel(up),
        [`${x}2`]: series.x_end && along.at(own("x_end")),
        [`${y}2`]: own("y_end"),
        ...Object.fromEntries(["colour", "opacity", "size", "texts"].map((n) => [n, own(n)])),
        path,
        shape: series.shape,
        align: series.nudge > 0 ? "left" : "right",
        readout: readoutAt(series.readout, i, panel),
      };
    }),
  );
  const layers = Object.entries(MARKS).map(([name, [look, sized, usual = 1]]) => {
    const values = points
      .filter((own, k) => chart.series[k].mark === name && own.some((point) => point[y] != null))
      .flat()
      .filter((point) => point[y] != null || PATHS.includes(name))
      .map(({ readout: _, ...point }) => ({ ...point, size: point.size * usual }));
    const ends = ["x2", "y2"].filter((end) => values.some((point) => point[end] != null));
    const encoding = {
      color: given("colour"),
      opacity: given("opacity", "quantitative"),
      ...Object.fromEntries(ends.map((field) => [field, { field }])),
      ...(sized && { [sized]: given("size", "quantitative") }),
      ...(PATHS.includes(name) && { detail: { field: "path" } }),
      ...(name === "dots" && { shape: given("shape") }),
      ...(name === "text" && { text: { field: "texts" } }),
    };
    const angle = name === "dashes" && isTurned ? { angle: 90 } : {};
    return { mark: { clip: true, ...look, ...angle }, data: { values }, encoding };
  });

  const height = isTurned ? along.labels.length * Math.max(LINE, 7 * chart.abreast) : 240;
  const axes = [along, { ...up, hasGrid: true }];
  const boxed = (point) => ({
    readout: point.readout,
    [x]: [point[x], point[`${x}2`] ?? point[x]],
    [y]: Array(2).fill(clamp(point[y], ...up.domain)),
  });
  const grid = points
    .filter((_, k) => chart.series[k].readout.length)
    .map((own) => own.filter((point) => point[y] != null).map(boxed))
    .filter((own) => own.length);
  return {
    spec: framed(...(isTurned ? axes.reverse() : axes), width, height, layers),
    grid,
    along: x,
  };
}

function mapSpec(chart, panel, width) {
  const [across, up] = [chart.x, chart.y].map(straightened);
  const [grid, ...veils] = chart.cells.map((cells) =>
    cells.y.map((y, j) =>
      cells.x.map((x, i) => ({
        x: x.map(across.at),
        y: y.map(up.at),
        value: valueAt(cells.values, i, j, panel),
        opacity: valueAt(cells.opacity, i, j, panel),
        isHatched: valueAt(cells.is_hatched, i, j, panel),
        link: valueAt(cells.links, i, j, panel),
        readout: readoutAt(cells.readout, i, j, panel),
      })),
    ),
  );
  const layer = (cells, look, encoding) => ({
    mark: { type: "rect", clip: true, ...look },
    data: {
      values: cells.map(({ x: [x, x2], y: [y, y2], value, opacity }) => ({
        x,
        x2,
        y,
        y2,
        value,
        opacity,
      })),
    },
    encoding: {
      x2: { field: "x2" },
      y2: { field: "y2" },
      opacity: given("opacity", "quantitative"),
      ...encoding,
    },
  });
  const { colour, ramp } = chart;
  const [[low, high], [params, ticks]] = [colour.domain, labelled("colour", colour)];
  const domain = ramp.map((_, k) => low + ((high - low) * k) / (ramp.length - 1));
  const color = {
    field: "value",
    type: "quantitative",
    scale: {
      type: "linear",
      domain,
      range: ramp,
      interpolate: "rgb",
      clamp: true,
      nice: false,
      zero: false,
    },
    legend: {
      ...ticks,
      orient: "top",
      gradientLength: Math.min(240, width - 130),
      gradientThickness: 10,
    },
  };
  const cells = grid.flat();
  const layers = [
    layer(
      cells.filter((cell) => cell.value != null),
      {},
      { color },
    ),
    layer(
      veils.flat(2).filter((cell) => cell.opacity),
      { color: chart.background },
    ),
    layer(
      cells.filter((cell) => cell.isHatched),
      { fill: "url(#hatch)" },
    ),
  ];
  const height = up.is_labelled ? Math.max(up.labels.length * 16, 160) : 240;
  const least = 12 * across.labels.length + Math.min(longest(up.labels), 0.45 * width) + 24;
  const spec = framed(across, up, Math.max(width, across.is_labelled ? least : 0), height, layers);
  spec.params.push(...params);
  spec.config.view.fill = chart.background;
  return { spec, grid: up.is_labelled ? grid : grid.reverse(), along: "x" };
}
