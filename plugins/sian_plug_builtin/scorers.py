"""A scorer turns what one cell of `compare` found into named measures.

Every built-in scorer runs wherever it applies. A measure's column is `SCORER.MEASURE` in `cells`,
and `SCORER.MEASURE.mean`, `.error` and `.mark` in `summary`.
"""

from collections.abc import Mapping

import numpy as np

from sian_plug import Findings, KnownTruth, Measure, Scorer


class SelectionScorer(Scorer):
    """The false discovery rate and the power of the interactions that a model shows.

    It needs a table with known terms. A shown interaction is false if it lies inside no true term,
    and implied ones count.

    - `fdr` is the false share of the interactions that are shown, or 0 if none is.
    - `any_false` is 1 if any is false, and `nominal` is the rate that the selector was to hold.
    - `power` is the share of the true interactions that are shown, not counting those that lie
      inside a larger one.
    - `f1` is the harmonic mean of `power` and 1 − `fdr`. Where no interaction is true, it is 1 if
      none is shown and otherwise 0.

    Examples
    --------
    >>> [measure.name for measure in SelectionScorer.measures]
    ['f1', 'fdr', 'power', 'any_false', 'nominal']
    """

    name = "selection"
    measures = (
        Measure("f1", "higher", "F1"),
        Measure("fdr", "lower", "FDR"),
        Measure("power", "higher"),
        Measure("any_false", "lower", "any false"),
        Measure("nominal", None),
    )

    def score(self, findings: Findings, truth: KnownTruth | None) -> Mapping[str, float | None]:
        if truth is None or findings.terms is None:
            return {}
        shown, true = ({t for t in terms if len(t) > 1} for terms in (findings.terms, truth.terms))
        largest = {term for term in true if not any({*term} < {*other} for other in true)}
        fdr = len(shown - true) / max(len(shown), 1)
        power = len(largest & shown) / len(largest) if largest else None
        f1 = 2 / (1 / power + 1 / (1 - fdr)) if power else float(not (true or shown))
        scores = {"f1": f1, "fdr": fdr, "power": power, "any_false": float(fdr > 0)}
        return scores | {"nominal": findings.nominal_fdr}


class ShapesScorer(Scorer):
    """The error of the fitted terms against the true ones, and how often the bands hold those.

    It needs a table with a known signal. The fitted and the true terms are purified on the training
    rows, and compared at the test rows.

    - `error` sums the mean squared errors of all terms that are fitted or true, and divides by the
      signal's variance.
    - `coverage` is the share of rows at which a 95% band holds the true term, and `width` is the
      band's width over the signal's standard deviation. Both are means over the terms with a band.

    Examples
    --------
    >>> [measure.name for measure in ShapesScorer.measures]
    ['error', 'coverage', 'width']
    """

    name = "shapes"
    measures = (
        Measure("error", "lower", "shape error", is_loss=True),
        Measure("coverage", "higher"),
        Measure("width", "lower"),
    )

    def score(self, findings: Findings, truth: KnownTruth | None) -> Mapping[str, float | None]:
        rows, component = findings.test, findings.component
        if not (truth and component and (true := truth.components(rows.X))):
            return {}
        if not (variance := rows.variance(np.sum(list(true.values()), axis=0)[:, 0])):
            return {}
        fitted = {term: component(term, rows.X) for term in findings.terms or ()}
        terms, zero = sorted(fitted.keys() | true.keys()), np.zeros((len(rows), 1))
        squares = np.sum([(fitted.get(t, zero) - true.get(t, zero)) ** 2 for t in terms], axis=0)
        scores = {"error": float(rows.mean(squares[:, 0]) / variance)}
        if not findings.bands:
            return scores
        low, high = np.stack([band(rows.X) for band in findings.bands.values()], axis=2)
        values = np.stack([true.get(term, zero) for term in findings.bands], axis=1)
        return scores | {  # these arrays are (rows, terms, 1)
            "coverage": float(rows.mean((low <= values) & (values <= high)).mean()),
            "width": float(rows.mean(high - low).mean() / np.sqrt(variance)),
        }
