"""The estimator for times to an event."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd

from sian_plug.contract.errors import SianError
from sian_plug.contract.objectives import Objective
from sian_plug.contract.rows import Array
from sian_plug.estimators.base import SHARED_DOC, SIANEstimator, given_roles
from sian_plug.fitting.scoring.survival import concordance
from sian_plug.tables.arguments import target_of
from sian_plug.tables.encoding.parsing import Parser
from sian_plug.tables.rows.design import Design, Roles
from sian_plug.tables.rows.roles import ParsedTable, parse_table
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

        Parameters
        ----------
        X : DataFrame or array of shape (rows, features)
            Named columns are matched by name, and those of an array by position.
        strict : bool, default=False
            Whether values unlike any in training raise `SianError`, instead of being logged.

        Returns
        -------
        ndarray of shape (rows,)
            A higher value means an earlier event.
        """
        encoded = self._encode(X, strict)
        return self.model_.amounts(encoded)

    def survival(self, X: Any, times: Any, *, strict: bool = False) -> pd.DataFrame:
        """Return each row's chance of having had no event by some times.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, features)
            The rows to predict.
        times : number or array-like of shape (times,)
            In the units of `y`. After the longest follow-up, the result is NaN.
        strict : bool, default=False
            As for `predict`.

        Returns
        -------
        pandas.DataFrame
            A column for each of the times.
        """
        encoded = self._encode(X, strict)
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(self.model_.survival(encoded, times), index, np.atleast_1d(times))

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, *, event: Any = None, counts: Any = None
    ) -> float:
        """Return Harrell's concordance, of which 0.5 is chance. The arguments are as for `fit`.

        `event` may be left out if `fit` was given it as the name of a column that `X` has too.
        """
        parser, column = self._parser(X), dict(self.model_.target.roles)["event"]
        if event is None and column not in parser.frame:
            raise SianError(NEEDS_EVENT)
        given = {"weights": sample_weight, "counts": counts}
        roles = given_roles(parser, given | {"event": column if event is None else event})
        cells = self._target_cells(target_of(y, parser), roles)
        design, kept = Design.read(roles, cells.present("The table"))
        times = cells[kept].encoded(self.model_.target)
        rows = design.rows(self.model_.encode(parser)[kept], times, 1)
        found = concordance(self.model_.link(rows.X), rows)
        return np.nan if found is None else found

    def _parse(
        self, X: Parser, y: Parser, roles: Roles, objective: Objective | None, may_identify: bool
    ) -> ParsedTable:
        if "event" not in roles:
            raise SianError(NEEDS_EVENT)
        cells = self._target_cells(y, roles)
        return parse_table(
            X, cells, roles, task="regression", objective=objective, may_identify=may_identify
        )

    def _target_cells(self, y: Parser, roles: Roles) -> TargetCells:
        return TargetCells.read(y, y.frame.columns[0], "regression")
