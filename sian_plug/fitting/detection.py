"""The stage that runs the search, with a detector that probes the best reference."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sian_plug.contract.detection import Detector, Evidence
from sian_plug.contract.errors import notes, option
from sian_plug.contract.problem import Job
from sian_plug.contract.selection import RankedTerms
from sian_plug.fitting.preparation import TrainingSet
from sian_plug.fitting.references import FittedReference, best_reference
from sian_plug.fitting.timing import StageTimer
from sian_plug.plugging.guards import NoReference
from sian_plug.search import fis


@dataclass(frozen=True)
class Detection:
    reference: str  # the name of the reference that was probed, or empty if there was none
    levels: list[RankedTerms]


def detect_terms(
    training: TrainingSet,
    job: Job,
    timer: StageTimer,
    *references: FittedReference | None,
    detector: Detector,
    **settings: Any,
) -> Detection:
    """Search with `detector` on the best reference. `settings` are passed to `fis.search`."""
    split, features = training.split, training.schema.features
    rows = split.train + split.tuning if detector.rests_on == "rows" else split.tuning
    probed = best_reference(training, references) if references else None
    with timer.stage("search", job) as own_job:
        evidence = Evidence(
            X=rows.X,
            y=rows.y,
            weight=rows.weight,
            features=features,
            objective=training.target.objective,
            reference=probed.black_box if probed else NoReference(),
            rng=np.random.default_rng(own_job.named(detector.name).seed),
            truth=training.truth if detector.rests_on == "truth" else (),
            offset=rows.offset,
            group=rows.group,
        )
        strengths = detector.prepare(evidence)
        levels = fis.search(
            strengths, n_features=len(features), progress=own_job.progress, **settings
        )
    for ranked in levels:
        if ranked.capped:
            notes.warning(
                f"Only the {len(ranked.terms):,} most promising candidates of order {ranked.order} "
                f"were scored. Raise {option('max_candidates')} to score more."
            )
    return Detection(probed.name if probed else "", levels)
