"""Pruning: chooses among the search's terms, by their effect on rows that no fit has seen.

The search keeps a generous beam, including terms that only lead to larger ones. Order by order,
short fits add the strongest few, more and many terms to those chosen so far. The fit with the
lowest loss wins, and its new terms stay if they have an effect of their own. If many do, a last fit
tests whether the terms that are too weak to be significant alone help as a group.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from sian_plug.contract.interfaces import Backend
from sian_plug.contract.problem import Job, Problem
from sian_plug.contract.rows import Rows
from sian_plug.contract.selection import PruningStep, RankedTerms
from sian_plug.contract.terms import Term, closure, subsets
from sian_plug.fitting.judging import Judge

MOST_PAIRS, FEWEST_MOST = 40, 5  # each higher order gets half as many, but at least FEWEST_MOST
# With MANY accepted interactions the wide model is tried, and with DENSE its terms go untested.
MANY, DENSE = 8, 25
MOST_INTERACTIONS, WIDE_ORDER = 60, 3  # of the wide model, and the order that fills it up


@dataclass(frozen=True)
class Pruned:
    terms: list[Term]
    path: list[PruningStep]


def prune(
    mains: Sequence[Term],
    levels: Sequence[RankedTerms],
    backend: Backend,
    problem: Problem,
    judging: Rows,
    max_terms: int | None,
    job: Job,
) -> Pruned:
    """Choose among ranked main effects and the kept terms of the `levels` above them."""
    judge = Judge(backend, problem, judging)
    ladders = [_ladder(level, max_terms) for level in levels if level.kept and max_terms != 0]
    main_sizes = [size for size in (4, 16, 64, 256) if 2 * size < len(mains)] + [len(mains)]
    count = len(main_sizes) + sum(map(len, ladders)) + 1
    jobs = (job.part(index, count) for index in range(count))

    # Main effects are easy to read, so some are dropped only if that clearly lowers the loss.
    trials = [judge.trial(list(mains[:size]), next(jobs)) for size in main_sizes]
    best = min(trials, key=judge.loss)
    current = next(trial for trial in reversed(trials) if judge.is_near(trial, best))
    path = [judge.step(trial, trial is current) for trial in trials]

    kept_mains, gains = current.terms, dict[Term, float]()
    for whole in ladders:
        # Once many terms are accepted, a few more will hardly do, so the small steps are skipped.
        ladder = whole[min(len(gains) // MANY, len(whole) - 1) :]
        trials = [judge.trial([*kept_mains, *gains, *rung], next(jobs)) for rung in ladder]
        earned = zip(trials, map(judge.gains, trials, ladder), strict=True)
        contenders = [(current, {}), *((trial, found) for trial, found in earned if found)]
        current, found = min(contenders, key=lambda contender: judge.loss(contender[0]))
        gains |= found
        path += [judge.step(trial, trial is current) for trial in trials]

    interactions = sorted(gains, key=lambda term: -gains[term])[:max_terms]
    most = MOST_INTERACTIONS if max_terms is None else max_terms
    if len(interactions) >= MANY and most >= MOST_INTERACTIONS:
        widened = _widened(interactions, levels[: WIDE_ORDER - 1][-1].kept_terms, most)
        if added := sorted(set(widened) - set(closure(interactions))):
            wide = judge.trial([*kept_mains, *widened], next(jobs))
            is_called_for = len(interactions) >= DENSE or judge.adds_to(current, wide, added)
            # Short fits underrate a larger model, so its loss may be two standard errors worse.
            is_chosen = is_called_for and judge.is_near(wide, current, errors=2)
            path.append(judge.step(wide, is_chosen))
            interactions = widened if is_chosen else interactions
    job.progress(1)
    return Pruned([*kept_mains, *interactions], path)


def _widened(earned: list[Term], ranked: list[Term], most: int) -> list[Term]:
    """The `earned` terms and as many of the `ranked` ones as `most` leaves room for.

    An earned term inside a larger one may give up its place, since that one fits it too.
    """
    for count in range(min(len(ranked), most + len(closure(earned))), 0, -1):
        terms = list(dict.fromkeys([*earned, *ranked[:count]]))
        inside = {subset for term in terms for subset in subsets(term)}
        if len(set(terms) - inside) <= most:
            return sorted(terms, key=inside.__contains__)[:most]
    return earned


def _ladder(level: RankedTerms, max_terms: int | None) -> list[list[Term]]:
    """The strongest few, more and many terms of a level."""
    most = max(MOST_PAIRS >> (level.order - 2), FEWEST_MOST, max_terms or 0)
    sizes = sorted({min(max(1, most // share), level.kept) for share in (16, 4, 1)})
    return [level.terms[:size] for size in sizes]
