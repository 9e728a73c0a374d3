"""How the estimators fit, refit, and read the rows that they are scored on."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import check_random_state

from sian_plug.api import keywords
from sian_plug.contract.errors import SianError, kept_notes, notes
from sian_plug.contract.objectives import Objective
from sian_plug.contract.rows import Array
from sian_plug.estimators.fitted import FittedEstimator
from sian_plug.fitting import pipeline
from sian_plug.fitting.method import Method
from sian_plug.fitting.preparation.dependence import with_dependence
from sian_plug.fitting.preparation.training_set import TrainingSet, prepare
from sian_plug.fitting.references import References
from sian_plug.fitting.refitting import like, read_as_before, refitted, roles_again
from sian_plug.fitting.timing import StageTimer
from sian_plug.model.additive import Model
from sian_plug.model.changes import Difference
from sian_plug.own_models.black_box import OwnModel, input_columns, is_model
from sian_plug.own_models.decoding import Decoder
from sian_plug.plugging.choices import Choices, named_objective
from sian_plug.plugging.maker import PluginMaker
from sian_plug.plugging.options import checked
from sian_plug.plugging.registry import installed
from sian_plug.tables.arguments import frame_of, has_names, located, target_of
from sian_plug.tables.encoding.parsing import Parser
from sian_plug.tables.rows.design import Design, Roles
from sian_plug.tables.rows.parsed import ParsedRows
from sian_plug.tables.rows.roles import ParsedTable, parse_table
from sian_plug.tables.rows.target import TargetCells

# A refit looks for further interactions with the default plugins, which test what they find.
KEPT_IN_A_REFIT = "backend", "K", "monotone", "exclude", "options", "device", "random_state"
SUSPECT_RATIO = 5  # between the sizes of the old and the new target, beyond which a refit warns


class SIANEstimator(FittedEstimator):
    """The base class of the estimators, whose own docstrings list the parameters."""

    _task: str | None = "regression"  # None where the target's cells decide it

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        time: Any = None,
        exposure: Any = None,
        counts: Any = None,
        trials: Any = None,
    ) -> Self:
        """Find the interactions in `X`, and fit the additive model.

        Each argument after `y` is either a value for each row or the name of a column of `X`.
        Of such columns, only that of `time` is a feature too.

        Parameters
        ----------
        X : DataFrame, Arrow table, array or sparse matrix of shape (rows, features)
            A DataFrame may be from pandas or Polars. Categories, dates and missing values need no
            preparation. The columns of an array are called "x0", "x1" and so on.
        y : array-like of shape (rows,)
            The target. Rows in which it is missing are left out.
        sample_weight : array-like or str, optional
            The weight of each row. Rows of zero weight are left out. Only their ratios matter,
            except that whole numbers on a plain tabulation are read as `counts`.
        groups : array-like or str, optional
            The rows of a group stay on one side of every internal split.
        time : array-like or str, optional
            Dates or numbers. The latest rows are then the validation set.
        exposure : array-like or str, optional
            For a regressor, a positive amount that the target is proportional to.
        counts : array-like or str, optional
            How many rows each row stands for. The result is that of the expanded table.
        trials : array-like or str, optional
            The number of trials in each row, of which `y` counts the events. The model is logistic.
            `predict` then gives numbers of events too, and a classifier has the classes 0 and 1.

        Returns
        -------
        self
            The fitted estimator.

        Raises
        ------
        SianError
            If the data or a parameter can't be used. This is a `ValueError`.
        """
        given = {"weights": sample_weight, "exposure": exposure, "groups": groups, "time": time}
        return self._fit(X, y, given | {"counts": counts, "trials": trials})

    def refit(self, X: Any, y: Any, sample_weight: Any = None, **roles: Any) -> Self:
        """Return a new estimator that has this one's terms, fitted to new rows alone.

        It keeps the backend, the objective, the constraints and the base levels. Its `changes_`
        says what has changed, and which interactions the new rows would add.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, features)
            The new rows. They may have new labels.
        y : array-like of shape (rows,)
            Their target.
        sample_weight : array-like or str, optional
            As for `fit`.
        **roles : dict
            The other arguments of `fit`, such as `exposure`. Each is by default the column that
            `fit` was given by name. If `fit` was given values, it is required.

        Returns
        -------
        estimator
            A fitted one of the same class. This one is unchanged.
        """
        from sian_plug.api.changes import Changes

        old, parser = self._model, self._parser(X)
        given = roles_again(old.target, parser, {"weights": sample_weight, **roles})
        named = [each for each in given.values() if isinstance(each, str)]
        loss = old.target.loss if old.target.task == "regression" else None
        choices = _choices({name: getattr(self, name) for name in KEPT_IN_A_REFIT})
        with kept_notes() as noted:
            table = self._table(read_as_before(old, parser, named), y, given, loss, has_names(X))
            table = self._with_dependence(like(old, table))
            method = Method.of(choices, PluginMaker(installed(), choices.options, [self.backend]))
            training = prepare(table.rows, table.schema, table.target, method.job)
            new = refitted(old, training, method, StageTimer())
            _note_other_unit(old, new)
        rows = table.rows.encoded(new.schema, new.objective.outputs)
        difference = Difference.of(old, new, old.schema.encode(table.rows.frame), rows)
        later: Self = clone(self)._adopt(new.noting(noted))
        later.changes_ = Changes(difference)
        return later

    def _fit(self, X: Any, y: Any, given: Mapping[str, Any]) -> Self:
        choices, has_model = _choices(vars(self)), is_model(self.reference)
        plugins = PluginMaker(installed(), choices.options, vars(self).values())
        method = Method.of(choices, plugins, fits_reference=not has_model)
        objective = named_objective(self.objective, plugins)
        plugins.note_unused()
        parser = Parser(frame_of(X), keywords.reading(vars(self)))
        with kept_notes() as noted:
            table = self._with_dependence(self._table(parser, y, given, objective, has_names(X)))
            # A user's own model is probed on the scale that it predicts on.
            target = replace(table.target, is_auto=table.target.is_auto and not has_model)
            schema = replace(table.schema, is_named=has_names(X))
            training = prepare(table.rows, schema, target, method.job, method.intent)
            if has_model:
                method = self._with_own_model(method, X, table.rows, training)
            model, _ = pipeline.fit(training, method, StageTimer())
        self.__dict__.pop("changes_", None)
        return self._adopt(model.noting(noted))

    def _with_own_model(
        self, method: Method, X: Any, rows: ParsedRows, training: TrainingSet
    ) -> Method:
        """The method with the user's model in place of its references. `rows` come from `X`."""
        schema, detector = training.schema, method.detector
        encoded, inputs = schema.encode(rows.frame), input_columns(self.reference, X)
        decode = Decoder(X, encoded, schema.positions(inputs), rows.positions)
        own = OwnModel(self.reference, decode, encoded)
        own.adapt(training.target, detector, schema.features)
        if detector.rests_on != "reference":
            notes.warning(
                f"The reference has no effect: the detector {detector.name} probes no model."
            )
        return replace(method, references=References(own=own))

    def _table(
        self, X: Parser, y: Any, given: Mapping[str, Any], loss: Objective | None, is_named: bool
    ) -> ParsedTable:
        if y is None:
            raise SianError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        roles = _roles(X, given)
        named = [role for role, (owner, _) in roles.items() if owner is X]
        if named and not is_named:
            raise SianError(f"An array's columns have no names, so give {min(named)} as values.")
        cells = self._target_cells(target_of(y, X), roles)
        return parse_table(X, cells, roles, task=self._task, objective=loss, may_identify=is_named)

    def _with_dependence(self, table: ParsedTable) -> ParsedTable:
        return with_dependence(table, checked("independent", self.independent, bool))

    def _target_cells(self, y: Parser, roles: Roles) -> TargetCells:
        return TargetCells.read(y, y.frame.columns[0], "regression")

    def _trials(self, X: Parser, given: Any) -> Any:
        """The trials of new rows: those given, or else the column that `fit` was given by name.

        They are never assumed, since a scorer would then compare probabilities with events.
        """
        column = self.model_.target.trials
        if column is None and given is not None:
            raise SianError("This model was fitted without trials, so it takes none.")
        if column is None or given is not None:
            return given
        if not (column and column in X.frame):
            raise SianError(
                "This model was fitted on events out of trials, so new rows need `trials` too. "
                "For a single trial in each row, give trials=1."
            )
        return column

    def _scored_rows(self, X: Parser, y: Any, **given: Any) -> tuple[TargetCells, Design, Array]:
        """The targets that are not missing, their design and their positions, read as in `fit`."""
        roles = _roles(X, given)
        cells = self._target_cells(target_of(y, X), roles)
        design, rows = Design.read(roles, cells.present("The table"))
        return cells[rows], design, rows

    def _weighted_targets(
        self, X: Any, y: Any, weights: Any, counts: Any, trials: Any
    ) -> tuple[TargetCells, Array, Array]:
        """The targets to score on, with their positions and weights.

        Events become shares of their trials, and the weights include the counts and the trials.
        """
        parser = self._parser(X)
        trials = self._trials(parser, trials)
        cells, design, rows = self._scored_rows(
            parser, y, weights=weights, counts=counts, trials=trials
        )
        weights = design.stands_for(len(rows)) * (1 if design.weights is None else design.weights)
        if design.trials is not None:
            shares = cells.events(design.trials) / design.trials.clip(1)
            cells = replace(cells, numbers=pd.Series(shares))
        return cells, rows, weights


