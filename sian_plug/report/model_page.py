"""The report of a model. It reads nothing but what a saved model holds."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from sian_plug.contract.terms import Term
from sian_plug.fitting.leaks import leak_warning
from sian_plug.fitting.records import records_of_tests
from sian_plug.model.additive import Model
from sian_plug.model.components import MOST_DRAWN_FEATURES, Component, negligible
from sian_plug.model.history import History
from sian_plug.model.means import FEWEST_ROWS
from sian_plug.plots.effects import LEVEL, Effects
from sian_plug.plots.extremes import Extreme, extremes_of_effect
from sian_plug.plots.views import View
from sian_plug.report import model_charts
from sian_plug.report.model_summary import Quality, make_up, purpose
from sian_plug.report.pages import page
from sian_plug.report.sheets import Sheet
from sian_plug.report.term_data import term_data
from sian_plug.report.terminal import OF_SCALE, evidence, nearest_miss, percent, shrunk, unscored
from sian_plug.report.wording import amount, counted

DRIVERS = 4  # of a class
# Sorts the evidence by its kind, and then by any p-value.
DOUBTS = {"confirmed": 0, "forced": 2, "implied": 4, "untested": 6, "main effect": 8}


def model_page(model: Model, progress: Callable[[float], None] = lambda done: None) -> str:
    whole, history, quality = Effects.of(model), model.history, Quality.of(model)
    faint, terms, width = negligible(model.components), [], len(model.schema.features)
    effects = replace(
        whole, components=[each for each in whole.components if each.term not in faint]
    )
    for component in effects.components:
        terms.append(_entry(component, model) | term_data(effects, component))
        progress(len(terms) / len(effects.components))
    cards = [
        _card(component, effects) | {"has_means": "means" in data}
        for component, data in zip(effects.components, terms, strict=True)
    ]
    charts = {"search": [model_charts.search_chart(whole, history.levels)]}
    if any(card["order"] > 1 for card in cards):
        charts["map"] = [model_charts.map_chart(effects)]
    if history.path:
        charts["path"] = [model_charts.path_chart(history.path, len(whole.components))]
    if quality and quality.check and all(quality.check.deciles):
        charts["deciles"] = model_charts.decile_charts(quality.check, effects, quality.held_out)
    return page(
        "model.html",
        {"terms": terms, "charts": charts, "fewestRows": FEWEST_ROWS, "band": f"{LEVEL:.0%} band"},
        ("terms", "model"),
        target=model.target.name,
        purpose=purpose(model, effects),
        make_up=f"{make_up(whole)} {shrunk(len(faint))}".strip(),
        of_scale=OF_SCALE,
        unscored=unscored(
            [each.share(width) for each in history.levels], min(int(history.choices["K"]), width)
        ),
        quality=quality,
        totals=quality.totals(effects) if quality else [],
        leaks=[leak_warning(names, model.target.name) for names in history.leaks],
        nearest_miss=nearest_miss(records_of_tests(model)),
        charts=list(charts),
        cards=cards,
        features=sorted((effects.scales[j].name, j) for j in model.used if (j,) not in faint),
        classes=_classes(model, effects),
        baseline=_baseline(effects),
        has_means=bool(model.means),
        fewest_rows=FEWEST_ROWS,
        is_correlated=abs(sum(each.importance for each in effects.components) - 1) > 0.1,
        setup=_setup(model),
    )


def _entry(component: Component, model: Model) -> dict[str, Any]:
    """What the index sorts and filters by. Older models have no importances for each class."""
    shares = component.class_importances or (component.importance,) * model.objective.outputs
    return {
        "features": component.term,
        "importances": [{"share": share, "text": percent(share)} for share in shares],
        "doubt": DOUBTS[_kind(component)] + (component.p_value or 0),
    }


def _kind(component: Component) -> str:
    return component.evidence if len(component.term) > 1 else "main effect"


def _link(effects: Effects, term: Term) -> dict[str, str]:
    rank = [each.term for each in effects.components].index(term) + 1
    return {"id": f"term-{rank}", "label": effects.label(term)}


def _card(component: Component, effects: Effects) -> dict[str, Any]:
    kind = _kind(component)
    is_unsaid = component.p_value is not None and kind != "forced"
    return _link(effects, component.term) | {
        "order": len(component.term),
        "is_drawn": len(component.term) <= MOST_DRAWN_FEATURES,
        "importance": percent(component.importance),
        "kind": kind,
        "evidence": f"{kind}, " * is_unsaid + evidence(kind, component.p_value, component.of_scale),
        "of_scale": component.of_scale,
        "rival": effects.label(component.rival) if component.rival else "",
        "overlaps": [
            _link(effects, term)
            | {"correlation": f"{correlation:+.2f}".replace("-", "−"), "cancels": correlation < 0}
            for term, correlation in component.overlaps
            if any(each.term == term for each in effects.components)
        ],
    }


def _classes(model: Model, effects: Effects) -> list[dict[str, Any]]:
    """Each class's size, and the terms that move its logit the most. Older models know neither."""

    @cache
    def extremes(term: Term) -> list[list[Extreme]]:
        return extremes_of_effect(View.of_effect(effects, term), effects, term)

    def driver(component: Component, output: int) -> dict[str, str]:
        term = component.term
        ends = extremes(term)[output] if len(term) <= MOST_DRAWN_FEATURES else []
        return _link(effects, term) | {
            "importance": percent(component.class_importances[output]),
            "place": ends[-1].place if ends else "",
        }

    known, classes = [each for each in effects.components if each.class_importances], []
    for output, name in enumerate(effects.classes):
        ranking = np.argsort([-each.class_importances[output] for each in known], kind="stable")
        drivers = [driver(known[index], output) for index in ranking[:DRIVERS]]
        size = _size(model.history, output)
        classes.append({"name": name, "size": size, "drivers": drivers * bool(size)})
    return classes


def _size(history: History, output: int) -> str:
    """Nothing for a class of so few rows that what drives it would describe each of them."""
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
