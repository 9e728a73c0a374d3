"""Every relative link in the README, the changelog and the manual leads somewhere."""

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]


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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_anchors_resolve(page):
    assert broken_links(page) == []


def test_broken_links_are_found_and_sound_ones_pass(tmp_path):
    (tmp_path / "b.md").write_text("# The `--set` flag, again\n## Use\n## Use\n```\n# Code\n```")
    sound = ["b.md", "b.md#the---set-flag-again", "b.md#use-1", "#own", "https://example.org/#x"]
    broken = ["c.md", "b.md#use-2", "b.md#code", "b.md#own", "#use"]
    links = " ".join(f"[text]({link})" for link in sound + broken)
    (tmp_path / "a.md").write_text(f"# Own\n{links} `[code](d.md)`\n\n| ![plot](e.png) |\n|---|")
    assert broken_links(tmp_path / "a.md") == [*broken, "e.png"]
