"""From cells to rows, marks and ranks, and on to the terminal and the files."""

import csv
import io
import json
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from rich.console import Console
from scipy import stats

from rig import TABLE, stored_form
from sian_plug import Stability
from sian_plug.comparison.inference import marks, p_value
from sian_plug.comparison.results import as_json, from_json
from sian_plug.report.comparison.all_sheets import result_sheets, show_comparison
from sian_plug.report.comparison.markup import as_latex, as_markdown
from sian_plug.report.sheets import Sheet

HOSTILE = r"=1+1 a|b *c* _d_ <i>e</i> [f](g) `h` &amp; $x^2$ 50% #1 ~{}\input{x} [/bold] www.a.b"
HOSTILE += " ΔT ≥ 5 µm ð 温度"


def cells_of(dataset, detector, scores, metric="mse", backend="mlp", auroc=None):
    """One cell for each score; None stands for a failure. `auroc` is that of the recovery."""
    second = {"mse": "r2", "auroc": "log_loss"}[metric]
    ranking = {"auroc": auroc, "average_precision": 0.8, "precision": None, "recall": 0.5}
    return [
        {
            "dataset": dataset,
            **{"detector": detector, "heredity": "fraction", "reference": "auto"},
            **{"selector": "confirm", "backend": backend, "K": 2},
            **{"sweep": {}, "repeat": 0, "calls": 0, "candidates": [], "train_metrics": None},
            "status": "failed" if score is None else "ok",
            "reason": "It broke." if score is None else None,
            "metrics": {metric: score, second: 0.5},
            "terms": [
                {"features": list(f), "importance": 0.5, "implied": False} for f in ("a", "ab")
            ],
            "recovery": auroc and {"1": ranking, "2": ranking},
            "seconds": {"search": 1.0, "total": 123.0},
        }
        for score in scores
    ]


def record_of(cells, folds, repeats=1, sweeps=None):
    return as_json(from_json(stored_form(cells, folds, repeats, sweeps)))


def printed(record):
    console = Console(file=io.StringIO(), width=80)
    show_comparison(console, from_json(record))
    return console.file.getvalue()


def test_the_corrected_test_is_the_paired_t_test_with_a_wider_variance():
    a, b = np.random.default_rng(0).normal([[1], [0]], size=(2, 10))
    plain = stats.ttest_rel(a, b, alternative="greater")
    assert p_value(a - b, 0) == pytest.approx(plain.pvalue)
    # Ten-fold cross-validation: 1/10 + 1/9 in place of 1/10.
    assert p_value(a - b, 1 / 9) == pytest.approx(stats.t.sf(plain.statistic * (9 / 19) ** 0.5, 9))


def test_marks_pair_the_folds_and_allow_for_their_overlap():
    best = np.array([1.0, 5, 9, 3, 7])
    noise = np.array([-1, 1, 0, 0.5, -0.5])
    assert stats.ttest_rel(best + 1.2 + noise, best).pvalue < 0.05
    losses = [best + 1.2 + noise, best, best + 0.25, best + 3 + noise, best]
    assert marks(losses, 1 / 4, margin=0.1) == ["undecided", "best", None, None, "best"]
    assert marks([np.array([2.0]), np.array([1.0])], 1 / 4, margin=0.1) == [None, "best"]


def test_a_tie_must_be_shown_and_a_test_without_power_shows_none():
    best = np.array([1.0, 1.1])
    assert marks([best, np.array([2.0, 4.0])], 1 / 4, margin=0.05) == ["best", "undecided"]
    assert marks([best, np.array([0.999, 1.102])], 1 / 4, margin=0.05) == ["best", "tied"]
    assert marks([best, best + 0.001], 1 / 4, margin=0.05) == ["best", None]  # close, but worse


def test_the_variants_of_a_swept_table_are_one_table_to_the_tests():
    def ranked(tables, sizes):
        cells = [
            cell | {"sweep": {"data.rows": rows}}
            for table in range(tables)
            for rows in sizes
            for detector, mse in (("a", 1), ("b", 2 + table + 1 / rows))
            for cell in cells_of(f"t{table}", detector, [mse])
        ]
        record = record_of(cells, folds=1, sweeps={"data.rows": "dataset"})
        return record["ranks"][1]["p_value"], " ".join(printed(record).split())

    p_value, text = ranked(1, range(100, 900, 100))
    assert p_value is None and "count as one. 1 table is too few" in text
    assert ranked(6, [100, 200, 300])[0] == pytest.approx(2 / 2**6)


