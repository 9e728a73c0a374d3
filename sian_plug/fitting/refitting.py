"""Fits a model's terms to new rows. The search only says what those rows would add."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sian_plug.contract.backends import Backend
from sian_plug.contract.errors import SianError, notes, option, unknown, worded
from sian_plug.contract.problem import Job, Problem
from sian_plug.contract.rows import Array
from sian_plug.contract.selection import Candidates, Selection, Selector
from sian_plug.contract.terms import Term, closure, term_label
from sian_plug.fitting import pipeline
from sian_plug.fitting.constraints import Constraints
from sian_plug.fitting.method import Method
from sian_plug.fitting.preparation.training_set import TrainingSet
from sian_plug.fitting.timing import StageTimer
from sian_plug.model.additive import Model
from sian_plug.model.values import translated
from sian_plug.tables.cells import label, own_order
from sian_plug.tables.encoding.columns import Column
from sian_plug.tables.encoding.parsing import Parser
from sian_plug.tables.encoding.schema import Schema
from sian_plug.tables.names import matches
from sian_plug.tables.notation.levels import codes_of
from sian_plug.tables.reading import Kind
from sian_plug.tables.rows.design import ROLES
from sian_plug.tables.rows.roles import ParsedTable
from sian_plug.tables.rows.target import Target


def roles_again(target: Target, parser: Parser, given: Mapping[str, Any]) -> dict[str, Any]:
    """The roles in a refit: those that are given, and the columns that had the others."""
    if wrong := [role for role in given if role not in ROLES]:
        raise unknown("keyword", wrong[0], ROLES[1:])
    earlier = {
        "exposure": target.exposure or (target.exposure_spelling and ""),
        "trials": target.trials,
    }
    had = {role: name for role, name in earlier.items() if name is not None} | dict(target.roles)
    roles = had | {role: each for role, each in given.items() if each is not None}
    for role in {"exposure", "trials", "event"} & (roles.keys() - had.keys()):
        raise SianError(f"This model was fitted without {option(role)}, so its refit takes none.")
    for role, each in roles.items():
        if isinstance(each, str):
            if (name := matches([each], parser.frame.columns).get(each)) is None:
                lack = f", and the new rows have no column {each!r}" * bool(each)
                flag = worded(option(role), "sample_weight" if role == "weights" else role)
                raise SianError(f"A refit of this model needs {flag}{lack}.")
            roles[role] = name
    return roles


def read_as_before(old: Model, parser: Parser, others: Collection[str]) -> Parser:
    """A training table of the columns that `old` reads, parsed as it does, and of some `others`.

    Columns that it set aside stay in the table, since one may say whose each row is.
    """
    parsed, used = old.schema.parse(parser, old.used), old.schema.columns_for(old.used)
    for column in (each for each in used if each.kind == "category"):
        cells = column.respelt(given := parsed[column.name])
        if order := own_order(given):  # which may have a place for a new label
            order = tuple(
                dict.fromkeys([*column.respelt(pd.Series(order)).dropna(), *cells.dropna()])
            )
            cells = cells.astype(pd.CategoricalDtype(order, ordered=True))
        parsed[column.name] = cells
    for name in filter(others.__contains__, old.target.spellings):
        parsed[name] = parser.read(name, "number")
    aside = [c.name for c in old.schema.columns if c.kind == "ignored" and c.name in parser.frame]
    for name in [name for name in (*aside, *others) if name not in parsed]:
        parsed[name] = parser.frame[name]
    parsed.attrs = parser.frame.attrs
    kinds: dict[str, Kind] = {column.name: column.kind for column in used}
    return Parser(parsed, replace(parser.reading, kinds=kinds, cap={}, merge={}))


def like(old: Model, table: ParsedTable) -> ParsedTable:
    """The table with the readings, the classes and the objective of `old`."""
    used, rows, target = old.schema.columns_for(old.used), table.rows, table.target

    def draft(column: Column) -> Column:
        if column in used:
            order = own_order(rows.frame[column.name]) or column.order
            return replace(column, order=order, missing=0, levels=(), parts=(), fills=(), span=None)
        return Column(column.name, "ignored", reason=column.reason or "no term holds it")

    absent = [column.name for column in old.schema.columns if column.name not in rows.frame]
    rows = replace(rows, frame=rows.frame.assign(**dict.fromkeys(absent, np.nan)))
    if target.classes:
        rows = replace(rows, y=_class_codes(target.classes, old)[rows.y.astype(int)])
    own = {
        name: getattr(target, name) for name in ("roles", "exposure", "needs_exposure", "trials")
    }
    target = replace(old.target, is_auto=False, reason="", **own)
    schema = replace(old.schema, columns=tuple(map(draft, old.schema.columns)))
    identifiers = tuple(name for name in table.identifiers if name not in absent)
    return replace(table, rows=rows, target=target, schema=schema, identifiers=identifiers)


def _class_codes(classes: Sequence[object], old: Model) -> Array:
    names, known = ([label(each) or "" for each in own] for own in (classes, old.target.classes))
    codes = codes_of(pd.Series(names), known)
    if sorted(np.nan_to_num(codes, nan=-1)) != list(range(len(known))):
        raise SianError(
            f"The new rows have the classes {', '.join(names)}, and the model has "
            f"{', '.join(known)}. A refit needs the same ones."
        )
    return codes


def refitted(old: Model, training: TrainingSet, method: Method, timer: StageTimer) -> Model:
    """Of the interactions among its tests, those that it doesn't show are the ones to add."""
    schema = training.schema
    terms = _terms_in(schema, old)
    forced = tuple(schema.names(term) for term in terms if len(term) > 1)
    given, columns = method.constraints, {each.name for each in schema.columns}
    known = columns | {each.name for each in schema.features}
    monotone = tuple(each for each in given.monotone if each[0] in known)
    method = replace(
        method,
        search=replace(method.search, K=max(method.search.K, 2)),
        selector=_Keeping(method.selector, terms),
        constraints=Constraints(monotone, forced, tuple(filter(known.issuperset, given.exclude))),
    )
    model = pipeline.fit(training, method, timer, bases=_bases_in(schema, old))[0]
    history = replace(model.history, choices=old.history.choices, plugins=old.history.plugins)
    target = replace(model.target, is_auto=old.target.is_auto)
    return replace(model, history=history, target=target)


