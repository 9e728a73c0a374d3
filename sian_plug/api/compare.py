"""`compare`: a benchmark of every combination of some plugins."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

from sian_plug.api import keywords
from sian_plug.api.results import Results
from sian_plug.api.study import NO_EFFECT_ON_RESULTS, Study
from sian_plug.contract.errors import each_note_once, notes


def compare(
    data: Any = None,
    *,
    suite: Any = None,
    target: str | None = None,
    truth: Sequence[Sequence[str]] | str | None = None,
    detector: Any = None,
    heredity: Any = None,
    reference: Any = None,
    selector: Any = None,
    backend: Any = None,
    baseline: Any = None,
    scorer: Any = None,
    rank_by: str | None = None,
    K: int | Sequence[int] | None = None,
    budget: int | Sequence[int] | None = None,
    options: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    folds: int | None = None,
    repeats: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    timeout: float | None = None,
    out: str | PathLike[str] | None = None,
    **settings: Any,
) -> Results:
    """Benchmark every combination of some plugins on the same folds, as `sian-plug compare` does.

    A plugin is given by its name or as an instance, whose class may be defined in a notebook or a
    script. A keyword that is left out has the command's default.

    Parameters
    ----------
    data : DataFrame, path, str, Dataset, or a list or dict of them, optional
        The tables. The keys of a dict name them.
    suite : str or Suite, optional
        A frozen benchmark, such as "quick-1", in place of `data` and the settings. The methods that
        you name are run, and its stored methods join them in the results.
    target : str, optional
        The column to predict in a DataFrame or a file.
    truth : sequence of tuple of str, optional
        The true terms of a DataFrame or a file, such as `[("a", "b")]`.
    detector : str, Detector or a list of them, optional
        The detectors.
    heredity : str, Heredity or a list of them, optional
        The heredity rules.
    reference : str, Reference or a list of them, optional
        The black boxes to probe.
    selector : str, Selector or a list of them, optional
        The selectors.
    backend : str, Backend or a list of them, optional
        The backends. "none" asks for the search alone.
    baseline : str, Baseline or a list of them, optional
        Other models to set beside the additive ones.
    scorer : str, Scorer or a list of them, optional
        Scorers to run beside the built-in ones. Outside a suite, the first ranks the methods.
    rank_by : str, optional
        The measure that ranks the methods, such as "selection.fdr".
    K : int or list of int, optional
        The most features in a term.
    budget : int or list of int, optional
        The most rows that a detector may have its reference predict.
    options : dict, optional
        Plugins' options, as for `--set`: `{"archipelago.pairs": 256}`.
    sweep : dict, optional
        Options that take several values: `{"data.rows": [300, 3000]}`.
    folds : int, optional
        The number of folds.
    repeats : int, optional
        How many times each generated table is drawn.
    jobs : int, optional
        How many stages run at once.
    scheduler : str, optional
        The address of a Dask cluster to run on.
    timeout : float, optional
        The seconds after which a stage fails.
    out : str or path-like, optional
        A folder for the result files, the figures and the stored stages.
    **settings : dict
        Any other option of the command, such as `seed`, `drop`, `counts` or `trials`. `monotone`,
        `include` and `exclude` are as for `SIANRegressor`, and don't bind the baselines.

    Returns
    -------
    Results
        Its `cells` and `summary` are DataFrames. A cell in which a plugin failed has a `reason`.

    Raises
    ------
    SianError
        For a mistake in the keywords or in a table, before any fitting starts.

    Examples
    --------
    >>> from sian_plug import compare
    >>> results = compare("f1", detector=["fast", "random"], backend="none", K=2, folds=1)
    >>> results.ranks.index.tolist()
    ['fast', 'random']
    """
    given = dict(locals())
    keywords.require_known(settings, [*given, *keywords.NAMES])
    with each_note_once():
        study = Study(given.pop("settings") | given)
        results = Results(record := study.run(_call(study.given)))
        for reason in filter(None, (row.reason for row in record.summary if not row.stored)):
            notes.warning(f"Some cells have no result. {reason}")
    if study.out:
        results.save(study.out)
    return results


def _call(given: keywords.Keywords) -> str:
    """The call that repeats a run, with its defaults spelt out."""

    def text(value: Any) -> str:
        if isinstance(value, Mapping):
            return "{" + ", ".join(f"{key!r}: {text(each)}" for key, each in value.items()) + "}"
        if isinstance(value, list):
            return f"[{', '.join(map(text, value))}]"
        is_table = keywords.holds_rows(value) and hasattr(value, "columns")
        return "<DataFrame>" if is_table else repr(value)  # never a user's rows

    shown = (f"{name}={text(given[name])}" for name in given if name not in NO_EFFECT_ON_RESULTS)
    return f"sian_plug.compare({', '.join(shown)})"
