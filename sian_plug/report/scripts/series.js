// The spec of a chart of series, and the grid of its points that can be read.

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