def _terms_in(schema: Schema, old: Model) -> tuple[Term, ...]:
    positions = {feature.name: j for j, feature in enumerate(schema.features)}
    named = [old.schema.names(each.term) for each in old.components if not each.implied]
    if lost := [names for names in named if not positions.keys() >= {*names}]:
        notes.warning(
            "These terms lose a feature that doesn't vary in the new rows: "
            f"{'; '.join(map(term_label, lost))}."
        )
    terms = (tuple(positions[name] for name in names if name in positions) for names in named)
    if not (kept := tuple(dict.fromkeys(filter(None, terms)))):
        raise SianError("No feature of the model varies in the new rows.")
    return kept


def _bases_in(schema: Schema, old: Model) -> tuple[tuple[int, float], ...]:
    (row,), had = translated(old.base_row, old.schema, schema), old.schema.names(tuple(old.used))
    if lost := [
        f.name for f, x in zip(schema.features, row, strict=True) if np.isnan(x) and f.name in had
    ]:
        notes.warning(
            f"The new rows lack the base level of {', '.join(map(repr, lost))}, so their commonest "
            "label takes its place."
        )
    return tuple((j, float(value)) for j, value in enumerate(row) if not np.isnan(value))


@dataclass(frozen=True)
class _Keeping(Selector):
    """Keeps the given terms, and lets another selector test them and name any that it would add."""

    name = "refit"
    tester: Selector
    terms: tuple[Term, ...]

    def select(
        self, problem: Problem, candidates: Candidates, backend: Backend, job: Job
    ) -> Selection:
        found, shown = self.tester.select(problem, candidates, backend, job), closure(self.terms)
        added = [term for term in found.p_values if len(term) > 1]
        tests = [each for each in found.tests if each.term in shown or each.term in added]
        p_values = {term: p for term, p in found.p_values.items() if term in self.terms}
        return Selection(self.terms, p_values, tests=tests)
