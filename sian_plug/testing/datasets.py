"""The suite for datasets."""

from dataclasses import replace
from functools import cached_property

from sian_plug.contract.datasets import Dataset, Table
from sian_plug.contract.problem import Job
from sian_plug.fitting.folds import folds_of
from sian_plug.fitting.preparation.data_options import DataOptions
from sian_plug.plugging.guards import table_of
from sian_plug.testing.suite import Suite, require


class DatasetSuite(Suite[Dataset]):
    @cached_property
    def table(self) -> Table:
        table = table_of(self.plugin)
        # In case the dataset returns one frame twice.
        return replace(table, frame=table.frame.copy())

    def check_usable_table(self) -> None:
        require(
            self.table.task in (None, "regression", "classification"),
            'Set `task` to "regression", "classification" or None.',
        )
        (fold,) = folds_of(DataOptions(self.plugin.name).parse(self.table), 1, Job())
        features = {feature.name for feature in fold.training.schema.features}
        for name in (name for term in self.table.truth for name in term):
            require(name in features, f"`truth` names {name!r}, which is not read as a feature.")

    def check_determinism(self) -> None:
        first, second = self.table, table_of(self.plugin)
        require(
            first.frame.equals(second.frame) and first.truth == second.truth,
            "Two loads gave different tables. Draw from a generator with a fixed seed.",
        )
