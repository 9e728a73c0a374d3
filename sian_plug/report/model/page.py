"""The report of a model. It reads nothing but what a saved model holds."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sian_plug.fitting.preparation.leaks import leak_warning
from sian_plug.fitting.records import records_of_tests
from sian_plug.model.additive import Model
from sian_plug.model.components import negligible
from sian_plug.model.history import History
from sian_plug.model.means import FEWEST_ROWS
from sian_plug.plots.charts import Chart
from sian_plug.plots.history_charts import path_chart, search_chart
from sian_plug.plots.text import counted, percent
from sian_plug.plots.views.effects import Effects
from sian_plug.report import wording
from sian_plug.report.model import explainer
from sian_plug.report.model.charts import decile_charts, interaction_map
from sian_plug.report.model.drivers import Drivers
from sian_plug.report.model.summary import Quality, make_up, purpose
from sian_plug.report.model.term_cards import Card, card_data, verdict
from sian_plug.report.pages.rendering import page, render
from sian_plug.report.sheets import Sheet
from sian_plug.tables.cells import MISSING

MOST_DRIVERS = 6


def model_page(model: Model, progress: Callable[[float], None] = lambda done: None) -> str:
    report, cards = _Report(model), []
    for card in report.cards:
        cards.append(card_data(card, report.effects))
        progress(len(cards) / len(report.cards))
    features = [j for driver, _ in report.drivers.ranked(0) for j in driver]
    controls = explainer.controls_of(model, report.effects, features)
    explained, charts = explainer.explainer_of(model, report.effects, controls), report.charts()
    width, history = len(model.schema.features), model.history
    scored = [each.share(width) for each in history.levels]
    return page(
        "model.html",
        {"cards": cards, "charts": charts, "explainer": explained},
        ("model", "explainer"),
        **report.summary(),
        charts=list(charts),
        unscored=wording.unscored(scored, min(int(history.choices["K"]), width)),
        verdict=verdict,
        setup=_setup(model),
        controls=controls,
        explainer=explained,
        missing=MISSING,
        level=explainer.LEVEL,
        survival=explainer.survival_times(model),
    )


def model_summary(model: Model) -> str:
    """Return the first section of the page, as HTML for a notebook. It has no script."""
    return render("notebook.html", **_Report(model).summary())


class _Report:
    def __init__(self, model: Model) -> None:
        self.model, self.whole = model, Effects.of(model)
        self.negligible = negligible(model.components)
        shown = [each for each in model.components if each.term not in self.negligible]
        self.effects = effects = replace(self.whole, components=shown)
        self.quality, self.drivers = Quality.of(model), Drivers(model, effects)
        self.group_cards, self.term_cards = {}, {}
        for rank, group in enumerate(self.drivers.groups, 1):
            label, shares = " + ".join(model.schema.names(group)), self.drivers.group_shares(group)
            self.group_cards[group] = Card(f"group-{rank}", label, group, shares)
        for rank, each in enumerate(shown, 1):
            term, group = each.term, each.group
            shares = self.group_cards[group].shares if group else self.drivers.shares(each)
            self.term_cards[term] = Card(f"term-{rank}", effects.label(term), term, shares, each)
        cards = [*self.group_cards.values(), *self.term_cards.values()]
        self.cards = sorted(cards, key=lambda card: -card.shares[0])

    def summary(self) -> dict[str, Any]:
        """Return the values that the templates of both the page and a notebook use."""
        model, history = self.model, self.model.history
        leaks = [leak_warning(names, model.target.name) for names in history.leaks]
        said_elsewhere = tuple(filter(None, (*leaks, model.target.reason)))
        return {
            "model": model,
            "effects": self.effects,
            "classes": self.effects.classes,
            "purpose": purpose(model, self.effects),
            "make_up": f"{make_up(self.whole)} {wording.shrunk(len(self.negligible))}".strip(),
            "quality": self.quality,
            "leaks": leaks,
            "notes": [each for each in history.notes if not each.startswith(said_elsewhere)],
            "cards": self.cards,
            "term_cards": self.term_cards,
            "group_cards": self.group_cards,
            "outputs": [self._output(k) for k in range(model.objective.outputs)],
            "of_scale": wording.OF_SCALE,
            "nearest_miss": wording.nearest_miss(records_of_tests(model)),
            "fewest_rows": FEWEST_ROWS,
        }

    def charts(self) -> dict[str, list[Chart]]:
        """Return the charts outside the cards: one of each kind, or one for each class."""
        history, effects, quality = self.model.history, self.effects, self.quality
        charts = {"search": [search_chart(self.whole, history.levels)]}
        if interactions := [each for each in effects.components if len(each.term) > 1]:
            anchors = {term: card.id for term, card in self.term_cards.items()}
            charts["map"] = [
                interaction_map(
                    effects, {c.term: self.drivers.shares(c)[k] for c in interactions}, anchors
                )
                for k in range(self.model.objective.outputs)
            ]
        if history.path:
            charts["path"] = [path_chart(history.path, len(self.whole.components))]
        if quality and quality.check and all(quality.check.deciles):
            charts["deciles"] = decile_charts(quality.check, effects, quality.held_out)
        return charts

    def _output(self, output: int) -> dict[str, Any]:
        """Return what drives an output, and for a class its size and its own scores."""
        classes, history = self.model.target.classes, self.model.history
        code, ranked = output + (len(classes) == 2), self.drivers.ranked(output)
        size = _class_size(history, output) if classes else ""
        # What drives a class of so few rows would describe each of them.
        is_tiny = bool(self.effects.classes and history.rows and not size)
        drivers = [
            {
                "card": self.group_cards.get(driver) or self.term_cards[driver],
                "share": share,
                "width": f"{max(share, 0) / (ranked[0][1] or 1):.0%}",
                "direction": self.drivers.direction(driver, output),
            }
            for driver, share in ranked[: 0 if is_tiny else MOST_DRIVERS]
        ]
        return {
            "name": classes[code] if classes else "",
            "size": size,
            "scores": self.quality.of_class(code) if self.quality and not is_tiny else "",
            "drivers": drivers,
            "other_features": sum(len(driver) for driver, _ in ranked[MOST_DRIVERS:]),
            "other_share": sum(share for _, share in ranked[MOST_DRIVERS:]),
        }


def _class_size(history: History, output: int) -> str:
    """Say how common a class is, unless it has very few rows."""
    if not history.rows or history.mean[output] * history.rows < FEWEST_ROWS - 1e-6:
        return ""
    share = history.mean[output]
    if math.isclose(count := share * history.rows, round(count), abs_tol=1e-6):
        return f"{percent(share)} of the training rows ({counted(round(count), 'row')})"
    return f"{percent(share)} of the training rows' weight"


def _setup(model: Model) -> Sheet:
    history = model.history
    rows = [
        [plugin["kind"], plugin["name"]]
        for plugin in history.plugins
        if plugin["kind"] != "reference"
        or plugin["name"] in (history.reference, history.scored_reference)
    ]
    rows += [[name, str(history.choices[name])] for name in ("K", "seed")]
    used = {model.schema.features[j].name for j in model.used}
    unused = [c.name for c in model.schema.columns if used.isdisjoint(f.name for f in c.features)]
    if unused:
        rows.append(["unused columns", ", ".join(unused)])
    return Sheet("", ["", ""], rows)
