"""The estimator for times to an event."""

from typing import Any, Self

import numpy as np
import pandas as pd

from sian_plug.contract.errors import SianError
from sian_plug.contract.rows import Array
from sian_plug.estimators.base import SIANEstimator
from sian_plug.estimators.fitted import indexed_like
from sian_plug.estimators.parameters import SHARED_DOC
from sian_plug.fitting.scoring.survival import concordance
from sian_plug.tables.encoding.parsing import Parser
from sian_plug.tables.rows.design import Roles
from sian_plug.tables.rows.target import TargetCells

NEEDS_EVENT = (
    "Give `event`: 1 for each row whose time ended in the event, and 0 if it was censored. It may "
    "also name a column of X."
)


class SIANSurvival(SIANEstimator):
    __doc__ = f"""A sparse additive model of proportional hazards. Its terms are log hazard ratios.

{SHARED_DOC}

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> from sian_plug import SIANSurvival
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame(rng.uniform(-1, 1, (500, 3)), columns=["a", "b", "c"])
    >>> days = rng.exponential(400 * np.exp(-3 * X.b * X.c))
    >>> model = SIANSurvival().fit(X, days.clip(max=730), event=days < 730)
    >>> model.terms_[0], model.survival(X, times=[30, 365]).shape
    (('b', 'c'), (500, 2))
    """

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        event: Any = None,
        groups: Any = None,
        time: Any = None,
        counts: Any = None,
    ) -> Self:
        """Find the interactions in `X`, and fit the additive model.

        Each argument after `y` is either a value for each row or the name of a column of `X`.

        Parameters
        ----------
        X : DataFrame, Arrow table, array or sparse matrix of shape (rows, features)
            What was known of each row when its follow-up began.
        y : array-like of shape (rows,)
            For how long each row was followed, in any unit. Durations are counted in days.
        sample_weight : array-like or str, optional
            The weight of each row.
        event : array-like or str
            1 or True where the follow-up ended in the event, and 0 or False where it was censored.
        groups : array-like or str, optional
            Rows that may depend on each other, such as those of one family.
        time : array-like or str, optional
            Dates or numbers, such as those of entry. The latest rows are then the validation set.
        counts : array-like or str, optional
            How many rows each row stands for.

        Returns
        -------
        self
            The fitted estimator.
        """
        roles = {"groups": groups, "time": time, "counts": counts, "event": event}
        return self._fit(X, y, {"weights": sample_weight, **roles})

    def predict(self, X: Any, *, strict: bool = False) -> Array:
        """Return each row's log hazard ratio against a row whose terms are all zero.

        A higher value means an earlier event. The arguments are as in `SIANRegressor.predict`.
        """
        return self._model.amounts(self._encode(X, strict))

    def survival(self, X: Any, times: Any, *, strict: bool = False) -> pd.DataFrame:
        """Return each row's chance of having had no event, with a column for each of the `times`.

        The times are in the units of `y`. After the longest follow-up, the result is NaN. The other
        arguments are as in `predict`.
        """
        chances = self._model.survival(self._encode(X, strict), times)
        return indexed_like(X, pd.DataFrame(chances, columns=np.atleast_1d(times)))

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, event: Any = None, counts: Any = None
    ) -> float:
        """Return Harrell's concordance, of which 0.5 is chance. The arguments are as in `fit`.

        `event` may be left out if `fit` was given it as the name of a column that `X` has too.
        """
        model, parser = self._model, self._parser(X)
        if event is None and (column := dict(model.target.roles)["event"]) in parser.frame:
            event = column
        given = {"weights": sample_weight, "counts": counts, "event": event}
        cells, design, kept = self._scored_rows(parser, y, **given)
        rows = design.rows(model.encode(parser)[kept], cells.encoded(model.target), 1)
        found = concordance(model.link(rows.X), rows)
        return np.nan if found is None else found

    def _target_cells(self, y: Parser, roles: Roles) -> TargetCells:
        if "event" not in roles:
            raise SianError(NEEDS_EVENT)
        return super()._target_cells(y, roles)
