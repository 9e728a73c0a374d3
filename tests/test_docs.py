"""The manual's links lead somewhere, and its reference agrees with the code."""

import re
import runpy
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from sian_plug import installed

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]


@cache
def tokens_of(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def links_of(page):
    """The addresses of its links and images. What only looks like one inside code is left out."""
    parts = [part for token in tokens_of(page) for part in token.children or []]
    return [address for part in parts if (address := part.attrGet("href") or part.attrGet("src"))]


def anchors_of(page):
    """By GitHub's rule: lower case, no punctuation, a hyphen for each space, repeats numbered."""
    anchors, tokens = set(), tokens_of(page)
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            parts = tokens[index + 1].children
            title = "".join(part.content for part in parts if part.type in ("text", "code_inline"))
            anchor = plain = re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")
            repeats = 0
            while anchor in anchors:
                repeats += 1
                anchor = f"{plain}-{repeats}"
            anchors.add(anchor)
    return anchors


def broken_links(page):
    def resolves(link):
        address = urlsplit(link)
        if address.scheme or address.netloc:
            return True  # the tests use no network
        target = page.parent / unquote(address.path) if address.path else page
        if target.is_file() and target.suffix == ".md" and address.fragment:
            return unquote(address.fragment) in anchors_of(target)
        return target.exists()

    return [link for link in links_of(page) if not resolves(link)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_anchors_resolve(page):
    assert broken_links(page) == []


def test_broken_links_are_found_and_sound_ones_pass(tmp_path):
    (tmp_path / "b.md").write_text("# The `--set` flag, again\n## Use\n## Use\n```\n# Code\n```")
    sound = ["b.md", "b.md#the---set-flag-again", "b.md#use-1", "#own", "https://example.org/#x"]
    broken = ["c.md", "b.md#use-2", "b.md#code", "b.md#own", "#use"]
    links = " ".join(f"[text]({link})" for link in sound + broken)
    (tmp_path / "a.md").write_text(f"# Own\n{links} `[code](d.md)`\n\n| ![plot](e.png) |\n|---|")
    assert broken_links(tmp_path / "a.md") == [*broken, "e.png"]


@pytest.mark.slow
def test_the_reference_is_what_the_docstrings_and_the_help_give():
    generated = runpy.run_path(str(ROOT / "scripts" / "reference"))["pages"]()
    stored = {page.name: page.read_text(encoding="utf-8") for page in ROOT.glob("docs/reference/*")}
    assert stored == generated, "Run scripts/docs."


def test_the_reference_names_every_built_in_plugin_and_option():
    for (kind, name), entry in installed().entries.items():
        if entry.package == "sian-plug":
            (page,) = ROOT.glob(f"docs/reference/{kind}*.md")
            _, heading, rest = page.read_text(encoding="utf-8").partition(f"\n## {name}\n")
            described = re.findall(r"^\| `(\w+)`", rest.partition("\n## ")[0], re.MULTILINE)
            assert heading and set(described) >= vars(entry.plugin()).keys(), name
