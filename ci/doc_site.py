"""Builds the manual as a site in .build/site/html, and fails on a broken link."""

import os
import re
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

from doc_api import copy_rustdoc, write_references
from doc_markdown import for_site
from doc_pages import ROOT
from doc_programs import write
from doc_site_links import faults_in

DOCS = ROOT / "docs"
SITE = ROOT / ".build" / "site"
PAGES = SITE / "pages"
IMAGES = {".png", ".svg", ".jpg", ".gif"}
UNSEARCHED = "---\nsearch:\n  exclude: true\n---\n\n"


def place_of(file: Path) -> Path:
    """Where a file of the repository is among the site's pages."""
    if file.is_relative_to(DOCS) and file.suffix in {".md", *IMAGES}:
        return PAGES / file.relative_to(DOCS)
    # The generator skips a name that starts with a dot, and would make a README its folder's index.
    place = PAGES.joinpath("repository", *(re.sub(r"^\.", "dot-", part) for part in file.relative_to(ROOT).parts))
    return place if file.suffix in IMAGES else place.with_name(f"{place.name}.md")


def relink(page: Path, link: str) -> str:
    """Also adds the file that the link leads to. A link that leads nowhere stays, for the final check to report."""
    name, mark, anchor = link.partition("#")
    target = (page.parent / name).resolve()
    if not target.exists() or not target.is_relative_to(ROOT):
        return link
    add(target)
    return os.path.relpath(place_of(target), place_of(page).parent) + mark + anchor


def listing(folder: Path) -> str:
    tracked = subprocess.run(["git", "ls-files", "-z"], cwd=folder, check=True, stdout=subprocess.PIPE, text=True)
    lines = []
    for name in tracked.stdout.split("\0")[:-1]:
        add(folder / name)
        lines.append(f"- [`{name}`]({os.path.relpath(place_of(folder / name), place_of(folder).parent)})")
    return "\n".join(lines)


def add(file: Path) -> None:
    """Makes a page of a Markdown file, a source file or a folder, and of all that it links to."""
    place = place_of(file)
    if place.exists():
        return
    write(place, "")  # Pages link to each other in circles.
    heading = f"{UNSEARCHED}# `{file.relative_to(ROOT)}`\n\n"
    if file.is_dir():
        write(place, heading + listing(file))
    elif file.suffix in IMAGES:
        shutil.copy(file, place)
    elif file.suffix == ".md":
        write(place, for_site(file.read_text(), partial(relink, file)))
    else:
        language = {".mjs": "js", ".cjs": "js"}.get(file.suffix, file.suffix[1:] or "text")
        write(place, f"{heading}``````{language}\n{file.read_text(errors='replace')}\n``````\n")


def configuration(pages: list[Path]) -> str:
    """Each page that the navigation lacks goes at the end of the guides or of the reference."""
    text = (DOCS / "site" / "mkdocs.yml").read_text()
    listed = set(re.findall(r"[\w/.-]+\.md\b", text))
    for name in (page.relative_to(DOCS).as_posix() for page in pages):
        if name not in listed:
            next_section = "\n  - Reference:" if name.startswith("guides/") else "\n  - API:"
            text = text.replace(next_section, f"\n      - {name}{next_section}")
    return text


def main() -> int:
    shutil.rmtree(SITE, ignore_errors=True)
    pages = sorted([*DOCS.glob("*.md"), *DOCS.glob("guides/*.md")])
    for page in pages:
        add(page)
    write_references(PAGES)
    shutil.copy(DOCS / "site" / "style.css", PAGES)
    write(SITE / "mkdocs.yml", configuration(pages))
    subprocess.run([sys.executable, "-m", "zensical", "build"], cwd=SITE, check=True)
    copy_rustdoc(SITE / "html")
    faults = list(faults_in(SITE / "html"))
    print(*faults, f"{len(faults)} faults in the site at {(SITE / 'html').relative_to(ROOT)}", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
