"""A generator's own function as the black box."""

from dataclasses import dataclass

from sian_plug import BlackBox, Job, Problem, Reference


@dataclass(frozen=True)
class Exact(Reference):
    """The function that generated the table, which leaves a detector only its own error.

    It fits nothing. It refuses a table without such a function, and one from which a column that
    the function needs was dropped.

    Examples
    --------
    ``sian-plug detect --data planted --reference exact`` runs it:

    >>> reference = Exact()
    """

    name = "exact"
    rests_on = "truth"
    offers = frozenset({"smooth"})  # as far as the function is: it has no steps of a fit's making

    def refusal(self, problem: Problem, job: Job) -> str | None:
        return None if problem.signal else "it needs a dataset that knows its own function"

    def fit(self, problem: Problem, job: Job) -> BlackBox:
        assert isinstance(problem.signal, BlackBox)
        return problem.signal
