// The controls of a model's page: the index of terms, the filter, and the choice of a class.

const table = document.querySelector("#index table");
const entries = data.terms.map((term, index) => ({
  term,
  row: table.tBodies[0].rows[index],
  card: document.getElementById(`term-${index + 1}`),
}));
for (const { card, term } of entries) if (term.effect) showTerm(card, term);

const sortKeys = {
  name: ({ row }) => row.cells[0].textContent,
  importance: ({ term }) => term.importances[output].share,
  evidence: ({ term }) => term.doubt,
};

function sortIndex() {
  const heading = table.querySelector("th[aria-sort]"),
    key = sortKeys[heading.dataset.key];
  const compare = (a, b) =>
    typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : a - b;
  const sign = heading.ariaSort === "ascending" ? 1 : -1;
  table.tBodies[0].append(
    ...[...entries].sort((a, b) => sign * compare(key(a), key(b))).map(({ row }) => row),
  );
}

for (const heading of table.querySelectorAll("th[data-key]")) {
  heading.querySelector("button").addEventListener("click", () => {
    const isDescending = heading.ariaSort
      ? heading.ariaSort === "ascending"
      : heading.dataset.key === "importance";
    table.querySelector("th[aria-sort]").ariaSort = null;
    heading.ariaSort = isDescending ? "descending" : "ascending";
    sortIndex();
  });
}

const filter = document.getElementById("feature");

function applyFilter() {
  for (const { term, row, card } of entries) {
    row.hidden = card.hidden = filter.value !== "" && !term.features.includes(Number(filter.value));
  }
}

function showImportances() {
  const largest = Math.max(...entries.map(sortKeys.importance)) || 1;
  for (const { term, row, card } of entries) {
    const { share, text } = term.importances[output];
    for (const each of [row, card]) each.querySelector(".importance").textContent = text;
    row.querySelector(".bar").style.width = `${(100 * share) / largest}%`;
  }
  sortIndex();
}

/** The browser scrolls to a card that is in view, and after Back to where the reader was. */
function openTarget() {
  const card = entries.find((each) => `#${each.card.id}` === location.hash)?.card;
  if (!card || (card.open && !card.hidden)) return;
  if (card.hidden) {
    filter.value = "";
    applyFilter();
  }
  card.open = true;
  card.scrollIntoView();
}

filter.addEventListener("change", applyFilter);
addEventListener("hashchange", openTarget);
// A link to the term that is in the address already changes no hash.
addEventListener(
  "click",
  (event) => event.target.closest("a")?.hash === location.hash && openTarget(),
);
document.getElementById("class")?.addEventListener("change", (event) => {
  output = Number(event.target.value);
  for (const each of document.querySelectorAll("[data-class]"))
    each.hidden = Number(each.dataset.class) !== output;
  showImportances();
  [...painters.keys()].forEach(repaint);
});
showImportances();
openTarget();
