"""The test of the selector `confirm`, as a ranking that needs no black box."""

from dataclasses import dataclass

from sian_plug import Detector, Evidence, Problem, Strengths, bounded

# Terms that look significant at this rate, for a search up to this order, join the working model.
FDR, ORDER = 0.05, 3


@dataclass(frozen=True)
class ScoreTest(Detector):
    """Ranks terms by a score test against a spline model of the other terms. It uses the rows.

    Parameters
    ----------
    rows : int, default=50_000
        The most rows to test on.

    Examples
    --------
    >>> from sian_plug import SIANRegressor
    >>> model = SIANRegressor(detector=ScoreTest(rows=10_000))
    """

    name = "score-test"
    rests_on = "rows"
    imports = ("scipy.sparse", "scipy.stats")
    rows: int = bounded(50_000, ge=100)

    def prepare(self, evidence: Evidence) -> Strengths:
        from sian_plug import thinned
        from sian_plug_builtin.confirming.stepwise import StepwiseTest

        rows = thinned(evidence.rows, evidence.objective, self.rows)
        problem = Problem(rows, rows[:0], evidence.features, evidence.objective)
        return StepwiseTest(problem, ORDER, FDR, 0).strengths
