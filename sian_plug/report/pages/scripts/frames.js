// The frame that all Vega-Lite specs share; plots/charts.py says what a chart holds.
// Users' text reaches Vega only as data. As a literal, "constructor" would break its parser.

const LETTER = 7; // the pixels that a letter of a label takes
const LINE = 20; // and the pixels that a line of text takes

const clamp = (value, least, most) => Math.max(least, Math.min(value, most));
const longest = (labels) => LETTER * Math.max(0, ...labels.map((label) => label.length));

/** Make any axis linear. `at` gives a value's place on it. */
function straightened(axis) {
  const symlog = (value) => Math.sign(value) * Math.log1p(Math.abs(value) / axis.symlog);
  const at = (value) => (axis.is_log ? Math.log(value) : axis.symlog ? symlog(value) : value);
  return { ...axis, at, domain: axis.domain.map(at), ticks: axis.ticks.map(at) };
}

/** Blank the labels that would touch the next. Vega's own rule always leaves two. */
function thinned(axis, pixels) {
  const perUnit = pixels / (axis.domain[1] - axis.domain[0]),
    labels = [...axis.labels];
  let free = Infinity;
  // It starts at the end, so that the label of any missing value stays.
  for (const index of [...labels.keys()].reverse()) {
    const at = axis.ticks[index] * perUnit,
      half = longest([labels[index]]) / 2 + 5;
    if (at + half > free) labels[index] = "";
    else free = at - half;
  }
  return { ...axis, labels };
}

/** The parameters, and the part of an axis or a legend, that give its title and its labels. */
function labelled(name, { title, ticks, labels }) {
  const params = [
    { name: `${name}Title`, value: title },
    { name: `${name}Ticks`, value: ticks },
    { name: `${name}Labels`, value: labels },
  ];
  const guide = {
    title: title ? { signal: `${name}Title` } : null,
    values: ticks,
    labelExpr: `${name}Labels[indexof(${name}Ticks, datum.value)]`,
  };
  return [params, guide];
}

/** A spec with two linear scales. Labels stand at whole numbers, and run downwards on the left. */
function framed(across, up, width, height, layer) {
  const isSteep = across.is_labelled && !fitsAcross(across, width);
  const room = width - Math.min(longest(up.labels), 0.45 * width) - longest(across.labels) / 2 - 40;
  const own = {
    x: {
      labelAngle: isSteep ? -90 : 0,
      labelOverlap: false,
      labelLimit: 150,
      titleLimit: width - 20,
    },
    y: {
      labelOverlap: up.is_labelled ? false : "greedy",
      labelLimit: 0.45 * width,
      titleLimit: height + 60,
    },
  };
  const spec = { params: [], encoding: {}, layer: layer.filter((each) => each.data.values.length) };
  for (const [name, axis] of Object.entries({
    x: across.is_labelled ? across : thinned(across, room),
    y: up,
  })) {
    const [params, ticks] = labelled(name, axis);
    const scale = {
      domain: axis.domain,
      nice: false,
      zero: false,
      padding: 0,
      reverse: name === "y" && !!axis.is_labelled,
    };
    const look = { grid: !!axis.hasGrid, ticks: !axis.is_labelled };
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
    labelColor: "currentColor",
    titleColor: "currentColor",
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
