"""The core's own scorers, whose numbers `run`, `detect` and stored results hold too.

Listing the plugins loads this module, so it imports scikit-learn only when it scores.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import mean

from sian_plug.contract.rows import Rows
from sian_plug.contract.scoring import Findings, KnownTruth, Measure, NamedTerms, Scorer, Scores

MOST_TRAIN_ROWS = 10_000


@dataclass(frozen=True)
class Metrics(Scorer):
    """How well a model predicts the test rows.

    Examples
    --------
    >>> from sian_plug import Metrics
    >>> [measure.name for measure in Metrics.measures[:7]]
    ['deviance', 'd2', 'mse', 'r2', 'auroc', 'auprc', 'log_loss']
    """

    name = "metrics"
    measures = (
        Measure("deviance", "lower", "deviance", is_loss=True),
        Measure("d2", "higher", "D²"),
        Measure("mse", "lower", "MSE", is_loss=True),
        Measure("r2", "higher", "R²"),
        Measure("auroc", "higher", "AUROC"),
        Measure("auprc", "higher", "AUPRC"),
        Measure("log_loss", "lower", "log loss", is_loss=True),
        Measure("concordance", "higher", "concordance"),
        Measure("partial_log_loss", "lower", "partial log loss", is_loss=True),
    )

    def score(self, findings: Findings, truth: KnownTruth | None) -> Scores:
        return _metrics(findings, findings.test)


@dataclass(frozen=True)
class TrainMetrics(Scorer):
    """The metrics on up to 10,000 training rows. Beside the test rows', they show overfitting.

    Examples
    --------
    >>> from sian_plug import TrainMetrics
    >>> TrainMetrics.measures[2]
    Measure(name='mse', better=None, label='MSE', is_loss=True, is_joint=False)
    """

    name = "train_metrics"
    measures = tuple(
        Measure(each.name, None, each.label, each.is_loss) for each in Metrics.measures
    )

    def score(self, findings: Findings, truth: KnownTruth | None) -> Scores:
        return _metrics(findings, findings.train[:MOST_TRAIN_ROWS])


@dataclass(frozen=True)
class Recovery(Scorer):
    """How well the search ranks the true terms of each order, and which of them the model keeps.

    Examples
    --------
    >>> from sian_plug import Recovery
    >>> Recovery.measures[1].name
    'average_precision'
    """

    name = "recovery"
    measures = (
        Measure("auroc", "higher", "AUROC"),
        Measure("average_precision", "higher", "AP"),
        Measure("precision_at_k", "higher", "P@k"),
        *(Measure(name, "higher") for name in ("scored", "precision", "recall")),
    )

    def score(self, findings: Findings, truth: KnownTruth | None) -> Scores:
        from sian_plug.search.recovery import recovery

        if not (truth and findings.ranking):
            return {}
        sizes = len(findings.features), findings.K
        orders = recovery(truth.terms, findings.ranking, findings.terms, *sizes, findings.declined)
        return {f"{order}.{name}": own[name] for order, own in orders.items() for name in own}


@dataclass(frozen=True)
class Stability(Scorer):
    """The interactions that a method's models share between folds and repeats.

    Examples
    --------
    >>> from sian_plug import Stability
    >>> Stability().score_beside({("a", "b"), ("c", "d")}, [{("a", "b")}])
    {'jaccard': 0.5}
    """

    name = "stability"
    measures = (Measure("jaccard", "higher", "stable", is_joint=True),)

    def score_beside(self, terms: NamedTerms, others: Sequence[NamedTerms]) -> Scores:
        own, *rest = ({term for term in each if len(term) > 1} for each in (terms, *others))
        if not (rest and any([own, *rest])):
            return {}
        return {"jaccard": mean(len(own & b) / len(own | b) if own | b else 1 for b in rest)}


def _metrics(findings: Findings, rows: Rows) -> Scores:
    from sian_plug.fitting.scoring.metrics import metrics

    return metrics(findings.link(rows.X), rows, findings.objective) if findings.link else {}
