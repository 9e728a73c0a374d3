// Makes a term's charts from its meshes, for the class and the panel that the reader has chosen.
// report/term_data.py says what a mesh holds.

const MOST_PANELS = 4; // that are shown together

const axisOf = (ruler) => ({ ...ruler.axis, domain: [ruler.cells[0][0], ruler.cells.at(-1)[1]] });
const indices = (ruler) => [...ruler.texts.keys()];
const flat = (mesh, place) =>
  place.reduce((index, own, k) => index * mesh.rulers[k].texts.length + own, 0);
const stated = (ruler, index) => `${ruler.axis.title} = ${ruler.texts[index]}`;
const counted = (rows) => (rows ? `${number(rows)} rows` : `fewer than ${data.fewestRows} rows`);

/** A number with the given significant digits. Whole digits are never rounded off. */
function number(value, digits = 4) {
  const size = Math.abs(value),
    whole = Math.ceil(Math.log10(size + 1));
  const notation = size && (size < 1e-6 || size >= 1e15) ? "scientific" : "standard";
  const maximumSignificantDigits = Math.min(
    notation === "standard" ? Math.max(digits, whole) : digits,
    15,
  );
  return (value + 0)
    .toLocaleString("en-US", { maximumSignificantDigits, notation })
    .replace(/^-/, "−");
}

function formatted(mesh, value) {
  const { digits } = mesh.outputs[output];
  if (mesh.unit === "ratio") return `×${number(Math.exp(value), digits)}`;
  if (mesh.unit === "share") return `${number(100 * value, digits)}%`;
  return (mesh.unit === "effect" && value > 0 ? "+" : "") + number(value, digits);
}

function meansAt(term, place) {
  const mesh = term.means,
    own = mesh.outputs[output],
    index = flat(mesh, place);
  const [value, predicted] = [own.values[index], own.predicted[index]];
  const lines =
    value == null
      ? []
      : [`observed: ${formatted(mesh, value)}`, `predicted: ${formatted(mesh, predicted)}`];
  const text = [
    mesh.rulers.map((ruler, k) => stated(ruler, place[k])).join(", "),
    ...lines,
    counted(mesh.rows[index]),
  ];
  return { value, predicted, text, size: Math.sqrt(mesh.rows[index] / mesh.mostRows) };
}

function effectAt(term, place) {
  const mesh = term.effect,
    own = mesh.outputs[output],
    index = flat(mesh, place);
  const [value, solid] = [own.values[index], mesh.solidity[index]];
  const [low, high] = [own.low?.[index], own.high?.[index]];
  const text = [
    mesh.rulers.map((ruler, k) => stated(ruler, place[k])).join(", "),
    `${mesh.verb} ${formatted(mesh, value)}`,
  ];
  if (low != null) text.push(`${data.band}: ${formatted(mesh, low)} to ${formatted(mesh, high)}`);
  if (term.means) {
    const { rulers, rows } = term.means,
      cell = place.map((each, k) => term.slots[k][each]);
    if (cell.includes(null)) text.push(counted(0));
    else {
      const wider = rulers.flatMap((ruler, k) =>
        ruler.texts[cell[k]] === mesh.rulers[k].texts[place[k]] ? [] : [stated(ruler, cell[k])],
      );
      text.push(
        counted(rows[flat(term.means, cell)]) + (wider.length ? ` with ${wider.join(", ")}` : ""),
      );
    }
  } else if (solid < 0.5) text.push("few rows lie here, or none");
  return { value, low, high, solid, text, isDotted: solid >= 0.5 && low <= 0 && high >= 0 };
}

/** The part of a mesh that one chart shows: all of it, or a triple at one value of a feature. */
function sliced(term, mesh, at, panel) {
  const [x, y] = mesh.rulers.filter((_, k) => k !== panel?.axis);
  const cell = (i, j) =>
    at(term, (y ? [i, j] : [i]).toSpliced(panel?.axis ?? 0, 0, ...(panel ? [panel.index] : [])));
  const where = panel ? ` where ${stated(mesh.rulers[panel.axis], panel.index)}` : "";
  const cuts = [x, y].flatMap((ruler) =>
    ruler?.note ? [`${ruler.axis.title}: ${ruler.note}.`] : [],
  );
  const own = mesh.outputs[output],
    names = y ? `${x.axis.title} and ${y.axis.title}` : x.axis.title;
  return {
    x,
    y,
    cell,
    where,
    own,
    cuts,
    isMap: y && !y.isFew,
    summary: `${own.scale.title}, by ${names}${where}. ${own.extremes}`,
  };
}

function mapOf({ x, y, cell, summary, where }, colour, field = "value") {
  const cells = indices(y).map((j) =>
    indices(x).map((i) => {
      const own = cell(i, j);
      return { ...own, value: own[field], x: x.cells[i], y: y.cells[j] };
    }),
  );
  return { x: axisOf(x), y: axisOf(y), cells, colour, summary, where };
}

/** A chart with `seriesOf` the points at each value of the second feature, if there is one. */
function curvesOf({ x, y, cell, own, summary, where }, seriesOf) {
  const looks = y ? indices(y) : [0],
    half = 0.4 / looks.length;
  const series = looks.flatMap((look) => {
    const points = indices(x).map((i) => {
      const isApart = x.axis.isLabelled || i >= x.known,
        found = cell(i, look);
      const shift = isApart
        ? (2 * look + 1 - looks.length) * half * (x.cells[i][1] - x.cells[i][0])
        : 0;
      return { ...found, x: x.positions[i] + shift, y: found.value, half, isApart };
    });
    return seriesOf(points).map((each) => ({ ...each, look }));
  });
  const key = y && {
    title: y.axis.title,
    entries: looks.map((look) => ({ name: y.texts[look], look })),
  };
  const strip = { bars: x.cells.map((ends, i) => [...ends, x.heights[i]]), spikes: x.spikes };
  return { x: axisOf(x), y: own.scale, series, key, strip, summary, where, hasShapes: true };
}

