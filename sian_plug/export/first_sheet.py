"""A workbook's first sheet, which says how its tables make a prediction."""

from collections.abc import Sequence

import numpy as np

from sian_plug.export.inputs import Input
from sian_plug.export.rating_tables import Block, RatingTables
from sian_plug.plots.views.effects import LEVEL
from sian_plug.tables.cells import MISSING

BASELINE = "Baseline"
PARTS = {
    "year": "its year",
    "month": "its month, from 1 to 12",
    "day": "its day of the month",
    "weekday": "its weekday, from 0 for Monday to 6",
    "hour": "its hour + minutes / 60",
    "time": "its hour + minutes / 60 + seconds / 3600",
}


def first_sheet(rating: RatingTables, sheet_names: Sequence[str]) -> list[Block]:
    terms: Block = [["Sheet", "Term", "Importance", "Evidence", "p-value"]]
    for name, term in zip(sheet_names, rating.terms, strict=True):
        each = term.component
        evidence = "main effect" if each.is_unconditional and not each.forced else each.evidence
        terms.append([name, term.name, each.importance, evidence, each.p_value])
    steps = (f"{number}. {step}" for number, step in enumerate(_steps(rating), 1))
    return [
        _constants(rating),
        _text("To predict a row", *steps),
        _text("Reading the tables", *_notes(rating)),
        _features(rating),
        terms,
    ]


def _text(*lines: str) -> Block:
    return [[line] for line in lines]


def _constants(rating: RatingTables) -> Block:
    model = rating.model
    block: Block = [["Model of", model.target.name], ["Link", rating.link]]
    if rating.link == "logit":
        block.append(["Class", str(model.target.classes[1])])
        block.append(["Other class", str(model.target.classes[0])])
    if model.target.event:
        block.append(["Event", model.target.event])
    if model.target.exposure:
        block.append(["Exposure", model.target.exposure])
    intercepts = zip(rating.for_outputs("Intercept"), model.intercept.tolist(), strict=True)
    block.extend([name, value] for name, value in intercepts)
    if rating.ratio:
        block.append(["Base value", np.exp(model.link(rating.base)).item()])
    return block


def _steps(rating: RatingTables) -> list[str]:
    steps = [
        "Take each feature from its column, as listed below. A label that the feature's own sheet "
        "doesn't list, in any letter case, is a missing value. Replace that by what it counts as.",
        "On each numbered sheet, look up the value in every table. A sheet may have several "
        f"tables side by side. A label that a table doesn't list takes the row {rating.other}.",
        "A number beyond a table's first or last takes that row. For a number x between two rows a "
        "and b, take (1 − t) × the value at a + t × the value at b, where t = (x − a) / (b − a).",
        "In a table of several numbers, do that for one feature after the other.",
        "Add all these values to the intercept.",
    ]
    target = rating.model.target
    per_unit = " for one unit of exposure" if target.exposure_spelling else ""
    endings = {
        "identity": "That sum is the prediction.",
        "log": "The prediction is exp(sum) × the exposure."
        if target.exposure
        else f"The prediction{per_unit} is exp(sum).",
        "logit": "The odds of the class are exp(sum), and its probability is odds / (1 + odds).",
        "softmax": "Do so for each class. Its probability is its exp(sum), divided by the total of "
        "exp(sum) over all classes.",
    }
    survival = (
        "That sum is the log hazard ratio. The chance of no event by a time is exp(−exp(sum) × H), "
        f"where H is the cumulative hazard on the sheet {BASELINE}, straight between its times."
    )
    return [*steps, survival if target.event else endings[rating.link]]


def _notes(rating: RatingTables) -> list[str]:
    notes = []
    if rating.missing != MISSING:
        notes.append(f"{MISSING} is a real label in the training rows, and not a missing value.")
    if ratio := rating.ratio:
        notes += [
            f"exp(sum) is also the base value × the {ratio} from every table. Between two rows, "
            f"take (the {ratio} at a)^(1 − t) × (the {ratio} at b)^t.",
            f"The base value is exp(sum) with every feature at its base level, where each {ratio} "
            "is 1.",
        ]
    if rating.model.bands:
        notes += [
            f"Low and high are the ends of a pointwise {LEVEL:.0%} band around the whole term. "
            "Only main effects and pairs have one.",
            f"The values are shrunk, which predicts best. The {ratio or 'difference'} estimate is "
            "not: it compares a row with the base levels, and is the figure to report, with its "
            f"own low and high as a {LEVEL:.0%} interval.",
        ]
    return [
        *notes,
        "A share of rows or exposure is that of training, by weight. It is approximate for a "
        "feature with many values.",
    ]


def _features(rating: RatingTables) -> Block:
    missing = "A missing value counts as", "Marks for a missing value"
    block: Block = [["Feature", "Column", "Takes", *missing, "Base level"]]
    for j, each in rating.inputs.items():
        takes = PARTS[each.part] if each.part else f"its {_noun(each)}"
        fill = rating.last_slot(each) if each.fill is None else each.shown(each.fill)
        marks, base = ", ".join(each.missing_marks) or None, each.shown(rating.base[0, j])
        block.append([each.name, each.column.name, takes, fill, marks, base])
    return block


def _noun(feature: Input) -> str:
    column, unit = feature.column, feature.column.spelling.unit
    if column.levels:
        return "; ".join(["label", *(f"{each} counts as {level}" for each, level in column.merged)])
    noun = {"%": "number, with 12% as 0.12", "": "number"}.get(unit, f"number, in {unit}")
    ends = zip(("at least", "at most"), column.cap or (), strict=False)
    return ", ".join([noun, *(f"{words} {end:.12g}" for words, end in ends if end is not None)])