def _choices(parameters: Mapping[str, Any]) -> Choices:
    reference, seed = parameters.get("reference"), parameters["random_state"]
    if isinstance(reference, str) and reference.startswith("<"):
        raise SianError(
            f"The reference {reference} was a model of your own, which is not saved. "
            "To fit again, set `reference`."
        )
    if not isinstance(seed, int | np.integer):
        seed = check_random_state(seed).randint(2**31 - 1)
    return keywords.choices({**parameters, "seed": int(seed)})


def _roles(X: Parser, given: Mapping[str, Any]) -> Roles:
    return {role: located(X, role, each) for role, each in given.items() if each is not None}


def _note_other_unit(old: Model, new: Model) -> None:
    """Warn if the new target's size suggests another unit or notation, such as grams for kilograms.

    The sizes are compared because a file's numbers seldom state their unit.
    """

    def size(model: Model) -> float:
        mean = model.objective.mean(model.units.constant[None]).item()
        return float(np.hypot(mean, model.units.scale * (model.objective.link == "identity")))

    if old.target.task != "regression":
        return
    ratio = size(new) / size(old)
    if not 1 / SUSPECT_RATIO < ratio < SUSPECT_RATIO:
        exposure = " or of its exposure" * bool(old.target.exposure_spelling)
        notes.warning(
            f"The target {old.target.name!r} is about {float(f'{ratio:.2g}'):,g} times as large in "
            f"the new rows as in the old ones. If its unit or notation{exposure} has changed, "
            "convert it and refit again: the changes compare the two models as they stand."
        )
