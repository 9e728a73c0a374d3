"""The report of a model. It reads nothing but what a saved model holds."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from sian_plug.contract.terms import Term
from sian_plug.fitting.preparation.leaks import leak_warning
from sian_plug.fitting.records import records_of_tests
from sian_plug.model.additive import Model
from sian_plug.model.components import MOST_DRAWN_FEATURES, Component, negligible
from sian_plug.model.history import History
from sian_plug.model.means import FEWEST_ROWS
from sian_plug.plots.charts import Chart
from sian_plug.plots.history_charts import path_chart, search_chart
from sian_plug.plots.text import MISSING, amount, counted
from sian_plug.plots.views.effects import Effects
from sian_plug.report.model import charts as model_charts
from sian_plug.report.model import explainer
from sian_plug.report.model.drivers import Drivers
from sian_plug.report.model.summary import Quality, make_up, purpose
from sian_plug.report.model.term_cards import certainty, group_content, term_content
from sian_plug.report.pages.rendering import page, render
from sian_plug.report.sheets import Sheet
from sian_plug.report.terminal.runs import (
    OF_SCALE,
    evidence,
    nearest_miss,
    percent,
    shrunk,
    unscored,
)

MOST_DRIVERS = 6
# Sorts the evidence by its kind, and then by any p-value.
DOUBTS = {"confirmed": 0, "forced": 2, "implied": 4, "untested": 6, "main effect": 8, "group": 10}


def model_page(model: Model, progress: Callable[[float], None] = lambda done: None) -> str:
    report, contents = _Report(model), []
    effects, drivers = report.effects, report.drivers
    for card in (cards := report.cards):
        if not card["is_drawn"]:
            content = None
        elif component := card["component"]:
            content = term_content(effects, component, drivers.view(component.term, False))
        else:
            content = group_content(effects, card["features"], drivers.view(card["features"], True))
        contents.append({key: card[key] for key in ("id", "features", "shares", "doubt")})
        contents[-1]["outputs"] = content
        progress(len(contents) / len(cards))
    features = [j for each in drivers.ranked[0] for j in each.features]
    controls = explainer.controls_of(model, effects, features)
    explained, charts = explainer.explainer_of(model, effects, controls), report.charts()
    width, levels = len(model.schema.features), model.history.levels
    return page(
        "model.html",
        {"cards": contents, "charts": charts, "explainer": explained},
        ("model", "explainer"),
        **report.summary(),
        charts=list(charts),
        unscored=unscored(
            [each.share(width) for each in levels], min(int(model.history.choices["K"]), width)
        ),
        totals=report.quality.totals(effects) if report.quality else [],
        features=sorted((each.name, each.feature) for each in controls),
        baseline=_baseline(effects),
        has_means=bool(model.means),
        setup=_setup(model),
        controls=controls,
        explainer=explained,
        missing=MISSING,
        level=f"{explainer.LEVEL:.0%}",
        outcomes=effects.subjects,
        has_shares=effects.has_shares,
        is_ratio=bool(effects.ratio),
        exposure=(model.target.exposure or "exposure") if model.target.exposure_spelling else "",
        survival=explainer.survival_times(model),
    )


def model_summary(model: Model) -> str:
    """The first section of the page, as HTML for a notebook. It has no script."""
    return render("notebook.html", **_Report(model).summary())


class _Report:
    def __init__(self, model: Model) -> None:
        self.model, self.whole, self.quality = model, Effects.of(model), Quality.of(model)
        self.faint = negligible(model.components)
        shown = [each for each in model.components if each.term not in self.faint]
        self.effects = replace(self.whole, components=shown)
        self.drivers = Drivers(model, self.effects)
        self.anchors = {each.term: f"term-{rank}" for rank, each in enumerate(shown, 1)}
        self.groups = {each: f"group-{rank}" for rank, each in enumerate(self.drivers.groups, 1)}
        cards = [*map(self._group_card, self.groups), *map(self._term_card, shown)]
        self.cards = sorted(cards, key=lambda each: -each["shares"][0]["value"])

    def summary(self) -> dict[str, Any]:
        model, history = self.model, self.model.history
        leaks = [leak_warning(names, model.target.name) for names in history.leaks]
        said = tuple(filter(None, (*leaks, model.target.reason)))  # which have their own places
        return {
            "target": model.target.name,
            "purpose": purpose(model, self.effects),
            "make_up": f"{make_up(self.whole)} {shrunk(len(self.faint))}".strip(),
            "quality": self.quality,
            "leaks": leaks,
            "notes": [each for each in history.notes if not each.startswith(said)],
            "cards": self.cards,
            "classes": self.effects.classes,
            "outputs": [self._output(k) for k in range(model.objective.outputs)],
            "are_additive": self.drivers.are_additive,
            "of_scale": OF_SCALE,
            "nearest_miss": nearest_miss(records_of_tests(model)),
            "was_searched": bool(history.path),
            "fewest_rows": FEWEST_ROWS,
        }

    def charts(self) -> dict[str, list[Chart]]:
        """One of each, or one for each class."""
        history, effects, quality = self.model.history, self.effects, self.quality
        charts = {"search": [search_chart(self.whole, history.levels)]}
        if shares := {c.term: self.drivers.shares(c) for c in effects.components if c.term[1:]}:
            charts["map"] = [
                model_charts.map_chart(effects, dict(zip(shares, own, strict=True)), self.anchors)
                for own in zip(*shares.values(), strict=True)
            ]
        if history.path:
            charts["path"] = [path_chart(history.path, len(self.whole.components))]
        if quality and quality.check and all(quality.check.deciles):
            charts["deciles"] = model_charts.decile_charts(quality.check, effects, quality.held_out)
        return charts

    def _link(self, features: Term, is_group: bool = False) -> dict[str, str]:
        if not is_group:
            return {"id": self.anchors[features], "label": self.effects.label(features)}
        names = (self.effects.scales[j].name for j in features)
        return {"id": self.groups[features], "label": " + ".join(names)}

    def _output(self, output: int) -> dict[str, Any]:
        """What drives an output, and for a class its size and its own scores."""
        classes, history = self.model.target.classes, self.model.history
        code, ranked = output + (len(classes) == 2), self.drivers.ranked[output]
        size = _size(history, output) if classes else ""
        # What drives a class of so few rows would describe each of them.
        is_tiny = bool(self.effects.classes and history.rows and not size)
        drivers = [
            self._link(each.features, is_group=len(each.features) > 1)
            | {"share": _percent(each.share), "push": self.drivers.push(each.features, output)}
            | {"width": f"{max(each.share, 0) / (ranked[0].share or 1):.0%}"}
            for each in ranked[: 0 if is_tiny else MOST_DRIVERS]
        ]
        rest = [j for each in ranked[MOST_DRIVERS:] for j in each.features]
        share = _percent(sum(each.share for each in ranked[MOST_DRIVERS:]))
        others = counted(len(rest), "other feature")
        return {
            "name": classes[code] if classes else "",
            "size": size,
            "scores": self.quality.of_class(code) if self.quality and not is_tiny else "",
            "drivers": drivers,
            "rest": f"The rest, {share}, is due to {others}." * bool(rest),
        }

    def _group_card(self, group: Term) -> dict[str, Any]:
        members = [self._link(each.term) for each in self.effects.components if each.group == group]
        return _card(group, "group", self.drivers.of_group(group)) | {
            **self._link(group, is_group=True),
            "evidence": "a sum of terms",
            "members": members,
        }

    def _term_card(self, component: Component) -> dict[str, Any]:
        term, group, p_value = component.term, component.group, component.p_value
        kind = component.evidence if len(term) > 1 else "main effect"
        shares = self.drivers.of_group(group) if group else self.drivers.shares(component)
        means = self.effects.means.get(term)
        return _card(term, kind, shares, "part of " * bool(group)) | {
            **self._link(term),
            "component": component,
            "doubt": DOUBTS[kind] + (p_value or 0),
            "evidence": f"{kind}, " * (p_value is not None and kind != "forced")
            + evidence(kind, p_value, component.of_scale),
            "certainty": certainty(self.effects, component),
            "has_means": bool(means and means.rows.any()),
            "group": group and self._link(group, is_group=True),
            "rival": self.effects.label(component.rival) if component.rival else "",
            "overlaps": [
                self._link(other) | {"correlation": f"{r:+.2f}".replace("-", "−"), "cancels": r < 0}
                for other, r in component.overlaps
                if other in self.anchors
            ],
        }


def _card(features: Term, kind: str, shares: Sequence[float], lead: str = "") -> dict[str, Any]:
    """What a term and a group both have. One with a `lead` has no bar of its own."""
    return {
        "features": features,
        "kind": kind,
        "component": None,
        "doubt": DOUBTS[kind],
        "is_drawn": len(features) <= MOST_DRAWN_FEATURES,
        "shares": [
            {"value": each, "text": lead + _percent(each), "bar": 0 if lead else max(each, 0)}
            for each in shares
        ],
    }


def _percent(share: float) -> str:
    return f"{share:.1%}".replace("-", "−") if share <= -0.0005 else percent(abs(share))


def _size(history: History, output: int) -> str:
    """Nothing for a class of very few rows."""
    if not history.rows or history.mean[output] * history.rows < FEWEST_ROWS - 1e-6:
        return ""
    share = history.mean[output]
    if math.isclose(count := share * history.rows, round(count), abs_tol=1e-6):
        return f"{percent(share)} of the training rows ({counted(round(count), 'row')})"
    return f"{percent(share)} of the training rows' weight"


def _baseline(effects: Effects) -> str:
    """How the terms make up a prediction."""
    if effects.classes:
        return (
            "A term adds to the chosen class's logit. Above zero, it makes that class likelier, "
            "relative to the others."
        )
    intercept, (subject,) = float(effects.intercept[0]), effects.subjects
    if not effects.ratio:
        return f"A prediction is {amount(intercept)} plus what each term adds."
    start = amount(intercept, "ratio").removeprefix("×")
    if effects.has_shares:
        whole, part = f"odds of {subject} are", "odds ratio"
    elif subject == effects.ratio:
        return f"A row's {subject} is the product of its terms' ratios, so ×1.2 means a fifth more."
    else:
        whole, part = f"predicted {subject} is", "relativity"
    return f"The {whole} {start} times each term's {part}, so ×1.2 means a fifth more."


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
    return Sheet("", ["", ""], rows + [["unused columns", ", ".join(unused)]] * bool(unused))
