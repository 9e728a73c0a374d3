// Draws the figures, each when it is needed. Users' text reaches the page only as text nodes.

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function keyOf({ title, entries }, hasShapes) {
  const sample = ({ look, mark }) => {
    const sign =
      { line: "━", dashed: "╍", dashes: "━", bars: "■", rings: "◯" }[mark] ??
      SHAPES[shapeOf(hasShapes ? look : 0)];
    return element(
      "span",
      {
        className: "sample",
        ariaHidden: "true",
        style: `color: ${mark === "rings" ? INK : colourOf(look)}`,
      },
      sign,
    );
  };
  const items = entries.map((entry) => element("span", {}, sample(entry), entry.name));
  return element(
    "div",
    { className: "key" },
    ...(title ? [element("span", {}, `${title}:`)] : []),
    ...items,
  );
}

/** Fill a figure with a chart, its key and its caption. */
async function draw(figure, chart) {
  const plot = element("div", { className: "plot" });
  const { spec, grid, along } = (chart.cells ? mapSpec : seriesSpec)(chart, figure.clientWidth);
  figure.replaceChildren(
    ...(chart.title
      ? [element("h4", {}, chart.title, element("span", {}, chart.where ?? ""))]
      : []),
    ...(chart.key ? [keyOf(chart.key, chart.hasShapes)] : []),
    element("div", { className: "scroll" }, plot),
    element("figcaption", { className: "quiet" }, chart.caption ?? ""),
  );
  figure.ariaBusy = "true";
  // With `ast`, Vega interprets its expressions, so the page needs no `eval`.
  const { view } = await vegaEmbed(plot, spec, {
    mode: "vega-lite",
    renderer: "svg",
    ast: true,
    actions: false,
    tooltip: false,
    hover: false,
    defaultStyle: false,
  });
  const [left, top] = view.origin().map((each) => each + spec.padding);
  const [across, up] = ["x", "y"].map((name) => view.scale(name));
  const placed = (point) => ({
    ...point,
    x: point.x.map((each) => left + across(each)),
    y: point.y.map((each) => top + up(each)),
  });
  makeReadable(
    plot,
    grid.map((points) => points.map(placed)),
    along,
    spec.width,
  );
  view.finalize();
  Object.assign(plot, {
    tabIndex: 0,
    role: "application",
    ariaRoleDescription: "plot",
    ariaLabel: `${chart.summary} The arrow keys read its values.`,
  });
  plot.querySelector("svg").ariaHidden = "true";
  figure.ariaBusy = "false";
}

// A chart is drawn when it comes near the window, and again when its width or its content changes.
const painters = new Map(),
  stale = new Set(),
  near = new Set();

function paint(host) {
  if (host.checkVisibility?.() !== false && host.clientWidth && stale.delete(host)) {
    host.dataset.width = host.clientWidth;
    painters.get(host)();
  }
}

function repaint(host) {
  stale.add(host);
  if (near.has(host)) paint(host);
}

const approaching = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries)
      near[isIntersecting ? "add" : "delete"](target);
    near.forEach(paint);
  },
  { rootMargin: "600px" },
);

const resizing = new ResizeObserver((entries) => {
  const changed = entries.filter(
    ({ target }) => target.clientWidth && target.clientWidth !== Number(target.dataset.width),
  );
  requestAnimationFrame(() =>
    changed.forEach(
      ({ target }) => target.clientWidth !== Number(target.dataset.width) && repaint(target),
    ),
  );
});

function show(host, painter) {
  painters.set(host, painter);
  stale.add(host);
  approaching.observe(host);
  resizing.observe(host);
}

let output = 0; // the class that is shown

for (const figure of document.querySelectorAll("figure[data-chart]")) {
  const charts = data.charts[figure.dataset.chart]; // one, or one for each class
  show(figure, () => draw(figure, charts[output] ?? charts[0]));
}

document.body.dataset.ready = "";

// Paper gets every chart, also those of closed cards, drawn for its own width.
addEventListener("beforeprint", () => {
  const closed = [...document.querySelectorAll("details:not([open])")];
  function setPaper(isPaper) {
    document.body.classList.toggle("paper", isPaper);
    for (const each of closed) each.open = isPaper;
  }
  setPaper(true);
  for (const host of painters.keys()) {
    stale.add(host);
    paint(host);
  }
  addEventListener("afterprint", () => setPaper(false), { once: true });
});
