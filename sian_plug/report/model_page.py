"""The report of a model. It reads nothing but what a saved model holds."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from itertools import chain
from typing import Any

from joblib import Parallel, cpu_count, delayed
from matplotlib import style

from sian_plug.contract.terms import Term
from sian_plug.fitting.leaks import leak_warning
from sian_plug.model.additive import Model
from sian_plug.model.components import MOST_DRAWN_FEATURES
from sian_plug.plots import overviews
from sian_plug.plots.canvas import blank
from sian_plug.plots.effects import Effects
from sian_plug.plots.views import View
from sian_plug.report.pages import render, svg, term_svg
from sian_plug.report.sheets import Sheet
from sian_plug.report.terminal import METRICS, evidence, number, percent

MOST_BARS = 15
PLOTS_A_JOB = 20  # the fewest that are worth starting a process for


def model_page(model: Model, progress: Callable[[float], None] = lambda done: None) -> str:
    effects, history = Effects.of(model), model.history
    bars = min(len(effects.components), MOST_BARS)
    search_bars = sum(min(len(ranked.terms), overviews.NAMED) + 1 for ranked in history.levels)
    cards = _cards(effects, progress)
    with style.context("default"):  # whatever the user's own settings are
        importances = overviews.draw_importances(effects, bars, blank(overviews.height_for(bars)))
        search = overviews.draw_search(
            effects, history.levels, blank(overviews.height_for(search_bars) + 0.4)
        )
        plots = {
            "importances": svg(importances),
            "search": svg(search),
            "pruning": history.path and svg(overviews.draw_pruning(history.path, blank())),
        }
    return render(
        "model.html",
        target=model.target.name,
        classes=[str(each) for each in model.target.classes],
        quality=_quality(model),
        leaks=[leak_warning(names, model.target.name) for names in history.leaks],
        quantity=effects.quantities[0] if not effects.classes else "each class's logit",
        intercept=None if effects.classes else number(float(effects.intercept[0])),
        interactions=sum(len(each.term) > 1 for each in effects.components),
        is_correlated=abs(sum(each.importance for each in effects.components) - 1) > 0.1,
        is_tested=any(each.p_value is not None for each in effects.components),
        cards=cards,
        setup=_setup(model),
        **plots,
    )


def _cards(effects: Effects, progress: Callable[[float], None]) -> list[dict[str, Any]]:
    views = [_views(effects, component.term) for component in effects.components]
    every = list(chain.from_iterable(views))
    jobs = max(1, min(cpu_count(), len(every) // PLOTS_A_JOB))
    plots = Parallel(jobs, return_as="generator")(map(delayed(term_svg), every))
    cards = []
    for component, own in zip(effects.components, views, strict=True):
        figures = [{"plot": next(plots), "extremes": _extremes(view)} for view in own]
        cards.append(
            {
                "label": effects.label(component.term),
                "importance": percent(component.importance),
                "implied": component.implied,
                "evidence": len(component.term) > 1
                and evidence(component.evidence, component.p_value),
                "views": figures,
            }
        )
        progress(len(cards) / len(views))
    deque(plots, maxlen=0)  # lets the pool finish
    return cards


def _views(effects: Effects, term: Term) -> list[View]:
    """A term's plots. An interaction is first shown with its subsets, as the data would show it."""
    if len(term) > MOST_DRAWN_FEATURES:
        return []
    sums = [True, False] if len(term) > 1 else [False]
    # The card has a title.
    return [replace(View.of(effects, term, each), title="") for each in sums]


def _extremes(view: View) -> list[tuple[str, str]]:
    if view.classes or not view.values.any():
        return []
    return [(overviews.signed(value), place) for value, place in view.extremes()]


def _quality(model: Model) -> dict[str, Any] | None:
    """The model's scores on the test rows, or else on the tuning rows.

    A model of a small table, or one saved by release 0.1, may have neither.
    """
    history = model.history
    prefix = next((p for p in ("", "tuning_") if f"{p}model" in history.metrics), None)
    if prefix is None:
        return None
    ours, theirs = history.metrics[f"{prefix}model"], history.metrics[f"{prefix}reference"]
    rows = [
        [name, *map(number, scores.values())]
        for name, scores in (("this model", ours), (f"black box ({history.reference})", theirs))
    ]
    headline = next(name for name in ("d2", "r2", "auroc") if name in ours)
    return {
        "is_test": not prefix,
        "metric": headline,
        "ours": ours[headline],
        "theirs": theirs[headline],
        "sheet": Sheet("", ["", *(f"{METRICS[name]}>" for name in ours)], rows),
    }


def _setup(model: Model) -> Sheet:
    history = model.history
    rows = [
        [plugin["kind"], plugin["name"]]
        for plugin in history.plugins
        if plugin["kind"] != "reference" or plugin["name"] == history.reference
    ]
    rows += [[name, str(history.choices[name])] for name in ("K", "seed")]
    used = {model.schema.features[j].name for each in model.components for j in each.term}
    unused = [c.name for c in model.schema.columns if used.isdisjoint(f.name for f in c.features)]
    return Sheet("", ["", ""], rows + [["unused columns", ", ".join(unused)]] * bool(unused))
