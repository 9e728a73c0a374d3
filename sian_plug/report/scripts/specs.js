// Turns a chart into a Vega-Lite spec, and a grid of the points that can be read.
// report/charts.py says what a chart holds. Users' text reaches Vega only as data and as titles.

// A palette that can be told apart with any colour vision (Okabe and Ito), as in plots/canvas.py.
const COLOURS = [
  "#0072b2",
  "#d55e00",
  "#009e73",
  "#cc79a7",
  "#e69f00",
  "#56b4e9",
  "#333333",
  "#8c6d31",
];
const SHAPES = {
  circle: "●",
  square: "■",
  diamond: "◆",
  "triangle-up": "▲",
  "triangle-down": "▼",
  cross: "✚",
};
const INK = "#1c2025",
  GREY = "#8a8f98",
  NO_ROWS = "#d5d7db";
const FAINT = 0.2; // the opacity where there are no rows
const STRIP = 0.14; // the height of the rows' histogram, as a share of the scale
const LETTER = 7,
  LINE = 20; // the pixels that a label takes along and across

const colourOf = (look) => (look == null ? GREY : COLOURS[look % COLOURS.length]);
const shapeOf = (look) => Object.keys(SHAPES)[(look ?? 0) % Object.keys(SHAPES).length];
const longest = (labels) => LETTER * Math.max(0, ...labels.map((label) => label.length));

/** An axis without the labels that would touch the next. Vega's own rule always leaves two. */
function thinned(axis, pixels) {
  const perUnit = pixels / (axis.domain[1] - axis.domain[0]),
    labels = [...axis.labels];
  let free = Infinity;
  for (const index of [...labels.keys()].reverse()) {
    // from the end, where any gap stands
    const at = axis.ticks[index] * perUnit,
      half = longest([labels[index]]) / 2 + 5;
    if (at + half > free) labels[index] = "";
    else free = at - half;
  }
  return { ...axis, labels };
}

/** The parameters, and the part of an axis or a legend, that put `labels` at `ticks`. */
function labelled(name, { ticks, labels }) {
  const params = [
    { name: `${name}Ticks`, value: ticks },
    { name: `${name}Labels`, value: labels },
  ];
  return [
    params,
    { values: ticks, labelExpr: `${name}Labels[indexof(${name}Ticks, datum.value)]` },
  ];
}

/** A spec with two linear scales. Labels stand at whole numbers, and run downwards on the left. */
function framed(across, up, width, height, layer) {
  const isSteep = across.isLabelled && !fitsAcross(across, width);
  const room = width - Math.min(longest(up.labels), 0.45 * width) - longest(across.labels) / 2 - 40;
  const own = {
    x: {
      labelAngle: isSteep ? -90 : 0,
      labelOverlap: false,
      labelLimit: 150,
      titleLimit: width - 20,
    },
    y: {
      labelOverlap: up.isLabelled ? false : "greedy",
      labelLimit: 0.45 * width,
      titleLimit: height + 60,
    },
  };
  const spec = { params: [], encoding: {}, layer: layer.filter((each) => each.data.values.length) };
  for (const [name, axis] of Object.entries({
    x: across.isLabelled ? across : thinned(across, room),
    y: up,
  })) {
    const [params, ticks] = labelled(name, axis);
    const scale = {
      domain: axis.domain,
      nice: false,
      zero: false,
      padding: 0,
      reverse: name === "y" && !!axis.isLabelled,
    };
    const look = { title: axis.title || null, grid: !!axis.hasGrid, ticks: !axis.isLabelled };
    spec.params.push(...params);
    spec.encoding[name] = {
      field: name,
      type: "quantitative",
      scale,
      axis: { ...ticks, ...look, ...own[name] },
    };
  }
  const text = {
    labelFontSize: 12,
    titleFontSize: 13,
    titleFontWeight: "normal",
    labelColor: INK,
    titleColor: INK,
  };
  const config = {
    font: "system-ui, sans-serif",
    aria: false,
    view: { stroke: null },
    axis: { ...text, gridColor: "#e8eaed", labelSeparation: 6, labelFlush: false, labelPadding: 4 },
    legend: { ...text, titleLimit: width - 80, labelOverlap: "greedy", labelSeparation: 8 },
  };
  return {
    ...spec,
    width,
    height,
    config,
    padding: 4,
    autosize: { type: "fit-x", contains: "padding" },
  };
}

const fitsAcross = (axis, width) => axis.labels.length * (longest(axis.labels) + 6) < width - 70;

