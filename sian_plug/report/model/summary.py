"""What a model's page says in sentences: what is predicted, and how well."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from sian_plug.contract.scoring import Scores
from sian_plug.model.additive import Model
from sian_plug.model.history import Check
from sian_plug.model.means import FEWEST_ROWS
from sian_plug.plots.text import amount, counted, listed, number
from sian_plug.plots.views.effects import Effects
from sian_plug.report.sheets import Sheet
from sian_plug.report.wording import LOSSES, METRICS, constant_warning, other_objective

OTHERS = {"mains": "its main effects alone", "reference": "a black box", "constant": "a constant"}
ENOUGH_ROWS = 100  # scores on fewer are called rough
MISTAKES = 3  # how many of the classes that one is mistaken for are named


def purpose(model: Model, effects: Effects) -> str:
    target, rows = model.target, model.history.rows
    if len(target.classes) > 2:
        what = f"{target.name}, which is one of {len(target.classes)} classes"
    elif target.classes:
        other, own = target.classes
        what = f"how likely it is that {target.name} is {own} rather than {other}"
    elif target.event:
        what = f"the hazard of {target.event} along {target.name}"
    else:
        what = effects.subjects[0]
    fitted = f" It was fitted on {counted(rows, 'row')}." if rows else ""
    features = counted(len(model.used), "feature")
    return f"This model predicts {what}, from {features}.{fitted} {target.reason}".strip()


def make_up(effects: Effects) -> str:
    """Count the main effects and the interactions."""
    total, mains = len(effects.components), sum(len(each.term) == 1 for each in effects.components)
    if mains == total:
        many = f"It is a plain sum of {total} terms, each of one feature."
        return "It has 1 term, of one feature." if total == 1 else many
    return (
        f"It is a plain sum of {total} terms: {counted(mains, 'main effect')} and "
        f"{counted(total - mains, 'interaction')}, in which one feature's effect depends on "
        "another."
    )


@dataclass(frozen=True)
class Quality:
    """A model's scores on the test rows, or else on the validation rows."""

    model: Model
    held_out: str  # "test" or "validation"
    scores: Mapping[str, Scores]  # of the "model", and of any OTHERS
    check: Check | None

    @classmethod
    def of(cls, model: Model) -> Quality | None:
        """A model that an earlier release saved may have no scores."""
        history = model.history
        for held_out, key, prefix in (("test", "test", ""), ("validation", "tuning", "tuning_")):
            names = (name for name in ("model", *OTHERS) if prefix + name in history.metrics)
            if "model" in (scores := {name: history.metrics[prefix + name] for name in names}):
                return cls(model, held_out, scores, history.checks.get(key))
        return None

    @property
    def other_objective(self) -> str:
        scored, kept = self.model.history.scored_fit, self.model.objective.name
        return other_objective((scored and scored.objective) or kept, kept)

    @property
    def warning(self) -> str:
        constant = self.scores.get("constant")
        return constant_warning(self.scores["model"], constant, self.held_out) if constant else ""

    @property
    def sentences(self) -> list[str]:
        rows = f"the {self.held_out} rows"
        if self.check:
            rows = counted(self.check.rows, f"{self.held_out} row")
        said = {"classification": self._of_classes, "survival": self._of_times}
        first, *rest = said.get(self.model.target.task, self._of_amounts)()
        if self.check and self.check.rows < ENOUGH_ROWS:
            rest.append("with so few rows, these figures are rough")
        return [f"On {rows}, {first}.", *(f"{each[0].upper()}{each[1:]}." for each in rest)]

    @property
    def sheet(self) -> Sheet:
        history = self.model.history
        names = {"model": "the first model" if history.scored_fit else "this model", **OTHERS}
        names["reference"] += f" ({history.scored_reference})"

        def figures(own: Scores) -> dict[str, str]:
            error = {} if (mse := own.get("mse")) is None else {"RMSE>": number(mse**0.5)}
            return error | {f"{METRICS[name]}>": _score(name, value) for name, value in own.items()}

        rows = [[names[name], *figures(own).values()] for name, own in self.scores.items()]
        return Sheet("", ["", *figures(self.scores["model"])], rows)

    @property
    def fitted_means(self) -> list[float]:
        """Each output's mean over the rows that the scored model was fitted on."""
        return (self.model.history.scored_fit or self.model.history).mean

    def of_class(self, code: int) -> str:
        """State a class's recall and precision, and what it is mistaken for."""
        if not (self.check and self.check.confusion):
            return ""
        shares, rows = np.array(self.check.confusion), f"{self.held_out} rows"
        own, named, right = shares[code].sum(), shares[:, code].sum(), shares[code, code]
        if own * self.check.rows < FEWEST_ROWS - 1e-6:
            return f"Too few of the {rows} are of this class to score it."
        said = [f"Of its {rows}, the model names {right / own:.1%} rightly (the recall)."]
        ranked = np.argsort(-shares[code], kind="stable")
        others = [k for k in ranked if k != code and shares[code, k]]
        classes = self.model.target.classes
        if mistakes := [f"{shares[code, k] / own:.1%} as {classes[k]}" for k in others[:MISTAKES]]:
            said.append(f"It wrongly names {listed(mistakes)}.")
        if named:
            said.append(
                f"When it names this class, it is right for {right / named:.1%} (the precision)."
            )
        return " ".join(said)

    def _of_amounts(self) -> Iterator[str]:
        name = self.model.target.name
        error = self._beside("mse", lambda mse: amount(mse**0.5, digits=3))
        yield f"its predictions of {name} are typically off by {error}"
        metric, what = ("d2", "deviance") if "d2" in self.scores["model"] else ("r2", "variation")
        if explained := self._beside(metric, lambda share: f"{max(share, 0):.1%}"):
            yield f"of the {what} in {name}, it explains {explained}"

    def _of_times(self) -> Iterator[str]:
        if ranked := self._beside("concordance", "{:.1%}".format):
            yield f"the chance that it tells which of two rows has the event first is {ranked}"
        else:
            yield "there are too few events to score it"

    def _of_classes(self) -> Iterator[str]:
        if self.check and (seen := self.check.observed):
            fitted = self.fitted_means
            if len(seen) == 1:
                fitted, seen = [1 - fitted[0], fitted[0]], [1 - seen[0], seen[0]]
            yield (
                f"its likeliest class is the right one for {self.check.accuracy:.1%}, where always "
                f"naming the commonest class gets {seen[fitted.index(max(fitted))]:.1%}"
            )
        if ranked := self._beside("auroc", "{:.1%}".format):
            average = "averaged over the classes, " if self.model.objective.outputs > 1 else ""
            yield f"{average}the chance that it ranks a class's row above another row is {ranked}"
        else:  # the rows are all of one class
            yield f"its log loss is {self._beside('log_loss', number)}"

    def _beside(self, metric: str, text: Callable[[float], str]) -> str:
        """State the model's own figure, and then those of its main effects and the black box."""
        if (own := self.scores["model"][metric]) is None:
            return ""
        has_interactions = self.scores.get("mains") != self.scores["model"]
        others = [
            f"{text(value)} for {OTHERS[name]}"
            for name in (["mains", "reference"] if has_interactions else ["reference"])
            if (value := self.scores.get(name, {}).get(metric)) is not None
        ]
        return f"{text(own)}, against {' and '.join(others)}" if others else text(own)


def _score(name: str, value: float | None) -> str:
    """A score that ends at 1 has fixed places, so that a constant's reads as zero."""
    return number(value) if value is None or name in LOSSES else f"{value:z.4f}"
