"""Every link in the manual leads somewhere, and every page can be reached."""

import re

from tests.commands import ROOT
from tests.manual import CODE_BLOCK, PAGES, sections


def links(page):
    """Return the file and the anchor of each link or image that points into the project."""
    prose = CODE_BLOCK.sub("", page.read_text(encoding="utf-8"))
    targets = [target.partition("#") for target in re.findall(r"\]\(([^)]*)\)", prose)]
    return [
        ((page.parent / path).resolve() if path else page, anchor)
        for path, _, anchor in targets
        if not path.startswith("https://")
    ]


def anchors(page):
    """Return the anchors that GitHub makes from the page's headings."""
    headings = sections(page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    return [
        (file.name, anchor)
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]


def test_every_link_leads_to_a_file_and_a_heading():
    assert [(page.name, link) for page in PAGES for link in broken_links(page)] == []


def test_a_missing_page_heading_or_image_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# It's `here`\n[a](#its-here) [b](#gone) [c](gone.md) ![d](gone.png)\n```sh\n# gone\n```\n"
    )
    assert broken_links(page) == [("page.md", "gone"), ("gone.md", ""), ("gone.png", "")]


def test_the_readme_links_to_every_page():
    readme = ROOT / "README.md"
    assert set(PAGES) - {readme} <= {file for file, _ in links(readme)}


def test_every_picture_is_shown():
    assert set((ROOT / "docs").rglob("*.png")) <= {file for page in PAGES for file, _ in links(page)}
