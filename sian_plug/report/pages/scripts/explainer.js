// Works out the prediction of the row that the reader sets; report/model/explainer.py gives the numbers.

const { explainer } = data;
const why = document.getElementById("why");
const part = (name) => why.querySelector(`[name=${name}]`);
const controls = new Map(
  explainer.controls.map((each) => [
    each.feature,
    { ...each, input: part(`feature-${each.feature}`) },
  ]),
);
const MOST_STEPS = 10;

const encoded = (feature, value) =>
  value === "" ? (controls.get(feature).fill ?? NaN) : Number(value);
const textOf = (input) => input.selectedOptions?.[0].text ?? (input.value || input.placeholder);

/** The slots that a value falls in, each with its share, as `Axis.locate` finds them in Python. */
function slotsOf({ knots, is_category }, value) {
  if (is_category || Number.isNaN(value))
    return [[knots.includes(value) ? knots.indexOf(value) : knots.length, 1]];
  const below = knots.findLastIndex((knot) => knot <= value);
  if (below < 0 || below === knots.length - 1) return [[Math.max(below, 0), 1]];
  const beyond = (value - knots[below]) / (knots[below + 1] - knots[below]);
  return [
    [below, 1 - beyond],
    [below + 1, beyond],
  ];
}

function evaluated({ grid, values }, row, ...last) {
  let corners = [[[], 1]];
  for (const [k, axis] of grid.axes.entries()) {
    const slots = slotsOf(axis, row.get(grid.term[k]));
    corners = corners.flatMap(([index, share]) =>
      slots.map(([slot, own]) => [[...index, slot], share * own]),
    );
  }
  return sum(corners.map(([index, share]) => share * valueAt(values, ...index, ...last)));
}

/** Among several classes, it is the log odds of the chosen one against all the others. */
function linkOf(links) {
  if (links.length === 1) return links[0];
  return -Math.log(sum(links.toSpliced(output, 1).map((each) => Math.exp(each - links[output]))));
}

function meanOf(link) {
  if (explainer.link === "identity") return link;
  return explainer.link === "log" ? Math.exp(link) : 1 / (1 + Math.exp(-link));
}

/** The steps of a row for the chosen class, its link, and its prediction for one unit. */
function explained(row) {
  const example = explainer.examples?.[part("example").selectedIndex];
  const parts = explainer.intercept.map((_, k) =>
    explainer.steps.map(({ tables }, step) =>
      example
        ? valueAt(example.parts, step, k)
        : sum(tables.map((each) => evaluated(each, row, k))),
    ),
  );
  const links = parts.map((own, k) => explainer.intercept[k] + explainer.rest[k] + sum(own));
  const steps = explainer.steps.map(({ features, density }, step) => ({
    features,
    size: parts[output][step],
    isSparse: density && evaluated(density, row) < 1,
  }));
  return { steps, link: linkOf(links), mean: meanOf(linkOf(links)) };
}

/** Fill a table from its template. Each line has its `texts`, and a bar `from` and `to`. */
function fillBars(name, lines) {
  const ends = lines.flatMap(({ from, to }) => [from, to]);
  const [low, span] = [Math.min(...ends), Math.max(...ends) - Math.min(...ends) || 1];
  const rows = lines.map(({ texts, from, to, isSparse }) => {
    const row = part(name).querySelector("template").content.firstElementChild.cloneNode(true);
    for (const [k, cell] of row.querySelectorAll("bdi").entries()) cell.textContent = texts[k];
    row.querySelector(".sparse").hidden = !isSparse;
    const bar = row.querySelector(".bar");
    bar.classList.add(to > from ? "raises" : "lowers");
    bar.style.marginLeft = `${(100 * (Math.min(from, to) - low)) / span}%`;
    bar.style.width = `${(100 * Math.abs(to - from)) / span}%`;
    return row;
  });
  part(name).tBodies[0].replaceChildren(...rows);
}

