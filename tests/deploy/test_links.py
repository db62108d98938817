"""Every link between the repository's documents leads to a file, and to a heading in it."""

import os
import re
from collections import Counter
from pathlib import Path

import pytest

from lab import ROOT


def files(*suffixes):
    for folder, subfolders, names in os.walk(ROOT):
        subfolders[:] = [name for name in subfolders if not re.match(r"\.|node_modules$|build$|dist$", name)]
        yield from (Path(folder, name) for name in names if name.endswith(suffixes))


def prose(document):
    return re.sub(r"^```.*?^```", "", document.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(document):
    """As GitHub makes them: lower case, without punctuation, and numbered if a heading repeats."""
    seen = Counter()
    for heading in re.findall(r"^#+ (.*)", prose(document), re.MULTILINE):
        anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1


def resolves(link, source):
    path, _, anchor = link.partition("#")
    folder = ROOT if path.startswith("/") else source.parent
    target = (folder / path.lstrip("/")).resolve() if path else source
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("document", sorted(files(".md")), ids=lambda path: path.name)
def test_links_and_anchors_in_markdown(document):
    links = re.findall(r"\]\((?!\w+:)([^)\s]+)", prose(document))

    assert [link for link in links if not resolves(link, document)] == []


def test_pages_named_in_the_chart_and_the_code():
    broken = [
        (str(source.relative_to(ROOT)), link)
        for source in files(".py", ".yaml", ".tpl", ".txt", ".html")
        for link in re.findall(r"(?<![\w/])docs/[\w-]+\.md(?:#[\w-]+)?", source.read_text())
        if not resolves(f"/{link}", source)
    ]

    assert broken == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text().partition("\n## Docs\n")[2]
    pages = (ROOT / "docs").glob("*.md")

    assert [page.name for page in pages if f"(docs/{page.name})" not in readme] == []