const silent = (point) => ({ ...point, text: null });

function meansCharts(term, panel, fine) {
  const slice = sliced(term, term.means, meansAt, panel);
  if (slice.isMap) {
    const colour = { ...slice.own.colour, scale: { scheme: "viridis" } };
    // An outer range is wide, and its rows may lie in a corner of the cell.
    const hasRanges =
      [slice.x, slice.y].some((ruler) => !ruler.isDiscrete) &&
      ![slice.x, slice.y].some((ruler) => ruler.axis.isLabelled);
    const veil = hasRanges ? fine.cells?.flat().filter((cell) => cell.solid < 1) : [];
    return [
      {
        ...mapOf(slice, colour),
        veil,
        title: "What happens: observed",
        caption: ["Grey: few rows or none.", ...slice.cuts].join(" "),
      },
      { ...mapOf(slice, colour, "predicted"), veil, title: "What happens: the whole model" },
    ];
  }
  const chart = curvesOf(slice, (points) => {
    const said = points.map((point) => ({ ...silent(point), y: point.predicted }));
    const joined = said.map((point) => (point.isApart ? { ...point, y: null } : point));
    const isAlone = (_, i) =>
      joined[i].y == null || (joined[i - 1]?.y == null && joined[i + 1]?.y == null);
    return [
      { marks: ["line"], points: joined },
      { marks: ["dashes"], points: said.filter(isAlone) },
      { marks: ["dots"], points: points.filter((point) => point.y != null) },
    ];
  });
  return [
    {
      ...chart,
      title: "What happens",
      caption: [
        "Dots: observed, larger for more rows. Lines: the whole model.",
        ...slice.cuts,
      ].join(" "),
    },
  ];
}

function effectChart(term, panel) {
  const slice = sliced(term, term.effect, effectAt, panel),
    { x, own } = slice;
  const title = "What this term adds",
    none = term.effect.unit === "ratio" ? "×1" : "zero";
  const captioned = (band) => [...(own.low ? [band] : []), ...slice.cuts].join(" ");
  if (slice.isMap) {
    const colour = { ...own.colour, scale: { scheme: "redblue", reverse: true } };
    return {
      ...mapOf(slice, colour),
      title,
      caption: captioned(`Dotted: the ${data.band} includes ${none}.`),
    };
  }
  const isSpike = (point) => x.spikes.some(([at]) => at === point.x);
  const chart = curvesOf(slice, (points) =>
    x.axis.isLabelled
      ? [{ marks: ["bars"], points }]
      : [
          { marks: [], points },
          { marks: ["band", "line"], points: points.filter((point) => !point.isApart).map(silent) },
          {
            marks: ["dots", "whiskers"],
            points: points.filter((point) => point.isApart || isSpike(point)).map(silent),
          },
        ],
  );
  const key = chart.key && {
    ...chart.key,
    entries: chart.key.entries.map((each) => ({
      ...each,
      mark: x.axis.isLabelled ? "bars" : "line",
    })),
  };
  const caption = captioned(`${x.axis.isLabelled ? "Whiskers" : "Shaded"}: the ${data.band}.`);
  return { ...chart, key, title, caption, rules: [[chart.x.domain[0], 0, chart.x.domain[1], 0]] };
}

/** The charts of one row of a card: what happens, if the model knows, and what the term adds. */
function chartsOf(term, panel) {
  const slot = panel && term.means && term.slots[panel.axis][panel.index];
  const hasMeans = term.means && (!panel || slot !== null);
  const effect = effectChart(term, panel);
  return [
    ...(hasMeans ? meansCharts(term, panel && { ...panel, index: slot }, effect) : []),
    effect,
  ];
}

/** Fill a triple's controls, and return a function that gives the panels which they ask for. */
function panelsOf(card, term, onChange) {
  const [feature, value] = card.querySelectorAll(".panels select"),
    { rulers } = term.effect;
  if (!feature) return () => [null];
  function offerValues() {
    const { texts } = rulers[feature.value],
      isFew = texts.length <= MOST_PANELS;
    value.replaceChildren(
      ...(isFew ? [new Option("each of its values", "")] : []),
      ...texts.map((text, index) => new Option(text, index)),
    );
    value.value = isFew ? "" : term.effect.outputs[output].strongest[feature.value];
  }
  feature.append(
    ...rulers.map((ruler, axis) => new Option(ruler.axis.title, axis, false, axis === 2)),
  );
  offerValues();
  feature.addEventListener("change", offerValues);
  for (const control of [feature, value]) control.addEventListener("change", onChange);
  return () =>
    (value.value ? [Number(value.value)] : indices(rulers[feature.value])).map((index) => ({
      axis: Number(feature.value),
      index,
    }));
}

function showTerm(card, term) {
  const host = card.querySelector(".plots"),
    panels = panelsOf(card, term, () => repaint(host));
  show(host, () => {
    const rows = panels().map((panel) =>
      chartsOf(term, panel).map((chart) => [element("figure"), chart]),
    );
    const extremes = [term.means, term.effect]
      .map((mesh) => mesh?.outputs[output].extremes)
      .filter(Boolean);
    host.style.minHeight = `${host.offsetHeight}px`; // so that the page doesn't jump meanwhile
    host.replaceChildren(
      ...rows.map((row) => element("div", { className: "row" }, ...row.map(([figure]) => figure))),
      ...extremes.map((text) => element("p", { className: "extremes" }, text)),
    );
    Promise.all(rows.flat().map((each) => draw(...each))).then(() => (host.style.minHeight = ""));
  });
}
