"""Turns a page that is written for GitHub into the Markdown of the site's generator."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from textwrap import indent

from doc_pages import FENCED

TABS = {"python": "Python", "js": "Node", "ts": "Node", "go": "Go", "rust": "Rust"}
CODE_OR_LINK = re.compile(r"`[^`\n]*`|(?<=\]\()(?P<link>(?![a-z]+:|#)[^)\s]+)(?=\))")
LIST_ITEM = r"(?:[-*]|\d+\.) "


@dataclass
class Example:
    """A code block, and the block of its output if it has one."""

    language: str
    in_list: bool
    blocks: list[str] = field(default_factory=list)

    def text(self, as_tab: bool) -> str:
        text = "\n\n".join(self.blocks)
        if as_tab:
            text = f'=== "{TABS[self.language]}"\n\n{indent(text, "    ")}'
        return indent(text, "    " if self.in_list else "")


def fenced(match: re.Match[str]) -> str:
    """Of the marks, only a file's name means something to a reader."""
    language, *marks = match["info"].split() or ["text"]
    titles = [mark.removeprefix("file=") for mark in marks if mark.startswith("file=")]
    if language == "output":
        language, titles = "text", ["Output"]
    code = re.sub(f"(?m)^{match['indent']}", "", match["code"])
    title = f' title="{titles[0]}"' if titles else ""
    return f"{match['fence']}{language}{title}\n{code}{match['fence']}"


def with_tabs(examples: list[Example]) -> str:
    """Each run of examples in different languages becomes one set of tabs."""
    runs: list[list[Example]] = []
    for example in examples:
        tabs = [TABS.get(each.language) for each in [*runs[-1], example]] if runs else [None]
        if None not in tabs and len(set(tabs)) == len(tabs):
            runs[-1].append(example)
        else:
            runs.append([example])
    # The comment keeps one set of tabs from running into the next.
    return "\n\n<!-- -->\n\n".join("\n\n".join(each.text(len(run) > 1) for each in run) for run in runs)


def prose(text: str, relink: Callable[[str], str]) -> str:
    text = CODE_OR_LINK.sub(lambda match: relink(match["link"]) if match["link"] else match[0], text)
    # Unlike GitHub, the generator needs four spaces inside a list, and a blank line before a list.
    text = re.sub(r"(?m)^ {2,3}(?=\S)", "    ", text)
    text = re.sub(rf"(?m)^((?!{LIST_ITEM})\S.*\n)(?={LIST_ITEM})", r"\1\n", text)
    # It also keeps the backslash of `\|` in a table's code.
    return re.sub(
        r"(?m)^ *\|.*", lambda row: re.sub(r"`[^`]*`", lambda code: code[0].replace(r"\|", "|"), row[0]), text
    )


def for_site(text: str, relink: Callable[[str], str]) -> str:
    """`relink` gives the new target of each relative link."""
    parts: list[str] = []
    examples: list[Example] = []
    end = 0
    for match in FENCED.finditer(text):
        if (between := text[end : match.start()]).strip():
            parts += [with_tabs(examples), prose(between, relink)]
            examples = []
        language = match["info"].partition(" ")[0]
        if language != "output" or not examples:
            examples.append(Example(language, bool(match["indent"])))
        examples[-1].blocks.append(fenced(match))
        end = match.end()
    parts += [with_tabs(examples), prose(text[end:], relink)]
    return "\n\n".join(part.strip("\n") for part in parts if part) + "\n"
