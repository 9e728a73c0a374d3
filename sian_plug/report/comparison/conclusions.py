"""What a comparison shows, in sentences: who is best, by how much, and what it can't settle."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from sian_plug.comparison.labels import Labels
from sian_plug.comparison.ranking import chosen_measure, error_measure, merit, search_measure
from sian_plug.comparison.records import Estimate, Record, Row, TableEntry, grouped
from sian_plug.comparison.summary import LOSS_MARGIN, SCORE_MARGIN
from sian_plug.contract.scoring import Measure
from sian_plug.plots.sweep_charts import Sweep, value_text
from sian_plug.plots.text import amount, counted, listed
from sian_plug.report.comparison.ranking_sheets import (
    has_ranks,
    judged_by,
    shown_worse,
    too_few_tables,
)
from sian_plug.report.sheets import Sheet

BEHIND = "tied", "undecided", "worse"


@dataclass(frozen=True)
class Contest:
    """The methods of one table by one measure, the best first."""

    table: str
    measure: Measure
    rows: dict[str, Row]  # by name; it includes detectors that know the truth
    units: str  # "folds" or "draws"

    def score(self, name: str) -> Estimate:
        return self.rows[name].of(self.measure)

    @cached_property
    def best(self) -> str:
        return next(name for name, row in self.rows.items() if row.contends)

    @property
    def aim(self) -> str:
        if self.measure.name.startswith("recovery.2."):
            return "ranking the true pairs"
        scorer = self.measure.name.partition(".")[0]
        return "predicting" if scorer == "metrics" else scorer

    def standing(self, name: str) -> str:
        """One of "best", "tied", "undecided" and "worse", or "oracle" if it knows the truth."""
        score, top = self.score(name), self.score(self.best)
        if not self.rows[name].contends:
            return "oracle"
        if name == self.best or score.mark == "best":
            return "best"
        is_tested = top.mark == "best" and top.error is not None and None not in score.folds
        return (score.mark or "worse") if is_tested else "undecided"

    def those(self, *standings: str) -> list[str]:
        return [name for name in self.rows if self.standing(name) in standings]

    def lead(self, name: str) -> str:
        """How far a method is behind the best."""
        best, own = self.score(self.best).mean, self.score(name).mean
        if self.measure.is_loss and best > 0:
            return f"{amount(own / best - 1, 'share', digits=2)} higher"
        return f"{amount(abs(own - best), digits=2)} {'higher' if own > best else 'lower'}"

    def figure(self, name: str) -> str:
        return amount(self.score(name).mean, digits=4 if self.measure.is_loss else 3)

    def sentences(self) -> Iterator[str]:
        first, behind = self.best, self.those(*BEHIND)
        score = f"{self.measure.label} is {self.figure(first)}"
        if len(equal := self.those("best")) > 1:
            yield f"At {self.aim}, {listed(equal)} share the best score. Their {score}."
        elif not behind:
            yield f"At {self.aim}, {first} has no rival. Its {score}."
        elif self.those("tied", "undecided"):
            yield f"At {self.aim}, {first} scores best, but is no clear winner. Its {score}."
        else:
            yield f"At {self.aim}, {first} is best. Its {score}."
        for second in behind[:1]:
            yield f"Next is {second}, with {self.figure(second)}, which is {self.lead(second)}."
        if tied := self.those("tied"):
            margin = f"{LOSS_MARGIN:.0%}" if self.measure.is_loss else SCORE_MARGIN
            yield f"A test shows {listed(tied)} to be within {margin} of the best."
        if worse := self.those("worse"):
            yield f"A test shows {first} to be better than {listed(worse)}."
        if undecided := self.those("undecided"):
            these = "One fold" if len(self.score(first).folds) == 1 else f"These {self.units}"
            yield f"{these} can't settle whether {first} is better than {listed(undecided)}."


def contests(record: Record, table: TableEntry, labels: Labels) -> Iterator[Contest]:
    """Yield a table's contests: of the searches, by any chosen measure, and by the test error."""
    rows = [row for row in record.rows_of(table.table) if row.status == "ok"]
    search, units = search_measure(record), "draws" if table.repeats > 1 else "folds"
    measures = search, chosen_measure(record), error_measure(record, rows)
    for measure in dict.fromkeys(filter(None, measures)):
        scored = [row for row in rows if row.has(measure)]
        if any(row.contends for row in scored):
            label = labels.search if measure == search else labels.method
            named = {name: own[0] for name, own in grouped(scored, label).items()}
            order = sorted(named, key=lambda name: -merit(measure, named[name].of(measure).mean))
            yield Contest(table.table, measure, {name: named[name] for name in order}, units)


def table_conclusions(rows: Sequence[Row], contests: Sequence[Contest]) -> list[str]:
    """A paragraph for each contest on a table, and one for the costs and the missing results."""
    paragraphs = [" ".join(each.sentences()) for each in contests]
    if not paragraphs and any(row.status == "ok" for row in rows):
        paragraphs.append(
            "No method can be called best: the true pairs are not known, and no model was scored."
        )
    rest = list(_costs(rows))
    if missing := [row.method for row in rows if row.status != "ok"]:
        rest.append(f"There is no result for {listed(missing)}.")
    return [*paragraphs, " ".join(rest)] if rest else paragraphs


