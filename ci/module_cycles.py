"""Fails if the top-level modules of a crate use each other in a circle. Usage: module_cycles.py SRC..."""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

# The items that lib.rs defines itself count as one more module.
ROOT = "lib"
COMMENT_OR_STRING = re.compile(r"""//[^\n]*|'\\?"'|r(#+)".*?"\1|"(?:\\.|[^"\\])*\"""", re.DOTALL)
IMPORT = re.compile(r"\buse\s+([^;]*);")
INNERMOST_GROUP = re.compile(r"([\w:]*)\{([^{}]*)\}")
INLINE_PATH = re.compile(r"\b\w+(?:::\w+)+")
DEFINITION = re.compile(r"^(?:pub\S* )?(?:const|enum|fn|static|struct|trait|type) (\w+)", re.MULTILINE)


def code(file: Path) -> str:
    """The file without its comments, strings and unit tests."""
    return COMMENT_OR_STRING.sub("", file.read_text("utf-8")).partition("#[cfg(test)]\nmod ")[0]


def imports(text: str) -> Iterator[tuple[list[str], str]]:
    """Each imported path, and the name that it gets."""
    for tree in IMPORT.findall(text):
        while group := INNERMOST_GROUP.search(tree):
            members = [group[1] + member.strip() for member in group[2].split(",") if member.strip()]
            tree = tree.replace(group[0], ",".join(members), 1)
        for member in tree.split(","):
            path, _, alias = member.strip().partition(" as ")
            yield path.split("::"), alias or path.split("::")[-1]


def paths(text: str) -> list[list[str]]:
    inline = INLINE_PATH.findall(IMPORT.sub("", text))
    return [path for path, _ in imports(text)] + [path.split("::") for path in inline]


def root_name(path: list[str], depth: int) -> str | None:
    """The name in the crate's root that `path` leads through, from a module that is `depth` levels down."""
    if path[0] == "crate":
        return path[1]
    return path[depth] if len(path) > depth and path[:depth] == ["super"] * depth else None


def uses(src: Path) -> dict[str, dict[str, str]]:
    """For each module, the others that it uses, with one place where it does."""
    root = code(src / "lib.rs")
    owners = {entry.stem: entry.stem for entry in src.iterdir()}
    for path, name in imports(root):
        if module := owners.get(path[1] if path[0] in ("crate", "self") else path[0]):
            owners.setdefault(name, module)
    owners |= dict.fromkeys(DEFINITION.findall(root), ROOT)

    found: dict[str, dict[str, str]] = {}
    for file in sorted(src.rglob("*.rs")):
        parts = file.relative_to(src).with_suffix("").parts
        if parts == (ROOT,):
            items = re.sub(r"\bmod \w+;", "", IMPORT.sub("", root))
            names = re.findall(r"\b[A-Z]\w*|\w+(?=::|\()", items)
        else:
            depth = len(parts) - (parts[-1] == "mod")
            names = [root_name(path, depth) for path in paths(code(file))]
        for name in names:
            if name in owners and owners[name] != parts[0]:
                found.setdefault(parts[0], {}).setdefault(owners[name], f"{file} uses {name}")
    return found


def cycle(src: Path) -> list[str]:
    """The steps of one cycle, if there is any."""
    graph = uses(src)
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        modules = error.args[1][::-1]
        return [f"  {user} -> {used}: {graph[user][used]}" for user, used in pairwise(modules)]
    return []


if __name__ == "__main__":
    cycles = {src: cycle(Path(src)) for src in sys.argv[1:]}
    report = ["\n".join([f"{src} has a cycle of modules:", *steps]) for src, steps in cycles.items() if steps]
    sys.exit("\n".join(report) or None)
