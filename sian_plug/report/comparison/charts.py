"""The charts of a comparison that give each method a row."""

from collections.abc import Iterator, Sequence

import numpy as np

from sian_plug.comparison.records import Record
from sian_plug.plots.charts import GREY, Axis, Chart, Entry, Line, Series, bars
from sian_plug.plots.sweep_charts import with_error
from sian_plug.plots.text import amount
from sian_plug.report.comparison.conclusions import Contest
from sian_plug.report.comparison.ranking_sheets import rank_title, shown_worse, too_few_tables

UNBEATEN = Entry("not shown to be worse than the best", "dots")
WORSE, ORACLE = Entry("shown to be worse", "rings"), Entry("knows the truth", "dots", GREY)
STANDINGS = {
    "best": ("the best", UNBEATEN),
    "tied": ("shown to be close to the best", UNBEATEN),
    "undecided": ("can't be told from the best", UNBEATEN),
    "worse": (WORSE.name, WORSE),
    "oracle": (ORACLE.name, ORACLE),
}


def score_chart(contest: Contest) -> Chart:
    names, measure = list(contest.rows), contest.measure
    words, kinds = zip(*(STANDINGS[contest.standing(name)] for name in names), strict=True)
    means, errors = np.array([(s.mean, s.error or 0) for s in map(contest.score, names)]).T
    scores = [*map(with_error, means, errors)]
    return Chart(
        Axis.named("", names),
        Axis.over(
            f"{measure.label}; {measure.better} is better", [*means - errors, *means + errors]
        ),
        " ".join(contest.sentences()),
        [
            Series("whiskers", range(len(names)), means - errors, means + errors),
            *_dots(means, kinds, [[names], [f"{measure.label}: ", scores], [words]]),
        ],
        title=contest.aim.capitalize(),
        key=[*dict.fromkeys(kinds)],
        caption=["Whiskers: one standard error."] * bool(errors.any()),
        in_rows=True,
    )


def cost_charts(contest: Contest) -> Iterator[Chart]:
    """Yield the methods in the order of their scores, with their terms and their seconds."""
    is_fit = contest.aim == "predicting"
    if is_fit:
        yield from _cost_chart(contest, "terms", "terms")
    if len({row.stored for row in contest.rows.values()}) > 1:
        return  # the times are from two machines
    if is_fit:
        yield from _cost_chart(contest, "seconds", "seconds in all, with any reference's fit")
    else:
        title = "seconds for the search, without any reference's fit"
        yield from _cost_chart(contest, "search_seconds", title)


def _cost_chart(contest: Contest, cost: str, title: str) -> Iterator[Chart]:
    costs = {n: own for n, row in contest.rows.items() if (own := getattr(row, cost)) is not None}
    if len(costs) < 2:
        return
    names, texts = list(costs), [amount(value, digits=3) for value in costs.values()]
    yield Chart(
        Axis.named("", names),
        Axis.over(title.partition(",")[0], [0, *costs.values()]),
        f"{title.capitalize()}: {'; '.join(map('{}, {}'.format, names, texts))}.",
        [bars(list(costs.values()), colour=GREY, readout=[[names], [f"{title}: ", texts]])],
        title=title.capitalize(),
        in_rows=True,
    )


def rank_chart(record: Record) -> Chart:
    names, means = [each.method for each in record.ranks], [each.mean_rank for each in record.ranks]
    kinds = [WORSE if name in shown_worse(record) else UNBEATEN for name in names]
    test = "By Wilcoxon's test at the 5% level, with Holm's correction for all pairs."
    return Chart(
        Axis.named("", names),
        Axis.over("mean rank; lower is better", [1, len(names)]),
        f"{rank_title(record)}. The best is {names[0]}.",
        _dots(means, kinds, [[names], ["mean rank: ", [f"{each:.2f}" for each in means]]]),
        title=rank_title(record),
        key=[*dict.fromkeys(kinds)],
        caption=[too_few_tables(record) or test],
        in_rows=True,
    )


def _dots(values: Sequence[float], kinds: Sequence[Entry], readout: list[Line]) -> list[Series]:
    def marked(kind: Entry) -> Series:
        own = np.where([each == kind for each in kinds], values, np.nan)
        return Series(kind.mark, range(len(values)), own, colour=kind.colour)

    readable = Series(None, range(len(values)), values, readout=readout)
    return [readable, *map(marked, dict.fromkeys(kinds))]
