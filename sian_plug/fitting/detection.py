"""The stage that runs the search, with a detector that probes the best reference."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sian_plug.contract.detection import Budget, Detector, Evidence, Heredity
from sian_plug.contract.errors import Refusal, notes, option
from sian_plug.contract.problem import Job
from sian_plug.contract.selection import RankedTerms
from sian_plug.contract.terms import Term
from sian_plug.fitting.preparation.training_set import TrainingSet
from sian_plug.fitting.references import FittedReference, best_reference
from sian_plug.fitting.timing import StageTimer
from sian_plug.own_models.black_box import OwnModel
from sian_plug.plugging.guards import NoReference
from sian_plug.plugging.metering import Metered
from sian_plug.search import fis
from sian_plug.search.recovery import Scores, recovery


@dataclass(frozen=True)
class SearchSettings:
    K: int
    theta: float | None = None
    beam: int = fis.BEAM
    max_candidates: int = fis.MAX_CANDIDATES
    budget: int | None = None  # None too if the detector takes none


@dataclass(frozen=True)
class Detection:
    levels: list[RankedTerms]
    declined: tuple[int, ...]  # the orders up to K that the detector doesn't score
    calls: int  # the rows that the detector had the reference predict
    K: int
    reference: str = ""  # the name of the reference that was probed, if one was

    def recovery(
        self, truth: Collection[Term], kept: Collection[Term] | None = None
    ) -> dict[str, Scores] | None:
        """How well the search, and a model of the terms `kept`, found the true terms."""
        features = len(self.levels[0].terms)
        return recovery(truth, self.levels, kept, features, self.K, self.declined) or None


def detect_terms(
    training: TrainingSet,
    job: Job,
    timer: StageTimer,
    *references: FittedReference | None,
    detector: Detector,
    heredity: Heredity,
    settings: SearchSettings,
) -> Detection:
    """Search with `detector`, on the best reference if there are any."""
    probed = best_reference(training, references) if references else None
    # A user's model may have been trained on any of the rows, so the split means nothing to it.
    is_fitted = probed is not None and not isinstance(probed.black_box, OwnModel)
    is_control = detector.rests_on in ("truth", "chance")
    with timer.stage("search", job) as own_job:
        evidence = Evidence.of(
            training.split.validation if is_fitted or is_control else training.all_rows,
            training.schema.features,
            training.target.objective,
            probed.black_box if probed else NoReference(),
            np.random.default_rng(own_job.named(detector.name).seed),
        )
        evidence = replace(
            evidence,
            truth=training.truth if detector.rests_on == "truth" else (),
            training=training.split.train if is_fitted else None,
            has_reference=probed is not None,
        )
        detection = search_by(detector, evidence, heredity, settings, own_job.progress)
    return replace(detection, reference=probed.name if probed else "")


def search_by(
    detector: Detector,
    evidence: Evidence,
    heredity: Heredity,
    settings: SearchSettings,
    progress: Callable[[float], None] = lambda done: None,
    spent: int = 0,
) -> Detection:
    """Run the search, asking the detector only for its orders, and counting what it costs.

    `spent` is the number of rows that the black box has been given already.
    """
    budget, features = Budget(settings.budget), len(evidence.features)
    budget.spent = spent
    metered = replace(evidence, reference=Metered(evidence.reference, budget), budget=budget)
    strengths = detector.prepare(metered)
    orders = range(1, min(settings.K, features) + 1)
    declined = [order for order in orders if order not in detector.orders]
    # The orders share the budget by their numbers of terms.
    sizes = {order: min(math.comb(features, order), settings.max_candidates) for order in orders}

    def asked(terms: Sequence[Term]) -> Iterable[float]:
        order = len(terms[0])
        if order in declined:
            raise Refusal(f"The detector {detector.name} scores no terms of order {order}.")
        to_come = sum(sizes[later] for later in orders[order - 1 :] if later not in declined)
        budget.allot(sizes[order] / to_come)
        try:
            before = budget.spent
            answer = list(fis.score(strengths, terms).values())
            # Giving all features one strength, without looking, is a way of declining them too.
            if order == 1 < features and len(set(answer)) == 1 and budget.spent == before:
                raise Refusal(f"The detector {detector.name} ranks no single features.")
            return answer
        except Refusal:
            declined.extend([order] if order == 1 else orders[order - 1 :])
            raise

    scan = getattr(strengths, "best_pairs", None)
    limits = settings.theta, settings.beam, settings.max_candidates
    levels = fis.search(asked, heredity, features, settings.K, *limits, progress, scan)
    for ranked in levels:
        if ranked.capped:
            notes.warning(
                f"Only the {len(ranked.terms):,} most promising candidates of order {ranked.order} "
                f"were scored. Raise {option('max_candidates')} to score more."
            )
    return Detection(levels, tuple(sorted(set(declined))), budget.spent, settings.K)
