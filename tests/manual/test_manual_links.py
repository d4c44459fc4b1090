"""Every link, picture and path that the manual names is there."""

import functools
import re
import subprocess

import pytest
from manual_pages import PAGES, README, ROOT, Page

SOURCE_FOLDERS = ("app", "cmake", "compiler", "core", "docs", "packaging", "profiler", "resources", "tests", ".ci")
# They look like our sources, but are the user's, NVIDIA's or the C library's.
FOREIGN_HEADERS = {
    "stdint.h",
    "stddef.h",
    "float.h",
    "limits.h",
    "math.h",
    "assert.h",
    "stdio.h",
    "stdlib.h",
    "string.h",
}


def anchors(page: Page) -> set[str]:
    headings = re.findall(r"(?m)^#+ (.*)", page.prose)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page: Page) -> list[str]:
    return re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`]*`", "", page.prose))


@functools.cache
def source_paths() -> list[str]:
    return [f"/{path.relative_to(ROOT)}" for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*")]


def exists(path: str) -> bool:
    if path.split("/")[0] in SOURCE_FOLDERS:
        return any(ROOT.glob(path.replace("COMMAND", "*").rstrip("/")))
    return any(source.endswith(f"/{path}") for source in source_paths())


def named_paths(page: Page) -> set[str]:
    """Paths from the top of the tree, and the endings of those of C++ files."""
    commands = [command.line for block in page.blocks for command in block.commands]
    words = {word for text in page.code_spans + commands for word in text.split() if re.fullmatch(r"[\w./*-]+", word)}
    from_top = {word for word in words if "/" in word and word.split("/")[0] in SOURCE_FOLDERS}
    return from_top | {word for word in words if re.search(r"\w\.(h|cpp)$", word)} - FOREIGN_HEADERS


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_links_lead_somewhere(page: Page) -> None:
    broken = []
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = page.path.parent / path if path else page.path
        if not target.exists() or (anchor and anchor not in anchors(Page(target))):
            broken.append(link)
    assert not broken


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_paths_exist(page: Page) -> None:
    assert not [path for path in named_paths(page) if not exists(path)]


def test_the_names_in_the_recipes_are_in_the_code() -> None:
    recipes = (ROOT / "docs/architecture.md").read_text().partition("## Adding to it")[2]
    names = {name for span in re.findall(r"`([\w:]+[^_`\W])`", recipes) for name in span.split("::")}
    folders = ("app", "compiler", "core", "profiler")
    sources = [path for folder in folders for path in (ROOT / folder).rglob("*") if path.suffix in (".h", ".cpp")]
    assert names
    assert not names - {word for path in sources for word in re.findall(r"\w+", path.read_text())}


def test_the_readme_lists_every_page() -> None:
    assert not [str(page) for page in PAGES[1:] if f"docs/{page}" not in links(README)]


def test_every_picture_is_shown() -> None:
    shown = {(page.path.parent / link).resolve() for page in PAGES for link in links(page)}
    assert not set((ROOT / "docs/images").iterdir()) - shown


def test_the_pages_that_code_cites_exist() -> None:
    search = ["grep", "-rIohE", r"docs/[a-z-]+\.md", "dev", *SOURCE_FOLDERS]
    cited = subprocess.run(search, cwd=ROOT, capture_output=True, text=True, check=True).stdout.split()
    assert not {page for page in cited if not (ROOT / page).exists()}