/** Curves, bars and dots. Labels that don't fit side by side get a row each. */
function seriesSpec(chart, width) {
  const isTurned = chart.x.isLabelled && (chart.inRows || !fitsAcross(chart.x, width));
  const [x, y] = isTurned ? ["y", "x"] : ["x", "y"];
  const [low, high] = chart.y.domain,
    span = high - low;
  const foot = low - span * (chart.strip ? STRIP + 0.06 : 0.06);
  const scale = { ...chart.y, domain: [foot, high + 0.06 * span], hasGrid: true };

  const given = (field) => ({ field, type: "nominal", scale: null });
  const layer = (mark, rows, encoding = {}) => ({
    mark: { clip: true, ...mark },
    data: {
      values: rows.map(({ at, to, from, until, ...rest }) => ({
        [x]: at,
        [x + 2]: to,
        [y]: from,
        [y + 2]: until,
        ...rest,
      })),
    },
    encoding: { ...(rows.some((row) => row.colour) && { color: given("colour") }), ...encoding },
  });
  const ends = (...names) =>
    Object.fromEntries(names.map((name) => [name + 2, { field: name + 2 }]));
  const path = { detail: { field: "series" } },
    faded = { opacity: { ...given("opacity"), type: "quantitative" } };
  const marked = (mark) =>
    chart.series.flatMap(({ marks, look, points }, series) =>
      (marks.includes(mark) ? points : []).map(
        ({ x: at, y: from, low, high, half, solid = 1, size = 1, look: own = look }) => ({
          at,
          from,
          low,
          high,
          half,
          solid,
          series,
          size: 12 + 48 * size,
          colour: colourOf(own),
          shape: shapeOf(chart.hasShapes ? own : 0),
          opacity: FAINT + (1 - FAINT) * solid,
        }),
      ),
    );
  const known = (mark) => marked(mark).filter((row) => row.from != null);
  const banded = (mark) =>
    known(mark)
      .filter((row) => row.low != null)
      .map((row) => ({ ...row, from: row.low, until: row.high }));
  const line = {
    type: "line",
    invalid: "break-paths-filter-domains",
    strokeWidth: 2,
    strokeJoin: "round",
  };
  const top = foot + 0.9 * STRIP * span,
    { bars = [], spikes = [] } = chart.strip ?? {};
  const spiked = spikes.map(([at, text]) => ({ at, text, from: foot, until: top }));
  const isLeft = (row) => row.at < (chart.x.domain[0] + chart.x.domain[1]) / 2;
  const spikeText = (align, dx) => ({ type: "text", align, dx, dy: -8, fontSize: 12, color: INK });

  const layers = [
    layer(
      { type: "rect", color: "#d9dce0" },
      bars.map(([at, to, share]) => ({ at, to, from: foot, until: foot + share * (top - foot) })),
      ends(x, y),
    ),
    layer({ type: "rule", color: GREY, strokeWidth: 5, clip: false }, spiked, ends(y)),
    layer(spikeText("left", 7), spiked.filter(isLeft), { text: { field: "text" } }),
    layer(
      spikeText("right", -7),
      spiked.filter((row) => !isLeft(row)),
      { text: { field: "text" } },
    ),
    layer(
      { type: "rule", color: GREY },
      (chart.rules ?? []).map(([at, from, to, until]) => ({ at, from, to, until })),
      ends(x, y),
    ),
    layer({ type: "area", opacity: 0.18, orient: "vertical" }, banded("band"), {
      ...ends(y),
      ...path,
    }),
    layer(
      { type: "rect" },
      known("bars").map((row) => ({
        ...row,
        at: row.at - row.half,
        to: row.at + row.half,
        until: 0,
      })),
      { ...ends(x, y), ...faded },
    ),
    layer({ ...line, opacity: FAINT + 0.1 }, marked("line"), path),
    layer(
      line,
      marked("line").map((row) => (row.solid < 0.5 ? { ...row, from: null } : row)),
      path,
    ),
    layer({ ...line, strokeDash: [5, 4], strokeWidth: 1.5 }, marked("dashed"), path),
    layer({ type: "rule", strokeWidth: 1.5 }, banded("whiskers"), ends(y)),
    layer(
      { type: "rule" },
      banded("bars").map((row) => ({ ...row, colour: INK })),
      ends(y),
    ),
    layer(
      {
        type: "point",
        shape: "stroke",
        angle: isTurned ? 90 : 0,
        size: 260,
        strokeWidth: 2,
        opacity: 1,
      },
      known("dashes"),
    ),
    layer({ type: "point", filled: true }, known("dots"), {
      shape: given("shape"),
      size: { ...given("size"), type: "quantitative" },
      ...faded,
    }),
    layer(
      { type: "point", size: 260, strokeWidth: 1.5, opacity: 1 },
      known("rings").map((row) => ({ ...row, colour: INK })),
    ),
  ];
  const abreast = Math.max(
    1,
    ...chart.series.flatMap(({ points }) => points.map(({ half }) => (half ? 0.4 / half : 1))),
  );
  const height = isTurned ? chart.x.labels.length * Math.max(LINE, 7 * abreast) : 240;
  const spec = framed(...(isTurned ? [scale, chart.x] : [chart.x, scale]), width, height, layers);
  const readable = chart.series
    .map(({ points }) => points.filter((point) => point.text))
    .filter((points) => points.length);
  const boxed = (point) => ({
    ...point,
    [x]: [point.x, point.x],
    [y]: Array(2).fill(Math.min(Math.max(point.y, foot), high + 0.06 * span)),
  });
  return { spec, grid: readable.map((points) => points.map(boxed)), along: x };
}

/** A heat map, whose `cells` are rows of boxes. Any `veil` of finer boxes greys out where no rows lie. */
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
