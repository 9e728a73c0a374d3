"""The changes that a refit found, as an estimator's `changes_`."""

from os import PathLike
from pathlib import Path

import pandas as pd
from rich.console import Console

from sian_plug.files.outputs import require_page_name, write_text
from sian_plug.model.changes import Difference
from sian_plug.report.model.changes import change_record, change_sheets, changes_page, verdicts
from sian_plug.report.sheets import plain, printed, show_sheet

TERMS = {"features": object, "size": float, "p_value": float, "changed": bool}


class Changes:
    """The `changes_` of an estimator that `refit` has returned. It prints as the command does.

    Attributes
    ----------
    terms : pandas.DataFrame
        Each term's `features`, the `size` of its change on the scale of the link, the adjusted
        `p_value` of that, and whether it has `changed` by more than chance.
    predictions : pandas.Series
        The mean and three percentiles of how the new rows' predictions move: new over old under a
        log link, and otherwise new minus old. For classes, these are changes in a probability.
    new_interactions : list of tuple of str
        The interactions that the new rows would add. The model doesn't have them.
    record : dict
        All of that, as `sian-plug refit --json` prints it.

    Examples
    --------
    >>> import numpy as np
    >>> from sian_plug import SIANRegressor
    >>> X, noise = np.random.default_rng(0).normal(size=(2, 300, 2))
    >>> model = SIANRegressor().fit(X, X[:, 0] + X[:, 1] + noise[:, 0])
    >>> changes = model.refit(X, 2 * X[:, 0] + X[:, 1] + noise[:, 1]).changes_
    >>> changes.terms.query("changed").features.tolist()
    [('x0',)]
    """

    def __init__(self, difference: Difference) -> None:
        self._difference, self.record = difference, change_record(difference)
        self.terms = pd.DataFrame(self.record["terms"]).astype(TERMS)
        self.predictions = pd.Series(difference.moves)
        self.new_interactions = [each["features"] for each in self.record["new_interactions"]]

    def report(self, path: str | PathLike[str]) -> None:
        """Write an HTML page with each term's old and new curve, as `refit --report` does."""
        require_page_name(Path(path))
        write_text(Path(path), changes_page(self._difference))

    def show(self, console: Console) -> None:
        """Print the tables on a console of rich."""
        for verdict in verdicts(self._difference):
            console.print(plain(verdict))
        for sheet in change_sheets(self._difference):
            show_sheet(console, sheet)

    def __repr__(self) -> str:
        return printed(self.show)