function showWaterfall({ steps }) {
  const stated = (feature) =>
    `${controls.get(feature).name} = ${textOf(controls.get(feature).input)}`;
  const ranked = steps.toSorted((a, b) => Math.abs(b.size) - Math.abs(a.size));
  const rest = explainer.rest[output] + sum(ranked.splice(MOST_STEPS).map(({ size }) => size));
  let to = 0;
  const lines = [...ranked, ...(Math.abs(rest) > 1e-9 ? [{ size: rest }] : [])].map((step) => {
    const [from, name] = [
      to,
      step.features?.map(stated).join(", ") ?? part("waterfall").dataset.rest,
    ];
    to += step.size;
    return { ...step, from, to, texts: [name, amount(step.size, explainer.step)] };
  });
  fillBars("waterfall", lines);
  part("start").textContent = amount(meanOf(linkOf(explainer.intercept)), explainer.outcome);
}

function showOutcome({ link, mean }) {
  const { spread, outcome } = explainer;
  const predicted = mean * Number(part("exposure")?.value || 1);
  part("unit").textContent = amount(mean, outcome);
  part("prediction").textContent = amount(predicted, outcome);
  for (const each of why.querySelectorAll("[data-hazard]")) {
    each.textContent = amount(Math.exp(-each.dataset.hazard * Math.exp(link)), {
      unit: "share",
      digits: 3,
    });
  }
  for (const [k, ends] of (spread?.ends ?? []).entries()) {
    const own = sum(
      slotsOf({ knots: spread.predictions }, predicted).map(([slot, share]) => share * ends[slot]),
    );
    const end = spread.is_ratio ? predicted * own : predicted + own;
    part(["low", "high"][k]).textContent = amount(
      spread.is_positive ? Math.max(end, 0) : end,
      outcome,
    );
  }
}

function showChange(row) {
  const feature = Number(part("changed").value);
  const by = part("by").value === "" ? null : controls.get(Number(part("by").value));
  const lines = (by?.subgroups ?? [[]]).map(([value, text]) => {
    const [before, after] = ["from", "to"].map((end) => {
      const own = new Map(row).set(feature, encoded(feature, part(end).value));
      return explained(by ? own.set(by.feature, encoded(by.feature, value)) : own);
    });
    const to = after.link - before.link;
    const means = [before, after].map(({ mean }) => amount(mean, explainer.outcome));
    const isSparse = [...before.steps, ...after.steps].some(
      (each) => each.isSparse && each.features.includes(feature),
    );
    const name = by ? `${by.name} = ${text}` : part("by").selectedOptions[0].text;
    return { from: 0, to, isSparse, texts: [name, ...means, amount(to, explainer.effect)] };
  });
  fillBars("subgroups", lines);
}

/** Give the two ends of the change their feature's own kind of control. */
function offerChange() {
  const { input, subgroups, partners } = controls.get(Number(part("changed").value));
  for (const [name, [value]] of Object.entries({ from: subgroups[0], to: subgroups.at(-1) })) {
    part(name).replaceWith(Object.assign(input.cloneNode(true), { name, value }));
  }
  const options = partners.map((each) => new Option(controls.get(each).name, each));
  part("by").replaceChildren(...options, part("by").lastElementChild);
  part("by").selectedIndex = 0;
}

function explain(event) {
  const example = explainer.examples?.[part("example").selectedIndex];
  if (example)
    for (const [k, { input }] of [...controls.values()].entries()) input.value = example.values[k];
  else if (!event || event.target === part("changed")) offerChange();
  const row = new Map(
    [...controls].map(([feature, { input }]) => [feature, encoded(feature, input.value)]),
  );
  const found = explained(row);
  showOutcome(found);
  showWaterfall(found);
  if (!example) showChange(row);
}

why.addEventListener("input", explain);
part("reset")?.addEventListener("click", (event) => {
  for (const { input, value } of controls.values()) input.value = value;
  explain(event);
});
document.getElementById("class")?.addEventListener("change", explain);
explain();