@pytest.mark.slow
def test_a_method_that_is_worse_by_the_margin_is_seldom_called_tied():
    rng = np.random.default_rng(0)
    for spread in (0.03, 0.05, 0.1):
        draws = (np.ones(5) + rng.normal(0.05, spread, 5) for _ in range(1000))
        tied = [marks([np.ones(5), each], 0, margin=0.05)[1] == "tied" for each in draws]
        assert 0 < np.mean(tied) <= 0.05


def test_with_repeats_the_error_comes_from_the_draws():
    cells = cells_of("t", "a", [1, 3, 2, 6, 5, 7])
    cells = [cell | {"repeat": index // 2} for index, cell in enumerate(cells)]
    (row,) = record_of(cells, folds=2, repeats=3)["summary"]
    assert row["metrics"]["mse"]["folds"] == [2, 4, 6]
    assert row["metrics"]["mse"]["error"] == pytest.approx(stats.sem([2, 4, 6]))


def test_known_terms_rank_the_detectors_but_not_the_backends_of_one_search():
    def ranked(*methods):
        cells = [
            cell
            for table in ("t", "u")
            for detector, backend, mse, auroc in methods
            for cell in cells_of(table, detector, [mse], backend=backend, auroc=auroc)
        ]
        return [each["method"] for each in record_of(cells, folds=1)["ranks"]]

    assert ranked(("random", "mlp", 1, 0.5), ("a", "mlp", 2, 0.9)) == ["a + mlp", "random + mlp"]
    assert ranked(("a", "mlp", 2, 0.9), ("a", "node", 1, 0.9)) == ["a + node", "a + mlp"]
    copies = ("a", "mlp", 2, 0.9), ("a", "node", 1, 0.9), ("b", "mlp", 1, 0.9)
    assert ranked(*copies) == ["a + mlp", "b + mlp"]


def test_stability_is_the_mean_jaccard_index():
    def stability(*models):
        named = [{("a",), *(("a", str(each)) for each in model)} for model in models]
        return Stability().score_beside(named[0], named[1:]).get("jaccard")

    assert stability({1, 2}, {2, 3}, {1, 2}) == pytest.approx((1 / 3 + 1) / 2)
    assert stability(set(), {1}) == 0
    assert stability(set(), set()) is stability({1}) is None


def test_rows_marks_and_ranks():
    record = record_of(
        [
            *cells_of("r", "a", [1, 2, 3]),
            *cells_of("r", "b", [2, 3, 4]),
            *cells_of("r", "truth", [0, 0, 0]),
            *cells_of("r", "flaky", [0, None, 0]),
            *cells_of("c", "a", [0.6, 0.7, 0.8], "auroc"),
            *cells_of("c", "b", [0.5, 0.7, 0.7], "auroc"),
            *cells_of("c", "truth", [1, 1, 1], "auroc"),
            *cells_of("c", "flaky", [0.9, 0.9, 0.9], "auroc"),
        ],
        folds=3,
    )
    a, b, truth, flaky = record["summary"][:4]
    assert (a["metrics"]["mse"]["mean"], a["terms"], a["stability"]) == (2, 2, 1)
    assert a["metrics"]["mse"]["error"] == pytest.approx(3**-0.5)
    assert [row["metrics"]["mse"]["mark"] for row in (a, b, truth)] == ["best", None, None]
    assert (flaky["metrics"], flaky["reason"]) == (None, "It broke. (in 1 of 3 folds)")
    assert record["summary"][-1]["metrics"]["auroc"]["mark"] == "best"
    assert [(r["detector"], r["mean_rank"]) for r in record["ranks"]] == [("a", 1), ("b", 2)]
    text = printed(record)
    assert re.search(r"a \+ mlp +\* 2\.000 ± 0\.577", text)
    assert re.search(r"failed +r: flaky \+ mlp +It broke", text)
    assert "Mean rank on 2 tables" in text
    assert "2 tables are too few" in text
    assert "lack of a score on some table: flaky + mlp." in text


@pytest.mark.parametrize(
    ("size", "header", "figure"),
    [
        (1, "MSE", "2.000 ± 0.577"),
        (1e9, "MSE / 1e9", "2.000 ± 0.577"),
        (1e-8, "MSE / 1e-9", "20.00"),
        (1e-4, "MSE", "0.000200 ± 0.000058"),
    ],
)
def test_a_row_takes_one_line_at_80_columns_whatever_the_targets_units(size, header, figure):
    scores = size * np.array([1.0, 2, 3])
    cells = [
        cell
        for detector in ("integrated-hessians", "shap")
        for backend in ("trees", "mlp")
        for cell in cells_of("t", detector, scores, backend=backend)
    ]
    text = printed(record_of(cells, folds=3))
    assert header in text
    assert re.search(rf"integrated-hessians \+ trees +\* {figure}.* 123s\n", text)
    assert re.search(r"detector +trees +mlp\n", text)


def test_users_text_stays_text_in_the_terminal_and_in_markdown():
    record = record_of(cells_of(f"{HOSTILE}\x1b[31m\n", "a", [1, None]), folds=2)
    (sheet,) = result_sheets(from_json(record))
    assert "[/bold]" in printed(record)
    assert "\x1b" not in printed(record)

    sheet = Sheet(
        HOSTILE, [HOSTILE, "x>"], [[HOSTILE, "1"], *(r[:2] for r in sheet.rows)], [HOSTILE]
    )
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(as_markdown([sheet]))
    inline = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in inline for child in children} == {"text"}
    assert [children[0].content for children in inline].count(HOSTILE) == 4


def test_latex_has_no_special_character_left_of_users_text():
    document = as_latex([Sheet("t", ["c"], [[r"[1] a_b & 5% #{x} --K"], [r"\y ^~$"]])])
    assert r"{[}1{]} a\_b \& 5\% \#\{x\} -{}-K \\" in document
    assert r"\textbackslash{}y \textasciicircum{}\textasciitilde{}\$ \\" in document


@pytest.mark.slow
def test_out_gets_every_form_with_all_that_repeats_the_run(rig):
    name = "=a_b,c|d.csv"
    rig.table.rename(columns={"a": "@a", "y": HOSTILE}).to_csv(rig.folder / name, index=False)
    options = "--detector sizes,truth --backend products,twin --baseline rival --out out"
    record = rig.compare(f"{TABLE} --data '{name}' --target '{HOSTILE}' {options}")
    out = rig.folder / "out"
    assert json.loads((out / "results.json").read_text()) == record

    cells = pd.read_csv(out / "cells.csv").query("status == 'ok'")
    ok = [cell for cell in record["cells"] if cell["status"] == "ok"]
    assert list(cells["metrics.mse"]) == pytest.approx([c["metrics"]["mse"] for c in ok], rel=1e-13)
    assert len(pd.read_csv(out / "summary.csv")) == 5
    for file in out.glob("*.csv"):
        texts = [text for row in csv.reader(io.StringIO(file.read_text())) for text in row]
        assert not [text for text in texts if text.startswith(("=", "@"))]

    sha256 = subprocess.check_output(["sha256sum", name], cwd=rig.folder, text=True).split()[0]
    for file in ("setup.csv", "results.md", "results.tex"):
        text = (out / file).read_text()
        assert all(each in text for each in (sha256, np.__version__, "unused = 0", "-seed 0"))
    if shutil.which("pdflatex"):
        subprocess.run(["pdflatex", "-halt-on-error", "results.tex"], cwd=out, check=True)


@pytest.mark.slow
def test_output_survives_an_encoding_that_lacks_its_characters(rig):
    options, narrow = f"{TABLE} --data pair.csv --backend products", {"PYTHONIOENCODING": "ascii"}
    assert r"\xb1" in rig.run(f"compare {options}", **narrow)
    rig.run(f"run {options.replace('--folds 2', '')} --save m.sian", **narrow)
    assert "b × c" in rig.run("predict m.sian --data pair.csv --contributions", **narrow)
