"""What scikit-learn's cross-validation and searches would score wrongly, refused in `fit`.

They turn an error in scoring into NaN, and a search whose scores are all NaN picks its first
candidate. Only an error in `fit` stops them. They don't tell `fit` how they will score, so that is
read from their frame on the call stack.
"""

import traceback
from typing import Any

from sian_plug.contract.errors import SianError
from sian_plug.tables.parsing import Parser
from sian_plug.tables.target import Target

MODULE = "sklearn.model_selection._validation"
SCORING_CALLERS = "_fit_and_score", "_permutation_test_score"


def require_scorable(sample_weight: Any, exposure: Any, trials: Any) -> None:
    """Refuse arguments of `fit` that the scorer which waits for this fit won't understand."""
    scorers, passed = _waiting_scorers()
    # A function of the user's own may know better.
    kinds = {type(each).__name__ for each in scorers if type(each).__module__.startswith("sklearn")}
    has_metric = bool(kinds - {"_PassthroughScorer"})  # which calls the estimator's own `score`
    if has_metric and isinstance(passed.get("sample_weight"), str):
        raise SianError(
            f"The metric in `scoring` can't look up the column {sample_weight!r}. Give "
            "sample_weight as a value for each row, or leave `scoring` out."
        )
    is_unnamed = exposure is not None and not isinstance(exposure, str)
    if is_unnamed and (has_metric or (kinds and "exposure" not in passed)):
        raise SianError(
            "The scorer would not get the exposure, and would compare rates with amounts. "
            "Make the exposure a column of X, and give its name as `exposure`."
        )
    if trials is not None and has_metric:
        raise SianError(
            "The metric in `scoring` would not get the trials, and would compare probabilities or "
            "classes with numbers of events. Leave `scoring` out, or give a function of your own."
        )
    if not isinstance(trials, str | None) and kinds and "trials" not in passed:
        raise SianError(
            "The scorer would not get the trials. Make them a column of X, and give its name as "
            "`trials`."
        )


def trials_to_score(target: Target, X: Parser, given: Any) -> Any:
    """The trials that `score` was given, or else the column that `fit` was given by name."""
    if target.trials is None and given is not None:
        raise SianError("This model was fitted without trials, so score takes none.")
    if target.trials is None or given is not None:
        return given
    if not (target.trials and target.trials in X.frame):
        raise SianError(
            "This model was fitted on events out of trials, so score needs `trials` too. For "
            "single outcomes of 0 and 1, give a 1 for each row."
        )
    return target.trials


def _waiting_scorers() -> tuple[list[Any], dict[str, Any]]:
    """Those of the innermost cross-validation, and the arguments that they will get."""
    for frame, _ in traceback.walk_stack(None):
        if frame.f_globals.get("__name__") == MODULE and frame.f_code.co_name in SCORING_CALLERS:
            scorer, passed = frame.f_locals.get("scorer"), frame.f_locals.get("score_params")
            return list(getattr(scorer, "_scorers", {"": scorer}).values()), passed or {}
    return [], {}
