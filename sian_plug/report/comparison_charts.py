"""The charts of a comparison's page. Each method has its own row or offset, to stay in view."""

import math
from collections import Counter
from collections.abc import Callable, Sequence

from sian_plug.comparison.records import Record, Row
from sian_plug.plots.curves import WIDE, Panel
from sian_plug.report import charts
from sian_plug.report.charts import Chart, Mark
from sian_plug.report.conclusions import Contest
from sian_plug.report.ranking_sheets import rank_title, too_few_tables, unbeaten
from sian_plug.report.wording import amount

STANDINGS = {  # with the look of each
    "best": ("the best", 0),
    "equal": ("the best", 0),
    "tied": ("shown to be close to it", 2),
    "undecided": ("can't be told from it", 4),
    "worse": ("shown to be worse", 1),
    "oracle": ("knows the truth", 3),
}
ABREAST = 0.06  # the most of an axis that the methods at one value take up


def score_chart(contest: Contest) -> Chart:
    standings = {name: key for key, names in contest.standings.items() for name in names}
    standings[contest.contenders[0]] = "best"
    title, points, kinds = contest.measure.label, [], {}
    for index, name in enumerate(contest.rows):
        words, look = STANDINGS[standings.get(name, "oracle")]
        score, kinds[words] = contest.score(name), look
        point = _with_error(index, score.mean, score.error, name, title)
        points.append(point | {"look": look, "text": [*point["text"], words]})
    better = contest.measure.better
    return _in_rows(list(contest.rows), points, f"{title}; {better} is better") | {
        "title": contest.aim.capitalize(),
        "key": charts.key(*((words, "dots", look) for words, look in kinds.items())),
        "summary": " ".join(contest.sentences()),
    }


def cost_chart(contest: Contest, cost: Callable[[Row], float | None], title: str) -> Chart | None:
    """The methods in the order of their scores, with what each costs."""
    costs = {name: own for name, row in contest.rows.items() if (own := cost(row)) is not None}
    texts = {name: f"{title}: {amount(value, digits=3)}" for name, value in costs.items()}
    points = [
        {"x": index, "y": value, "half": 0.35, "text": [name, texts[name]]}
        for index, (name, value) in enumerate(costs.items())
    ]
    if len(points) < 2:
        return None
    return _in_rows(list(costs), points, title) | {
        "y": charts.scale(title, [0, *costs.values()]),
        "series": [charts.series(["bars"], points, None)],
        "title": title.capitalize(),
        "summary": "; ".join(f"{name}, {text}" for name, text in texts.items()) + ".",
    }


def rank_chart(record: Record) -> Chart:
    ranks, joined = record.ranks, unbeaten(record)
    points = [
        {
            "x": index,
            "y": each.mean_rank,
            "look": int(bool(joined) and each.method not in joined),
        }
        | {"text": [each.method, f"mean rank: {each.mean_rank:.2f}"]}
        for index, each in enumerate(ranks)
    ]
    chart = _in_rows([each.method for each in ranks], points, "mean rank") | {
        "y": charts.scale("mean rank; lower is better", [1, len(ranks)]),
        "title": rank_title(record),
        "summary": f"{rank_title(record)}. The best is {ranks[0].method}.",
    }
    kinds = charts.key(("the best, or not shown to be worse", "dots", 0), ("worse", "dots", 1))
    return chart | ({"key": kinds} if joined else {"caption": too_few_tables(record)})


def curve_chart(panel: Panel, varied: str, labels: Sequence[str]) -> Chart:
    """A score against what was varied. `labels` has all panels' methods, for their looks."""
    values = list(dict.fromkeys(x for line in panel.lines for x in line.positions))
    numbers = [value for value in values if not isinstance(value, str)]
    is_numeric = len(numbers) == len(values) > 1
    places: Sequence[float] = numbers if is_numeric else range(len(values))
    if is_numeric and 0 < WIDE * min(numbers) <= max(numbers):
        places = list(map(math.log10, numbers))
    texts = [value if isinstance(value, str) else amount(value) for value in values]
    place, text = dict(zip(values, places, strict=True)), dict(zip(values, texts, strict=True))
    ticks = sorted(zip(places, texts, strict=True))
    x = charts.scale(varied, places, margin=0.08 if is_numeric else 0.5 / max(len(values) - 1, 1))
    x |= {"ticks": [at for at, _ in ticks], "labels": [label for _, label in ticks]}
    step = (x["domain"][1] - x["domain"][0]) * ABREAST / len(panel.lines) * (1 if is_numeric else 3)

    counts = Counter(at for line in panel.lines for at in line.positions)
    shared = {at for at, count in counts.items() if count > 1}
    marks: list[Mark] = ["dots", "whiskers", "line"] if is_numeric else ["dots", "whiskers"]
    entries: list[tuple[str, Mark, int]] = []
    series = []
    for index, line in enumerate(panel.lines):
        look, shift = labels.index(line.label), (index - (len(panel.lines) - 1) / 2) * step
        if line.positions:
            own = sorted(
                zip(line.positions, line.means, line.errors, strict=True), key=lambda p: place[p[0]]
            )
            points = [
                _with_error(
                    place[at] + shift * (at in shared),
                    mean,
                    error,
                    f"{line.label}, {varied} = {text[at]}",
                    panel.score,
                )
                for at, mean, error in own
            ]
            series.append(charts.series(marks, points, look))
        else:
            ends = [
                _with_error(at, line.means[0], line.errors[0], line.label, panel.score)
                for at in x["domain"]
            ]
            series.append(charts.series(["dashed"], ends, look))
        entries.append((line.label, "dots" if line.positions else "dashed", look))
    return {
        "x": x,
        "y": _scale_of(panel.score, [point for each in series for point in each["points"]]),
        "series": series,
        "key": charts.key(*entries),
        "hasShapes": True,
        "title": f"{panel.title}: {panel.score} against {varied}",
        "summary": f"{panel.score} against {varied} on {panel.title}, for each method.",
    }


def _with_error(x: float, mean: float, error: float | None, name: str, score: str) -> Chart:
    spread = f" ± {amount(error, digits=2)}" if error else ""
    ends = {"low": mean - (error or 0), "high": mean + (error or 0)}
    return {"x": x, "y": mean, **ends, "text": [name, f"{score}: {amount(mean)}{spread}"]}


def _scale_of(title: str, points: Sequence[Chart]) -> Chart:
    ends = (each[end] for each in points for end in ("y", "low", "high") if end in each)
    return charts.scale(title, ends)


def _in_rows(names: Sequence[str], points: Sequence[Chart], title: str) -> Chart:
    return {
        "x": charts.labels("", names) | {"hasGrid": True},
        "y": _scale_of(title, points),
        "series": [charts.series(["dots", "whiskers"], points)],
        "inRows": True,
        "hasShapes": True,
    }
