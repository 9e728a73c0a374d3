"""What a model's page says in sentences: what is predicted, and how well."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from sian_plug.contract.scoring import Scores
from sian_plug.fitting.scoring.scorers import Metrics
from sian_plug.model.additive import Model
from sian_plug.model.history import Check
from sian_plug.model.means import FEWEST_ROWS
from sian_plug.plots.text import amount, counted, listed
from sian_plug.plots.views.effects import Effects
from sian_plug.report.sheets import Sheet
from sian_plug.report.terminal.runs import METRICS, constant_warning, number, other_objective

RIVALS = {"mains": "its main effects alone", "reference": "a black box", "constant": "a constant"}
OVERDISPERSED, ENOUGH_ROWS = 1.5, 100
MISTAKES = 3  # the other classes that are named for one


def purpose(model: Model, effects: Effects) -> str:
    target, rows = model.target, model.history.rows
    if len(target.classes) > 2:
        what = f"{target.name}, which is one of {len(target.classes)} classes"
    elif target.classes:
        what = "how likely it is that {} is {} rather than {}".format(
            target.name, *target.classes[::-1]
        )
    elif target.event:
        what = f"the hazard of {target.event} along {target.name}"
    else:
        what = effects.subjects[0]
    fitted = f" It was fitted on {counted(rows, 'row')}." if rows else ""
    features = counted(len(model.used), "feature")
    return f"This model predicts {what}, from {features}.{fitted} {target.reason}".strip()


def make_up(effects: Effects) -> str:
    """The only place that counts the terms."""
    kinds = [each.evidence for each in effects.components if len(each.term) > 1]
    total, mains = len(effects.components), len(effects.components) - len(kinds)
    if not kinds:
        many = f"It is a plain sum of {total} terms, each of one feature."
        return "It has 1 term, of one feature." if total == 1 else many
    return (
        f"It is a plain sum of {total} terms: {counted(mains, 'main effect')} and "
        f"{counted(len(kinds), 'interaction')}, in which one feature's effect depends on another."
    )


@dataclass(frozen=True)
class Quality:
    """A model's scores on the test rows, or else on the tuning rows."""

    model: Model
    held_out: str
    scores: Mapping[str, Scores]  # of the "model", and of any RIVALS
    check: Check | None

    @classmethod
    def of(cls, model: Model) -> Quality | None:
        """A model that an earlier release saved may have no scores."""
        history = model.history
        for held_out, prefix in (("test", ""), ("tuning", "tuning_")):
            names = (name for name in ("model", *RIVALS) if prefix + name in history.metrics)
            if "model" in (scores := {name: history.metrics[prefix + name] for name in names}):
                return cls(model, held_out, scores, history.checks.get(held_out))
        return None

    @property
    def source(self) -> str:
        """Which fit the scores are from, if it is not this model."""
        if not (scored := self.model.history.scored_fit):
            return ""
        objective = self.model.objective.name
        return (
            f"The scores and the checks on the test rows are from a first model, fitted on the "
            f"other {counted(scored.rows, 'row')}. The terms were then selected and fitted again "
            "with the test rows too, and the rest of this page shows that second model. "
            + other_objective(scored.objective or objective, objective)
        ).strip()

    @property
    def is_reference_probed(self) -> bool:
        return bool(self.model.history.reference) and not self.model.history.scored_fit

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
        names = {"model": "the first model" if history.scored_fit else "this model", **RIVALS}
        names["reference"] += f" ({history.scored_reference or history.reference})"

        def figures(own: Scores) -> dict[str, str]:
            error = {} if (mse := own.get("mse")) is None else {"RMSE>": number(mse**0.5)}
            return error | {f"{METRICS[name]}>": _score(name, value) for name, value in own.items()}

        rows = [[names[name], *figures(own).values()] for name, own in self.scores.items()]
        return Sheet("", ["", *figures(self.scores["model"])], rows)

    def totals(self, effects: Effects) -> list[str]:
        """For each output, its mean in training, and how the held-out rows compare."""
        # A baseline hazard is estimated anew for the held-out rows, so their total is always right.
        if not self.check or not self.check.observed or self.model.target.event:
            return []
        unit = "share" if effects.has_shares else "mean"
        means = zip(self._fitted_mean, self.check.observed, self.check.predicted, strict=True)
        fit = "the first model" if self.model.history.scored_fit else "the model"
        return [
            f"The {measure} is {amount(fitted, unit)} in the rows that {fit} was fitted on. In "
            f"the {self.held_out} rows it is {amount(seen, unit)}, where {fit} predicts "
            f"{amount(said, unit)}."
            for measure, (fitted, seen, said) in zip(effects.measures, means, strict=True)
        ]

    def of_class(self, code: int) -> str:
        """How often a class is found and rightly named, and what it is mistaken for."""
        if not (self.check and self.check.confusion):
            return ""
        shares, rows = np.array(self.check.confusion), f"{self.held_out} rows"
        own, named, right = shares[code].sum(), shares[:, code].sum(), shares[code, code]
        if own * self.check.rows < FEWEST_ROWS - 1e-6:
            return f"Too few of the {rows} are of this class to score it."
        said = [f"Of its {rows}, the model names {right / own:.1%} rightly (the recall)."]
        others = [
            k for k in np.argsort(-shares[code], kind="stable") if k != code and shares[code, k]
        ]
        classes = self.model.target.classes
        if mistakes := [f"{shares[code, k] / own:.1%} as {classes[k]}" for k in others[:MISTAKES]]:
            said.append(f"It wrongly names {listed(mistakes)}.")
        if named:
            said.append(
                f"When it names this class, it is right for {right / named:.1%} (the precision)."
            )
        return " ".join(said)

    @property
    def dispersion(self) -> str:
        if not self.check or (ratio := self.check.dispersion) is None:
            return ""
        return (
            f"The dispersion is {amount(ratio, digits=3)}: that is how much the counts vary around "
            "their predictions, where Poisson counts would give 1."
        ) + " So a single count is less certain than a Poisson count." * (ratio > OVERDISPERSED)

    @property
    def _fitted_mean(self) -> list[float]:
        return (self.model.history.scored_fit or self.model.history).mean

    def _of_amounts(self) -> Iterator[str]:
        name, error = (
            self.model.target.name,
            self._beside("mse", lambda x: amount(x**0.5, digits=3)),
        )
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
            fitted = self._fitted_mean
            if len(seen) == 1:
                fitted, seen = [1 - fitted[0], fitted[0]], [1 - seen[0], seen[0]]
            yield (
                f"its likeliest class is the right one for {self.check.accuracy:.1%}, where always "
                f"naming the commonest class gets {seen[fitted.index(max(fitted))]:.1%}"
            )
        if ranked := self._beside("auroc", "{:.1%}".format):
            average = "averaged over the classes, " * (self.model.objective.outputs > 1)
            yield f"{average}the chance that it ranks a class's row above another row is {ranked}"
        else:  # the rows are all of one class
            yield f"its log loss is {self._beside('log_loss', number)}"

    def _beside(self, metric: str, text: Callable[[float], str]) -> str:
        """The model's own figure, followed by those of its main effects and of the black box."""
        if (own := self.scores["model"][metric]) is None:
            return ""
        has_interactions = self.scores.get("mains") != self.scores["model"]
        rivals = [
            f"{text(value)} for {RIVALS[name]}"
            for name in ("mains",) * has_interactions + ("reference",)
            if (value := self.scores.get(name, {}).get(metric)) is not None
        ]
        return text(own) + f", against {' and '.join(rivals)}" * bool(rivals)


def _score(name: str, value: float | None) -> str:
    """A score that ends at 1 has fixed places, so that a constant's reads as zero."""
    is_loss = any(each.is_loss for each in Metrics.measures if each.name == name)
    return number(value) if value is None or is_loss else f"{value:z.4f}"
