"""Sheets as Markdown and as LaTeX, with all of their text escaped."""

import re
from collections.abc import Iterable, Sequence

from sian_plug.report.sheets import Sheet, Styled, visible

LATEX = str.maketrans(
    {character: rf"\{character}" for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\char34}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}", "`": r"\textasciigrave{}"}
    | {"±": r"$\pm$", "×": r"$\times$", "≈": r"$\approx$", "²": r"$^2$", "−": "$-$"}
)
LONG = 45  # characters, past which a LaTeX column wraps


def as_markdown(sheets: Iterable[Sheet]) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |\n"

    def cell(value: str | Styled) -> str:
        styled = Styled.of(value)
        text = _markdown(styled.text.strip())
        return f"**{text}**" if styled.style == "bold" else text

    return "\n".join(
        f"## {_markdown(sheet.title)}\n\n"
        + line(map(_markdown, sheet.names))
        + line("--:" if right else "---" for right in sheet.aligned_right)
        + "".join(line(map(cell, row)) for row in sheet.rows)
        + "".join(f"\n{_markdown(remark)}\n" for remark in sheet.remarks if remark)
        for sheet in sheets
    )


def as_latex(sheets: Iterable[Sheet]) -> str:
    """A whole document, from which each `longtable` can be copied."""
    preamble = [r"\documentclass{article}", r"\usepackage[margin=2cm]{geometry}"]
    lines = [*preamble, r"\usepackage{booktabs,longtable}", r"\begin{document}"]
    for sheet in sheets:
        lines += [
            "",
            rf"\begin{{longtable}}{{{_latex_columns(sheet)}}}",
            rf"\caption{{{_latex(sheet.title)}}} \\",
            r"\toprule",
            _latex_row(sheet.names),
            r"\midrule",
            *map(_latex_row, sheet.rows),
            r"\bottomrule",
            r"\end{longtable}",
            *(rf"{{\footnotesize\noindent {_latex(each)}\par}}" for each in sheet.remarks if each),
        ]
    return "\n".join([*lines, "", r"\end{document}", ""])


def _markdown(text: str) -> str:
    # With the last three patterns, GitHub would make links of addresses.
    return re.sub(r"[\\`*_\[\]<>|~&$#!]|@|:(?=\S)|(?<=www)\.", r"\\\g<0>", visible(text))


def _latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", visible(text).translate(LATEX))


def _latex_row(row: Sequence[str | Styled]) -> str:
    def cell(styled: Styled) -> str:
        text = _latex(styled.text.strip())
        return rf"\textbf{{{text}}}" if styled.style == "bold" else text

    return " & ".join(cell(Styled.of(value)) for value in row) + r" \\"


def _latex_columns(sheet: Sheet) -> str:
    columns = zip(sheet.names, *sheet.rows, strict=True)
    is_long = [any(len(Styled.of(cell).text) > LONG for cell in column) for column in columns]
    wrapped = rf"p{{{0.7 / max(sum(is_long), 1):.2f}\linewidth}}"
    return "".join(
        wrapped if long else "lr"[right]
        for long, right in zip(is_long, sheet.aligned_right, strict=True)
    )
