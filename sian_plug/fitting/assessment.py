"""Scores a fit on held-out rows, beside its main effects, its reference and a constant."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sian_plug.contract.rows import Array, Rows
from sian_plug.contract.scoring import Scores
from sian_plug.fitting.preparation.training_set import TrainingSet
from sian_plug.fitting.references import FittedReference
from sian_plug.fitting.scoring.calibration import check_of
from sian_plug.fitting.scoring.metrics import metrics
from sian_plug.fitting.term_fit import TermFit
from sian_plug.model.history import Check
from sian_plug.plugging.guards import link_of

Scored = dict[str, Scores]  # by whose predictions they are


@dataclass(frozen=True)
class Assessment:
    """The fields of a model's `History` that say how well it predicts."""

    metrics: Scored
    checks: dict[str, Check]
    scored_reference: str

    @classmethod
    def of(
        cls,
        fit: TermFit,
        training: TrainingSet,
        test: Rows | None,
        reference: FittedReference | None,
        mains: tuple[Array | None, Array | None],
    ) -> Assessment:
        """`mains` holds the main effects' links at the validation and test rows, if they differ."""
        objective, split = training.target.objective, training.split

        def scored(link: Array, of_mains: Array | None, learnt: Rows, rows: Rows) -> Scored:
            scores = dict.fromkeys(("model", "mains"), metrics(link, rows, objective))
            rivals = {
                "mains": of_mains,
                "constant": np.tile(objective.units(learnt).constant, (len(rows), 1)),
                "reference": link_of(reference.black_box, rows.X, objective) if reference else None,
            }
            given = {name: each for name, each in rivals.items() if each is not None}
            return scores | {name: metrics(each, rows, objective) for name, each in given.items()}

        found = scored(fit.validation_link, mains[0], split.train, split.validation)
        scores = {f"tuning_{name}": each for name, each in found.items()}
        checks = {"tuning": check_of(fit.validation_link, split.validation, objective)}
        if test is not None:
            link = fit.link(test.X)
            scores |= scored(link, mains[1], training.all_rows, test)
            checks["test"] = check_of(link, test, objective)
        return cls(scores, checks, reference.name if reference else "")
