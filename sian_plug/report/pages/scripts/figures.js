// Draws the figures, each when it is needed. Users' text reaches the page only as text nodes.

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const SIGNS = { line: "━", dashed: "╍", bars: "■", rings: "◯" };
const DOTS = {
  circle: "●",
  square: "■",
  diamond: "◆",
  "triangle-up": "▲",
  "triangle-down": "▼",
  cross: "✚",
};

function keyOf({ key, key_title }) {
  const items = key.map(({ name, mark, colour, shape }) => {
    const look = { className: "sample", ariaHidden: "true", style: `color: ${colour}` };
    return element("span", {}, element("span", look, SIGNS[mark] ?? DOTS[shape]), name);
  });
  return element(
    "div",
    { className: "key" },
    key_title && element("span", {}, `${key_title}:`),
    ...items,
  );
}

/** Fill a figure with a chart, its key and its caption. */
async function draw(figure, chart, panel = 0) {
  const plot = element("div", { className: "plot" });
  const { spec, grid, along } = (chart.colour ? mapSpec : seriesSpec)(
    chart,
    panel,
    figure.clientWidth,
  );
  figure.replaceChildren(
    chart.title && element("h4", {}, chart.title, element("span", {}, chart.panels[panel] ?? "")),
    chart.key.length ? keyOf(chart) : "",
    element("div", { className: "scroll" }, plot),
    element("figcaption", { className: "quiet" }, chart.caption.join(" ")),
  );
  figure.ariaBusy = "true";
  // With `ast`, Vega interprets its expressions, so the page needs no `eval`.
  const { view } = await window.vegaEmbed(plot, spec, {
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
  // Vega refers to a gradient by the page's whole address, which a choice of class changes.
  for (const each of plot.querySelectorAll("[fill^=url]")) {
    each.setAttribute("fill", each.getAttribute("fill").replace(/\(.*#/, "(#"));
  }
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
  requestAnimationFrame(() => {
    for (const { target } of entries) {
      if (target.clientWidth && target.clientWidth !== Number(target.dataset.width))
        repaint(target);
    }
  });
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
