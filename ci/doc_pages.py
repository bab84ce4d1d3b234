"""Reads a page of the manual: its code blocks, with the marks that docs/development.md lists, and its links."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FENCED = re.compile(r"^(?P<indent> *)(?P<fence>```+|~~~+)(?P<info>.*)\n(?P<code>(?s:.*?))^ *(?P=fence)$", re.MULTILINE)
PROGRAMS = {"python", "js", "go", "rust"}
SHELLS = {"sh", "console"}
MARKS = {"sketch", "file", "needs", "retry", "ci"}


@dataclass
class Block:
    place: str
    language: str
    code: str
    marks: dict[str, str] = field(default_factory=dict)
    output: str | None = None

    @property
    def needs(self) -> list[str]:
        return self.marks["needs"].split(",") if "needs" in self.marks else []

    @property
    def suite(self) -> str:
        return "packages" if "packages" in self.needs else "servers" if self.needs else "plain"

    @property
    def runs(self) -> bool:
        return self.language in PROGRAMS | SHELLS and not self.marks.keys() & {"sketch", "file", "ci"}


def blocks_in(page: Path) -> list[Block]:
    """Each block, with an `output` block folded into the program before it."""
    text = page.read_text()
    blocks: list[Block] = []
    for match in FENCED.finditer(text):
        language, *words = match["info"].split() or [""]
        code = re.sub(f"(?m)^{match['indent']}", "", match["code"])
        before = blocks[-1] if blocks else None
        if language == "output" and before and before.runs and before.language in PROGRAMS and before.output is None:
            before.output = code
        else:
            line = text.count("\n", 0, match.start()) + 1
            blocks.append(Block(f"{page}:{line}", language, code, dict(word.partition("=")[::2] for word in words)))
    return blocks


def untested(blocks: list[Block]) -> Iterator[str]:
    """A fault for each block that nothing would test, and that does not say so."""
    ci_lines = {line.strip() for line in (ROOT / ".ci" / "run").read_text().splitlines()}
    for index, block in enumerate(blocks):
        if unknown := block.marks.keys() - MARKS:
            yield f"{block.place}: unknown marks: {', '.join(sorted(unknown))}"
        elif name := block.marks.get("file"):
            # With `needs`, that server reads the file as it starts.
            if not block.needs and not any(later.runs and name in later.code for later in blocks[index:]):
                yield f"{block.place}: no later block uses {name}"
        elif "ci" in block.marks:
            if absent := {line.partition("#")[0].strip() for line in block.code.splitlines()} - ci_lines:
                yield f"{block.place}: .ci/run does not run: {', '.join(sorted(absent))}"
        elif block.runs:
            if block.language in PROGRAMS and block.output is None:
                yield f"{block.place}: a program needs an `output` block after it"
            if block.language == "console" and not block.code.startswith("$ "):
                yield f"{block.place}: a `console` block starts with `$ `"
        elif "sketch" not in block.marks:
            yield f"{block.place}: nothing runs this block; docs/development.md says how to mark it"


def prose_of(page: Path) -> str:
    return FENCED.sub("", page.read_text())


def broken_links(page: Path) -> Iterator[str]:
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page))):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors_in(target)):
            yield f"{page}: the link to {link} leads nowhere"


def anchors_in(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.+)$", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
