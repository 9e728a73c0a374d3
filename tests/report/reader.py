"""Uses a page as a reader does: by its links, its controls, the mouse and the keys."""

import re

LAPTOP, PHONE = 1280, 375
# Pairs of tick labels that overlap, and the size of the smallest text.
CROWDING = """(plots) => {
  let collisions = [], smallest = Infinity;
  for (const plot of plots) {
    const texts = [...plot.querySelectorAll("svg text:not([opacity='0'])")];
    const scale = plot.querySelector("svg").getScreenCTM().a;
    const sizes = texts.map((each) => scale * parseFloat(each.getAttribute("font-size")));
    smallest = Math.min(smallest, ...sizes);
    const labels = texts.filter((each) => each.closest(".role-axis-label, .role-legend-label"));
    for (const [index, one] of labels.entries()) for (const other of labels.slice(index + 1)) {
      const a = one.getBoundingClientRect(), b = other.getBoundingClientRect();
      const across = Math.min(a.right, b.right) - Math.max(a.left, b.left);
      const up = Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top);
      if (across > 3 && up > 3) collisions.push([one.textContent, other.textContent]);
    }
  }
  return [collisions, smallest];
}"""
WALK = """(plot, [along, aside]) => {
  const back = { ArrowRight: "ArrowLeft", ArrowDown: "ArrowUp" };
  const read = () => [...document.querySelectorAll("#readout div")].map((each) => each.textContent);
  const state = () => read() + plot.querySelector(".marker").style.cssText;
  const moves = (key) => {
    const before = state();
    plot.dispatchEvent(new KeyboardEvent("keydown", { key }));
    return state() !== before;
  };
  const all = [];
  while (moves(back[aside]));
  do {
    while (moves(back[along]));
    do all.push(read()); while (moves(along));
  } while (moves(aside));
  return all;
}"""
TWO_FRAMES = "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def numbers(text):
    found = re.findall(r"[−+-]?\d[\d,]*\.?\d*(?:[eE]-?\d+)?%?", text)
    plain = [each.replace("−", "-").replace(",", "") for each in found]
    return [float(each[:-1]) / 100 if each.endswith("%") else float(each) for each in plain]


def share_in(text):
    return 0 if text.endswith("<0.1%") else numbers(text)[0]


def tops(marks):
    return marks.evaluate_all("(all) => all.map((each) => each.getBoundingClientRect().top)")


class Reading:
    """What the page says about one point."""

    def __init__(self, lines):
        self.lines = lines

    @property
    def place(self):
        return dict(part.split(" = ", 1) for part in self.lines[0].split(", "))

    def __getitem__(self, start):
        (line,) = (line for line in self.lines[1:] if line.startswith(start))
        found = numbers(line.removeprefix(start))
        return found if len(found) > 1 else found[0]

    @property
    def rows(self):
        return None if self.lines[-1].startswith("fewer") else numbers(self.lines[-1])[0]


class Reader:
    def __init__(self, page):
        self.page = page
        page.wait_for_selector("body[data-ready]")
        self.settle()

    def text(self, selector="main"):
        return " ".join(self.page.locator(selector).first.inner_text().split())

    def settle(self):
        """Wait for the charts that have come near the window."""
        self.page.evaluate(TWO_FRAMES)
        self.page.wait_for_function("() => !document.querySelector('[aria-busy=true]')")

    def card(self, label):
        """Follow a term's link in the index."""
        link = self.page.locator("#index tbody").get_by_role("link", name=label, exact=True)
        link.click()
        card = self.page.locator(link.get_attribute("href"))
        if card.locator(".plots").count():
            card.locator("svg").first.wait_for()
        self.settle()
        return card

    def plot(self, card, title):
        return card.locator("figure", has=self.page.locator("h4", has_text=title)).locator(".plot")

    def chart(self, name):
        figure = self.page.locator(f"figure[data-chart='{name}']")
        figure.scroll_into_view_if_needed()
        figure.locator("svg").wait_for()
        self.settle()
        return figure.locator(".plot")

    def choose(self, select, label):
        select.select_option(label=label)
        self.settle()

    def reading(self):
        return Reading(self.page.locator("#readout:visible div").all_inner_texts())

    def walk(self, plot, in_rows=False):
        """Read every point of a plot with the arrow keys."""
        plot.focus()
        keys = ["ArrowRight", "ArrowDown"]
        return list(map(Reading, plot.evaluate(WALK, keys[::-1] if in_rows else keys)))

    def draw_all(self):
        """Open every card and scroll past it. All must fit the window and be legible."""
        self.page.evaluate("document.querySelectorAll('details').forEach((d) => d.open = true)")
        for host in self.page.locator(".plots, [data-chart]").all():
            host.scroll_into_view_if_needed()
            host.locator("svg").first.wait_for()
        self.settle()
        plots = self.page.locator(".plot")
        assert self.page.locator("figure").count() == plots.count() == plots.locator("svg").count()
        collisions, smallest = plots.evaluate_all(CROWDING)
        assert collisions == [] and smallest >= 12, (collisions, smallest)
        for summary in plots.evaluate_all("(all) => all.map((each) => each.ariaLabel)"):
            assert len(summary) > 45 and not re.search("undefined|NaN|null", summary)
        width = self.page.viewport_size["width"]
        assert self.page.evaluate("document.documentElement.scrollWidth") <= width
        return plots
