// The look and the axes that all Vega-Lite specs share; report/charts.py says what a chart holds.
// Users' text reaches Vega only as data and as titles.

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
