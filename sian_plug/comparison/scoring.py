"""Calls the scorers, and checks what they give."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Real

from sian_plug.comparison.records import Cell
from sian_plug.contract.errors import SianError, explained, unknown
from sian_plug.contract.scoring import Findings, KnownTruth, Measure, NamedTerms, Scorer, Scores

# These run without being asked for, wherever they apply.
DEFAULT_SCORERS = "metrics", "train_metrics", "recovery", "selection", "shapes", "stability"


def measures_of(scorers: Iterable[Scorer]) -> dict[str, Measure]:
    measures: dict[str, Measure] = {}
    for scorer in scorers:
        own = scorer.measures
        if not (own and isinstance(own, list | tuple) and all(map(_is_measure, own))):
            raise SianError(
                f"The scorer {scorer.name} must list its `measures`, each with a word as its name "
                'and a direction, as in measures = (Measure("size", "lower"),).'
            )
        measures |= {f"{scorer.name}.{each.name}": each for each in own}
    return measures


def require_ranking(name: str, measures: Mapping[str, Measure]) -> None:
    """Refuse a name such as `recovery.2.auroc` unless it is a measure with a direction."""
    require_measure(name, [key for key, each in measures.items() if each.better], " to rank by")


def require_measure(name: str, known: Collection[str], purpose: str = "") -> None:
    if not isinstance(name, str) or re.sub(r"\..*\.", ".", name) not in known:
        raise unknown(f"measure{purpose}", str(name), known)


def scores_of(
    scorers: Sequence[Scorer], findings: Findings, truth: KnownTruth | None
) -> dict[str, float | None]:
    return _checked_scores(scorers, lambda scorer: scorer.score(findings, truth))


def with_joint_scores(
    cells: Sequence[Cell], truths: Sequence[object], scorers: Sequence[Scorer]
) -> list[Cell]:
    """One method's cells on a table, each model scored beside those with the same true terms."""
    fitted = [i for i, cell in enumerate(cells) if cell.terms is not None]
    terms = {i: {tuple(term["features"]) for term in cells[i].terms or ()} for i in fitted}
    scored = list(cells)
    for i in fitted:
        others = [terms[j] for j in fitted if j != i and truths[j] == truths[i]]
        joint = joint_scores_of(scorers, terms[i], others)
        scored[i] = replace(cells[i], scores=cells[i].scores | joint)
    return scored


def joint_scores_of(
    scorers: Sequence[Scorer], terms: NamedTerms, others: Sequence[NamedTerms]
) -> dict[str, float | None]:
    return _checked_scores(scorers, lambda scorer: scorer.score_beside(terms, others))


def _checked_scores(
    scorers: Sequence[Scorer], ask: Callable[[Scorer], Scores]
) -> dict[str, float | None]:
    scores = {}
    for scorer in scorers:
        try:
            given = ask(scorer)
        except SianError:
            raise
        except Exception as error:
            raise SianError(f"The scorer {scorer.name} failed: {explained(error)}") from error
        if not isinstance(given, Mapping):
            raise SianError(f"The scorer {scorer.name} must return a dict of numbers by name.")
        names = [each.name for each in scorer.measures]
        for name, value in given.items():
            if (last := str(name).rpartition(".")[2]) not in names:
                raise unknown(f"measure of the scorer {scorer.name}:", last, names)
            scores[f"{scorer.name}.{name}"] = _number(value, f"The scorer {scorer.name}'s {name}")
    return scores


def _number(value: object, what: str) -> float | None:
    """NaN counts as undefined, as None does."""
    value = value.item() if getattr(value, "shape", None) == () else value  # type: ignore[attr-defined]
    if value is not None and not (isinstance(value, Real) and not math.isinf(value)):
        raise SianError(f"{what} must be one finite number or None, not {value!r}.")
    return None if value is None or math.isnan(value) else float(value)


def _is_measure(measure: object) -> bool:
    if not isinstance(measure, Measure) or measure.better not in ("higher", "lower", None):
        return False
    return bool(re.fullmatch(r"[\w-]+", measure.name))