def _costs(rows: Sequence[Row]) -> Iterator[str]:
    done = [row for row in rows if row.status == "ok" and row.contends]
    sizes = {row.method: row.terms for row in done if row.terms is not None}
    if len(set(sizes.values())) > 1:
        shortest = [name for name, size in sizes.items() if size == min(sizes.values())]
        fewest, most = (amount(pick(sizes.values()), digits=3) for pick in (min, max))
        yield f"The fewest terms, {fewest} against up to {most}, are those of {listed(shortest)}."
    seconds = {row.method: row.seconds for row in done if row.seconds is not None}
    if len(seconds) > 1 and len({row.stored for row in done}) == 1:  # timed on one machine
        least, most = (amount(pick(seconds.values()), digits=2) for pick in (min, max))
        quickest = min(seconds, key=seconds.__getitem__)
        yield f"The quickest is {quickest}, with {least} s a fold against up to {most} s."
        if any(row.calls for row in done):
            yield "That is the whole time, with the fit of any reference that a detector probes."


def overall_conclusion(record: Record) -> str:
    """What the ranks across several tables show."""
    ranks, tables = record.ranks, record.across.measures
    if not has_ranks(record):
        return "The methods can't be ranked across the tables, so each table stands for itself."
    best = [each for each in ranks if each.mean_rank == ranks[0].mean_rank]
    names, behind = listed([each.method for each in best]), ranks[len(best) :]
    sentences = [
        f"Across {len(tables)} tables, by {judged_by(record)}, the best mean rank is that of "
        f"{names}: {ranks[0].mean_rank:.2f} among {counted(len(ranks), 'method')}."
    ]
    if behind:
        sentences.append(f"Next is {behind[0].method}, with {behind[0].mean_rank:.2f}.")
    if too_few := too_few_tables(record):
        sentences.append(f"This ranking settles nothing by itself. {too_few}")
    else:
        if worse := [each.method for each in behind if each.method in shown_worse(record)]:
            sentences.append(f"A test shows {ranks[0].method} to be better than {listed(worse)}.")
        if undecided := [each.method for each in behind if each.method not in worse]:
            sentences.append(
                f"These tables can't settle whether it is better than {listed(undecided)}."
            )
    if left_out := record.across.left_out:
        sentences.append(f"For lack of a score on some table, this leaves out {listed(left_out)}.")
    return " ".join(sentences)


def settled(contests: Sequence[Contest]) -> list[str]:
    """The differences that a test has shown within a table, each with the tables that show it."""
    tables: dict[tuple[str, str, str], list[str]] = {}
    for contest in contests:
        if worse := contest.those("worse"):
            finding = contest.aim, contest.best, listed(sorted(worse))
            tables.setdefault(finding, []).append(contest.table)
    return [
        f"At {aim}, {best} is better than {worse}, on {listed(own)}."
        for (aim, best, worse), own in tables.items()
    ]


def trend(sweep: Sweep) -> str:
    """How the methods' scores change from the first value of an option to its last."""
    if len(sweep.values) < 2:
        return ""
    ends = sweep.values[0], sweep.values[-1]
    moves: dict[str, list[str]] = {}
    scores: dict[str, list[float]] = {}
    for curve in (each for each in sweep.curves if {*ends} <= {*each.positions}):
        at = list(map(curve.positions.index, ends))
        first, last = scores[curve.label] = [curve.means[k] for k in at]
        noise = 2 * math.hypot(*(curve.errors[k] for k in at))
        verb = "rises" if last > first else "falls"
        if abs(last - first) <= noise:
            verb = "stays within its errors"
        elif not noise:
            verb = "moves, with no errors to judge that by,"
        figures = " to ".join(amount(each, digits=3) for each in (first, last))
        moves.setdefault(verb, []).append(f"{curve.label} ({figures})")
    if not scores:
        return ""
    start, end = map(value_text, ends)
    changes = " It ".join(f"{verb} for {listed(own)}." for verb, own in moves.items())
    early, late = (max(scores, key=lambda m: merit(sweep.measure, scores[m][k])) for k in (0, 1))
    lead = f" The lead passes from {early} to {late}." if early != late else ""
    return (
        f"On {sweep.table}, as {sweep.varied} goes from {start} to {end}, {sweep.measure.label} "
        f"{changes}{lead}"
    )


def winners_sheet(contests: Sequence[Contest]) -> Sheet:
    def row(contest: Contest) -> list[str]:
        behind = contest.those(*BEHIND)
        return [
            *(contest.table, contest.aim, "; ".join(contest.those("best"))),
            f"{contest.measure.label} {contest.figure(contest.best)}",
            f"{behind[0]}, {contest.lead(behind[0])}" if behind else "",
            *("; ".join(contest.those(standing)) for standing in ("tied", "undecided")),
        ]

    columns = ["table", "at", "best score", "", "next", "shown to be close", "not settled"]
    return Sheet("The best score on each table", columns, list(map(row, contests)))
