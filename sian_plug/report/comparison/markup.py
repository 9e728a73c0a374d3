"""Sheets as Markdown and as LaTeX, with all of their text escaped."""

import re
from collections.abc import Iterable, Sequence

from sian_plug.plots.text import visible
from sian_plug.report.sheets import Sheet, Styled

LATEX = str.maketrans(
    {character: rf"\{character}" for character in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\char34}"}
    | {"[": "{[}", "]": "{]}", "*": "{*}", "`": r"\textasciigrave{}"}
    | {"±": r"$\pm$", "×": r"$\times$", "≈": r"$\approx$", "²": r"$^2$", "−": "$-$"}
    | {"≤": r"$\leq$", "≥": r"$\geq$"}
)
LONG = 30  # a LaTeX column with more characters than this is wrapped
LINE = 95  # about how many characters fit between the margins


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
    lines: list[str] = []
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
    preamble = [
        r"\documentclass{article}",
        r"\usepackage[margin=2cm]{geometry}",
        r"\usepackage{booktabs,iftex,longtable}",
        r"\ifPDFTeX\usepackage[T1]{fontenc}",
        *map(_stand_in, sorted(c for c in set("".join(lines)) if not c.isascii())),
        r"\fi",
    ]
    return "\n".join([*preamble, r"\begin{document}", *lines, "", r"\end{document}", ""])


def _stand_in(character: str) -> str:
    """Make pdfLaTeX print the code point of a character that it lacks, instead of stopping."""
    code = f"{ord(character):04X}"
    declaration = rf"\DeclareUnicodeCharacter{{{code}}}{{{{[U+{code}]}}}}"
    return rf"\ifcsname u8:\detokenize{{{character}}}\endcsname\else{declaration}\fi"


def _markdown(text: str) -> str:
    # The last three patterns keep GitHub from turning addresses into links.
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
    widths = [max(len(Styled.of(cell).text) for cell in column) for column in columns]
    room = LINE - sum(width for width in widths if width <= LONG) - 3 * len(widths)
    wanted = [min(width, LINE) if width > LONG else 0 for width in widths]
    share = min(1, max(room, LONG) / max(sum(wanted), 1)) / LINE
    return "".join(
        rf"p{{{width * share:.2f}\linewidth}}" if width else "lr"[right]
        for width, right in zip(wanted, sheet.aligned_right, strict=True)
    )
