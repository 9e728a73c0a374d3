// The controls of a model's page: the cards, their index, the filter, and the choice of a class.

const table = document.querySelector("#index table");
const entries = data.cards.map((card, index) => ({
  ...card,
  row: table.tBodies[0].rows[index],
  details: document.getElementById(card.id),
}));

/** Fill a triple's controls, and return a function that gives the charts and panels they ask for. */
function choiceOf({ details, outputs }, onChange) {
  const [feature, value] = details.querySelectorAll(".panels select");
  if (!feature) return () => [outputs[output].arrangements[0], [0]];
  const arrangement = () => outputs[output].arrangements[feature.selectedIndex];
  function offerValues() {
    const { values, start } = arrangement();
    const every = start == null ? [new Option(value.dataset.every, "")] : [];
    value.replaceChildren(...every, ...values.map((text, index) => new Option(text, index)));
    value.value = start ?? "";
  }
  feature.append(...outputs[0].arrangements.map((each) => new Option(each.feature)));
  feature.selectedIndex = 2;
  offerValues();
  feature.addEventListener("change", offerValues);
  for (const control of [feature, value]) control.addEventListener("change", onChange);
  return () => [
    arrangement(),
    value.value ? [Number(value.value)] : [...arrangement().values.keys()],
  ];
}

for (const entry of entries.filter((each) => each.outputs)) {
  const host = entry.details.querySelector(".plots");
  const chosen = choiceOf(entry, () => repaint(host));
  show(host, () => {
    const [{ charts }, panels] = chosen();
    const rows = panels.map((panel) =>
      charts
        .filter((chart) => chart.panels[panel] !== "")
        .map((chart) => [element("figure"), chart, panel]),
    );
    host.style.minHeight = `${host.offsetHeight}px`; // so that the page doesn't jump meanwhile
    host.replaceChildren(
      ...rows.map((row) => element("div", { className: "row" }, ...row.map(([figure]) => figure))),
      ...entry.outputs[output].sentences.map((text) =>
        element("p", { className: "extremes" }, text),
      ),
    );
    Promise.all(rows.flat().map((each) => draw(...each))).then(() => host.removeAttribute("style"));
  });
}

const sortKeys = {
  name: ({ row }) => row.cells[0].textContent,
  share: ({ shares }) => shares[output].value,
  evidence: ({ doubt }) => doubt,
};

function sorted(name, isAscending) {
  const compare = (a, b) =>
    typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : a - b;
  return entries.toSorted(
    (a, b) => (isAscending ? 1 : -1) * compare(...[a, b].map(sortKeys[name])),
  );
}

function sortIndex() {
  const { dataset, ariaSort } = table.querySelector("th[aria-sort]");
  table.tBodies[0].append(...sorted(dataset.key, ariaSort === "ascending").map(({ row }) => row));
}

for (const heading of table.querySelectorAll("th[data-key]")) {
  heading.querySelector("button").addEventListener("click", () => {
    const isDescending = heading.ariaSort
      ? heading.ariaSort === "ascending"
      : heading.dataset.key === "share";
    table.querySelector("th[aria-sort]").ariaSort = null;
    heading.ariaSort = isDescending ? "descending" : "ascending";
    sortIndex();
  });
}

const [filter, classes] = ["feature", "class"].map((id) => document.getElementById(id));

function applyFilter() {
  for (const { features, row, details } of entries) {
    row.hidden = details.hidden = filter.value !== "" && !features.includes(Number(filter.value));
  }
}

function applyClass() {
  output = classes?.selectedIndex ?? 0;
  for (const each of document.querySelectorAll("[data-class]"))
    each.hidden = Number(each.dataset.class) !== output;
  const largest = Math.max(...entries.map(({ shares }) => shares[output].bar)) || 1;
  for (const { id, shares, row } of entries) {
    for (const each of document.querySelectorAll(`[data-share=${id}]`))
      each.textContent = shares[output].text;
    row.querySelector(".bar").style.width = `${(100 * shares[output].bar) / largest}%`;
  }
  const cards = document.getElementById("cards");
  for (const [rank, { details }] of sorted("share", false).entries()) {
    cards.append(details);
    details.open = rank < Number(cards.dataset.open) || details.matches(":target");
  }
  sortIndex();
  for (const host of painters.keys()) repaint(host);
}

/** The address holds the class and the filter by their names, so that a link shows the same. */
function remember(select) {
  const address = new URL(location);
  if (select.selectedIndex) address.searchParams.set(select.id, select.selectedOptions[0].text);
  else address.searchParams.delete(select.id);
  history.replaceState(null, "", address);
}

function recall() {
  for (const select of [filter, classes].filter(Boolean)) {
    const name = new URL(location).searchParams.get(select.id);
    select.selectedIndex = Math.max(
      [...select.options].findIndex((each) => each.text === name),
      0,
    );
  }
  applyFilter();
}

/** The browser scrolls to a card that is in view, and after Back to where the reader was. */
function openTarget(isNew) {
  const details = entries.find(({ id }) => `#${id}` === location.hash)?.details;
  if (!details || (details.open && !details.hidden && !isNew)) return;
  if (details.hidden) {
    filter.value = "";
    filter.dispatchEvent(new Event("change"));
  }
  details.open = true;
  details.scrollIntoView();
}

filter.addEventListener("change", applyFilter);
classes?.addEventListener("change", applyClass);
for (const select of [filter, classes]) select?.addEventListener("change", () => remember(select));
addEventListener("popstate", () => {
  recall();
  if (classes && classes.selectedIndex !== output) classes.dispatchEvent(new Event("change"));
});
addEventListener("hashchange", () => openTarget(false));
// A link to the term that is in the address already changes no hash.
addEventListener(
  "click",
  (event) => event.target.closest("a")?.hash === location.hash && openTarget(false),
);
recall();
applyClass();
openTarget(true);
